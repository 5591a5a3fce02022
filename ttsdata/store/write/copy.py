"""Copy a store to a bucket, out of one, or between folders."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ttsdata.common.progress import progress_bar
from ttsdata.corpus.decisions import Decisions
from ttsdata.corpus.decisions_file import FILE_NAME
from ttsdata.errors import UsageError, warn
from ttsdata.store.decisions import StoreTables, decisions_of
from ttsdata.store.files import SHARDS, TABLES, DamageError, StoreFiles
from ttsdata.store.header import files_below
from ttsdata.store.location import files_at
from ttsdata.store.store import Store
from ttsdata.store.write.cleanup import reclaim
from ttsdata.store.write.write_lock import write_lock

_FILES_AT_ONCE = 8


def copy_store(
    source: Store | str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    verify: bool = False,
    progress: bool | None = None,
) -> Store:
    """Copy a store's current snapshot, and open the copy. Either may be at a URL.

    Every file is checked on the way, and the header is written last, so the copy is whole or
    absent. Files that are there already stay, so an interrupted copy carries on. Unlike `cp`, it
    is safe while a job trains from `output`.

    Args:
        source: a Store, or its path or URL.
        output: a new or empty folder or URL, or a store, which then holds just this snapshot.
        verify: also read the files that are there already, and replace the damaged ones.
        progress: show a bar. None shows one once the work has taken a while.
    """
    store = source if isinstance(source, Store) else Store(source)
    origin = store.files
    target = files_at(output)
    header = store.header
    if origin.location == target.location:
        raise UsageError(f"{origin.location} cannot be copied onto itself.")
    # Format 1's header has facts that we do not keep, so it is copied as it is.
    header_bytes = origin.read_header() if header.version == 1 else header.to_bytes()
    if header_bytes is None or header.snapshot.encode() not in header_bytes:
        raise UsageError(f"The store at {origin.location} has changed since it was opened.")
    needed = files_below(origin, f"{TABLES}/{header.snapshot}")

    with write_lock(target) as may_delete:
        present = target.sizes(SHARDS) | target.sizes(TABLES)

        def copy(name: str) -> None:
            is_there = present.get(name) == needed[name]
            # On a disk, an interrupted copy's file may have its size and not its bytes.
            if not is_there or ((verify or not target.is_remote) and not _is_sound(target, name)):
                data = origin.download(name)
                origin.check_bytes(name, data)
                target.put(name, data)
                target.sync([name])

        with (
            ThreadPoolExecutor(_FILES_AT_ONCE) as threads,
            progress_bar("Copying", len(needed), shown=progress) as advance,
        ):
            for _ in threads.map(copy, needed):
                advance(1)
        target.check_present(needed)
        _carry_decisions(store, target)
        target.write_header(header_bytes)
        copied = Store.at_snapshot(target, header)
        if may_delete:
            reclaim(target, [header])
    return copied


def _carry_decisions(store: Store, target: StoreFiles) -> None:
    """Copy the decisions in a store's own folder, or say that the copy goes without some."""
    own = Path(store.files.location, FILE_NAME)
    copied = Path(target.location, FILE_NAME)
    if target.is_remote:
        if _has_new_decisions(store):
            warn(
                f"The copy at {target.location} lacks the decisions made since the store was "
                f"prepared. Give their file as decisions= (--decisions) to whatever opens it."
            )
    elif own.is_file() and not copied.exists():
        shutil.copyfile(own, copied)
    elif own.is_file() and own.read_bytes() != copied.read_bytes():
        warn(f"{copied} differs from {own}, and stays as it is. Add the lines that you want.")


def _has_new_decisions(store: Store) -> bool:
    try:
        return bool(decisions_of(store, None, Decisions()).changes_for(StoreTables(store)))
    except UsageError:  # which says that a moved corpus has some
        return True


def _is_sound(files: StoreFiles, name: str) -> bool:
    try:
        files.verify(name)
    except DamageError:
        return False
    return True
