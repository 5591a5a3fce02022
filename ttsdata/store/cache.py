"""The cache: one pool of shards, addressed by content, and a store for each corpus that uses it.

A store there is only a header in `editions/`. So a corpus that is moved, selected from or listed
with another finds its clips computed already.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from ttsdata.common.hashing import digest
from ttsdata.corpus import Corpus
from ttsdata.errors import StoreError
from ttsdata.extract.array_spec import Job
from ttsdata.store.files import HEADER, StoreFiles, writing_to
from ttsdata.store.location import CACHE_MARK, EDITIONS
from ttsdata.store.options import PrepareOptions
from ttsdata.store.store import Store
from ttsdata.store.updating import update_store

TEXTS = "texts"
_TEXT_TABLES_KEPT = 64


def cached_store(root: Path, corpus: Corpus, job: Job, options: PrepareOptions) -> Store:
    products = {name: product.prefix for name, product in job.products.items()}
    name = digest(corpus.origin, corpus.table["id"], products, list(corpus.kept_columns))
    files = StoreFiles(root, root / EDITIONS / name)
    if not (root / EDITIONS / CACHE_MARK).exists():
        with writing_to(root):
            (root / EDITIONS).mkdir(parents=True, exist_ok=True)
            (root / EDITIONS / CACHE_MARK).write_text(
                "These stores share ../shards and ../tables.\n"
            )
    store = update_store(files, corpus, job, options)
    with suppress(OSError):
        os.utime(files.home / HEADER)  # when it was last used
    return store


def cached_table(root: Path, key: str, make: Callable[[], pa.Table]) -> pa.Table:
    """The table that was made under this key, mapped. The cache keeps the last few dozen."""
    files = StoreFiles(root, root / TEXTS)
    for name in files.sizes(TEXTS, f"table-{digest(key)}-"):
        with suppress(StoreError):
            return files.table(name)
    table = files.table(files.write(make(), TEXTS, f"table-{digest(key)}")[0])
    with suppress(OSError):  # another process is tidying too, or has the file open
        paths = sorted((root / name for name in files.sizes(TEXTS)), key=os.path.getmtime)
        for path in paths[:-_TEXT_TABLES_KEPT]:
            path.unlink()
    return table
