"""Files that were joined byte for byte, each with its header, as a speech service streams them.

A decoder stops after the first, or plays the other headers as clicks.
"""

import itertools
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing
from typing import NamedTuple

from ttsdata.audio.readers.base import Block, SoundReader
from ttsdata.audio.readers.mp3_frames import next_frame
from ttsdata.errors import AudioError
from ttsdata.io.byte_ranges import ByteRange, ByteView

Opener = Callable[[ByteRange], SoundReader]

JOINING_ADVICE = (
    "If files were joined, keep them apart, or join their samples with an audio program"
)

# How each format begins, in so many fixed bytes that no samples look like it.
_WAV = re.compile(rb"RIFF.{4}WAVE", re.DOTALL)
_BEGINNINGS = [_WAV] + [
    re.compile(pattern, re.DOTALL)
    for pattern in (
        rb"RIFX.{4}WAVE",
        rb"RF64.{4}WAVE",
        rb"riff\x2e\x91\xcf\x11",
        rb"fLaC[\0\x80]\0\0\x22",
        rb"FORM.{4}AIF[FC]",
        rb"\.snd\0\0\0.{5}\0\0\0",
        rb"caff\0\x01\0\0desc",
        rb"NIST_1A\n",
        rb"\0\0\0.ftyp",  # MP4
        rb"\x1aE\xdf\xa3.{1,8}B\x86\x81\x01",  # WebM
        rb"0&\xb2u\x8ef\xcf\x11",  # WMA
    )
]
_ANY_BEGINNING = re.compile(b"|".join(pattern.pattern for pattern in _BEGINNINGS), re.DOTALL)
_LONGEST_BEGINNING = 16
_LONGEST_OGG_PAGE = 1 << 16
_FOUR_MP3_FRAMES = 1 << 13
_SEARCHED_BLOCK = 1 << 22


class Part(NamedTuple):
    """Where one of the joined files lies, in bytes and in frames."""

    span: range
    frames: range


class JoinedIndex(NamedTuple):
    """The parts up to the first fault, which `loss` names."""

    parts: list[Part]
    loss: str | None


def index_joined(file: ByteRange, open_part: Opener, end: int) -> JoinedIndex:
    """Find the joined files, of which the first is known to reach `end`. One alone is no part."""
    starts = _header_offsets(file, end)
    parts: list[Part] = []
    if len(starts) < 2:
        return JoinedIndex(parts, _stream_at_end(file, end))
    position = 0
    first_form = None
    for start, stop in itertools.pairwise([*starts, file.size]):
        place = f"it is {len(starts)} files joined, and the one at byte {start}"
        part = ByteView(file, start, stop - start)
        try:
            with closing(open_part(part)) as reader:
                frames = reader.frames or sum(map(len, reader.blocks(0, None)))
        except AudioError as error:
            return JoinedIndex(parts, f"{place} cannot be read: {error}")
        form = f"{reader.channels} channel(s) at {reader.rate} Hz"
        first_form = first_form or form
        if form != first_form:
            advice = "Keep them apart, or convert them to one sample rate and number of channels"
            return JoinedIndex(parts, f"{place} has {form}, not {first_form}. {advice}")
        parts.append(Part(range(start, stop), range(position, position + frames)))
        position += frames
        if loss := reader.loss or _stream_at_end(part, reader.end):
            return JoinedIndex(parts, f"{place} is not whole: {loss}")
    return JoinedIndex(parts, None)


def is_beginning(head: bytes) -> bool:
    """Whether an audio file starts with these bytes. MP3 and Ogg have no such mark."""
    return bool(_ANY_BEGINNING.match(head))


def _stream_at_end(file: ByteRange, end: int) -> str | None:
    """The loss, if the file ends in MP3 frames or an Ogg page that are not its own."""
    head = file.read(0, 4)
    tail = file.read(max(end, file.size - _LONGEST_OGG_PAGE), _LONGEST_OGG_PAGE)
    is_ogg = (end or head != b"OggS") and re.search(rb"OggS\0[\4\5]", tail)
    last_frames = max(end, file.size - _FOUR_MP3_FRAMES)
    # Containers may hold MP3 frames, and quiet uncompressed samples may look like them.
    is_mp3 = (end or head == b"fLaC") and next_frame(file, last_frames) is not None
    if is_ogg or is_mp3:
        return f"{'an Ogg' if is_ogg else 'an MP3'} file follows its end. {JOINING_ADVICE}"
    return None


def _header_offsets(file: ByteRange, end: int) -> list[int]:
    """Where files begin: any after `end`, or if that is 0, WAV files and those like the first."""
    head = file.read(0, _LONGEST_BEGINNING)
    patterns = [pattern for pattern in _BEGINNINGS if end or pattern is _WAV or pattern.match(head)]
    offsets = {0}
    for offset in range(end, file.size, _SEARCHED_BLOCK):
        block = file.read(offset, _SEARCHED_BLOCK + _LONGEST_BEGINNING)
        for pattern in patterns:
            offsets |= {offset + match.start() for match in pattern.finditer(block)}
    return sorted(offsets)


class JoinedReader(SoundReader):
    def __init__(self, file: ByteRange, index: JoinedIndex, open_part: Opener) -> None:
        self._file = file
        self._parts = index.parts
        self._open_part = open_part
        self.frames = index.parts[-1].frames.stop
        self.loss = index.loss
        self.mending = f"it is {len(index.parts)} files joined, each with its header"
        with self._opened(index.parts[0]) as first:
            self.format = first.format
            self.rate = first.rate
            self.channels = first.channels

    def _opened(self, part: Part) -> AbstractContextManager[SoundReader]:
        return closing(self._open_part(ByteView(self._file, part.span.start, len(part.span))))

    def blocks(self, start: int, stop: int | None) -> Iterator[Block]:
        for part in self._parts:
            first = max(start - part.frames.start, 0)
            last = len(part.frames)
            if stop is not None:
                last = min(last, stop - part.frames.start)
            if first >= last:
                continue
            with self._opened(part) as reader:
                for block in reader.blocks(first, last):
                    first += len(block)
                    yield block
            if first < last:  # all later samples would come too early
                raise AudioError(f"the joined file at byte {part.span.start} is cut short")
