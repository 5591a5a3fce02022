"""FFmpeg through PyAV: a container to packets, and decoded frames to an array."""

import itertools
import zlib
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import av
import numpy as np

from ttsdata.audio.readers.base import Block
from ttsdata.errors import AudioError
from ttsdata.io.byte_ranges import ByteRange, Cursor

# Only formats that hold their sound themselves: a playlist would have FFmpeg open other places.
_OPTIONS = {
    "format_whitelist": "aac,ac3,aiff,amr,ape,asf,au,avi,caf,eac3,flac,flv,loas,matroska,mov,mp3,"
    "mpeg,mpegts,nistsphere,ogg,w64,wav,wv",
    "protocol_whitelist": "none",
}
# These draw noise from a generator that only a new decoder starts again.
_NEW_DECODERS = {"aac": "aac", "ac3": "ac3", "eac3": "eac3", "opus": "libopus"}


class PacketMark(NamedTuple):
    """What a packet is found again by."""

    number: int
    pts: int | None
    checksum: int

    @classmethod
    def of(cls, number: int, packet: Any) -> "PacketMark":
        return cls(number, packet.pts, zlib.crc32(packet))


class Demuxer:
    """An open container. It holds no file, so it can be kept, and given the same bytes again."""

    def __init__(self, file: ByteRange) -> None:
        self.cursor = Cursor(file)
        self._open()
        context = self._stream.codec_context
        self.format: str = self._container.format.name
        self.codec: str = context.codec.canonical_name
        self.rate = context.sample_rate
        self.channels = context.layout.nb_channels
        self.tick = float(self._stream.time_base)

    def _open(self) -> None:
        self.cursor.seek(0)
        with self.cursor.checked():
            self._container: Any = av.open(
                self.cursor, "r", container_options=_OPTIONS, metadata_errors="replace"
            )
        self._stream: Any = self._container.streams.best("audio")
        if self._stream is None or self._stream.codec_context is None:
            raise AudioError("it has no sound track that can be decoded")
        for stream in self._container.streams:
            if stream.index != self._stream.index:
                stream.discard = av.stream.Discard.all
        self._is_at_start = True

    def least_seconds(self) -> float:
        """How long the sound must last, where FFmpeg would take damage for the end."""
        if not self.format.startswith("matroska") or self._container.duration is None:
            return 0.0
        file = self.cursor.content
        is_zeroed = not any(file.read(max(file.size - 1024, 0), 1024))
        # The duration is that of the longest stream, which may be a video.
        applies = is_zeroed or len(self._container.streams) == 1
        return float(self._container.duration / av.time_base) if applies else 0.0

    def packets(self, mark: PacketMark | None = None) -> Iterator[Any]:
        """The packets from the marked one on, or all."""
        if mark is not None and mark.pts is not None and (found := self._seek(mark, mark.pts)):
            return found
        if not self._is_at_start:  # seeking there would lose what says how much to skip
            self._open()
        return itertools.islice(self._demux(), mark.number if mark else 0, None)

    def _seek(self, mark: PacketMark, pts: int) -> Iterator[Any] | None:
        self._is_at_start = False
        try:
            self._container.seek(pts - round(0.5 / self.tick), stream=self._stream)
        except av.FFmpegError:
            return None
        packets = self._demux()
        for packet in packets:
            if packet.pts is not None and packet.pts >= pts:
                is_marked = PacketMark.of(mark.number, packet) == mark
                return itertools.chain([packet], packets) if is_marked else None
        return None

    def _demux(self) -> Iterator[Any]:
        self._is_at_start = False
        with self.cursor.checked():
            yield from (packet for packet in self._container.demux(self._stream) if packet.size)

    def new_decoder(self) -> Any:
        """A decoder that has no memory of earlier packets."""
        context = self._stream.codec_context
        if self.codec not in _NEW_DECODERS:
            context.flush_buffers()
            return context
        decoder: Any = av.CodecContext.create(_NEW_DECODERS[self.codec], "r")
        decoder.extradata = context.extradata
        decoder.layout = context.layout
        decoder.sample_rate = self.rate
        decoder.options = {"request_sample_fmt": "flt"}
        return decoder


def to_block(frames: Iterable[av.AudioFrame], rate: int, channels: int) -> Block:
    """[N, channels] of float32. Frames with another number of channels are mixed, into each."""
    parts = [np.empty((0, channels), np.float32)]
    for joined in _joined(frames):
        if joined.sample_rate != rate:
            raise AudioError(f"its sample rate changes from {rate} Hz to {joined.sample_rate} Hz")
        part = _to_floats(joined)
        is_same = part.shape[1] == channels
        parts.append(part if is_same else part.mean(axis=1, keepdims=True).repeat(channels, axis=1))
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


def _to_floats(frame: av.AudioFrame) -> Block:
    channels = frame.layout.nb_channels
    if frame.format.name == "fltp" and channels == 1:  # without a copy
        return np.frombuffer(memoryview(frame.planes[0]), np.float32, frame.samples)[:, None]
    if frame.format.name == "fltp" and channels < 8:  # PyAV miscounts more planes than that
        return frame.to_ndarray().T
    (packed,) = av.AudioResampler(format="flt").resample(frame)
    return packed.to_ndarray().reshape(-1, channels)
