"""Compare the size that a header declares with the file, and mend a WAV header that is wrong.

Decoders believe a header or stop at the end of the file, without a word: a WAV that was written
to a pipe reads as empty, and half a download reads as a shorter clip.
16-bit WAV, the commonest format of speech corpora, needs no more than its header, and is read here.
"""

import math
import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ttsdata.audio.readers.base import BLOCK_SAMPLES, Block, SoundReader
from ttsdata.audio.readers.joined import JOINING_ADVICE, is_beginning
from ttsdata.audio.readers.mp3_frames import after_id3
from ttsdata.io.byte_ranges import ByteRange, ByteView

# Programs that write to a pipe leave 0, or a number close to 2**31 or 2**32, as the size.
_PLACEHOLDER_SIZE = 0x7F000000
_LARGEST_SIZE = 0xFFFFFFFF
_LONG_PLACEHOLDER_SIZE = 2**55
# Others make up a round number of bytes or of frames, give or take a header.
_ROUND_SIZES = [digit * 10**power for digit in range(1, 10) for power in (8, 9)]
_ROUND_SIZES += [2**power for power in range(27, 31)]
_HEADER_SIZE = 64
# Header and file may differ by this many bytes through padding or a miscounted header.
_SLACK = 512
_CHUNK_NAME = re.compile(rb"[A-Za-z_][A-Za-z0-9 _]{3}")
_SPHERE_SIZE = re.compile(rb"(?:sample_count|sample_n_bytes|channel_count) -\w+ (\d+)")
_MP4_BOXES = (b"ftyp", b"styp", b"moov", b"moof", b"mdat", b"free", b"wide", b"skip", b"sidx")
# More samples in a chunk of their own, an Ogg page, or the first frame of an MP3.
_MORE_SOUND = re.compile(rb"data|fmt |OggS|\xff[\xe3\xf3\xfb].{11,34}(Xing|Info)", re.DOTALL)
_MPEG_IN_WAV = (b"\x50\0", b"\x55\0")
_ASF_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf11")
_MOST_CHUNKS = 64
_MATROSKA_SEGMENT = b"\x18S\x80g"
_LONGEST_NAME = 4  # bytes, of a Matroska element
_LONGEST_SIZE = 8

_FORMAT = struct.Struct("<HHI4xHH")
_PCM = 1


class HeaderVerdict(NamedTuple):
    """`file` is the recording with a header that no longer stops the decoder early."""

    file: ByteRange
    loss: str | None = None
    mending: str | None = None
    wav_format: bytes = b""  # the first 16 bytes of a WAV file's format chunk
    wav_data: range = range(0)  # where its samples are

    @property
    def holds_mpeg(self) -> bool:
        return self.wav_format[:2] in _MPEG_IN_WAV


def inspect_header(file: ByteRange, head: bytes) -> HeaderVerdict:
    """Judge a file by its header. `head` is its first 64 bytes."""
    if head[:4] == b"RIFF" and head[8:12] == b"WAVE":
        return _inspect_wav(file, riff_end=8 + int.from_bytes(head[4:8], "little"))
    if head[:4] == b"RF64" and head[12:16] == b"ds64":
        return _inspect_rf64(file, int.from_bytes(head[28:36], "little"))
    declared = _declared_size(file, head)
    is_placeholder = _PLACEHOLDER_SIZE <= declared <= _LARGEST_SIZE + _SLACK
    if file.size + _SLACK < declared < _LONG_PLACEHOLDER_SIZE and not is_placeholder:
        return HeaderVerdict(file, _cut_short(declared, file.size))
    if head[:4] == b"FORM" and declared > _HEADER_SIZE and not is_placeholder:
        return HeaderVerdict(file, _surplus(file, declared + 8))
    return HeaderVerdict(file)


def _declared_size(file: ByteRange, head: bytes) -> int:
    """The size that the header gives the whole file, near enough, or 0 if it gives none."""
    match head[:4]:
        case b"FORM" | b"RIFX":  # AIFF, and big-endian WAV
            return int.from_bytes(head[4:8], "big")
        case b"RIFF":  # AVI
            return int.from_bytes(head[4:8], "little")
        case b"riff":  # Wave64
            return int.from_bytes(head[16:24], "little")
        case b".snd":
            return int.from_bytes(head[8:12], "big")
        case b"NIST" if b"shorten" not in (text := file.read(0, 1024)):
            return math.prod(map(int, _SPHERE_SIZE.findall(text)))
        case b"0&\xb2u" if (at := (text := file.read(0, 4096)).find(_ASF_PROPERTIES)) > 0:  # WMA
            return int.from_bytes(text[at + 40 : at + 48], "little")
        case b"caff":
            return _caf_size(file)
    return _mp4_size(file) if head[4:8] in _MP4_BOXES else 0


