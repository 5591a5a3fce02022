"""Find the frames of an MP3 file without decoding them.

The format has no table of contents, and its header may be absent or wrong. Walking the frames
gives the true length, shows what is missing, and lets a slice start anywhere.
"""

import itertools
import re
import struct
from array import array
from dataclasses import dataclass, field
from typing import NamedTuple

from ttsdata.io.byte_ranges import ByteRange

GROUP_FRAMES = 16

_RATES = (44_100, 48_000, 32_000)
_KILOBITS_MPEG_1 = (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320)
_KILOBITS_MPEG_2 = (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)
_SYNC = re.compile(rb"\xff[\xe2\xe3\xf2\xf3\xfa\xfb]")  # layer III of MPEG 2.5, 2 and 1
_CLOSING_TAG = re.compile(rb"(APETAGEX.{24}|LYRICS200|LYRICSEND)(TAG.{125})?\Z", re.DOTALL)
_DECODER_DELAY = 529
_BLOCK = 1 << 20
_LOOK_AHEAD = 1 << 16
# Less than this many frames' worth of other bytes, or of missing frames, is no loss.
_SPARE_FRAMES = 3


def _frame_sizes() -> dict[int, dict[bytes, int]]:
    """For each sample rate, the size of a frame by its first three bytes."""
    sizes: dict[int, dict[bytes, int]] = {}
    for version, divisor in [(3, 1), (2, 2), (0, 4)]:  # MPEG 1, 2 and 2.5
        bit_rates = _KILOBITS_MPEG_1 if version == 3 else _KILOBITS_MPEG_2
        frame_samples = 1152 if version == 3 else 576
        choices = itertools.product(
            enumerate(_RATES), enumerate(bit_rates, 1), (0, 1), (0, 1), (0, 1)
        )
        for (rate_code, rate), (bit_code, kilobits), padding, private, no_checksum in choices:
            second = 0xE2 | version << 3 | no_checksum
            third = bit_code << 4 | rate_code << 2 | padding << 1 | private
            size = frame_samples * kilobits * 1000 // 8 // (rate // divisor) + padding
            sizes.setdefault(rate // divisor, {})[bytes([0xFF, second, third])] = size
    return sizes


_SIZES = _frame_sizes()
_RATE_OF = {start: rate for rate, sizes in _SIZES.items() for start in sizes}


class _Xing(NamedTuple):
    """What an encoder wrote into a first frame that holds no sound."""

    frames: int
    delay: int = 0
    padding: int = 0


@dataclass
class Mp3Index:
    """The frames in groups of GROUP_FRAMES, or fewer where something else lies between them.

    Attributes:
        starts, ends: each group's bytes.
        firsts: the number of each group's first frame, and lastly the count of all frames.
        skipped, kept: how many decoded samples come before the recording, and belong to it.
        end: the byte after the last frame and the tags that follow it.
    """

    rate: int
    channels: int
    starts: "array[int]" = field(default_factory=lambda: array("q"))
    ends: "array[int]" = field(default_factory=lambda: array("q"))
    firsts: "array[int]" = field(default_factory=lambda: array("q", [0]))
    skipped: int = 0
    kept: int = 0
    end: int = 0
    loss: str | None = None
    mending: str | None = None

    @property
    def frame_samples(self) -> int:
        return 1152 if self.rate >= 32_000 else 576


def after_id3(file: ByteRange, offset: int) -> int:
    """The first byte from `offset` on that is in no ID3 tag."""
    while len(head := file.read(offset, 10)) == 10 and head[:3] in (b"ID3", b"TAG"):
        size = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(reversed(head[6:])))
        offset += 128 if head[:3] == b"TAG" else size + (20 if head[5] & 0x10 else 10)
    return offset


def index_mp3(file: ByteRange) -> Mp3Index | None:
    """Walk all frames of a file. None if it does not begin like an MP3."""
    offset = next_frame(file, 0)
    if offset is None:
        return None
    first = file.read(offset, 256)
    index = Mp3Index(_RATE_OF[first[:3]], 1 if first[3] >> 6 == 3 else 2)
    sizes = _SIZES[index.rate]
    xing = _read_xing(first, index)
    seen: set[int] = set()
    offset += sizes[first[:3]] if xing else 0
    # A file without a header may have lost it, together with the start of its sound.
    first_stray = (0, 0) if not xing and offset > _SPARE_FRAMES * sizes[first[:3]] else None
    while True:
        offset = _walk(file, offset, index, seen)
        stray = after_id3(file, offset)
        if file.read(stray, 8) == b"APETAGEX":
            stray += 32 + int.from_bytes(file.read(stray + 12, 4), "little")
            stray = after_id3(file, stray)
        resumed = next_frame(file, stray)
        if resumed is None or resumed == offset or file.read(resumed, 3) not in sizes:
            break
        if resumed - stray > _SPARE_FRAMES * max(seen, default=0):
            break
        if resumed > stray and first_stray is None:
            first_stray = stray, index.firsts[-1]
        offset = resumed
    index.end = stray
    _judge(file, index, xing, first_stray, seen)
    return index


