"""Find, among a large store's earlier shards, those that hold a piece's clips."""

import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ttsdata.audio.identity import fingerprint
from ttsdata.audio.source import AudioSource, sources
from ttsdata.common.executors import open_executor
from ttsdata.errors import AudioError, StoreError
from ttsdata.extract.array_spec import LENGTH, Job
from ttsdata.store.catalog import Keys, ShardCatalog, as_keys
from ttsdata.store.files import TABLES, StoreFiles
from ttsdata.store.header import parse_header
from ttsdata.store.inventory import STAMPS, Inventory
from ttsdata.store.options import PrepareOptions
from ttsdata.store.reclaiming import needs_of
from ttsdata.store.shards import MOST_CLIPS, ShardSummary


class Leftovers:
    """It holds 8 bytes for each earlier array, and 8 more for each earlier clip.

    Those are the second half of the clip's fingerprint, which is the same in every product, and
    of its stamp.
    """

    def __init__(
        self, files: StoreFiles, found: Mapping[str, int], job: Job, options: PrepareOptions
    ) -> None:
        self._files = files
        self._found = found
        self._job = job
        self._options = options

    @functools.cached_property
    def _halves(self) -> dict[str, dict[str, Keys]]:
        """Of the `fingerprint` and of the `stamp`, by shard."""
        halves: dict[str, dict[str, Keys]] = {"fingerprint": {}, "stamp": {}}
        for name, product in self._job.products.items():
            for shard in self._summaries(self._found, product.prefix):
                for column in halves if name == LENGTH else ["fingerprint"]:
                    halves[column][shard.name] = as_keys(shard.rows[column])[:, 1].copy()
        return halves

    @functools.cached_property
    def _synced(self) -> set[str]:
        """The current edition's files, which need not be read whole to be trusted."""
        with suppress(StoreError):
            if header := parse_header(self._files):
                return needs_of(self._files, f"{TABLES}/{header.edition}")
        return set()

    def _summaries(self, shards: Mapping[str, int], prefix: str) -> Iterator[ShardSummary]:
        inventory = Inventory(self._files, shards, verify=False)
        inventory.sizes = dict(shards)  # each is read whole only if a part needs it
        return inventory.summaries(prefix)

    def _holding(self, column: str, keys: pa.ChunkedArray) -> dict[str, int]:
        """Return the shards that have any of these keys in a column, with their sizes."""
        by_shard = self._halves[column]
        if not by_shard:
            return {}
        held = pa.chunked_array(list(by_shard.values()))
        matches = np.asarray(pc.is_in(held, pa.array(as_keys(keys)[:, 1])))
        starts = np.cumsum([0, *map(len, by_shard.values())])[:-1]
        names = itertools.compress(by_shard, np.logical_or.reduceat(matches, starts))
        return {name: self._found[name] for name in names}

    def inventory_for(self, clips: pa.Table) -> Inventory:
        """Return the earlier shards that hold any of these clips."""
        stamps = STAMPS.empty_table()
        if self._halves["fingerprint"] and len(clips):
            stamps = pa.table([clips["stamp"], self._fingerprints_of(clips)], schema=STAMPS)
        shards = self._holding("fingerprint", stamps["fingerprint"])
        inventory = Inventory(self._files, shards, verify=self._options.verify)
        inventory.sizes = {name: size for name, size in shards.items() if name in self._synced}
        inventory.stamps = stamps
        return inventory

    def _fingerprints_of(self, clips: pa.Table) -> list[bytes | None]:
        """Only audio whose stamp no shard knows is read, except in a repair."""
        options = self._options
        shards = {} if options.verify else self._holding("stamp", clips["stamp"])
        seen = ShardCatalog(self._summaries(shards, self._job.products[LENGTH].prefix)).rows
        found = seen["fingerprint"].take(pc.index_in(clips["stamp"], seen["stamp"]))
        fingerprints: list[bytes | None] = found.to_pylist()
        due = np.flatnonzero(found.is_null())
        if not len(due):
            return fingerprints
        audio = clips["audio"].filter(found.is_null())
        tasks = (
            (start, list(sources(audio.slice(start, MOST_CLIPS))))
            for start in range(0, len(due), MOST_CLIPS)
        )
        with open_executor(options.executor, options.num_workers, clips=len(due)) as executor:
            for start, own in executor.map(_fingerprints, tasks):
                for row, one in zip(due[start : start + len(own)], own, strict=True):
                    fingerprints[row] = one
        return fingerprints


def _fingerprints(task: tuple[int, Sequence[AudioSource]]) -> tuple[int, list[bytes | None]]:
    start, audio = task
    found: list[bytes | None] = [None] * len(audio)
    for row, source in enumerate(audio):
        with suppress(AudioError):  # computing it will say why
            found[row] = fingerprint(source)[0]
    return start, found
