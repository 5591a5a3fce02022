"""From the path or URL that a user gives to a store's files."""

import os
from pathlib import Path
from typing import Any

from ttsdata.errors import UsageError, UsageTypeError
from ttsdata.store.files import HEADER, StoreFiles
from ttsdata.store.header import LOCK
from ttsdata.urls import is_url, without_secrets

EDITIONS = "editions"  # in the cache, the folder of the stores that share its shards
CACHE_MARK = "README.txt"


def files_at(path: Any) -> StoreFiles:
    if not isinstance(path, str | os.PathLike):
        raise UsageTypeError(f"A store is at a path or a URL, not {path!r:.80}.")
    if is_url(path):
        raise UsageError(f"{without_secrets(str(path))} is a URL, and a store needs a folder.")
    folder = Path(path).expanduser().absolute()
    if folder.parent.name == EDITIONS and (folder.parent / CACHE_MARK).is_file():
        return StoreFiles(folder.parent.parent, folder)
    return StoreFiles(folder)


def is_store(path: Any) -> bool:
    """Whether this is the path of a store, if only of an unfinished or damaged one."""
    if not isinstance(path, str | os.PathLike) or is_url(path):
        return False
    folder = os.path.expanduser(path)
    return any(os.path.isfile(os.path.join(folder, name)) for name in (HEADER, LOCK))
