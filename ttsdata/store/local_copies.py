"""Local copies of a bucket's files, within a limit, shared by all processes of a machine."""

import os
import re
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path

from ttsdata.common.type_checks import check_type
from ttsdata.errors import UsageError
from ttsdata.store import locks
from ttsdata.store.files import writing_to

Span = tuple[str, int, int]  # a file's name, an offset and a size

FETCHED = "fetched"
DEFAULT_LIMIT = "20GB"

_ARRIVING = ".arriving"  # after the name and the size that a copy will have
_COPY = re.compile(r"[a-z]+-[0-9a-f-]{32,}(\.arrow|(\.(?P<size>\d+))?\.arriving)")
_ABANDONED_AFTER_SECONDS = 600  # where locks cannot tell
_SIZE = re.compile(r"\s*(\d+\.?\d*)\s*(?:([kmgt])(i?))?b?\s*", re.IGNORECASE)


def as_bytes(limit: str | float) -> int:
    """Return the bytes of a `cache_limit`: a number, or a size such as "20GB" or "512 MiB"."""
    check_type("cache_limit", limit, str | float)
    size = 0.0 if isinstance(limit, str) else limit
    if isinstance(limit, str) and (match := _SIZE.fullmatch(limit)):
        power = " kmgt".index((match[2] or " ").lower())
        size = float(match[1]) * (1024 if match[3] else 1000) ** power
    if not 1 <= size < 2**62:
        raise UsageError(f'cache_limit is a size such as "20GB", or bytes, not {limit!r}.')
    return int(size)


def shown_size(size: float) -> str:
    """Return a number of bytes as `as_bytes` reads it."""
    power = min((len(str(int(size))) - 1) // 3, 4)
    return f"{size / 1000**power:.4g}{' kMGT'[power].strip()}B"


@dataclass(frozen=True)
class LocalCopies:
    """A folder of copies. One counts in full once it begins to arrive. The oldest give way."""

    folder: Path
    limit: int

    def path(self, name: str) -> Path:
        return self.folder / name.partition("/")[2]

    def read(self, spans: Sequence[Span]) -> list[bytes | None]:
        """Return each span's bytes, or None without a copy. No file stays open, to hold space."""
        found: list[bytes | None] = [None] * len(spans)
        by_name = defaultdict(list)
        for number, (name, offset, size) in enumerate(spans):
            by_name[name].append((number, offset, size))
        for name, own in by_name.items():
            with suppress(OSError), open(self.path(name), "rb", buffering=0) as file:
                for number, offset, size in own:
                    file.seek(offset)
                    found[number] = file.read(size)
        return found

    def discard(self, name: str) -> None:
        with suppress(OSError):
            self.path(name).unlink()

    def fetch(
        self, name: str, size: int, download: Callable[[Path], None], keep: Collection[str] = ()
    ) -> bool:
        """Return once it is here, whoever fetched it. False if there is no room beside `keep`."""
        path = self.path(name)
        arriving = path.with_suffix(f".{size}{_ARRIVING}")
        with writing_to(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
            while True:
                with self._locked():
                    if path.exists():
                        os.utime(path)
                        return True
                    if _clear_if_abandoned(arriving):
                        if not self._make_room(size, keep):
                            return False
                        arriving.touch()
                        lease = locks.hold(arriving)
                        break
                time.sleep(0.02)
            has_arrived = False
            try:
                with suppress(FileNotFoundError):  # someone has emptied the cache
                    download(arriving)
                    has_arrived = True
            finally:
                with self._locked(), suppress(FileNotFoundError):
                    if lease is not None:
                        lease.close()
                    if has_arrived:
                        arriving.replace(path)
                    else:
                        arriving.unlink()
        return True

    def trim(self, keep: Collection[str]) -> None:
        """Delete what lies over the limit, which may have been higher in an earlier run."""
        if self.folder.is_dir():
            with writing_to(self.folder), self._locked():
                self._make_room(0, keep)

    def _locked(self) -> AbstractContextManager[bool]:
        return locks.exclusive(self.folder / "fetched.lock", is_brief=True)

    def _make_room(self, size: int, keep: Collection[str]) -> bool:
        found = []
        for entry in os.scandir(self.folder):
            if match := _COPY.fullmatch(entry.name):
                with suppress(FileNotFoundError):
                    own = int(match["size"] or entry.stat().st_size)
                    found.append((entry.stat().st_mtime_ns, own, entry.name))
        excess = sum(own for _, own, _ in found) + size - self.limit
        wanted = {name.partition("/")[2] for name in keep}
        spare = [(own, name) for _, own, name in sorted(found) if name not in wanted]
        if sum(own for own, _ in spare) < excess:
            return False
        for own, name in spare:
            if excess > 0 and _delete_unless_in_use(self.folder / name):
                excess -= own
        return excess <= 0


def _delete_unless_in_use(path: Path) -> bool:
    """Delete a copy, but no index that is mapped. Whoever misses a shard asks the bucket."""
    if path.suffix == _ARRIVING:
        return _clear_if_abandoned(path)
    if path.name.startswith(("part-", "index-")):
        return locks.retire(path)
    with suppress(OSError):
        path.unlink()
    return not path.exists()


def _clear_if_abandoned(arriving: Path) -> bool:
    with suppress(OSError):
        if time.time() - arriving.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
            arriving.unlink()
    return locks.retire(arriving)