def _caf_size(file: ByteRange) -> int:
    end = 8
    for _ in range(_MOST_CHUNKS):
        if len(chunk := file.read(end, 12)) == 12:
            end += 12 + int.from_bytes(chunk[4:], "big")
    return end


def _mp4_size(file: ByteRange) -> int:
    """The size up to the first fragment. There can be thousands, and a cut one fails to decode."""
    end = 0
    while (box := file.read(end, 16))[4:8] in _MP4_BOXES and box[4:8] != b"moof":
        size = int.from_bytes(box[8:] if box[:4] == b"\0\0\0\1" else box[:4], "big")
        if size < 8:
            break
        end += size
    return end


def _inspect_wav(file: ByteRange, *, riff_end: int) -> HeaderVerdict:
    format, start, declared = _find_samples(file)
    if not start:
        return HeaderVerdict(file, wav_format=format)
    present = file.size - start
    frame_size = int.from_bytes(format[12:14], "little")
    is_placeholder = declared >= _PLACEHOLDER_SIZE or _is_round(declared, frame_size)
    loss, mending = _compare_sizes(file, start, declared, is_placeholder, riff_end)
    if not mending:
        samples = range(start, start + min(declared, present))
        return HeaderVerdict(file, loss, wav_format=format, wav_data=samples)
    sizes = {4: file.size - 8, start - 4: present}
    patches = {at: struct.pack("<I", min(size, _LARGEST_SIZE)) for at, size in sizes.items()}
    loss = "a WAV file holds 4 GB at most; convert it to FLAC" if present > _LARGEST_SIZE else None
    mended = ByteView(file, 0, file.size, patches)
    return HeaderVerdict(mended, loss, mending, wav_format=format, wav_data=range(start, file.size))


def _inspect_rf64(file: ByteRange, declared: int) -> HeaderVerdict:
    """A WAV file with sizes of 64 bits in its first chunk."""
    _, start, _ = _find_samples(file)
    if not start:
        return HeaderVerdict(file)
    loss, mending = _compare_sizes(file, start, declared, declared >= _LONG_PLACEHOLDER_SIZE)
    if mending:
        sizes = struct.pack("<QQQ", file.size - 8, file.size - start, 0)
        file = ByteView(file, 0, file.size, {20: sizes})
    return HeaderVerdict(file, loss, mending)


def _find_samples(file: ByteRange) -> tuple[bytes, int, int]:
    """The format chunk, where the samples start (0 without any), and their declared size."""
    start = 12
    format = b""
    for _ in range(_MOST_CHUNKS):
        if len(chunk := file.read(start, 24)) < 8:
            break
        name, declared = struct.unpack_from("<4sI", chunk)
        format = chunk[8:] if name == b"fmt " else format
        start += 8
        if name == b"data":
            return format, start, declared
        start += declared + declared % 2
    return format, 0, 0


def _is_round(size: int, frame_size: int) -> bool:
    """Whether a size looks made up, such as 2,000,000,000."""
    return any(
        abs(size - round_size * unit) <= _HEADER_SIZE
        for round_size in _ROUND_SIZES
        for unit in (1, max(frame_size, 1))
    )


def _compare_sizes(
    file: ByteRange, start: int, declared: int, is_placeholder: bool, riff_end: int = 0
) -> tuple[str | None, str | None]:
    """The loss and the mending, of which one at most is not None."""
    present = file.size - start
    if abs(declared - present) <= _SLACK and (declared or not present):
        return None, None
    if present < declared and not is_placeholder:
        advice = "Copy it again. If it was streamed and is whole, let ffmpeg write it anew"
        return f"{_cut_short(declared, present)}. {advice}", None
    end = start + declared
    rest = _after_metadata(file, end) if declared < present else end
    has_more_sound = declared < present and _is_other_file(file, rest)
    if has_more_sound or rest > end:
        # Within the size that the RIFF header declares, whatever is no sound is metadata.
        return _surplus(file, end) if has_more_sound or riff_end != file.size else None, None
    return None, f"its header declares {declared} bytes of audio, not {present}"


