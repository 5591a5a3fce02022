"""A store's files at a URL.

Files never change and are never deleted, and the header is written last, so there are no locks.
"""

import functools
import io
import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import pyarrow as pa

from ttsdata.errors import StoreError, without_secrets
from ttsdata.io.byte_ranges import Cursor, RemoteFile
from ttsdata.io.urls import RangeError, check_bucket, is_in_bucket, request
from ttsdata.store import locks
from ttsdata.store.files import (
    FINISHED,
    HEADER,
    LOCK,
    SHARDS,
    TABLES,
    DamageError,
    StoreFiles,
    serialize,
)
from ttsdata.store.header import parse_header
from ttsdata.store.local_copies import LocalCopies, Span

Result = TypeVar("Result")

_ATTEMPTS = 3  # at a download whose checksum is wrong


class RemoteFiles(StoreFiles):
    """The files at a URL. `copies` holds the open tables, and the shards fetched ahead."""

    is_remote = True

    def __init__(self, url: str, copies: LocalCopies) -> None:
        super().__init__(Path(os.devnull))  # nothing can be made below it
        self.url = url.rstrip("/")
        self.copies = copies

    @property
    def location(self) -> str:
        return without_secrets(self.url)

    @property
    def is_shared(self) -> bool:
        return not self.url.startswith("memory://")

    def _shown(self, name: str) -> str:
        return f"{self.location}/{name}"

    def _ask(
        self, name: str, action: Callable[[Any, str], Result], *, must_exist: bool = False
    ) -> Result:
        def on_the_file(system: Any, top: str) -> Result:
            return action(system, f"{top.rstrip('/')}/{name}")

        try:
            return request(self.url, on_the_file, must_exist=must_exist)
        except FileNotFoundError:
            if must_exist:
                raise self.damaged(name, "is missing") from None
            raise

    def has(self, name: str) -> bool:
        with suppress(FileNotFoundError):
            self._ask(name, lambda system, path: system.cat_file(path))
            return True
        return False

    def read_header(self) -> bytes | None:
        with suppress(FileNotFoundError):
            return bytes(self._ask(HEADER, lambda system, path: system.cat_file(path)))
        return None

    def write_header(self, data: bytes) -> None:
        self.put(HEADER, data)

    def put(self, name: str, data: Any) -> None:
        self._ask(name, lambda system, path: system.pipe_file(path, bytes(data)), must_exist=True)

    def write(self, table: pa.Table, subfolder: str, prefix: str) -> tuple[str, int]:
        file = io.BytesIO()
        name = f"{subfolder}/{serialize(table, file, prefix)}"
        self.put(name, file.getvalue())
        return name, file.tell()

    def fetch(self, name: str, size: int, keep: Collection[str] = ()) -> bool:
        """Make a local copy, checked against its checksum. False if there is no room for it."""
        return self.copies.fetch(name, size, functools.partial(self._download, name, size), keep)

    def _download(self, name: str, size: int, copy: Path) -> None:
        """Hold the file in memory: `get_file` would write in the one thread that receives all."""
        for _ in range(_ATTEMPTS):
            data = self.read_range(name, 0, size)
            with suppress(DamageError):
                self.check_bytes(name, data)
                copy.write_bytes(data)
                return
        self.check_size(name, size, len(data))
        self.check_bytes(name, data)

    def download(self, name: str) -> bytes:
        return bytes(self._ask(name, lambda system, path: system.cat_file(path), must_exist=True))

    def buffer(self, name: str) -> pa.Buffer:
        path = self.copies.path(name)
        if not path.exists():
            self.fetch(name, self._ask(name, lambda system, at: system.size(at), must_exist=True))
        with suppress(OSError), pa.memory_map(os.fspath(path)) as file:
            return file.read_buffer()
        return pa.py_buffer(self.download(name))

    def checked(self, name: str) -> pa.Buffer:
        had_copy = self.copies.path(name).exists()
        try:
            return super().checked(name)
        except DamageError:
            if not had_copy:
                raise
        self.copies.discard(name)
        return super().checked(name)

    @contextmanager
    def open(self, name: str) -> Iterator[Any]:
        file = Cursor(RemoteFile(f"{self.url}/{name}"))
        with file.checked():
            yield file

    def read_range(self, name: str, offset: int, size: int) -> bytes:
        return self.request_spans([(name, offset, size)])[0]

    def request_spans(self, spans: Sequence[Span]) -> list[bytes]:
        """Return these ranges of bytes, asking the bucket for all at once."""
        wanted = [span for span in spans if span[2]]
        found: dict[Span, bytes] = {}

        def read(system: Any, top: str) -> None:
            due = [span for span in wanted if span not in found]
            paths = [f"{top.rstrip('/')}/{name}" for name, _, _ in due]
            starts = [offset for _, offset, _ in due]
            ends = [offset + size for _, offset, size in due]
            results = dict(zip(due, system.cat_ranges(paths, starts, ends), strict=True))
            found.update({k: v for k, v in results.items() if not isinstance(v, Exception)})
            for error in (result for result in results.values() if isinstance(result, Exception)):
                raise error

        try:
            if wanted:
                request(self.url, read, must_exist=True)
        except (FileNotFoundError, RangeError) as error:
            name = next(span[0] for span in wanted if span not in found)
            fault = "is truncated" if isinstance(error, RangeError) else "is missing"
            raise self.damaged(name, fault) from None
        for span, data in found.items():
            if not data:  # as a web server answers
                raise self.damaged(span[0], "is truncated")
        return [found.get(span, b"") for span in spans]

    def sizes(self, subfolder: str, prefix: str = "") -> dict[str, int]:
        return {
            f"{subfolder}/{name}": size
            for name, size in sorted(self._listing(subfolder).items())
            if name.startswith(prefix) and FINISHED.fullmatch(name)
        }

    def _listing(self, subfolder: str) -> dict[str, int]:
        with suppress(FileNotFoundError, NotImplementedError):
            entries = self._ask(subfolder, lambda system, path: system.ls(path, detail=True))
            return {one["name"].rstrip("/").rpartition("/")[2]: one["size"] for one in entries}
        return {}

    def check_present(self, needed: Mapping[str, int]) -> None:
        """Listing the folders costs less than asking for each of many files."""
        found = self.sizes(SHARDS) | self.sizes(TABLES)
        for name, size in needed.items():
            if name not in found:
                raise self.damaged(name, "is missing")
            self.check_size(name, size, found[name])

    def suspect(self, name: str) -> None:
        """Only `--verify` looks at a bucket's shards again."""

    def suspects(self) -> set[str]:
        return set()

    def sync(self, names: list[str]) -> None:
        """A bucket has taken a file for good when it answers."""

    def hold(self, name: str) -> BinaryIO | None:
        return locks.hold(self.copies.path(name)) if self.copies.folder.is_dir() else None

    def begin(self) -> None:
        """Mark the place as a store's, unless it holds other files."""
        if not (parse_header(self) or self.has(LOCK)):
            check_bucket(self.url)  # some servers would make a misspelt one at the first write
            own = {SHARDS, TABLES, LOCK, self.location.rpartition("/")[2], ""}
            others = sorted(self._listing("").keys() - own)
            # Another writer may have begun while we looked.
            if others and not (self.sizes(SHARDS) or self.has(LOCK)):
                raise StoreError(
                    f"{self.location} holds files that are not a store's ({', '.join(others[:3])})."
                    f" Nothing was touched. Choose a new URL."
                )
            for subfolder in () if is_in_bucket(self.url) else (SHARDS, TABLES):
                self._ask(subfolder, lambda system, path: system.makedirs(path, exist_ok=True))
            self.put(LOCK, b"A store was begun here.\n")

    def check_reachable(self) -> None:
        """The first write says so."""
