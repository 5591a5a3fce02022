"""The few things that reading asks of a file system, for a local path and for a URL alike."""

import functools
import io
import os
import posixpath
from typing import Any, BinaryIO

from ttsdata.io.files import RawFile, RemoteFile, remote_info
from ttsdata.io.urls import RefusalError, is_on_web, is_url, request, server_of

_REMOTE_BUFFER = 4 << 20
_READ_ONLY = os.O_RDONLY | getattr(os, "O_BINARY", 0)
_servers_with_a_file: set[str] = set()


def is_remote(path: str) -> bool:
    return "://" in path and is_url(path)


def can_list(folder: str) -> bool:
    """A web server hands over files, but does not say which it has."""
    return not is_on_web(folder)


def is_dir(path: str) -> bool:
    if not is_remote(path):
        return os.path.isdir(path)
    return can_list(path) and _info(path).get("type") == "directory"


def is_file(path: str) -> bool:
    return _info(path).get("type") == "file" if is_remote(path) else os.path.isfile(path)


def names_in(folder: str) -> list[str]:
    """Everything in a folder. One that is not there is empty."""
    if is_remote(folder):
        return list(_remote_listing(folder))
    try:
        return os.listdir(folder)
    except (OSError, ValueError):
        return []


def contents_of(folder: str) -> tuple[list[str], list[str]]:
    """The sorted names of its files and of its folders, without hidden ones like macOS's `._*`."""
    if is_remote(folder):
        listing = _remote_listing(folder).items()
        files = [name for name, info in listing if info["type"] == "file"]
        folders = [name for name, info in listing if info["type"] == "directory"]
    else:
        files, folders = [], []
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


def open_file(path: str, buffer: int = _REMOTE_BUFFER) -> BinaryIO:
    """`buffer` is the least that one request to a server fetches."""
    if not is_remote(path):
        return open(path, "rb")
    return io.BufferedReader(RawFile(RemoteFile(path, _info(path), in_blocks=False)), buffer)


def read_start(path: str, size: int) -> bytes:
    """Up to `size` bytes. For a small local file, this is twice as quick as `open`."""
    if is_remote(path):
        with open_file(path) as file:
            return file.read(size)
    descriptor = os.open(path, _READ_ONLY)
    try:
        return os.read(descriptor, size)
    finally:
        os.close(descriptor)


def file_name(path: str) -> str:
    """The last step of a path, without a URL's query."""
    return os.path.basename(path.partition("?")[0] if is_remote(path) else path)


def folder_of(path: str) -> str:
    return os.path.dirname(path.partition("?")[0] if is_remote(path) else path)


def normalized(path: str) -> str:
    """Without `.` and `..`. A URL keeps its server, however many steps lead up."""
    if not is_remote(path):
        return os.path.normpath(path)
    scheme, _, rest = path.partition("://")
    rest, mark, query = rest.partition("?")
    server, _, inner = rest.partition("/")
    inner = posixpath.normpath("/" + inner.lstrip("/")).removesuffix("/")
    return f"{scheme}://{server}{inner}{mark}{query}"


def forget_listings() -> None:
    """What a server has said holds for one reading of a corpus."""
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
def _remote_listing(folder: str) -> dict[str, dict[str, Any]]:
    def entries(system: Any, path: str) -> dict[str, dict[str, Any]]:
        found = {info["name"].rstrip("/"): info for info in system.ls(path, detail=True)}
        found.pop(path.rstrip("/"), None)  # a folder's own marker
        return {posixpath.basename(name): {"type": info["type"]} for name, info in found.items()}

    try:
        return request(folder, entries) if can_list(folder) else {}
    except FileNotFoundError:
        return {}