def _walk(file: ByteRange, offset: int, index: Mp3Index, seen: set[int]) -> int:
    """Add the whole frames that follow each other from `offset`, and return where they end."""
    size_of = _SIZES[index.rate].get
    while True:
        data = file.read(offset, _BLOCK)
        at = 0
        while True:
            start = at
            count = 0
            while count < GROUP_FRAMES:
                size = size_of(data[at : at + 3])
                if size is None or at + size > len(data):
                    break
                seen.add(size)
                at += size
                count += 1
            if not count:
                break
            index.starts.append(offset + start)
            index.ends.append(offset + at)
            index.firsts.append(index.firsts[-1] + count)
        offset += at
        if not at:
            return offset


def next_frame(file: ByteRange, offset: int) -> int | None:
    """Where, soon after `offset`, four frames or all that are left follow each other."""
    data = file.read(offset, _LOOK_AHEAD + 8192)
    for match in _SYNC.finditer(data, 0, _LOOK_AHEAD):
        at = match.start()
        count = 0
        sizes = _SIZES.get(_RATE_OF.get(data[at : at + 3], 0), {})
        while count < 4 and (size := sizes.get(data[at : at + 3])):
            at += size
            count += 1
        is_last = offset + at == file.size or data[at : at + 3] == b"TAG"
        if count == 4 or (count and is_last and (count > 1 or not match.start())):
            return offset + match.start()
    return None


def _read_xing(frame: bytes, index: Mp3Index) -> _Xing | None:
    is_mono = index.channels == 1
    at = 4 + ((17 if is_mono else 32) if index.rate >= 32_000 else (9 if is_mono else 17))
    frame = frame.ljust(256, b"\0")
    if frame[36:40] == b"VBRI":
        return _Xing(int.from_bytes(frame[50:54], "big"))
    if frame[at : at + 4] not in (b"Xing", b"Info"):
        return None
    flags, frames = struct.unpack_from(">II", frame, at + 4)
    at += 8 + sum(size for bit, size in [(1, 4), (2, 4), (4, 100), (8, 4)] if flags & bit)
    has_encoder = frame[at] and at + 24 <= _SIZES[index.rate][frame[:3]]
    gaps = int.from_bytes(frame[at + 21 : at + 24], "big") if has_encoder else 0
    return _Xing(frames if flags & 1 else 0, gaps >> 12, gaps & 0xFFF)


def _judge(
    file: ByteRange,
    index: Mp3Index,
    xing: _Xing | None,
    first_stray: tuple[int, int] | None,
    sizes: set[int],
) -> None:
    """Set the recording's extent, and say what is wrong with it.

    `first_stray` is the byte and frame at which other bytes first lie between frames.
    """
    end = index.end
    count = index.firsts[-1]
    declared = xing.frames if xing else 0
    tail = file.read(max(file.size - 256, end), 256)
    left = 0 if _CLOSING_TAG.search(tail) else file.size - end
    is_unread = left > _SPARE_FRAMES * max(sizes, default=0)
    is_mid_frame = left > 0 and file.read(end, 3) in _RATE_OF and tail[-128:-125] != b"TAG"
    is_as_declared = bool(declared) and abs(count - declared) < _SPARE_FRAMES
    if declared - count >= _SPARE_FRAMES:
        index.loss = f"it is cut short or damaged: it has {count} of its {declared} MP3 frames"
        count = first_stray[1] if first_stray else count
    elif is_unread and next_frame(file, end) == end:
        index.loss = f"its sample rate changes at byte {end}; convert it to FLAC"
    elif not is_as_declared and (is_unread or is_mid_frame):
        index.loss = f"it is cut short or damaged: its MP3 frames break off at byte {end}"
    elif first_stray:
        index.mending = f"it has bytes that are no audio, from byte {first_stray[0]}"
    elif declared and not is_as_declared:
        index.mending = f"its header declares {declared} MP3 frames, not {count}"
    elif not declared and sizes and max(sizes) - min(sizes) > 1:  # others guess by the first frame
        index.mending = "it has no length header"
    samples = count * index.frame_samples
    if xing and is_as_declared:
        samples = min(samples, declared * index.frame_samples - xing.padding + _DECODER_DELAY)
    index.skipped = (xing.delay if xing else 0) + _DECODER_DELAY
    index.kept = max(samples - index.skipped, 0)
