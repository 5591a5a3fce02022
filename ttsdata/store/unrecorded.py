"""Hold a corpus against a store that does not say how it was read and selected.

Only the store's clips tell. It takes 16 bytes for each.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ttsdata.common.hashing import hash_each
from ttsdata.corpus import Corpus
from ttsdata.errors import StoreError, UsageError
from ttsdata.store.files import HEADER, TABLES, StoreFiles
from ttsdata.store.header import Header

RESET = "With reset=True (--reset), it gets just the corpus and the options that you give."
Hashes = NDArray[np.uint64]


def sole_language(indexes: Iterable[pa.Table]) -> str | None:
    """Return the language that every clip has, if there is one."""
    languages = {tag for index in indexes for tag in index["language"].unique().to_pylist()}
    return languages.pop() if len(languages) == 1 else None


def held_to_store(
    pieces: Iterable[Corpus],
    files: StoreFiles,
    header: Header,
    indexes: Iterable[pa.Table],
    *,
    is_repair: bool,
    is_read: bool,
) -> Iterator[Corpus]:
    """Yield the pieces, or refuse them where an option seems to be forgotten.

    A repair gets the store's rows and no others. Any other run may add clips whose audio is newer
    than the store. With `is_read`, the caller has read the corpus, so its labels are as meant.
    """
    ids, labels = _hashes_of(indexes)
    has_all_ids = len(ids) >= header.clips
    skipped = _skipped_ids(files)
    clips = 0
    for piece in pieces:
        own = hash_each(piece.table["id"])
        is_stored = _is_among(own, ids)
        if not is_read:
            before = labels[ids.searchsorted(own[is_stored])]
            _check_labels(piece.table.filter(is_stored), before, files, is_repair=is_repair)
        is_known = is_stored | _is_among(own, skipped)
        clips += len(piece) - int(_is_among(own, skipped).sum())
        if not has_all_ids:
            if is_repair and clips > header.clips:
                raise _forgotten(files, f"its index of {header.clips:,} clips is damaged")
        elif is_repair:
            problems = piece.problem_table
            failed = problems["id"]
            was_row = _is_among(hash_each(failed), ids) | _is_among(hash_each(failed), skipped)
            problems = problems.filter(was_row | np.asarray(failed.is_null()))
            piece = Corpus(piece.table.filter(is_known), problems, piece.origin)
        elif is_stored.any():
            _check_is_newer(piece.table.filter(~is_known), files)
        yield piece


def _hashes_of(indexes: Iterable[pa.Table]) -> tuple[Hashes, Hashes]:
    """Return the hashes of the ids, sorted, and those of the same clips' labels."""
    ids = [np.empty(0, np.uint64)]
    labels = [np.empty(0, np.uint64)]
    for index in indexes:
        ids.append(hash_each(index["id"]))
        labels.append(_label_hashes(index))
    unique, firsts = np.unique(np.concatenate(ids), return_index=True)
    return unique, np.concatenate(labels)[firsts]


def _label_hashes(clips: pa.Table) -> Hashes:
    """Return a hash of all that the options of reading decide about each clip."""
    columns = [clips[name] for name in ("text", "speaker", "language")]
    columns += [pc.struct_field(clips["audio"], name) for name in ("start", "duration")]
    hashes = np.zeros(len(clips), np.uint64)
    for column in columns:
        hashes = hashes * np.uint64(3) + hash_each(column.cast(pa.large_string()))
    return hashes


def _skipped_ids(files: StoreFiles) -> Hashes:
    """Return the sorted hashes of the rows that were asked for, and could not be used."""
    hashes = [np.empty(0, np.uint64)]
    for name in files.sizes(TABLES, "problems-"):
        with suppress(StoreError):
            hashes.append(hash_each(files.table(name).filter(pc.field("skipped"))["id"]))
    return np.unique(np.concatenate(hashes))


def _is_among(hashes: Hashes, known: Hashes) -> NDArray[np.bool_]:
    return np.asarray(known.searchsorted(hashes, "right") > known.searchsorted(hashes))


def _check_labels(clips: pa.Table, before: Hashes, files: StoreFiles, *, is_repair: bool) -> None:
    """Outside a repair, a change to fewer than half of the clips is taken for an edit."""
    changed = clips["id"].filter(_label_hashes(clips) != before)
    if len(changed) > (0 if is_repair else max(len(clips) // 2, 1)):
        raise _forgotten(
            files,
            f"{len(changed):,} clip(s) now read with another text, speaker, language or slice, "
            f"first {changed[0].as_py()!r}",
        )


def _check_is_newer(clips: pa.Table, files: StoreFiles) -> None:
    """A clip that the store lacks, although its audio was there already, was left out."""
    written = np.inf  # in a bucket nothing tells
    if not files.is_remote and files.has(HEADER):
        written = os.path.getmtime(files.home / HEADER)
    for row, path in enumerate(pc.struct_field(clips["audio"], "path").to_pylist()):
        is_local = path is not None and os.path.exists(path)
        if not is_local or os.path.getctime(path) < written:
            id = clips["id"][row].as_py()
            raise _forgotten(files, f"it lacks {id!r}, which may have been left out on purpose")


def _forgotten(files: StoreFiles, sign: str) -> UsageError:
    return UsageError(
        f"The store at {files.location} does not say how its corpus was read and selected, and "
        f"{sign}. Read and select as when it was made. {RESET}"
    )
