"""A store's files on a disk: whole or absent, and named by their checksum."""

import errno
import os
import re
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import xxhash

from ttsdata.common.hashing import checksum
from ttsdata.errors import StoreError
from ttsdata.store import locks

HEADER = "store.json"
LOCK = "ttsdata.lock"
SHARDS = "shards"
TABLES = "tables"
SUSPECTS = "damaged"
# The only names that we ever write into a subfolder, and so the only ones that we delete.
FINISHED = re.compile(r"[a-z]+(-[0-9a-f]{16})?-[0-9a-f]{32}\.arrow")
UNFINISHED = re.compile(r"\.ttsdata-[0-9a-f]{32}\.tmp")
_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_READ_AHEAD = 1 << 19


class DamageError(StoreError):
    """A stored file is not what was written. `name` is its path within the store."""

    def __init__(self, message: str, name: str = "") -> None:
        super().__init__(message)
        self.name = name


class StoreFiles:
    """The files below `root`, by names such as "shards/NAME".

    `home` is the folder of the header. It is `root` too, except in the cache, whose stores
    share their shards and tables.
    """

    is_remote = False

    def __init__(self, root: Path, home: Path | None = None) -> None:
        self.root = root
        self.home = home or root

    @property
    def location(self) -> Path | str:
        """The store's path, or its URL without secrets."""
        return self.home

    @property
    def is_shared(self) -> bool:
        """Whether other processes see these files."""
        return True

    @property
    def is_in_cache(self) -> bool:
        return self.home != self.root

    def has(self, name: str) -> bool:
        return os.path.isfile(self.home / name)

    def damaged(self, name: str, fault: str) -> DamageError:
        way_out = "Start again, and the cache will mend it."
        if not self.is_in_cache:
            way_out = repair_advice(self.location)
        return DamageError(f"{self._shown(name)} {fault}. {way_out}", name)

    def _shown(self, name: str) -> str:
        return str(self.root / name)

    def read_header(self) -> bytes | None:
        with suppress(FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return (self.home / HEADER).read_bytes()
        return None

    def write_header(self, data: bytes) -> None:
        with scratch_file(self.home) as scratch:
            scratch.write_bytes(data)
            _sync(scratch)
            scratch.replace(self.home / HEADER)
            _sync_folder(self.home)

    def buffer(self, name: str) -> pa.Buffer:
        """The file's bytes, mapped. They hold no file handle."""
        try:
            with pa.memory_map(os.fspath(self.root / name)) as file:
                return file.read_buffer()
        except FileNotFoundError:
            raise self.damaged(name, "is missing") from None
        except (OSError, pa.ArrowException) as error:
            raise self.damaged(name, f"cannot be read ({error})") from None

    def open(self, name: str) -> Any:
        """A file object, for reading a little of it."""
        return pa.BufferReader(self.buffer(name))

    def read_range(self, name: str, offset: int, size: int) -> bytes:
        return bytes(memoryview(self.buffer(name))[offset : offset + size])

    def read_ahead(self, name: str) -> None:
        """Ask Linux to begin reading a file, in pieces that it will not cut short."""
        with suppress(OSError, AttributeError), open(self.root / name, "rb", 0) as file:
            for offset in range(0, os.fstat(file.fileno()).st_size, _READ_AHEAD):
                os.posix_fadvise(file.fileno(), offset, _READ_AHEAD, os.POSIX_FADV_WILLNEED)

    def checked(self, name: str) -> pa.Buffer:
        """The file's bytes, if they have the checksum in its name."""
        buffer = self.buffer(name)
        self.check_bytes(name, buffer)
        return buffer

    def check_bytes(self, name: str, data: Any) -> None:
        if not name.endswith(f"-{xxhash.xxh3_128_hexdigest(data)}.arrow"):
            raise self.damaged(name, "is damaged: it does not match its checksum")

    def download(self, name: str) -> Any:
        """The file's bytes, for one use."""
        return self.buffer(name)

    def verify(self, name: str) -> None:
        self.check_bytes(name, self.download(name))

    def put(self, name: str, data: Any) -> None:
        with scratch_file((self.root / name).parent) as scratch:
            scratch.write_bytes(data)
            scratch.replace(self.root / name)

    def table(self, name: str) -> pa.Table:
        return pa.ipc.open_file(self.checked(name)).read_all()

    def write(self, table: pa.Table, subfolder: str, prefix: str) -> tuple[str, int]:
        """Write a table, and return its file's name within the store, and its size."""
        with scratch_file(self.root / subfolder) as scratch:
            with scratch.open("wb") as file:
                path = scratch.with_name(serialize(table, file, prefix))
            # Readers hold their lock on the file that is there, so a sound one stays.
            if not (path.is_file() and path.stem.endswith(checksum(path).hex())):
                scratch.replace(path)
        return f"{subfolder}/{path.name}", path.stat().st_size

    def sizes(self, subfolder: str, prefix: str = "") -> dict[str, int]:
        """Return the size of each finished file whose name begins with `prefix`."""
        found = {}
        with suppress(FileNotFoundError, NotADirectoryError):
            for name in sorted(os.listdir(self.root / subfolder)):
                if name.startswith(prefix) and FINISHED.fullmatch(name):
                    with suppress(FileNotFoundError):
                        found[f"{subfolder}/{name}"] = (self.root / subfolder / name).stat().st_size
        return found

    def check_size(self, name: str, size: int, found: int | None = None) -> None:
        try:
            found = os.stat(f"{self.root}/{name}").st_size if found is None else found
        except FileNotFoundError:
            raise self.damaged(name, "is missing") from None
        if found != size:
            fault = "truncated" if found < size else "changed"
            raise self.damaged(name, f"is {fault}: it has {found} bytes of {size}")

    def check_present(self, needed: Mapping[str, int]) -> None:
        """Refuse to go on unless these files are there, with these sizes."""
        for name, size in needed.items():
            self.check_size(name, size)

    def suspect(self, name: str) -> None:
        """Have the next start check this shard, and compute its clips again."""
        with suppress(OSError):
            (self.root / SUSPECTS).mkdir(exist_ok=True)
            (self.root / SUSPECTS / name.partition("/")[2]).touch()

    def suspects(self) -> set[str]:
        return {f"{SHARDS}/{path.name}" for path in (self.root / SUSPECTS).glob("*.arrow")}

    def acquit(self, name: str) -> None:
        (self.root / SUSPECTS / name.partition("/")[2]).unlink(missing_ok=True)

    def sync(self, names: list[str]) -> None:
        """Return once these files would survive a power cut."""
        with writing_to(self.root):
            for name in names:
                _sync(self.root / name)
            for subfolder in {name.partition("/")[0] for name in names}:
                _sync_folder(self.root / subfolder)

    def hold(self, name: str) -> BinaryIO | None:
        """Keep a file from being reclaimed while the result is open."""
        return locks.hold(self.root / name)

    def check_reachable(self) -> None:
        if not (self.root / SHARDS).is_dir():
            raise StoreError(
                f"A worker cannot see {self.root}. All machines must share that folder, or the "
                f"store must be at a URL."
            )


def repair_advice(location: Path | str) -> str:
    """Name commands that replace a file. `cp` would write into it, which kills a reader."""
    return (
        f"Repair it with `ttsdata prepare CORPUS {location} --verify`, or from a sound copy with "
        f"`ttsdata copy SOUND_COPY {location} --verify`."
    )


def _sync(path: Path) -> None:
    with open(path, "rb" if os.name == "posix" else "r+b") as file:
        os.fsync(file.fileno())


def _sync_folder(folder: Path) -> None:
    with suppress(OSError):  # Windows and some network file systems cannot
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


@contextmanager
def scratch_file(folder: Path) -> Iterator[Path]:
    """A path to write to and then rename. Whatever is left at it is removed."""
    path = folder / f".ttsdata-{uuid.uuid4().hex}.tmp"
    try:
        with writing_to(folder):
            folder.mkdir(parents=True, exist_ok=True)
            yield path
    finally:
        if os.path.exists(path):
            path.unlink()


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """Turn the operating system's refusal into a StoreError with the way out."""
    try:
        yield
    except OSError as error:
        way_out = "Choose a folder that you can write to (output, cache_dir= or TTSDATA_CACHE)."
        if error.errno in _DISK_FULL:
            way_out = "Free some space and run again: finished shards are kept."
        cause = error.strerror or error
        raise StoreError(f"Cannot write to {folder}: {cause}. {way_out}") from error


class _Checksummed:
    closed = False

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.hash = xxhash.xxh3_128()

    def write(self, data: bytes) -> int:
        self.hash.update(data)
        return self.file.write(data)


def serialize(table: pa.Table, file: BinaryIO, prefix: str) -> str:
    """Write one record batch, and return the file's name: `{prefix}-{checksum}.arrow`."""
    sink = _Checksummed(file)
    with pa.ipc.new_file(pa.PythonFile(sink, mode="w"), table.schema) as writer:
        writer.write_table(table.combine_chunks())
    return f"{prefix}-{sink.hash.hexdigest()}.arrow"
