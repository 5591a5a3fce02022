"""Locks between processes: one writer at a time, and readers whose files are not deleted."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import filelock

from ttsdata.errors import warn

try:
    import fcntl
except ImportError:  # Windows, where a file that is open cannot be deleted anyway
    fcntl = None  # type: ignore[assignment]

_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP, errno.EINVAL)


@contextmanager
def exclusive(path: Path, *, is_brief: bool = False) -> Iterator[bool]:
    """Wait for as long as another process holds it. Yields False where there are no locks."""
    lock = filelock.FileLock(path)
    try:
        if fcntl is not None:  # without flock, filelock would wait for ever on an old lock file
            with path.open("ab") as file:
                fcntl.flock(file, fcntl.LOCK_UN)
        try:
            lock.acquire(timeout=0)
        except filelock.Timeout:
            if not is_brief:
                print(f"Waiting for another process that is writing {path.parent}", file=sys.stderr)
            lock.acquire(poll_interval=0.002 if is_brief else 0.1)
    except (OSError, NotImplementedError) as error:
        if isinstance(error, OSError) and error.errno not in _NO_LOCKS:
            raise
        warn(
            f"The file system of {path.parent} has no flock. Two runs may then compute the same "
            f"clips, and old shards are never deleted."
        )
    try:
        yield lock.is_locked
    finally:
        lock.release()


def hold(path: Path) -> BinaryIO | None:
    """Keep `retire` from deleting a file while the result is open. None if it is gone."""
    try:
        lease = path.open("rb")
    except FileNotFoundError:
        return None
    if fcntl is not None:
        with suppress(OSError):  # without locks, nothing is retired either
            fcntl.flock(lease, fcntl.LOCK_SH)
    if os.fstat(lease.fileno()).st_nlink:
        return lease
    lease.close()
    return None


def retire(path: Path) -> bool:
    """Delete a file unless someone holds it, or might."""
    try:
        if fcntl is not None:
            with path.open("r+b") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                path.unlink()
        elif os.name == "nt":
            path.unlink()
    except OSError:
        pass
    return not path.exists()
