"""PyAV's decoded frames to an array."""

from collections.abc import Iterable, Iterator

import av
import numpy as np

from ttsdata.audio.readers.base import Block
from ttsdata.errors import AudioError


def to_block(frames: Iterable[av.AudioFrame], rate: int, channels: int) -> Block:
    """[N, channels] of float32. Frames with another number of channels are mixed, into each."""
    parts = [np.empty((0, channels), np.float32)]
    for joined in _joined(frames):
        if joined.sample_rate != rate:
            raise AudioError(f"its sample rate changes from {rate} Hz to {joined.sample_rate} Hz")
        part = _to_floats(joined, joined.layout.nb_channels)
        is_same = part.shape[1] == channels
        parts.append(part if is_same else part.mean(1, keepdims=True).repeat(channels, 1))
    return parts[1] if len(parts) == 2 else np.concatenate(parts)


def _joined(frames: Iterable[av.AudioFrame]) -> Iterator[av.AudioFrame]:
    """One frame for each run of like frames, which is far faster than NumPy on each."""
    queues = [av.AudioFifo()]
    for frame in frames:
        frame.pts = None
        try:
            queues[-1].write(frame)
        except ValueError:  # it has another rate, layout or type of sample
            queues.append(av.AudioFifo())
            queues[-1].write(frame)
    return (joined for queue in queues if (joined := queue.read()) is not None)


def _to_floats(frame: av.AudioFrame, channels: int) -> Block:
    if frame.format.name == "fltp" and channels == 1:  # without a copy
        return np.frombuffer(memoryview(frame.planes[0]), np.float32, frame.samples)[:, None]
    if frame.format.name == "fltp" and channels < 8:  # PyAV miscounts more planes than that
        return frame.to_ndarray().T
    (packed,) = av.AudioResampler(format="flt").resample(frame)
    return packed.to_ndarray().reshape(-1, channels)
