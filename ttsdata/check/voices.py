"""Find the clips in which another person speaks, throughout or for a while.

A distance is 1 minus the cosine of two speaker vectors. A score is a distance over its limit.
"""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ttsdata.check.findings import Findings
from ttsdata.check.noise import Floats, Verdicts, rows_by_speaker
from ttsdata.common.arrays import Mask
from ttsdata.models.voices import unit

# The limit of a clip's distance from its speaker, and what a single second of speech adds to it,
# since a few words give a rough vector.
_CLIP_LIMIT = 0.16
_LIMIT_OF_A_SECOND = 0.17
_LIMIT_OF_ONE_OTHER_CLIP = 0.03
# The same for one window. A window within `_OWN_WINDOW` is surely the speaker's.
_WINDOW_LIMIT = 0.345
_OWN_WINDOW = 0.85
_LEAST_CONTRAST = 0.3
# With no other clips to go by, the limit is on the distance between two windows of one clip.
_PAIR_LIMIT = 0.54
# A speaker whose median scores are higher than these gets as much more room.
_USUAL_CLIP_SCORE = 0.5
_USUAL_WINDOW_SCORE = 0.7
_ENOUGH_CLIPS = 5
_CERTAIN_SCORE = 1.2
# Where more of a speaker's clips are foreign, it is not certain whose the name is.
_MOST_FOREIGN = 0.25
_SEVERAL_VOICES_SCORE = 0.65
_SHORTEST_SECONDS = 0.8


def judge_voices(
    voices: NDArray[Any],
    speakers: pa.ChunkedArray,
    speech: NDArray[Any],
    sound: Verdicts,
    found: Findings,
    *,
    is_calibrated: bool,
) -> None:
    """Add the findings and the column `speaker_similarity`. `voices` holds each clip's Voice.

    Noise changes a vector too, so a spoilt clip gets no finding here. The limits are for our own
    encoder. With any other, they follow from each speaker's median, and nothing is certain.
    """
    similarity = np.full(len(voices), np.nan)
    foreign = np.zeros(len(voices))
    second = np.zeros(len(voices))
    moments = np.zeros(len(voices))
    is_sure = np.zeros(len(voices), np.bool_)
    mixed = []
    for rows in rows_by_speaker(speakers, np.flatnonzero(voices[:, 0].any(axis=1))):
        speaker = _Speaker(voices[rows], speech[rows], sound.is_clean[rows], is_calibrated)
        similarity[rows] = speaker.similarity
        foreign[rows] = speaker.foreign
        second[rows] = speaker.second
        moments[rows] = voices[rows, 1 + speaker.odd_window, -1]
        is_sure[rows] = speaker.is_well_known
        if speaker.has_several_voices:
            name = speakers[int(rows[0])].as_py()
            mixed.append(repr(name) if name else "no name")

    def wrong_speaker(row: int) -> str:
        name = speakers[row].as_py()
        others = f"the other clips of {name!r}" if name else "the other clips"
        return f"its voice is unlike that of {others}: the similarity is {similarity[row]:.2f}"

    def second_voice(row: int) -> str:
        return f"another voice seems to speak at about {moments[row]:.1f} s"

    is_judged = (sound.is_clean | sound.is_doubtful) & (speech >= _SHORTEST_SECONDS)
    is_sure &= sound.is_clean
    kinds = [("wrong_speaker", wrong_speaker, foreign), ("second_voice", second_voice, second)]
    for kind, message, scores in kinds:
        is_certain = is_sure & (scores > _CERTAIN_SCORE)
        chosen = is_judged & (scores > 1)
        found.add(kind, "warning", chosen, message, scores, certain=is_certain)
    if mixed:
        listed = ", ".join(mixed[:10]) + (" and others" if len(mixed) > 10 else "")
        found.add_trait("wrong_speaker", f"the clips under {listed} seem to hold several voices")
    found.add_column("speaker_similarity", similarity)


class _Speaker:
    """The clips under one name. `foreign` and `second` are their scores for the two findings."""

    def __init__(
        self, voices: NDArray[Any], speech: NDArray[Any], is_clean: Mask, is_calibrated: bool
    ) -> None:
        clips = voices[:, 0, :-1].astype(np.float32)
        windows = voices[:, 1:, :-1].astype(np.float32)
        seconds = np.maximum(speech, 0.1)
        others, roughness = _voice_of_the_others(clips, seconds, is_clean)
        has_others = np.isfinite(roughness)
        self.similarity = np.where(has_others, (clips * others).sum(axis=1), np.nan)
        whole = (1 - self.similarity) / (_CLIP_LIMIT + _LIMIT_OF_A_SECOND / seconds + roughness)
        distances = 1 - np.einsum("cwd,cd->cw", windows, others)
        parts = distances / (_WINDOW_LIMIT + roughness[:, None])
        self.odd_window = parts.argmax(axis=1)

        typical = is_clean & has_others & (speech >= _SHORTEST_SECONDS)
        has_enough = typical.sum() >= _ENOUGH_CLIPS
        self.has_several_voices = False
        if has_enough:
            usual = np.median(whole[typical])
            self.has_several_voices = is_calibrated and usual > _SEVERAL_VOICES_SCORE
            usual_window = np.quantile(parts[typical].max(axis=1), 0.4)
            least = 1.0 if is_calibrated else 1e-3
            whole /= max(usual / _USUAL_CLIP_SCORE, least)
            parts /= max(usual_window / _USUAL_WINDOW_SCORE, least)
        worst = parts.max(axis=1)
        best = parts.min(axis=1)
        has_two = (worst > 1) & (worst - best > _LEAST_CONTRAST)
        has_two &= (best < _OWN_WINDOW) | (whole <= 1)
        is_known = has_others & (not self.has_several_voices) & (has_enough or is_calibrated)
        apart = 1 - np.einsum("cad,cbd->cab", windows, windows).min(axis=(1, 2))
        self.second = np.where(is_known, worst * has_two, apart / _PAIR_LIMIT * is_calibrated)
        self.foreign = np.where(is_known & ~has_two, whole, 0)
        is_dominant = (self.foreign[is_clean] > 1).sum() <= _MOST_FOREIGN * is_clean.sum()
        self.is_well_known = is_known & (has_enough and is_calibrated and is_dominant)


def _voice_of_the_others(
    clips: NDArray[np.float32], seconds: Floats, is_clean: Mask
) -> tuple[NDArray[np.float32], Floats]:
    """Return for each clip the mean vector of the others, and what its roughness adds to a limit.

    It comes from the clean clips that agree best, so that foreign ones do not sway it.
    """
    weights = np.minimum(seconds, 5).astype(np.float32)
    is_core = is_clean
    for _ in range(3 if is_clean.sum() > 2 else 0):
        likeness = clips @ clips[is_core].mean(axis=0)
        is_core = is_clean & (likeness >= np.quantile(likeness[is_clean], 0.35))
    weights *= is_core
    others = unit(weights @ clips - weights[:, None] * clips)
    count = is_core.sum() - is_core
    heard = np.maximum(weights.sum() - weights, 0.1)
    roughness = _LIMIT_OF_A_SECOND / heard + _LIMIT_OF_ONE_OTHER_CLIP / np.maximum(count, 1)
    return others, np.where(count > 0, roughness, np.inf)
