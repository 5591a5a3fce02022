"""M4A, AAC, WebM, the sound of a video, and whatever else FFmpeg decodes and libsndfile does not.

What a lossy decoder puts out depends on where it started. So it starts at the same packets for a
slice as for the whole recording: at the first, and after the first stretch at every group.
"""

import bisect
import itertools
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import av

from ttsdata.audio.readers.base import Block, SoundReader, cut
from ttsdata.audio.readers.ffmpeg import Demuxer, PacketMark, to_block
from ttsdata.common.lru import RecentValues
from ttsdata.errors import AudioError
from ttsdata.io.byte_ranges import ByteRange

_GROUP_PACKETS = 128
_WARM_UP_PACKETS = 16
_FIRST_STRETCH_GROUPS = 16
_NEAR_START_SECONDS = 20  # a slice that starts before this is reached without an index
_LONGEST_GAP_SECONDS = 0.25
_FIXED_PACKET_CODECS = ("aac", "ac3", "mp2", "mp3")
# The length of an Opus frame at 48 kHz, by the first five bits of a packet (RFC 6716, 3.1).
_OPUS_FRAMES = [480, 960, 1920, 2880] * 3 + [480, 960] * 2 + [120, 240, 480, 960] * 4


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
    marks: list[PacketMark | None] = field(default_factory=lambda: [None])
    frames: int | None = None  # None if the recording is damaged after the last of them


_indexes: RecentValues[_ContainerIndex] = RecentValues(256)
# Opening an MP4 reads a table of all its packets.
_demuxers: RecentValues[Demuxer] = RecentValues(8)


class ContainerReader(SoundReader):
    def __init__(self, file: ByteRange, *, loss: str | None, end: int, is_sliced: bool) -> None:
        self._file = file
        self._is_sliced = is_sliced
        self.loss = loss
        self.end = end
        self._decoder: Any = None
        formats = "WAV, FLAC, MP3, Ogg, Opus, M4A, WebM or any other audio"
        with self._refusing(f"not readable as {formats}"):
            demuxer = (_demuxers.take(file.state) if is_sliced else None) or Demuxer(file)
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

    def _groups(self, mark: PacketMark | None) -> Iterator[_PacketGroup]:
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
        block = to_block(frames, self.rate, self.channels)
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
                    index.marks.append(PacketMark.of(number, group.warm_up[0]))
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
