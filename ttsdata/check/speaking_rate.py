"""Find the clips whose text is too long or too short for their speech, for that speaker.

A pace is the logarithm of letters a second, with pauses left out.
"""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ttsdata.check.findings import Findings
from ttsdata.check.texts import Texts
from ttsdata.common.arrays import Mask

Floats = NDArray[np.float64]

# Beginning and ending an utterance takes as long as this many letters.
_EXTRA_LETTERS = 4
_SHORTEST_SYLLABLE_SECONDS = 0.2
# The variance of one speaker's pace, and what a text of a single letter adds to it.
_VARIANCE = 0.085**2
_VARIANCE_OF_A_LETTER = 0.3
# A speaker with fewer clips is compared with their language, and a language with people at large.
_ENOUGH_CLIPS = 5
_VARIANCE_OF_SPEAKERS = 0.13**2
_VARIANCE_OF_LANGUAGES = 0.15**2
_HUMAN_PACE, _SLOWEST, _FASTEST = np.log([15.5, 7.0, 28.0])
# A lively speaker gets up to this much more room. More would let a shuffled manifest pass.
_WIDEST = 1.8
# The spread of this many clips earns half of that room.
_HALF_TRUSTED_CLIPS = 80
_DEVIATIONS = 3.5


def judge_speaking_rate(
    speakers: pa.ChunkedArray, texts: Texts, speech: NDArray[Any], judged: Mask, found: Findings
) -> Floats:
    """Add the findings, and return by how many standard deviations each clip is off."""
    rows = np.flatnonzero(judged)
    letters = texts.letters[rows] + _EXTRA_LETTERS
    seconds = np.maximum(speech[rows], _SHORTEST_SYLLABLE_SECONDS, dtype=np.float64)
    pace = np.log(letters / seconds)
    language = texts.language[rows]
    speaker = speakers.fill_null("").combine_chunks().dictionary_encode().indices.to_numpy()
    voice = speaker[rows].astype(np.int64) * len(texts.languages) + language

    own, own_clips = _medians(pace, voice)
    common, common_clips = _medians(pace, language)
    has_own = own_clips >= _ENOUGH_CLIPS
    has_common = common_clips >= _ENOUGH_CLIPS
    usual = np.select([has_own, has_common], [own, common], _HUMAN_PACE).clip(_SLOWEST, _FASTEST)
    expected = seconds * np.exp(usual)
    variance = _VARIANCE + _VARIANCE_OF_A_LETTER / np.maximum(letters, expected)
    variance += ~has_own * (_VARIANCE_OF_SPEAKERS + ~has_common * _VARIANCE_OF_LANGUAGES)
    deviation = np.abs(pace - usual) / np.sqrt(variance)
    spread = 1.4826 * _medians(deviation, voice)[0]
    deviation /= 1 + (spread.clip(1, _WIDEST) - 1) * own_clips / (own_clips + _HALF_TRUSTED_CLIPS)

    def message(row: int) -> str:
        n = np.searchsorted(rows, row)
        whose = "this speaker" if has_own[n] and _SLOWEST < own[n] < _FASTEST else "a speaker"
        return (
            f"too {'much' if pace[n] > usual[n] else 'little'} text: {texts.letters[row]:,} "
            f"letters for {seconds[n]:.1f} s of speech, in which {whose} says about "
            f"{max(expected[n] - _EXTRA_LETTERS, 1):,.0f}"
        )

    deviations = np.zeros(len(judged))
    deviations[rows] = deviation
    found.add("speaking_rate", "warning", deviations > _DEVIATIONS, message, deviations)
    return deviations


def _medians(values: Floats, groups: NDArray[Any]) -> tuple[Floats, NDArray[np.intp]]:
    """For each value, the median and the size of its group."""
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    ordered = values[np.lexsort([values, group])]
    starts = sizes.cumsum() - sizes
    medians = (ordered[starts + (sizes - 1) // 2] + ordered[starts + sizes // 2]) / 2
    return medians[group], sizes[group]
