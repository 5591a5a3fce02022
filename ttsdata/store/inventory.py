"""What a store's folder holds before it is updated, as far as that is sound."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pyarrow as pa

from ttsdata.audio.identity import KEY
from ttsdata.errors import StoreError
from ttsdata.store.catalog import ShardCatalog
from ttsdata.store.files import SHARDS, DamageError, StoreFiles
from ttsdata.store.header import parse_header
from ttsdata.store.shards import ShardSummary, summarize
from ttsdata.store.store import Store

_STAMPS = pa.schema([("stamp", KEY), ("fingerprint", KEY)])


class Inventory:
    """With `verify`, every shard is read whole, and no stamp stands for a fingerprint.

    Attributes:
        sizes: of the files of the current edition.
        stamps: the `stamp` and `fingerprint` of its clips.
    """

    def __init__(self, files: StoreFiles, *, verify: bool) -> None:
        self._files, self._verify, self._suspects = files, verify, files.suspects()
        self.sizes: dict[str, int] = {}
        self.stamps = _STAMPS.empty_table()
        with suppress(StoreError):
            if header := parse_header(files):
                parts = Store._of(files, header)._all_parts()
                self.sizes = {name: size for part in parts for name, size in part.sizes.items()}
                self.stamps = pa.concat_tables(part.index.select(_STAMPS.names) for part in parts)

    def catalog(self, prefix: str) -> ShardCatalog:
        """The current edition's shards come first, so that an index stays as it is."""
        found = self._files.sizes(SHARDS, f"{prefix}-")
        names = sorted(found, key=lambda name: name not in self.sizes)
        with ThreadPoolExecutor(16 if self._files.is_remote else 1) as threads:
            shards = list(threads.map(lambda name: self._if_sound(name, found[name]), names))
        return ShardCatalog(shard for shard in shards if shard is not None)

    def _if_sound(self, name: str, size: int) -> ShardSummary | None:
        files = self._files
        # An interrupted run's shard may never have reached the disk. The cache can afford to find
        # that out when a clip is read, and a bucket takes a file whole or not at all.
        is_stray = name not in self.sizes and files.home == files.root and not files.is_remote
        with suppress(DamageError):
            files.check_size(name, self.sizes.get(name, size), size)
            if self._verify or is_stray or name in self._suspects:
                files.checked(name)
            if name in self._suspects:
                files.acquit(name)
            return summarize(files, name, size)
        return None
