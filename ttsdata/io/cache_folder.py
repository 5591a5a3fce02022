"""Where the cache is."""

import os
from pathlib import Path

import platformdirs

from ttsdata.errors import UsageError
from ttsdata.io.urls import is_url, without_secrets


def cache_root(cache_dir: str | os.PathLike[str] | None = None) -> Path:
    chosen = cache_dir or os.environ.get("TTSDATA_CACHE") or platformdirs.user_cache_dir("ttsdata")
    if is_url(chosen):
        raise UsageError(f"The cache is a local folder, not {without_secrets(str(chosen))}.")
    return Path(chosen).expanduser().absolute()
