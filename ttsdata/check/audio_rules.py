"""Findings that follow from one clip's measures."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ttsdata.audio.decode import duration_faults
from ttsdata.audio.mel import LogMel
from ttsdata.batch.spec import BatchSpec
from ttsdata.check.findings import Findings, Remark
from ttsdata.check.levels import SILENT_DBFS
from ttsdata.check.measures import needed_bandwidth
from ttsdata.common.arrays import Mask

_FAINT_DBFS = -60.0
# Sound that is this quiet and this even is the room, not a voice.
_NOISE_DBFS = -35.0
_NOISE_CONTRAST_DB = 5.0
_SHORTEST_WORD_SECONDS = 0.1
# A clip under half a second is a fragment if nobody could say its text in it.
_FRAGMENT_SECONDS = 0.5
_MOST_LETTERS_A_SECOND = 60.0
_EDGE_SECONDS = 1.0
_PAUSE_SECONDS = 2.0
_CLIPPED_SHARE = 0.0005
# What this share of at least so many clips have is a trait of the corpus.
_TRAIT_SHARE = 0.9
_TRAIT_CLIPS = 20


def judge_audio(
    clips: NDArray[Any], letters: NDArray[Any], mel: LogMel, spec: BatchSpec, found: Findings
) -> Mask:
    """Add the findings of the clips' MEASURES, and return those with speech to judge further."""
    frames = spec.kept_frames(clips["frames"])
    seconds = clips["seconds"]
    measured = clips["frames"] > 0
    limit = f"the model takes {spec.max_frames:,} ({spec.max_frames / mel.frame_rate:.1f} s)"

    def too_long(n: int) -> str:
        return f"{seconds[n]:.1f} s makes {frames[n]:,} frames, and {limit}"

    def too_short(n: int) -> str:
        if frames[n]:
            return f"{seconds[n]:.2f} s is too short to say its text"
        return f"{seconds[n]:.3f} s makes fewer than {spec.reduction_factor} frames"

    found.add("too_long", "error", frames > spec.max_frames, too_long, frames)
    found.add("too_short", "error", measured & (frames == 0), too_short)
    sounding = _silence(clips, frames > 0, found)
    needed = np.clip(letters / _MOST_LETTERS_A_SECOND, _SHORTEST_WORD_SECONDS, _FRAGMENT_SECONDS)
    is_fragment = sounding & (seconds < needed)
    found.add("too_short", "warning", is_fragment, too_short, -seconds)
    speech: Mask = sounding & ~is_fragment
    _long_silence(clips, speech, found)
    found.add(
        "clipping",
        "warning",
        speech & (clips["clipped"] > _CLIPPED_SHARE),
        lambda n: f"{clips['clipped'][n]:.2%} of its samples are cut off at their peak",
        clips["clipped"],
    )
    _low_bandwidth(clips, speech, mel, found)
    return speech


def judge_durations(declared: NDArray[Any], clips: NDArray[Any], found: Findings) -> None:
    """Compare the seconds that a manifest declares with those of the clips that were decoded."""
    faults = duration_faults(np.where(clips["frames"] > 0, declared, np.nan), clips["seconds"])
    found.add_remarks(
        Remark(row, "wrong_duration", "error" if is_loss else "warning", message)
        for row, message, is_loss in faults
    )


def _silence(clips: NDArray[Any], judged: Mask, found: Findings) -> Mask:
    loudest = clips["loudest"]
    is_silent = judged & (loudest < SILENT_DBFS)
    is_faint = loudest < _FAINT_DBFS
    is_noise = (loudest < _NOISE_DBFS) & (clips["contrast"] < _NOISE_CONTRAST_DB)
    is_noise &= clips["seconds"] > _FRAGMENT_SECONDS
    is_doubtful = judged & ~is_silent & (is_faint | is_noise)

    def message(n: int) -> str:
        if is_noise[n] and not is_silent[n]:
            return f"it holds only steady noise, at {loudest[n]:.0f} dBFS"
        return f"nothing in it is louder than {loudest[n]:.0f} dBFS"

    found.add("silent", "error", is_silent, message, -loudest)
    found.add("silent", "warning", is_doubtful, message, -loudest)
    return judged & ~is_silent & ~is_doubtful


def _long_silence(clips: NDArray[Any], judged: Mask, found: Findings) -> None:
    places = [
        (clips["leading"], _EDGE_SECONDS, "at the start"),
        (clips["pause"], _PAUSE_SECONDS, "in the middle"),
        (clips["trailing"], _EDGE_SECONDS, "at the end"),
    ]

    def message(n: int) -> str:
        parts = [f"{length[n]:.1f} s {at}" for length, most, at in places if length[n] > most]
        return "silent for " + " and ".join(parts)

    excess = np.max([length / most for length, most, _ in places], axis=0)
    found.add("long_silence", "warning", judged & (excess > 1), message, excess)


def _low_bandwidth(clips: NDArray[Any], judged: Mask, mel: LogMel, found: Findings) -> None:
    hz = clips["bandwidth"]
    rate = clips["rate"]
    is_low = judged & (hz < needed_bandwidth(mel))
    reach = f"the spectrogram goes up to {mel.f_max / 1000:.1f} kHz"
    if is_low.sum() >= max(_TRAIT_SHARE * judged.sum(), _TRAIT_CLIPS):
        usual = np.median(hz[is_low])
        found.add_trait(
            "low_bandwidth",
            f"{is_low.sum():,} of {judged.sum():,} clips hold nothing above about "
            f"{usual / 1000:.1f} kHz, and {reach}",
        )
        is_low &= hz < 0.75 * usual

    def message(n: int) -> str:
        top = f"{hz[n] / 1000:.1f} kHz"
        return f"sampled at {rate[n]:,} Hz, it holds nothing above {top}, and {reach}"

    found.add("low_bandwidth", "warning", is_low, message, -hz)
