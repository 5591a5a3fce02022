"""What is kept in the cache folder, and under which names."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs
import pyarrow as pa

from ttsdata.corpus import Corpus
from ttsdata.errors import StoreError
from ttsdata.frontend import TextFrontend
from ttsdata.store.files import is_intact, map_table, write_table
from ttsdata.store.keys import digest


def cache_root(cache_dir: str | os.PathLike[str] | None) -> Path:
    chosen = cache_dir or os.environ.get("TTSDATA_CACHE") or platformdirs.user_cache_dir("ttsdata")
    return Path(chosen).expanduser().absolute()


def corpus_name(corpus: Corpus) -> str:
    """A name for the corpus's folders that stays when clips are added, changed or deselected."""
    first = [(clip.id, clip.audio.path) for clip in corpus.take(range(min(len(corpus), 1)))]
    return digest(corpus.origin or first)
