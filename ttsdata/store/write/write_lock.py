"""Take a folder for writing, without touching anything that is not a store's."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ttsdata.errors import StoreError
from ttsdata.store import locks
from ttsdata.store.files import FINISHED, LOCK, SHARDS, TABLES, UNFINISHED, StoreFiles, writing_to
from ttsdata.store.header import parse_header
from ttsdata.store.remote import RemoteFiles

# Every writer in the cache holds this file, so that nobody tidies the shared folders meanwhile.
WRITERS = "writers"
_LEFT_BY_THE_SYSTEM = {".DS_Store", "lost+found", "Thumbs.db", "desktop.ini"}


@contextmanager
def write_lock(files: StoreFiles) -> Iterator[bool]:
    """Be the only writer of `files.home`. Yields whether files that nothing needs may go."""
    if isinstance(files, RemoteFiles):
        files.begin()
        yield False
        return
    home = files.home
    root = files.root
    if home.exists() and not home.is_dir():
        raise StoreError(f"{home} is a file. A store needs a new or empty folder.")
    with ExitStack() as stack:
        with writing_to(root):
            if home != root:
                root.mkdir(parents=True, exist_ok=True)
                with locks.exclusive(root / f"{WRITERS}.lock"):
                    (root / WRITERS).touch()
                    if lease := locks.hold(root / WRITERS):
                        stack.enter_context(lease)
            home.mkdir(parents=True, exist_ok=True)
            if home == root:
                _refuse_others_files(files)
            is_alone = stack.enter_context(locks.exclusive(home / LOCK)) and home == root
            parse_header(files)  # a newer version may have written while we waited
            (root / SHARDS).mkdir(exist_ok=True)
            if is_alone:
                remove_unfinished(root)
        yield is_alone


def remove_unfinished(root: Path) -> None:
    for path in _entries(root, root / SHARDS, root / TABLES):
        if UNFINISHED.fullmatch(path.name):
            path.unlink()


def _refuse_others_files(files: StoreFiles) -> None:
    folder = files.root
    inner = list(_entries(folder / SHARDS, folder / TABLES))
    if parse_header(files) or any(FINISHED.fullmatch(path.name) for path in inner):
        return
    own = {LOCK, *_LEFT_BY_THE_SYSTEM}
    others = [
        str(path.relative_to(folder))
        for path in [*_entries(folder), *inner]
        if not (path.name in own or UNFINISHED.fullmatch(path.name))
        and not (path.parent == folder and path.name in (SHARDS, TABLES) and path.is_dir())
        and not FINISHED.fullmatch(path.name)
    ]
    # Another `prepare` may have finished while we looked.
    if others and not parse_header(files):
        raise StoreError(
            f"{folder} holds files that are not a store's ({', '.join(others[:3])}). "
            f"Nothing was touched. Choose a new or empty folder."
        )


def _entries(*folders: Path) -> Iterator[Path]:
    for folder in folders:
        if folder.is_dir():
            yield from sorted(folder.iterdir())
