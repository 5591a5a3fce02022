"""Decide whether a recording is heard as one mix, or has a speaker on each of its channels."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ttsdata.audio.decode import Samples, decode, load_audio, stream
from ttsdata.audio.source import AudioSource
from ttsdata.common.arrays import Mask
from ttsdata.segment.voice_activity import FRAME, RATE, even_blocks

_FRAME_SECONDS = FRAME / RATE
# A weaker channel is raised by up to so much before they are compared.
_MOST_GAIN_DB = 15.0
# A frame is loud within so many dB of the loudest ones.
_LOUD_DB = 30.0
# A channel has its own speaker if it is so far above all others for so long.
_APART_DB = 10.0
_FEWEST_SECONDS = 0.5
# In ordinary stereo, more than this share of the loud frames is about level in two channels.
_LEVEL_DB = 6.0
_LEVEL_SHARE = 0.5
# A microphone's own speaker is so far above what leaks into it, and sounds for so many frames more.
_ABOVE_LEAK_DB = 8.0
_MARGIN = 6
# What leaks in at a lower level is not heard under the channel's own speech.
_AUDIBLE_LEAK_DB = -30.0


@dataclass(frozen=True)
class Channel:
    """A recording's channel, or the mix of all if `number` is None.

    Attributes:
        is_leak: for each FRAME, whether it holds only another channel's speaker.
        crosstalk: the start and the end of each time when two speakers are heard in it.
    """

    path: Path
    number: int | None = None
    is_leak: Mask | None = None
    crosstalk: list[tuple[float, float]] = field(default_factory=list)

    def blocks(self) -> Iterator[Samples]:
        """Yield all its samples, with silence where only another channel's speaker is heard."""
        blocks = stream(AudioSource(str(self.path), channel=self.number), RATE)
        if self.is_leak is None:
            yield from blocks
            return
        done = 0
        for block in blocks:
            frames = np.arange(done, done + len(block)) // FRAME
            yield block * ~self.is_leak.take(frames, mode="clip")
            done += len(block)

    def sound(self, start: float, end: float) -> Samples:
        part = AudioSource(str(self.path), start=start, duration=end - start, channel=self.number)
        return load_audio(part, RATE)


def find_channels(path: Path) -> list[Channel]:
    """Return the channels that have a speaker each, if there are several, or else the mix."""
    count = decode(AudioSource(str(path), duration=_FRAME_SECONDS)).channels
    if count == 1:
        return [Channel(path)]
    levels = np.stack([_levels(Channel(path, number).blocks()) for number in range(count)])
    if not levels.size:
        return [Channel(path)]
    peaks = np.quantile(levels, 0.99, axis=1, keepdims=True)
    levels += np.minimum(peaks.max() - peaks, _MOST_GAIN_DB)
    others = np.stack([np.delete(levels, number, axis=0).max(axis=0) for number in range(count)])
    leads = levels - others
    loud = peaks.max() - _LOUD_DB
    is_apart = (levels > loud) & (leads > _APART_DB)
    numbers = np.flatnonzero(is_apart.sum(axis=1) * _FRAME_SECONDS >= _FEWEST_SECONDS).tolist()
    is_level = leads.max(axis=0)[levels.max(axis=0) > loud] < _LEVEL_DB
    if len(numbers) < 2 or is_level.mean() > _LEVEL_SHARE:
        return [Channel(path)]
    is_other = is_apart[numbers].any(axis=0) & ~is_apart[numbers]
    leaks = [np.quantile(leads[n, mask], 0.25) for n, mask in zip(numbers, is_other, strict=True)]
    is_own = (levels[numbers] > loud) & (leads[numbers] > np.array(leaks)[:, None] + _ABOVE_LEAK_DB)
    # A channel's own speech and noise raise that figure, but hardly its lowest values.
    least = [np.quantile(leads[n, mask], 0.02) for n, mask in zip(numbers, is_other, strict=True)]
    is_both = sliding_window_view(is_own.sum(axis=0) > 1, _MARGIN).all(axis=1)
    starts = np.flatnonzero(is_both) * _FRAME_SECONDS
    crosstalk = [(start, start + _MARGIN * _FRAME_SECONDS) for start in starts]
    return [
        Channel(
            path,
            number,
            is_leak=_widened(is_other[n]) & ~_widened(is_own[n]),
            crosstalk=crosstalk if least[n] > _AUDIBLE_LEAK_DB else [],
        )
        for n, number in enumerate(numbers)
    ]


def _levels(blocks: Iterable[Samples]) -> NDArray[np.float32]:
    """Return each FRAME's level in dB, smoothed so that an echo does not outlast its source."""
    whole = (block[: len(block) // FRAME * FRAME] for block in even_blocks(blocks))
    powers = np.concatenate([block.reshape(-1, FRAME).var(axis=1) for block in whole])
    padded = np.pad(powers, 2)
    return np.asarray(10 * np.log10(padded[1:-3] + padded[2:-2] + padded[3:-1] + 1e-10))


def _widened(mask: Mask) -> Mask:
    return np.asarray(sliding_window_view(np.pad(mask, _MARGIN), 2 * _MARGIN + 1).any(axis=1))
