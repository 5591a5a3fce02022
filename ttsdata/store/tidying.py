"""List what the cache holds, and prune it."""

import ast
import os
import re
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ttsdata.errors import StoreError, UsageError
from ttsdata.store import locks
from ttsdata.store.cache import TEXTS
from ttsdata.store.claiming import WRITERS, remove_unfinished
from ttsdata.store.compaction import compact
from ttsdata.store.copies import FETCHED
from ttsdata.store.files import FINISHED, HEADER, SHARDS, SUSPECTS, TABLES, StoreFiles
from ttsdata.store.header import Header, parse_header
from ttsdata.store.indexing import commit, write_part
from ttsdata.store.location import EDITIONS, is_store
from ttsdata.store.reclaiming import reclaim
from ttsdata.store.store import Store

# Folders that can be made again from elsewhere: spoken texts, unpacked Parquet, fetched shards.
_COPIES = (TEXTS, "unpacked", FETCHED)
# What earlier releases kept in the cache, and nothing reads now.
_OUTDATED = re.compile(r"[0-9a-f]{16}-((features|length|vector)-[0-9a-f]{16}|text)")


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
    """The most recently used come first."""
    entries = []
    for files in _editions(root):
        with suppress(StoreError):
            if header := parse_header(files):
                store = Store.at_snapshot(files, header)
                names = [*header.products, *header.kept]
                entry = CacheEntry(
                    name=files.home.name,
                    corpus=_sources(header),
                    clips=len(store),
                    hours=store.seconds / 3600,
                    holds=[name.removeprefix(":") for name in names],
                    bytes=store.nbytes,
                    days_unused=_days_unused(files.home / HEADER),
                )
                entries.append(entry)
    return sorted(entries, key=lambda entry: entry.days_unused)


def cache_bytes(root: Path) -> int:
    own = [root / name for name in (EDITIONS, SHARDS, TABLES, *_COPIES)] + _outdated(root)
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
        for files in _editions(root):
            is_wanted = files.home.name not in names and _days_unused(files.home / HEADER) < days
            if not (is_wanted and _if_sound(files)):
                shutil.rmtree(files.home, ignore_errors=True)
        reclaim(StoreFiles(root), _compact_together(root))
        for folder in _outdated(root):
            if all(map(locks.retire, folder.glob("tables/index-*"))):
                shutil.rmtree(folder, ignore_errors=True)
        for path in (path for name in _COPIES for path in (root / name).glob("*")):
            if _is_a_copy(path) and _days_unused(path) >= days:
                locks.retire(path)
        with suppress(OSError):
            os.rmdir(root / SUSPECTS)


def _is_a_copy(path: Path) -> bool:
    """`cache_dir` may be a folder of the user's, with a `texts` of its own."""
    return bool(FINISHED.fullmatch(path.name) or re.fullmatch("[0-9a-f]{16}", path.name))


def _sources(header: Header) -> str:
    with suppress(ValueError, SyntaxError):
        return ", ".join(ast.literal_eval(header.origin or ""))
    return "records in memory"


def _compact_together(root: Path) -> list[Header]:
    stores = list(filter(None, map(_if_sound, _editions(root))))
    old = [part.index for store in stores for part in store.parts()]
    new, headers = iter(compact(StoreFiles(root), old)), []
    for store in stores:
        indexes, header = [(part.index, next(new)) for part in store.parts()], store.header
        if any(before is not after for before, after in indexes):
            used = (store.files.home / HEADER).stat().st_mtime
            parts = [write_part(store.files, index, {}) for _, index in indexes]
            header = commit(store.files, header, parts)
            os.utime(store.files.home / HEADER, (used, used))
        headers.append(header)
    return headers


def _editions(root: Path) -> list[StoreFiles]:
    folders = sorted((root / EDITIONS).glob("[0-9a-f]" * 16))
    return [StoreFiles(root, folder) for folder in folders]


def _if_sound(files: StoreFiles) -> Store | None:
    header = parse_header(files)
    with suppress(StoreError):
        if header is not None and (store := Store.at_snapshot(files, header)).parts():
            return store
    return None


def _outdated(root: Path) -> list[Path]:
    places = (root, root / "validation", root / "test")
    return [path for place in places for path in place.glob("*") if _OUTDATED.fullmatch(path.name)]


def _days_unused(path: Path) -> float:
    with suppress(FileNotFoundError):
        return max(time.time() - path.stat().st_mtime, 0) / 86_400
    return float("inf")
