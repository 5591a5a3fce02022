"""Find the clips with noise, music or an echoing room.

A clip must pass a fixed limit, and also be worse than is usual for its speaker. So a modest
microphone costs a corpus one remark, and none of its clips.
"""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ttsdata.audio.acoustics import Acoustics
from ttsdata.check.findings import Findings
from ttsdata.common.arrays import Ints, Mask

Floats = NDArray[np.float64]

# The least dB of each measure in a good clip.
_LIMITS = np.array(Acoustics(gaps=26.0, steady=18.0, tones=23.0, fall=20.0, spread=5.5))
_NOISE = slice(0, 3)
_GAPS = Acoustics._fields.index("gaps")
_STEADY = Acoustics._fields.index("steady")
_FALL = Acoustics._fields.index("fall")
_SPREAD = Acoustics._fields.index("spread")
# What is usual is the better quartile, so it holds where most clips are spoilt.
_USUAL_QUANTILE = 0.75
_ENOUGH_CLIPS = 3
_BELOW_USUAL_DB = np.array(Acoustics(gaps=9.0, steady=6.0, tones=6.0, fall=5.0, spread=0.0))
_CERTAIN_DB = np.array(Acoustics(gaps=8.0, steady=3.0, tones=3.0, fall=3.0, spread=0.0))
# A sound that can fall this far, in a clip with filled gaps, has voices behind it and no echo.
_BABBLE_FALL_DB = 16.5
# Less speech than this may have no gap and no sudden end, however clean it is.
_SHORTEST_SECONDS = 0.8
_WORD_SPREAD_DB = 4.0
# A short phrase may be said without a pause.
_PHRASE_SECONDS = 3.0
_PHRASE_GAPS_DB = 20.0
_NOISE_NAMES = ("the background", "a steady noise", "music or a hum")


class Verdicts(NamedTuple):
    """How each clip sounds. One that is neither is spoilt for certain, or was not heard."""

    is_clean: Mask
    is_doubtful: Mask


def rows_by_speaker(speakers: pa.ChunkedArray, rows: Ints) -> list[Ints]:
    """Split the rows by their speaker. Clips that name none count as one speaker's."""
    codes = speakers.fill_null("").combine_chunks().dictionary_encode().indices.to_numpy()[rows]
    order = np.argsort(codes, kind="stable")
    return np.split(rows[order], np.flatnonzero(np.diff(codes[order])) + 1)


def judge_acoustics(
    measures: Floats, speakers: pa.ChunkedArray, speech: NDArray[Any], found: Findings
) -> Verdicts:
    """Add the findings. `measures` has a row of Acoustics for each clip, NaN if it is unheard."""
    is_heard = ~np.isnan(measures[:, 0])
    is_short = speech < _SHORTEST_SECONDS
    common = _usual(measures[is_heard])
    usual = np.tile(common, (len(measures), 1))
    for rows in rows_by_speaker(speakers, np.flatnonzero(is_heard)):
        if len(rows) >= _ENOUGH_CLIPS:
            usual[rows] = _usual(measures[rows])
    limits = np.tile(_LIMITS, (len(measures), 1))
    limits[speech < _PHRASE_SECONDS, _GAPS] = _PHRASE_GAPS_DB
    own = np.minimum(limits, usual - _BELOW_USUAL_DB) - measures
    # A speaker whose every clip is far worse than the other speakers' is worth a listen too.
    among_all = np.minimum(limits, common - _BELOW_USUAL_DB) - _CERTAIN_DB - measures
    excess = np.maximum(own, among_all)

    has_level_noise = measures[:, _SPREAD] < np.where(is_short, _WORD_SPREAD_DB, _LIMITS[_SPREAD])
    is_room = (measures[:, _FALL] < _LIMITS[_FALL]) & ~has_level_noise
    is_room &= (measures[:, _FALL] < _BABBLE_FALL_DB) | (measures[:, _GAPS] > _PHRASE_GAPS_DB)
    is_reverberant = is_room & (excess[:, _FALL] > 0) & ~is_short
    noise = excess[:, _NOISE].max(axis=1)
    is_noisy = (noise > 0) & ~is_room & (has_level_noise | ~is_short)
    is_far = measures < np.minimum(_LIMITS - _CERTAIN_DB, usual - _BELOW_USUAL_DB - 1)
    is_far[:, _STEADY] &= has_level_noise  # a level voice without a pause is steady too
    is_clear = np.where(is_reverberant, is_far[:, _FALL], is_far[:, _NOISE].any(axis=1))
    is_clear &= ~is_short & (is_heard.sum() >= _ENOUGH_CLIPS)

    def noisy(row: int) -> str:
        worst = excess[row, _NOISE].argmax()
        return f"{_NOISE_NAMES[worst]} is only {measures[row, worst]:.0f} dB below the speech"

    def reverberant(row: int) -> str:
        return f"its sounds die away slowly, by {measures[row, _FALL]:.0f} dB in 0.1 s at most"

    found.add("noisy", "warning", is_noisy, noisy, noise, certain=is_clear)
    found.add(
        "reverberant", "warning", is_reverberant, reverberant, excess[:, _FALL], certain=is_clear
    )
    _remark(_usual(measures[is_heard & ~is_short]), found)
    is_flagged = is_noisy | is_reverberant
    return Verdicts(is_clean=is_heard & ~is_flagged, is_doubtful=is_flagged & ~is_clear)


def _usual(measures: Floats) -> Floats:
    if len(measures) < _ENOUGH_CLIPS:
        return np.full(len(_LIMITS), np.inf)
    return np.asarray(np.quantile(measures, _USUAL_QUANTILE, axis=0))


def _remark(usual: Floats, found: Findings) -> None:
    ending = "Only clips that are much worse than the rest are listed"
    if usual[_FALL] < _LIMITS[_FALL] and usual[_SPREAD] >= _LIMITS[_SPREAD]:
        found.add_trait("reverberant", f"the room echoes in most clips. {ending}")
    elif (usual < _LIMITS)[_NOISE].any():
        below = usual[_NOISE].min()
        found.add_trait(
            "noisy", f"most clips have noise, {below:.0f} dB below the speech. {ending}"
        )
