"""The cache: one pool of shards, addressed by content, and a store for each corpus that uses it.

A store there is only a header in `editions/`. So a corpus that is moved, selected from or listed
with another finds its clips computed already.
"""

import os
import re
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from ttsdata.common.hashing import digest
from ttsdata.corpus import Corpus
from ttsdata.corpus.origin import RECORD_MARK
from ttsdata.errors import StoreError, UsageError
from ttsdata.extract.array_spec import ArraySpec
from ttsdata.store import locks
from ttsdata.store.files import FINISHED, HEADER, SHARDS, SUSPECTS, TABLES, StoreFiles, writing_to
from ttsdata.store.header import Header, parse_header
from ttsdata.store.local_copies import FETCHED
from ttsdata.store.location import CACHE_MARK, CACHED_STORES, is_store
from ttsdata.store.store import Store
from ttsdata.store.write.cleanup import compact, reclaim
from ttsdata.store.write.snapshot import SnapshotDraft, write_index
from ttsdata.store.write.write_lock import WRITERS, remove_unfinished
from ttsdata.store.write.writer import StoreWriter

TEXTS = "texts"
_TEXT_TABLES_KEPT = 64
# Folders that can be made again from elsewhere: spoken texts, unpacked Parquet, fetched shards,
# and the findings that `review` last showed.
_COPIES = (TEXTS, "unpacked", FETCHED, "findings")


def cached_store(root: Path, corpus: Corpus, spec: ArraySpec, writer: StoreWriter) -> Store:
    """Compute what the cache lacks of a corpus, and open its store there."""
    prefixes = {name: recipe.prefix for name, recipe in spec.recipes.items()}
    name = digest(corpus.origin, corpus.table["id"], prefixes, list(corpus.kept_columns))
    files = StoreFiles(root, root / CACHED_STORES / name)
    mark = root / CACHED_STORES / CACHE_MARK
    if not mark.exists():
        with writing_to(root):
            mark.parent.mkdir(parents=True, exist_ok=True)
            mark.write_text("These stores share ../shards and ../tables.\n")
    store = writer.update(files, [corpus], spec)
    with suppress(OSError):
        os.utime(files.home / HEADER)  # when it was last used
    return store


def cached_arrays(root: Path, origin: str | None) -> set[str]:
    """Return the names of the arrays that the cache holds of any clips of this corpus."""
    headers = filter(None, map(parse_header, _entries(root) if origin else []))
    places = (origin or "").partition(RECORD_MARK)[0]
    return {name for header in headers if header.origin == places for name in header.arrays}


def cached_table(root: Path, key: str, make: Callable[[], pa.Table]) -> pa.Table:
    """The table that was made under this key, mapped. The cache keeps the last few dozen."""
    files = StoreFiles(root, root / TEXTS)
    for name in files.sizes(TEXTS, f"table-{digest(key)}-"):
        with suppress(StoreError):
            return files.table(name)
    table = files.table(files.write(make(), TEXTS, f"table-{digest(key)}")[0])
    with suppress(OSError):  # another process is tidying too, or has the file open
        paths = sorted((root / name for name in files.sizes(TEXTS)), key=os.path.getmtime)
        for path in paths[:-_TEXT_TABLES_KEPT]:
            path.unlink()
    return table


@dataclass(frozen=True)
class CacheEntry:
    """A corpus with its settings. Entries share shards, so their `bytes` overlap."""

    name: str
    corpus: str
    clips: int
    hours: float
    holds: list[str]
    bytes: int
    days_unused: float


def list_cache(root: Path) -> list[CacheEntry]:
    """Return the cache's stores, the most recently used first."""
    entries = []
    for files in _entries(root):
        with suppress(StoreError):
            if header := parse_header(files):
                store = Store.at_snapshot(files, header)
                names = [*header.arrays, *header.kept]
                entry = CacheEntry(
                    name=files.home.name,
                    corpus=", ".join(header.places) or "records in memory",
                    clips=len(store),
                    hours=store.seconds / 3600,
                    holds=[name.removeprefix(":") for name in names],
                    bytes=store.nbytes,
                    days_unused=_days_unused(files.home / HEADER),
                )
                entries.append(entry)
    return sorted(entries, key=lambda entry: entry.days_unused)


def cache_bytes(root: Path) -> int:
    own = [root / name for name in (CACHED_STORES, SHARDS, TABLES, *_COPIES)]
    return sum(path.stat().st_size for top in own for path in top.rglob("*") if path.is_file())


def prune_cache(root: Path, *, days: float, names: tuple[str, ...] = ()) -> None:
    """Forget these entries, and those unused for so many days, and compact the rest.

    What a running job has open stays until the next time.
    """
    if is_store(root):
        raise UsageError(f"{root} is a store, which is not pruned. Give the cache's folder.")
    if not root.is_dir():
        return
    with locks.exclusive(root / f"{WRITERS}.lock") as is_locked:
        if not is_locked:
            raise StoreError(
                f"Without flock nothing tells whether a job is using {root}. Delete that folder "
                f"when none is."
            )
        if not locks.retire(root / WRITERS):
            raise StoreError(f"A job may be preparing into {root}. Prune it when that is done.")
        remove_unfinished(root)
        for files in _entries(root):
            is_wanted = files.home.name not in names and _days_unused(files.home / HEADER) < days
            if not (is_wanted and _if_sound(files)):
                shutil.rmtree(files.home, ignore_errors=True)
        reclaim(StoreFiles(root), _compact_together(root))
        for path in (path for name in _COPIES for path in (root / name).glob("*")):
            if _is_a_copy(path) and _days_unused(path) >= days:
                locks.retire(path)
        with suppress(OSError):
            os.rmdir(root / SUSPECTS)


def _is_a_copy(path: Path) -> bool:
    """Whether we made it: `cache_dir` may be a user's folder, with a `texts` of its own."""
    return bool(FINISHED.fullmatch(path.name) or re.fullmatch("[0-9a-f]{16}", path.name))


def _compact_together(root: Path) -> list[Header]:
    """Compact the shards that the cache's stores share, and return those stores' headers."""
    stores = list(filter(None, map(_if_sound, _entries(root))))
    indexes = [store.part(0).index for store in stores]  # a store in the cache has one part
    headers = []
    for store, index in zip(stores, compact(StoreFiles(root), indexes), strict=True):
        header = store.header
        if index is not store.part(0).index:
            used = (store.files.home / HEADER).stat().st_mtime
            snapshot = SnapshotDraft(store.files, has_one_part=True)
            snapshot.add(write_index(store.files, index, synced={}), header)
            header = snapshot.commit()
            os.utime(store.files.home / HEADER, (used, used))
        headers.append(header)
    return headers


def _entries(root: Path) -> list[StoreFiles]:
    folders = sorted((root / CACHED_STORES).glob("[0-9a-f]" * 16))
    return [StoreFiles(root, folder) for folder in folders]


def _if_sound(files: StoreFiles) -> Store | None:
    header = parse_header(files)
    with suppress(StoreError):
        if header is not None and (store := Store.at_snapshot(files, header)).parts():
            return store
    return None


def _days_unused(path: Path) -> float:
    with suppress(FileNotFoundError):
        return max(time.time() - path.stat().st_mtime, 0) / 86_400
    return float("inf")
