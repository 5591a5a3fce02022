"""What is kept in the cache folder, and under which names."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import platformdirs
import pyarrow as pa

from ttsdata.corpus import Corpus
from ttsdata.hashing import digest
from ttsdata.store.files import FINISHED, is_intact, map_table, write_table

_TABLES_KEPT = 8


def cache_root(cache_dir: str | os.PathLike[str] | None) -> Path:
    chosen = cache_dir or os.environ.get("TTSDATA_CACHE") or platformdirs.user_cache_dir("ttsdata")
    return Path(chosen).expanduser().absolute()


def corpus_name(corpus: Corpus) -> str:
    """A name for the corpus's folders that stays when clips are added, changed or deselected."""
    return digest(corpus.origin or [corpus[0].id, corpus[0].audio.path] if len(corpus) else "")


def cached_table(folder: Path, key: str, make: Callable[[], pa.Table]) -> pa.Table:
    """The table that was made under this key, mapped. The folder keeps the last few."""
    for path in folder.glob(f"table-{key}-*.arrow"):
        if is_intact(path):
            return map_table(path)
    table = map_table(write_table(make(), folder, f"table-{key}"))
    with suppress(FileNotFoundError):  # another process is tidying too
        tables = [path for path in folder.glob("table-*") if FINISHED.fullmatch(path.name)]
        for path in sorted(tables, key=os.path.getmtime)[:-_TABLES_KEPT]:
            path.unlink()
    return table
