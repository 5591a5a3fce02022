"""Find the shards that hold some clips, without opening all that there are."""

from collections.abc import Callable, Iterable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ttsdata.common.hashing import digest
from ttsdata.errors import StoreError
from ttsdata.store.files import TABLES, StoreFiles

Halves = NDArray[np.uint64]

_SCHEMA = pa.schema({"shard": pa.string(), "halves": pa.large_list(pa.uint64())})
_MOST_UNLISTED = 16  # shards that each job reads for itself, until one lists them for all


class ShardKeys:
    """The second half of each key in some shards. No salt changes that half.

    The cache keeps them in a table for later jobs. That table only saves work: a shard never
    changes, one that is not listed is read, and one that is found is read before it is used.

    Args:
        subject: tells these keys from others, such as those of another array.
        shards: the names of those that are there now.
        read: yields the name and the halves of each sound one among these shards.
    """

    def __init__(
        self,
        files: StoreFiles,
        subject: str,
        shards: list[str],
        read: Callable[[list[str]], Iterable[tuple[str, Halves]]],
    ) -> None:
        prefix = f"keys-{digest(subject)}"
        saved = list(files.sizes(TABLES, prefix)) if files.is_in_cache else []
        listed = _SCHEMA.empty_table()
        for name in saved[:1]:
            with suppress(StoreError):
                listed = files.table(name).filter(pc.field("shard").isin(pa.array(shards, "str")))
        new = dict(read(sorted(set(shards).difference(listed["shard"].to_pylist()))))
        added = pa.table([list(new), list(new.values())], schema=_SCHEMA)
        self._table = pa.concat_tables([listed, added])
        if files.is_in_cache and len(new) > _MOST_UNLISTED:
            current, _ = files.write(self._table, TABLES, prefix)
            for name in set(saved) - {current}:
                with suppress(OSError):  # another job was first, or has it open
                    (files.root / name).unlink()

    def __len__(self) -> int:
        return len(self._table)

    def holding(self, halves: Halves) -> list[str]:
        """Return the shards that have any of these, in the order of their names."""
        held = self._table["halves"]
        matches = pc.is_in(pc.list_flatten(held), pa.array(halves))
        rows = pc.list_parent_indices(held).filter(matches).unique()
        return sorted(self._table["shard"].take(rows).to_pylist())
