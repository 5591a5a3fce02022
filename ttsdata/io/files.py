"""Open, stat and list files, by a local path or a URL alike."""

import functools
import io
import os
import posixpath
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import platformdirs

from ttsdata.errors import (
    MissingExtraError,
    PathError,
    RemoteError,
    TextError,
    UsageError,
    without_secrets,
)
from ttsdata.io.byte_ranges import (
    ByteRange,
    LocalFile,
    RawFile,
    RemoteFile,
    local_state,
    remote_info,
)
from ttsdata.io.urls import RefusalError, is_on_web, is_url, request, server_of

_REMOTE_BUFFER = 4 << 20
_READ_ONLY = os.O_RDONLY | getattr(os, "O_BINARY", 0)
_servers_with_a_file: set[str] = set()


@contextmanager
def open_bytes(path: str) -> Iterator[ByteRange]:
    """Open a file to read parts of it in any order."""
    if is_url(path):
        yield RemoteFile(path)
    else:
        with open(path, "rb", buffering=0) as file:
            yield LocalFile(file)


def open_file(path: str, buffer: int = _REMOTE_BUFFER) -> BinaryIO:
    """Open a file as a stream. `buffer` is the least that one request to a server fetches."""
    if not is_url(path):
        return open(path, "rb")
    return io.BufferedReader(RawFile(RemoteFile(path, _info(path), in_blocks=False)), buffer)


def read_range(path: str, offset: int = 0, size: int | None = None) -> bytes:
    """Read so many bytes or the whole file. From a URL, that takes one request."""
    if not is_url(path):
        with open_bytes(path) as file:
            return file.read(offset, file.size if size is None else size)
    if size == 0:
        return b""
    span = {} if size is None else {"start": offset, "end": offset + size}
    return bytes(request(path, lambda system, inner: system.cat_file(inner, **span)))


def read_start(path: str, size: int) -> bytes:
    """Read up to `size` bytes. For a small local file, this is twice as quick as `open`."""
    if is_url(path):
        with open_file(path) as file:
            return file.read(size)
    descriptor = os.open(path, _READ_ONLY)
    try:
        return os.read(descriptor, size)
    finally:
        os.close(descriptor)


def file_state(path: str) -> str:
    """A text that changes when the file does. A server is asked anew each time."""
    try:
        return RemoteFile(path).state if is_url(path) else local_state(path, os.stat(path))
    except (RemoteError, MissingExtraError):
        raise
    except (OSError, ValueError):  # reading it will say why
        return f"{without_secrets(path)!a} absent"


def is_file(path: str) -> bool:
    return _info(path).get("type") == "file" if is_url(path) else os.path.isfile(path)


def is_dir(path: str) -> bool:
    if not is_url(path):
        return os.path.isdir(path)
    return can_list(path) and _info(path).get("type") == "directory"


def can_list(folder: str) -> bool:
    """Whether a folder's names can be had. A web server does not say which files it has."""
    return not is_on_web(folder)


def names_in(folder: str) -> list[str]:
    """The names of everything in a folder. One that is not there is empty."""
    if is_url(folder):
        return list(_remote_listing(folder))
    try:
        return os.listdir(folder)
    except (OSError, ValueError):
        return []


def contents_of(folder: str) -> tuple[list[str], list[str]]:
    """A folder's files and its folders, sorted, without hidden ones like macOS's `._*`."""
    if is_url(folder):
        listing = _remote_listing(folder).items()
        files = [name for name, kind in listing if kind == "file"]
        folders = [name for name, kind in listing if kind == "directory"]
    else:
        files = []
        folders = []
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_file():
                    files.append(entry.name)
                elif entry.is_dir():
                    folders.append(entry.name)
    return (
        sorted([name for name in files if name[0] != "."]),
        sorted(name for name in folders if not name.startswith((".", "__"))),
    )


def files_in(folder: str) -> list[str]:
    return contents_of(folder)[0]


def folders_in(folder: str) -> list[str]:
    return contents_of(folder)[1]


def file_name(path: str) -> str:
    """The last step of a path, without a URL's query."""
    return os.path.basename(path.partition("?")[0] if is_url(path) else path)


def folder_of(path: str) -> str:
    return os.path.dirname(path.partition("?")[0] if is_url(path) else path)


def normalized(path: str) -> str:
    """The path without `.` and `..`. A URL keeps its server, however many steps lead up."""
    if not is_url(path):
        return os.path.normpath(path)
    scheme, _, rest = path.partition("://")
    rest, mark, query = rest.partition("?")
    server, _, inner = rest.partition("/")
    inner = posixpath.normpath("/" + inner.lstrip("/")).removesuffix("/")
    return f"{scheme}://{server}{inner}{mark}{query}"


def cache_root(cache_dir: str | os.PathLike[str] | None = None) -> Path:
    """The cache's folder: the given one, or TTSDATA_CACHE, or the user's."""
    chosen = cache_dir or os.environ.get("TTSDATA_CACHE") or platformdirs.user_cache_dir("ttsdata")
    if is_url(chosen):
        raise UsageError(f"The cache is a local folder, not {without_secrets(str(chosen))}.")
    return Path(chosen).expanduser().absolute()


def forget_listings() -> None:
    """Forget what servers have said of their files, which holds for one reading of a corpus."""
    _servers_with_a_file.clear()
    _info.cache_clear()
    _remote_listing.cache_clear()


@functools.lru_cache(maxsize=4096)
def _info(url: str) -> dict[str, Any]:
    try:
        info = remote_info(url)
    except FileNotFoundError:
        return {}
    except RefusalError:
        # A bucket behind a web address refuses the names that it lacks, and layouts try several
        # beside a manifest. A signed URL is none of those.
        if is_on_web(url) and "?" not in url and server_of(url) in _servers_with_a_file:
            return {}
        raise
    _servers_with_a_file.add(server_of(url))
    return info


@functools.lru_cache(maxsize=16)
def _remote_listing(folder: str) -> dict[str, str]:
    """Each name in a folder, and whether it is a "file" or a "directory"."""

    def entries(system: Any, path: str) -> dict[str, str]:
        kinds = {info["name"].rstrip("/"): info["type"] for info in system.ls(path, detail=True)}
        kinds.pop(path.rstrip("/"), None)  # a folder's own marker
        return {posixpath.basename(name): kind for name, kind in kinds.items()}

    try:
        return request(folder, entries) if can_list(folder) else {}
    except FileNotFoundError:
        return {}


def write_whole(path: Path, content: bytes) -> None:
    """Write a file whole, or not at all. One that is there keeps its permissions."""
    partial = path.with_name(f".{path.name.lstrip('.')}.partial")
    with open(partial, "wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    with suppress(FileNotFoundError):
        shutil.copymode(path, partial)
    os.replace(partial, path)


def read_text(path: str | os.PathLike[str]) -> str:
    """Return the contents of a local file that a user has typed."""
    file = Path(path).expanduser()
    if not os.path.exists(file) or file.is_dir():
        raise PathError(f"There is no text file at {os.fspath(path)!r:.200}.")
    try:
        return file.read_text("utf-8-sig")
    except UnicodeError as error:
        raise TextError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
