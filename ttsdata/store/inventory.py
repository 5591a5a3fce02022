"""What a store's folder holds before it is updated, as far as that is sound."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Self

import pyarrow as pa

from ttsdata.audio.identity import KEY
from ttsdata.errors import StoreError
from ttsdata.store.catalog import ShardCatalog
from ttsdata.store.files import SHARDS, DamageError, StoreFiles
from ttsdata.store.header import parse_header
from ttsdata.store.shards import ShardSummary, summarize
from ttsdata.store.store import Store

STAMPS = pa.schema([("stamp", KEY), ("fingerprint", KEY)])


class Inventory:
    """The shards to look for clips in. With `verify`, each is read whole.

    Attributes:
        sizes: of the files that are known to have reached the disk.
        stamps: the `stamp` and `fingerprint` of clips that need not be hashed again.
    """

    def __init__(self, files: StoreFiles, shards: Mapping[str, int], *, verify: bool) -> None:
        self._files, self._shards, self._verify = files, shards, verify
        self._suspects = files.suspects()
        self.sizes: dict[str, int] = {}
        self.stamps = STAMPS.empty_table()

    @classmethod
    def whole(cls, files: StoreFiles, *, verify: bool) -> Self:
        """Every shard, and what the current edition knows."""
        inventory = cls(files, files.sizes(SHARDS), verify=verify)
        with suppress(StoreError):
            if (header := parse_header(files)) and not (
                store := Store.at_snapshot(files, header)
            ).is_large:
                parts = store.parts()
                inventory.sizes = {name: size for p in parts for name, size in p.sizes.items()}
                if not verify:
                    inventory.stamps = pa.concat_tables(p.index.select(STAMPS.names) for p in parts)
        return inventory

    def catalog(self, prefix: str) -> ShardCatalog:
        return ShardCatalog(self.summaries(prefix))

    def summaries(self, prefix: str) -> Iterator[ShardSummary]:
        """The current edition's shards come first, so that an index stays as it is."""
        names = [name for name in self._shards if name.startswith(f"{SHARDS}/{prefix}-")]
        names.sort(key=lambda name: name not in self.sizes)
        with ThreadPoolExecutor(16 if self._files.is_remote else 1) as threads:
            for some in (names[start : start + 256] for start in range(0, len(names), 256)):
                yield from filter(None, threads.map(self._if_sound, some))

    def _if_sound(self, name: str) -> ShardSummary | None:
        files, size = self._files, self._shards[name]
        # An interrupted run's shard may never have reached the disk. The cache can afford to find
        # that out when a clip is read, and a bucket takes a file whole or not at all.
        is_stray = name not in self.sizes and not (files.is_in_cache or files.is_remote)
        with suppress(DamageError):
            files.check_size(name, self.sizes.get(name, size), size)
            if self._verify or is_stray or name in self._suspects:
                files.verify(name)
            if name in self._suspects:
                files.acquit(name)
            return summarize(files, name, size)
        return None
