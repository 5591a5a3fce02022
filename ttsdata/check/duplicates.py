"""Find the clips that are one recording, even after a change of level, rate, codec or padding.

Each clip gets a sketch of its rhythm and an excerpt of its samples. Clips whose sketches are
close are the same if their excerpts are, and otherwise have to be decoded again and compared.
"""

import unicodedata
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ttsdata.audio.decode import Recording, Samples, decode
from ttsdata.audio.source import AudioSource, source_at
from ttsdata.check.findings import Findings
from ttsdata.common.arrays import Mask
from ttsdata.common.executors import Executor
from ttsdata.errors import AudioError

Rows = NDArray[np.intp]

# Steady sounds have no rhythm to tell them apart by, so only exact copies of them are found.
_LEAST_CONTRAST_DB = 6.0
_LONGEST_COMPARED_SECONDS = 120.0

SKETCH_SIZE = 16
EXCERPT_SIZE = 32

# Below this rate's half lies what every codec and every sample rate keeps.
_LOW_RATE = 2000
_BLOCK = 20
_TURNS = (1.5 * 1.17 ** np.arange(SKETCH_SIZE - 1)).astype(np.float32)[:, None]
_EXCERPT = (np.arange(EXCERPT_SIZE) - EXCERPT_SIZE // 2) * 37 + 18
_CLOSE = 0.04
_CELL = 0.15
# A second around the loudest moment is compared, up to 3 kHz.
_COMPARED_RATE = 6000
_REACH_SECONDS = 0.5
_SLACK_SECONDS = 0.15
_SAME_CORRELATION = 0.95
_SAME_EXCERPT = 0.995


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
    is_sure = _same_excerpts(*clips["excerpt"][pairs.T])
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
        return one, other, _same_waveform(decode(first), decode(second))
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
    is_wrong = found.has_wrong_text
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


def sketch(recording: Recording) -> Samples:
    """How far the energy is spread in time, and how it pulses: the same wherever it starts."""
    time, energy = _envelope(recording)
    if np.count_nonzero(energy) < 4:
        return np.full(SKETCH_SIZE, np.nan, np.float32)
    time -= energy @ time
    spread = np.sqrt(energy @ time**2) + np.float32(1e-3)
    angles = _TURNS * (time / spread)
    return np.append(np.log(spread), np.hypot(np.cos(angles) @ energy, np.sin(angles) @ energy))


def excerpt(samples: Samples) -> NDArray[np.int8]:
    """A few samples around the highest, which a change of level or of padding leaves alike."""
    some = samples.take(samples.argmax() + _EXCERPT, mode="clip")
    some -= some.sum() / len(some)
    return np.asarray(some * (126 / (np.abs(some).max() + 1e-9))).astype(np.int8)


def close_pairs(sketches: Samples) -> NDArray[np.intp]:
    """[pairs, 2] rows with nearly the same sketch, the lower row first.

    Rows are sorted along one number within cells of a grid over four others, so that only
    neighbours need comparing. A pair that one grid splits meets in another.
    """
    random = np.random.default_rng(0)
    found = [np.empty((0, 2), np.intp)]
    for _ in range(8):
        along, *across = random.permutation(SKETCH_SIZE)[:5]
        cells: list[Any] = [
            (sketches[:, n] / _CELL + random.random()).astype(np.int16) for n in across
        ]
        order = np.lexsort((sketches[:, along], *cells))
        ordered = sketches[order]
        for reach in (1, 2, 3):
            near = np.flatnonzero(np.abs(ordered[reach:] - ordered[:-reach]).max(axis=1) < _CLOSE)
            found.append(np.sort(np.stack([order[near], order[near + reach]], axis=1)))
    return np.unique(np.concatenate(found), axis=0)


def _same_excerpts(first: NDArray[np.int8], second: NDArray[np.int8]) -> NDArray[np.bool_]:
    """Whether each pair of excerpts is alike. Both arrays are [pairs, EXCERPT_SIZE]."""

    def dot(one: Any, other: Any) -> Any:
        return np.einsum("ij,ij->i", one, other, dtype=np.float64)

    lengths = np.sqrt(dot(first, first) * dot(second, second))
    return np.asarray(dot(first, second) > _SAME_EXCERPT * lengths)


def _same_waveform(first: Recording, second: Recording) -> bool:
    """Whether the waveforms agree at some lag. Two takes of a sentence do not."""
    time, energy = _envelope(first)
    other_time, other_energy = _envelope(second)
    loudest = time[energy.argmax()]
    shift = other_energy @ other_time - energy @ time
    one = _around(first, loudest, _REACH_SECONDS)
    other = _around(second, loudest + shift, _REACH_SECONDS + _SLACK_SECONDS)
    size = 1 << len(other).bit_length()
    spectrum = np.fft.rfft(other, size) * np.fft.rfft(one, size).conj()
    products = 4 * np.abs(np.fft.irfft(spectrum, 4 * size))  # between samples too
    lag = int(products[: 4 * (len(other) - len(one))].argmax())
    matched = other[lag // 4 : lag // 4 + len(one) + 1]
    return bool(products[lag] > _SAME_CORRELATION * np.linalg.norm(one) * np.linalg.norm(matched))


def _envelope(recording: Recording) -> tuple[Samples, Samples]:
    """Times about 10 ms apart, and the share of the low band's energy at each."""
    step = max(round(recording.rate / _LOW_RATE), 1)
    count = len(recording.samples) // step
    low = recording.samples[: count * step].reshape(-1, step) @ np.ones(step, np.float32)
    # Take out any offset, and what lies near the new rate's half, where the phase would matter.
    band = low[2:] - low[:-2]
    blocks = band[: len(band) - len(band) % _BLOCK].reshape(-1, _BLOCK)
    energy = np.einsum("ij,ij->i", blocks, blocks)
    time = np.arange(len(energy), dtype=np.float32) * (step * _BLOCK / recording.rate)
    return time, energy / (energy.sum() + 1e-30)


def _around(recording: Recording, middle: float, reach: float) -> Samples:
    """Return the samples around a time, tilted so that a hum or one harmonic does not decide."""
    start = round((middle - reach) * recording.rate)
    length = round(2 * reach * recording.rate)
    part = recording.samples.take(np.arange(start, start + length), mode="clip")
    return np.diff(Recording(part, recording.rate).at(_COMPARED_RATE))
