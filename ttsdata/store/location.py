"""From the path or URL that a user gives to a store's files."""

import os
import re
from pathlib import Path
from typing import Any

from ttsdata.errors import UsageError, UsageTypeError, without_secrets
from ttsdata.io.files import cache_root
from ttsdata.io.urls import file_system, is_url
from ttsdata.store.files import HEADER, LOCK, StoreFiles
from ttsdata.store.local_copies import DEFAULT_LIMIT, FETCHED, LocalCopies, as_bytes

CACHED_STORES = "editions"  # in the cache, the folder of the stores that share its shards
CACHE_MARK = "README.txt"
# A pattern, a query or a file. Asked for a name below one, a server may refuse, or send the file.
_CORPUS_URL = re.compile(r"[*?{]|\.(jsonl?|[ct]sv|txt|list|tar|parquet|gz)$", re.IGNORECASE)


def files_at(
    path: Any,
    cache_dir: str | os.PathLike[str] | None = None,
    cache_limit: str | float | None = None,
) -> StoreFiles:
    if not isinstance(path, str | os.PathLike):
        raise UsageTypeError(f"A store is at a path or a URL, not {path!r:.80}.")
    limit = as_bytes(DEFAULT_LIMIT if cache_limit is None else cache_limit)
    if is_url(path) and not str(path).startswith("file://"):
        from ttsdata.store.remote import RemoteFiles  # it imports torch, which takes seconds

        if str(path).rstrip("/").endswith(":"):
            raise UsageError(f"{without_secrets(str(path))} names no bucket or folder.")
        return RemoteFiles(str(path), LocalCopies(cache_root(cache_dir) / FETCHED, limit))
    folder = Path(file_system(str(path))[1] if is_url(path) else path).expanduser().absolute()
    if folder.parent.name == CACHED_STORES and (folder.parent / CACHE_MARK).is_file():
        return StoreFiles(folder.parent.parent, folder)
    return StoreFiles(folder)


def is_store(path: Any) -> bool:
    """Whether this is the path or URL of a store, if only of an unfinished or damaged one."""
    if not isinstance(path, str | os.PathLike):
        return False
    if is_url(path) and _CORPUS_URL.search(str(path)):
        return False
    return any(map(files_at(path).has, (HEADER, LOCK)))
