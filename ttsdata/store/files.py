"""Arrow files that are whole or absent, and named by their checksum."""

import errno
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import xxhash

from ttsdata.errors import StoreError
from ttsdata.hashing import checksum

# The only names that we ever write into a subfolder, and so the only ones that we delete.
FINISHED = re.compile(r"[a-z]+(-[0-9a-f]{16})?-[0-9a-f]{32}\.arrow")
UNFINISHED = re.compile(r"\.ttsdata-[0-9a-f]{32}\.tmp")


class _Checksummed:
    closed = False

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.hash = xxhash.xxh3_128()

    def write(self, data: bytes) -> int:
        self.hash.update(data)
        return self.file.write(data)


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
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            way_out = "Free some space and run again: finished shards are kept."
        else:
            way_out = "Choose a folder that you can write to (output, cache_dir= or TTSDATA_CACHE)."
        reason = error.strerror or error
        raise StoreError(f"Cannot write to {folder}: {reason}. {way_out}") from error


def write_table(table: pa.Table, folder: Path, prefix: str) -> Path:
    """Write `folder/{prefix}-{checksum}.arrow` as one record batch."""
    with scratch_file(folder) as scratch:
        with scratch.open("wb") as file:
            sink = _Checksummed(file)
            with pa.ipc.new_file(pa.PythonFile(sink, mode="w"), table.schema) as writer:
                writer.write_table(table.combine_chunks())
        path = folder / f"{prefix}-{sink.hash.hexdigest()}.arrow"
        # Readers hold their lock on the file that is there, so a sound one stays.
        if not is_intact(path):
            scratch.replace(path)
    return path


def map_table(path: Path) -> pa.Table:
    """Map a file into memory. The table holds no file handle."""
    try:
        with pa.memory_map(os.fspath(path)) as file:
            return pa.ipc.open_file(file).read_all()
    except FileNotFoundError:
        raise damaged(path, "is missing") from None
    except (OSError, pa.ArrowException) as error:
        raise damaged(path, f"cannot be read ({error})") from None


def damaged(path: Path, fault: str) -> StoreError:
    return StoreError(
        f"{path} {fault}. Copy the store again, or repair it with "
        f"`ttsdata prepare CORPUS {path.parent.parent} --verify`."
    )


def is_intact(path: Path) -> bool:
    """Whether the file is there, with the checksum in its name."""
    try:
        return path.stem.endswith(checksum(path).hex())
    except OSError:
        return False
