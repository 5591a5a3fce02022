"""PyAV's decoded frames to an array."""

import itertools
from collections.abc import Iterable

import av
import numpy as np

from ttsdata.audio.readers.base import Block
from ttsdata.errors import AudioError


def to_block(frames: Iterable[av.AudioFrame], rate: int, channels: int) -> Block:
    """[N, channels] of float32. Frames with another number of channels are mixed, into each."""
    parts = [np.empty((0, channels), np.float32)]
    for (frame_rate, count), run in itertools.groupby(frames, _shape):
        if frame_rate != rate:
            raise AudioError(f"its sample rate changes from {rate} Hz to {frame_rate} Hz")
        queue = av.AudioFifo()  # joins frames far faster than NumPy takes them one by one
        for frame in run:
            frame.pts = None
            queue.write(frame)
        if (joined := queue.read()) is not None:
            part = _to_floats(joined, count)
            is_same = count == channels
            parts.append(part if is_same else part.mean(1, keepdims=True).repeat(channels, 1))
    return parts[1] if len(parts) == 2 else np.concatenate(parts)


def _shape(frame: av.AudioFrame) -> tuple[int, int]:
    return frame.sample_rate, frame.layout.nb_channels


def _to_floats(frame: av.AudioFrame, channels: int) -> Block:
    if frame.format.name == "fltp" and channels < 8:  # PyAV miscounts more planes than that
        return frame.to_ndarray().T
    (packed,) = av.AudioResampler(format="flt").resample(frame)
    return packed.to_ndarray().reshape(-1, channels)
