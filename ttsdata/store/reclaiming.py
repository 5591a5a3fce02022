"""Delete the files that no edition needs."""

from collections.abc import Sequence
from contextlib import suppress

from ttsdata.errors import StoreError
from ttsdata.store import locks
from ttsdata.store.files import SHARDS, TABLES, StoreFiles
from ttsdata.store.header import Header, files_of

# A reader holds its edition's table. In format 1 that is the index.
_EDITION_TABLES = ("edition-", "index-")


def reclaim(files: StoreFiles, current: Sequence[Header], *, shards: bool = True) -> int:
    """Keep what these editions need, and those that are being read. Returns the bytes freed."""
    wanted = {f"{TABLES}/{header.edition}" for header in current}
    found = files.sizes(TABLES) | (files.sizes(SHARDS) if shards else {})
    needed: set[str] = set()
    for name in found:
        is_edition = name.startswith(tuple(f"{TABLES}/{kind}" for kind in _EDITION_TABLES))
        if is_edition and (name in wanted or not locks.retire(files.root / name)):
            try:
                needed |= needs_of(files, name)
            except StoreError:  # then any file may be needed
                return 0
    freed = 0
    for name in found.keys() - needed:
        with suppress(OSError):  # Windows refuses while it is mapped
            (files.root / name).unlink(missing_ok=True)
            files.acquit(name)
            freed += found[name]
    return freed


def needs_of(files: StoreFiles, table: str) -> set[str]:
    """An edition's table or an index, and every file that it leads to."""
    needed = {table}
    for name in files_of(files.table(table)):
        needed |= needs_of(files, name) if name.startswith(f"{TABLES}/part-") else {name}
    return needed
