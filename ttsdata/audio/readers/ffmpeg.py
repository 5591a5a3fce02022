"""MP3, M4A, WebM, the sound of a video, and all else FFmpeg decodes and libsndfile does not.

What a lossy decoder puts out depends on where it started. So it starts at the same packets for a
slice as for the whole recording: at the first, and after the first stretch at every group.
An MP3 is decoded by our own index of its frames instead.
"""

import bisect
import itertools
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import av
import numpy as np

from ttsdata.audio.readers.base import Block, SoundReader, cut
from ttsdata.audio.readers.mp3_frames import Mp3Index
from ttsdata.common.lru import RecentValues
from ttsdata.errors import AudioError
from ttsdata.io.byte_ranges import ByteRange, Cursor

_GROUP_PACKETS = 128
_WARM_UP_PACKETS = 16
_FIRST_STRETCH_GROUPS = 16
_NEAR_START_SECONDS = 20  # a slice that starts before this is reached without an index
_LONGEST_GAP_SECONDS = 0.25
_FIXED_PACKET_CODECS = ("aac", "ac3", "mp2", "mp3")
# The length of an Opus frame at 48 kHz, by the first five bits of a packet (RFC 6716, 3.1).
_OPUS_FRAMES = [480, 960, 1920, 2880] * 3 + [480, 960] * 2 + [120, 240, 480, 960] * 4
# Only formats that hold their sound themselves: a playlist would have FFmpeg open other places.
_OPTIONS = {
    "format_whitelist": "aac,ac3,aiff,amr,ape,asf,au,avi,caf,eac3,flac,flv,loas,matroska,mov,mp3,"
    "mpeg,mpegts,nistsphere,ogg,w64,wav,wv",
    "protocol_whitelist": "none",
}
# These draw noise from a generator that only a new decoder starts again.
_NEW_DECODERS = {"aac": "aac", "ac3": "ac3", "eac3": "eac3", "opus": "libopus"}

# A frame's sound overlaps that of the two before it, and the data of each may begin up to 511
# bytes earlier, not counting headers. Starting this far back gives exactly the same samples.
_OVERLAPPING_FRAMES = 2
_RESERVOIR_BYTES = 2048
_GROUPS_IN_BLOCK = 32


class _PacketMark(NamedTuple):
    """What a packet is found again by."""

    number: int
    pts: int | None
    checksum: int

    @classmethod
    def of(cls, number: int, packet: Any) -> "_PacketMark":
        return cls(number, packet.pts, zlib.crc32(packet))


class _Demuxer:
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

    def packets(self, mark: _PacketMark | None = None) -> Iterator[Any]:
        """The packets from the marked one on, or all."""
        if mark is not None and mark.pts is not None and (found := self._seek(mark, mark.pts)):
            return found
        if not self._is_at_start:  # seeking there would lose what says how much to skip
            self._open()
        return itertools.islice(self._demux(), mark.number if mark else 0, None)

    def _seek(self, mark: _PacketMark, pts: int) -> Iterator[Any] | None:
        self._is_at_start = False
        try:
            self._container.seek(pts - round(0.5 / self.tick), stream=self._stream)
        except av.FFmpegError:
            return None
        packets = self._demux()
        for packet in packets:
            if packet.pts is not None and packet.pts >= pts:
                is_marked = _PacketMark.of(mark.number, packet) == mark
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


class _PacketGroup(NamedTuple):
    """Some packets, after the last few of the group before."""

    number: int
    warm_up: list[Any]
    packets: list[Any]
    is_last: bool


@dataclass
class _ContainerIndex:
    """The first frame of each group at which decoding can start, and where it warms up."""

    starts: list[int] = field(default_factory=lambda: [0])
    marks: list[_PacketMark | None] = field(default_factory=lambda: [None])
    frames: int | None = None  # None if the recording is damaged after the last of them


_indexes: RecentValues[_ContainerIndex] = RecentValues(256)
# Opening an MP4 reads a table of all its packets.
_demuxers: RecentValues[_Demuxer] = RecentValues(8)


