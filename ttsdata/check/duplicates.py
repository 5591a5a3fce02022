"""Find the clips that are one recording, and flag all but the best copy, if one is."""

import unicodedata
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ttsdata.audio.decode import decode
from ttsdata.audio.source import AudioSource
from ttsdata.check.findings import WRONG_TEXT_KINDS, Findings
from ttsdata.check.measures import source_at
from ttsdata.check.sketches import close_pairs, same_excerpts, same_waveform
from ttsdata.common.arrays import Mask
from ttsdata.common.executors import Executor
from ttsdata.errors import AudioError

Rows = NDArray[np.intp]

# Steady sounds have no rhythm to tell them apart by, so only exact copies of them are found.
_LEAST_CONTRAST_DB = 6.0
_LONGEST_COMPARED_SECONDS = 120.0


def group_copies(
    audio: pa.ChunkedArray, clips: NDArray[Any], judged: Mask, executor: Executor
) -> Rows:
    """For each clip, the first row that holds the same recording: mostly its own."""
    first = np.arange(len(clips))
    rows = np.flatnonzero(judged)
    _, earliest, same = np.unique(clips["hash"][rows], return_index=True, return_inverse=True)
    first[rows] = rows[earliest][same]
    is_sketched = judged & (first == np.arange(len(clips))) & ~np.isnan(clips["sketch"][:, 0])
    is_sketched &= clips["contrast"] > _LEAST_CONTRAST_DB
    rows = np.flatnonzero(is_sketched & (clips["seconds"] < _LONGEST_COMPARED_SECONDS))

    def root(row: int) -> int:
        while first[row] != row:
            row = int(first[row])
        return row

    def join(one: int, other: int) -> None:
        earlier, later = sorted([root(one), root(other)])
        first[[one, other, later]] = earlier

    pairs = rows[close_pairs(clips["sketch"][rows])]
    is_sure = same_excerpts(*clips["excerpt"][pairs.T])
    for one, other in pairs[is_sure]:
        join(one, other)

    def tasks() -> Iterator[tuple[int, int, AudioSource, AudioSource]]:
        tried = set()  # one comparison serves all the copies of two recordings
        for one, other in pairs[~is_sure]:
            roots = frozenset([root(one), root(other)])
            if len(roots) == 2 and roots not in tried:
                tried.add(roots)
                yield one, other, source_at(audio, one), source_at(audio, other)

    for one, other, is_same in executor.map(_compare, tasks()):
        if is_same:
            join(one, other)
    while (first[first] != first).any():
        first = first[first]
    return first


def _compare(task: tuple[int, int, AudioSource, AudioSource]) -> tuple[int, int, bool]:
    one, other, first, second = task
    try:
        return one, other, same_waveform(decode(first), decode(second))
    except AudioError:  # the file has changed since it was measured
        return one, other, False


def judge_duplicates(
    table: pa.Table, hashes: NDArray[Any], groups: Rows, misfit: NDArray[Any], found: Findings
) -> None:
    """Flag all copies of a recording but the one with the fewest findings and the best fit.

    None is spared while another copy has another text that no finding shows to be wrong.
    """
    ids = table["id"]
    texts = table["text"]
    is_wrong = found.having(WRONG_TEXT_KINDS)
    # Every text within two standard deviations fits, so that mostly the first copy is spared.
    order = np.lexsort([misfit // 2, found.warnings, found.errors, is_wrong, groups])
    partner = order[np.searchsorted(groups[order], groups)]
    copies = np.flatnonzero(partner != np.arange(len(groups))).tolist()

    def differ(row: int, other: int) -> bool:
        return _wording(texts[row].as_py()) != _wording(texts[other].as_py())

    rivals = {int(partner[n]): n for n in copies if not is_wrong[n] and differ(n, partner[n])}
    is_disputed = np.isin(partner, list(rivals))
    partner[list(rivals)] = list(rivals.values())

    def message(row: int) -> str:
        other = int(partner[row])
        likeness = "the same audio as" if hashes[row] == hashes[other] else "the same recording as"
        text = ", with another text" if differ(row, other) else ""
        doubt = "; nothing shows which text is right" if is_disputed[row] else ""
        return f"{likeness} {ids[other].as_py()!r}{text}{doubt}"

    found.add("duplicate_audio", "warning", partner != np.arange(len(groups)), message)


def _wording(text: str) -> list[str]:
    """Return a text's characters without case, spaces and punctuation."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return [c for c in folded if unicodedata.category(c)[0] not in "PZC"]