def _after_metadata(file: ByteRange, offset: int) -> int:
    """The first byte from `offset` on that is in no tag or chunk."""
    for _ in range(_MOST_CHUNKS):
        head = file.read(offset, 9)
        start = offset + head.startswith(b"\0")  # the padding after an odd size
        head = head[start - offset :]
        size = int.from_bytes(head[4:8], "little")
        if head.startswith(b"APETAGEX"):
            return file.size
        if head[:3] in (b"ID3", b"TAG"):
            offset = after_id3(file, start)
        elif _CHUNK_NAME.match(head) and start + size <= file.size:
            if _is_other_file(file, start):
                break
            offset = start + 8 + size
        else:
            break
    return offset


def _is_other_file(file: ByteRange, offset: int) -> bool:
    head = file.read(offset, _HEADER_SIZE).removeprefix(b"\0" if offset % 2 else b"")
    return is_beginning(head) or bool(_MORE_SOUND.match(head))


def _surplus(file: ByteRange, end: int) -> str | None:
    """The loss, if more than metadata and padding follows the end of the samples."""
    rest = _after_metadata(file, end)
    if file.size - rest <= _SLACK or not any(file.read(rest, 1 << 16)):
        return None
    return f"{file.size - rest} bytes follow its end, which may be more sound. {JOINING_ADVICE}"


def _cut_short(declared: int, present: int) -> str:
    return f"it is cut short: its header declares {declared} bytes, it has {present}"


def matroska_loss(file: ByteRange) -> str:
    """Where a WebM or Matroska file breaks off, which FFmpeg would take for its end, or "".

    Steps over each element, or into one of unknown size, as a browser's recorder writes them.
    """
    offset = 0
    # A browser's chunk may end with the first byte of the next block.
    while len(head := file.read(offset, _LONGEST_NAME + _LONGEST_SIZE)) > 1:
        name_width = _width(head[0])
        if name_width > min(_LONGEST_NAME, len(head) - 1):
            return _broken(offset)
        size_width = _width(head[name_width])
        unknown = (1 << 7 * size_width) - 1
        size = int.from_bytes(head[name_width : name_width + size_width], "big") & unknown
        end = offset + name_width + size_width + (0 if size == unknown else size)
        if size_width > _LONGEST_SIZE or end > file.size:
            return _broken(offset)
        if head.startswith(_MATROSKA_SEGMENT) and size not in (0, unknown):
            break  # the segment is whole, and a tag may follow it
        offset = end
    return ""


def _width(first_byte: int) -> int:
    """The bytes in a Matroska name or size: one more than it has leading zero bits."""
    return 9 - first_byte.bit_length()


def _broken(offset: int) -> str:
    return f"it is cut short or damaged: its element at byte {offset} is not whole"


class WavReader(SoundReader):
    format = "WAV"
    is_integer = True

    def __init__(self, header: HeaderVerdict) -> None:
        self._file = header.file
        self._data = header.wav_data
        self.loss = header.loss
        self.mending = header.mending
        _, self.channels, self.rate, self._width, _ = _FORMAT.unpack(header.wav_format)
        self.frames = self._frames = len(self._data) // self._width

    @staticmethod
    def takes(header: HeaderVerdict) -> bool:
        if len(header.wav_format) != _FORMAT.size or not header.wav_data:
            return False
        codec, channels, _, width, bits = _FORMAT.unpack(header.wav_format)
        return bool((codec, bits, width) == (_PCM, 16, 2 * channels) and channels)

    def wrapped_file(self) -> ByteRange | None:
        """The audio file whose bytes were written as this one's samples, if that happened."""
        if self.loss or self.mending or not is_beginning(self._file.read(self._data.start, 16)):
            return None
        return ByteView(self._file, self._data.start, len(self._data))

    def blocks(self, start: int, stop: int | None) -> Iterator[Block]:
        stop = self._frames if stop is None else min(stop, self._frames)
        step = BLOCK_SAMPLES // self.channels
        for frame in range(start, stop, step):
            size = min(step, stop - frame) * self._width
            data = self._file.read(self._data.start + frame * self._width, size)
            if len(data) < size:  # it has shrunk since it was opened
                return
            yield np.frombuffer(data, "<i2").reshape(-1, self.channels)
