"""Decode any part of an MP3 file, with FFmpeg's decoder and our index of its frames."""

import bisect
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import av

from ttsdata.audio.readers.base import Block, SoundReader, cut
from ttsdata.audio.readers.ffmpeg import to_block
from ttsdata.audio.readers.mp3_frames import Mp3Index
from ttsdata.errors import AudioError
from ttsdata.io.byte_ranges import ByteRange

# A frame's sound overlaps that of the two before it, and the data of each may begin up to 511
# bytes earlier, not counting headers. Starting this far back gives exactly the same samples.
_OVERLAPPING_FRAMES = 2
_RESERVOIR_BYTES = 2048
_GROUPS_IN_BLOCK = 32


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
                return to_block(frames, self.rate, self.channels)
        seconds = self._index.frame_samples / self.rate
        raise AudioError(
            f"it is damaged between {before * seconds:.0f} and {after * seconds:.0f} s"
        )