class ContainerReader(SoundReader):
    def __init__(self, file: ByteRange, *, loss: str | None, end: int, is_sliced: bool) -> None:
        self._file = file
        self._is_sliced = is_sliced
        self.loss = loss
        self.end = end
        self._decoder: Any = None
        formats = "WAV, FLAC, MP3, Ogg, Opus, M4A, WebM or any other audio"
        with self._refusing(f"not readable as {formats}"):
            demuxer = (_demuxers.take(file.state) if is_sliced else None) or _Demuxer(file)
        demuxer.cursor.content = file
        self._demuxer = demuxer
        self.format = demuxer.format
        self.rate = demuxer.rate
        self.channels = demuxer.channels

    def blocks(self, start: int, stop: int | None) -> Iterator[Block]:
        position = 0
        mark = None
        with self._refusing("it is damaged or cut short"):
            if start > _NEAR_START_SECONDS * self.rate:
                index = self._index()
                place = bisect.bisect_right(index.starts, start) - 1
                position = index.starts[place]
                mark = index.marks[place]
            yield from cut(map(self._decode, self._groups(mark)), position, start, stop)

    def count_frames(self) -> int:
        index = self._index()
        return index.starts[-1] if index.frames is None else index.frames

    def close(self) -> None:
        if self._is_sliced and not self._demuxer.cursor.has_failed:
            _demuxers.put(self._file.state, self._demuxer)

    @contextmanager
    def _refusing(self, reason: str) -> Iterator[None]:
        try:
            yield
        except av.FFmpegError as error:
            raise AudioError(self.loss or f"{reason} ({error.strerror})") from None

    def _groups(self, mark: _PacketMark | None) -> Iterator[_PacketGroup]:
        packets = self._demuxer.packets(mark)
        warm_up = list(itertools.islice(packets, _WARM_UP_PACKETS)) if mark else []
        number = (mark.number + _WARM_UP_PACKETS) // _GROUP_PACKETS if mark else 0
        ahead = list(itertools.islice(packets, 1))
        while ahead:
            group = ahead + list(itertools.islice(packets, _GROUP_PACKETS - 1))
            ahead = list(itertools.islice(packets, 1))
            yield _PacketGroup(number, warm_up, group, is_last=not ahead)
            number += 1
            warm_up = group[-_WARM_UP_PACKETS:]

    def _decode(self, group: _PacketGroup) -> Block:
        """Decode a group. Within the first stretch, that must follow the group before it."""
        if not 0 < group.number < _FIRST_STRETCH_GROUPS:
            self._decoder = self._demuxer.new_decoder()
            for packet in group.warm_up:
                with suppress(av.FFmpegError):
                    self._decoder.decode(packet)
        if any(packet.is_corrupt for packet in group.packets):
            raise AudioError(self.loss or "it is damaged or cut short: a packet is not whole")
        packets = [*group.packets, None] if group.is_last else group.packets
        frames = [frame for packet in packets for frame in self._decoder.decode(packet)]
        block = _to_block(frames, self.rate, self.channels)
        self._check_gaps(group, len(block))
        return block

    def _check_gaps(self, group: _PacketGroup, frames: int) -> None:
        """Refuse a jump in the timestamps, which is the only trace of what FFmpeg passes over."""
        first = (group.warm_up[-1] if group.warm_up else group.packets[0]).pts
        last = group.packets[-1].pts
        if first is None or last is None:
            return
        begin = max(first, 0) * self._demuxer.tick
        end = last * self._demuxer.tick
        if group.is_last:
            end = max(end, self._demuxer.least_seconds())
        gap = end - begin - frames / self.rate
        if gap > _LONGEST_GAP_SECONDS + frames / self.rate / len(group.packets):
            fault = (
                f"{gap:.1f} s of its sound are missing between {begin:.0f} and {end:.0f} s. "
                "Copy it again, or fill the gap with silence: ffmpeg -af aresample=async=1"
            )
            raise AudioError(self.loss or fault)

    def _index(self) -> _ContainerIndex:
        return _indexes.get(self._file.state, self._make_index)

    def _make_index(self) -> _ContainerIndex:
        index = _ContainerIndex()
        position = 0
        usual = 0
        with suppress(AudioError, av.FFmpegError):  # a slice that reaches the damage meets it again
            for group in self._groups(None):
                is_later = group.number >= _FIRST_STRETCH_GROUPS
                if is_later:
                    number = group.number * _GROUP_PACKETS - _WARM_UP_PACKETS
                    index.starts.append(position)
                    index.marks.append(_PacketMark.of(number, group.warm_up[0]))
                frames = self._count(group, usual) if is_later and not group.is_last else None
                if frames is None:
                    frames = len(self._decode(group))
                    usual = usual if is_later else frames
                self._check_gaps(group, frames)
                position += frames
            index.frames = position
        return index

    def _count(self, group: _PacketGroup, usual: int) -> int | None:
        """A group's frames, if they are known without decoding. `usual` is an earlier group's."""
        if not usual or usual % _GROUP_PACKETS or any(p.is_discard for p in group.packets):
            return None
        if self._demuxer.codec == "opus":
            return sum(_opus_frames(bytes(packet)) for packet in group.packets)
        return usual if self._demuxer.codec in _FIXED_PACKET_CODECS else None


