"""A store's folder: who may write to it, which edition is current, and what can be deleted.

`store.json` names one index, and that index names every other file it needs. Replacing
`store.json` therefore switches from one whole edition to the next. A reader holds a shared
lock on its edition's index, and nothing that a locked index names is deleted.
"""

import fcntl
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import filelock
import pyarrow as pa

from ttsdata.errors import PathError, StoreError
from ttsdata.store.files import (
    FINISHED,
    UNFINISHED,
    damaged,
    map_table,
    scratch_file,
    write_table,
    writing_to,
)

FORMAT = "ttsdata-store"
VERSION = 1
HEADER = "store.json"
SHARDS = "shards"
TABLES = "tables"
ENCODED = "encoded"  # a store of its own, of a speaker encoder's vectors
_KEYS = {"index", "mel", "cleaning", "dtype", "waveforms", "speaker_vectors", "made_from"}
_LOCK = "ttsdata.lock"
_LEFT_BY_THE_SYSTEM = {".DS_Store", "lost+found"}


def is_store(path: Any) -> bool:
    """Whether this is the path of a store, if only of an unfinished or damaged one."""
    if not isinstance(path, str | os.PathLike):
        return False
    return any(os.path.isfile(os.path.join(path, name)) for name in (HEADER, _LOCK))


def read_header(folder: Path) -> dict[str, Any]:
    header = _header_if_ours(folder)
    if header is not None:
        return header
    make_one = f"`ttsdata prepare CORPUS {folder}`"
    if not folder.exists():
        raise PathError(f"There is no store at {folder}. Make one with {make_one}.")
    if (folder / HEADER).exists():
        raise StoreError(f"{folder / HEADER} is damaged or not ours. Rebuild it with {make_one}.")
    if (folder / _LOCK).exists():
        raise StoreError(f"The store at {folder} is unfinished. Continue it with {make_one}.")
    raise StoreError(f"{folder} is not a store: it has no {HEADER}. `prepare` makes one.")


def _header_if_ours(folder: Path) -> dict[str, Any] | None:
    try:
        header = json.loads((folder / HEADER).read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        return None
    if header.get("version") != VERSION:
        raise StoreError(
            f"The store at {folder} has format version {header.get('version')}, from a newer "
            f"ttsdata; this one reads version {VERSION}. Upgrade ttsdata, or use another folder."
        )
    is_whole = header.keys() >= _KEYS
    return header if is_whole and FINISHED.fullmatch(str(header["index"])) else None


def hold(folder: Path, index: str) -> BinaryIO | None:
    """Keep an edition from being reclaimed while the result is open. None if it is gone."""
    try:
        lease = (folder / TABLES / index).open("rb")
    except FileNotFoundError:
        return None
    with suppress(OSError):  # nothing is reclaimed on a file system without locks
        fcntl.flock(lease, fcntl.LOCK_SH)
    if os.fstat(lease.fileno()).st_nlink:
        return lease
    lease.close()
    return None


def files_of(index: pa.Table) -> dict[str, int]:
    """The size of each file that an index needs, by its path within the store."""
    files: dict[str, int] = json.loads(index.schema.metadata[b"files"])
    return files


def check_files(folder: Path, index: pa.Table) -> None:
    for name, size in files_of(index).items():
        subfolder, _, base = name.partition("/")
        if subfolder not in (SHARDS, TABLES) or not FINISHED.fullmatch(base):
            raise StoreError(f"The index of {folder} names a file that is not the store's: {name}")
        try:
            found = os.stat(f"{folder}/{name}").st_size
        except FileNotFoundError:
            raise damaged(folder / name, "is missing") from None
        if found != size:
            fault = "truncated" if found < size else "changed"
            raise damaged(folder / name, f"is {fault}: it has {found} bytes of {size}")


@contextmanager
def claim(folder: Path) -> Iterator[None]:
    """Be the folder's only writer, waiting for as long as another one takes."""
    if folder.exists() and not folder.is_dir():
        raise StoreError(f"{folder} is a file. A store needs a new or empty folder.")
    lock = filelock.FileLock(folder / _LOCK)
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        _refuse_others_files(folder)
        try:
            lock.acquire(timeout=0)
        except filelock.Timeout:
            print(f"Waiting for another process that is preparing {folder}", file=sys.stderr)
            lock.acquire(poll_interval=0.1)
    try:
        _header_if_ours(folder)  # a newer version may have written while we waited
        with writing_to(folder):
            for path in _entries(folder, folder / SHARDS, folder / TABLES):
                if UNFINISHED.fullmatch(path.name):
                    path.unlink()
        yield
    finally:
        lock.release()


def _refuse_others_files(folder: Path) -> None:
    inner = list(_entries(folder / SHARDS, folder / TABLES))
    if any(FINISHED.fullmatch(path.name) for path in inner) or _header_if_ours(folder):
        _header_if_ours(folder)
        return
    own = {_LOCK, *_LEFT_BY_THE_SYSTEM} | ({SHARDS, TABLES, ENCODED} if is_store(folder) else set())
    others = [
        str(path.relative_to(folder))
        for path in [*_entries(folder), *inner]
        if not (
            path.name in own or UNFINISHED.fullmatch(path.name) or FINISHED.fullmatch(path.name)
        )
    ]
    # Another `prepare` may have finished while we looked.
    if others and not _header_if_ours(folder):
        raise StoreError(
            f"{folder} holds files that are not a store's ({', '.join(others[:3])}). "
            f"Nothing was touched. Choose a new or empty folder."
        )


def _entries(*folders: Path) -> Iterator[Path]:
    for folder in folders:
        if folder.is_dir():
            yield from sorted(folder.iterdir())


def commit(folder: Path, index: pa.Table, files: list[Path], facts: dict[str, Any]) -> None:
    """Make `index`, which needs `files`, the current edition."""
    sizes = {f"{path.parent.name}/{path.name}": path.stat().st_size for path in sorted(files)}
    index = index.replace_schema_metadata({"files": json.dumps(sizes)})
    name = write_table(index, folder / TABLES, "index").name
    header = {"format": FORMAT, "version": VERSION, **facts, "index": name}
    with scratch_file(folder) as scratch:
        with scratch.open("w", encoding="utf-8") as file:
            file.write(json.dumps(header, indent=2) + "\n")
            file.flush()
            os.fsync(file.fileno())
        scratch.replace(folder / HEADER)


def reclaim(folder: Path, *, shards: bool) -> None:
    """Delete what neither the current edition nor one that is being read needs."""
    current = read_header(folder)["index"]
    needed: set[Path] = set()
    for index in sorted((folder / TABLES).glob("index-*.arrow")):
        if FINISHED.fullmatch(index.name) and (index.name == current or not _retire(index)):
            needed.add(index)
            with suppress(StoreError):
                needed.update(folder / name for name in files_of(map_table(index)))
    for path in _entries(folder / TABLES, *([folder / SHARDS] if shards else [])):
        if FINISHED.fullmatch(path.name) and path not in needed:
            path.unlink()


def _retire(index: Path) -> bool:
    """Delete an index unless someone holds it."""
    try:
        with index.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            index.unlink()
    except OSError:
        return False
    return True