def _opus_frames(packet: bytes) -> int:
    count = (1, 2, 2, packet[1] & 0x3F if len(packet) > 1 else 0)[packet[0] & 3]
    return count * _OPUS_FRAMES[packet[0] >> 3]


def _to_block(frames: Iterable[av.AudioFrame], rate: int, channels: int) -> Block:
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


class Mp3Reader(SoundReader):
    format = "MP3"

    def __init__(self, file: ByteRange, index: Mp3Index) -> None:
        self._file = file
        self._index = index
        self.rate = index.rate
        self.channels = index.channels
        self.frames = index.kept
        self.loss = index.loss
        self.mending = index.mending
        self.end = 0 if index.loss else index.end

    def blocks(self, start: int, stop: int | None) -> Iterator[Block]:
        index = self._index
        stop = index.kept if stop is None else min(stop, index.kept)
        if start >= stop:
            return iter([])
        start += index.skipped
        stop += index.skipped
        first = self._group_at(start)
        needed = self._group_at(max(start - _OVERLAPPING_FRAMES * index.frame_samples, 0))
        warm_up = needed
        size = 0
        while warm_up and size < _RESERVOIR_BYTES:
            warm_up -= 1
            size += index.ends[warm_up] - index.starts[warm_up]
        decoder = av.CodecContext.create("mp3float", "r")
        with suppress(av.FFmpegError):  # the damage of earlier frames is not the slice's
            self._decode(decoder, range(warm_up, first))
        groups = range(first, self._group_at(stop - 1) + 1)
        steps = range(0, len(groups), _GROUPS_IN_BLOCK)
        blocks = (self._block(decoder, groups[at : at + _GROUPS_IN_BLOCK]) for at in steps)
        return cut(blocks, index.firsts[first] * index.frame_samples, start, stop)

    def _group_at(self, sample: int) -> int:
        return bisect.bisect_right(self._index.firsts, sample // self._index.frame_samples) - 1

    def _decode(self, decoder: Any, groups: range) -> list[av.AudioFrame]:
        index = self._index
        frames = []
        for group in groups:
            data = self._file.read(index.starts[group], index.ends[group] - index.starts[group])
            packet = av.Packet(len(data))  # FFmpeg's own buffer, which has the padding it needs
            packet.update(data)
            frames += decoder.decode(packet)
        return frames

    def _block(self, decoder: Any, groups: range) -> Block:
        before = self._index.firsts[groups.start]
        after = self._index.firsts[groups.stop]
        with suppress(av.FFmpegError):
            frames = self._decode(decoder, groups)
            if len(frames) == after - before:
                return _to_block(frames, self.rate, self.channels)
        seconds = self._index.frame_samples / self.rate
        raise AudioError(
            f"it is damaged between {before * seconds:.0f} and {after * seconds:.0f} s"
        )
