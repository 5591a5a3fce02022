"""Compare the size that a header declares with the file, and mend a WAV header that is wrong.

Decoders believe a header or stop at the end of the file, without a word: a WAV that was written
to a pipe reads as empty, and half a download reads as a shorter clip.
"""

import math
import re
import struct
from typing import NamedTuple

from ttsdata.audio.files import ByteRange, ByteView

# Programs that write to a pipe leave 0, or a number close to 2**31 or 2**32, as the size.
_PLACEHOLDER_SIZE, _LARGEST_SIZE = 0x7F000000, 0xFFFFFFFF
# Header and file may differ by this many bytes through padding or a miscounted header.
_SLACK = 512
_CHUNK_NAME = re.compile(rb"[A-Za-z_][A-Za-z0-9 _]{3}")
_SPHERE_SIZE = re.compile(rb"(?:sample_count|sample_n_bytes|channel_count) -\w+ (\d+)")
_MP4_BOXES = (b"ftyp", b"styp", b"moov", b"moof", b"mdat", b"free", b"wide", b"skip", b"sidx")
_MPEG_IN_WAV = (b"\x50\0", b"\x55\0")
_ASF_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf11")
_MOST_CHUNKS = 64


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
    """`head` is the file's first 64 bytes."""
    if head[:4] == b"RIFF" and head[8:12] == b"WAVE":
        return _inspect_wav(file)
    declared = _declared_size(file, head)
    is_placeholder = _PLACEHOLDER_SIZE <= declared <= _LARGEST_SIZE + _SLACK or declared >= 2**55
    if declared > file.size + _SLACK and not is_placeholder:
        return HeaderVerdict(file, _cut_short(declared, file.size))
    return HeaderVerdict(file)


def _declared_size(file: ByteRange, head: bytes) -> int:
    """Of the whole file, near enough. 0 for a format that declares none."""
    match head[:4]:
        case b"FORM" | b"RIFX":  # AIFF, and big-endian WAV
            return int.from_bytes(head[4:8], "big")
        case b"RIFF":  # AVI
            return int.from_bytes(head[4:8], "little")
        case b"RF64":
            return int.from_bytes(head[20:28], "little")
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
        case b"\x1aE\xdf\xa3":
            return _matroska_size(file.read(0, 256))
    return _mp4_size(file) if head[4:8] in _MP4_BOXES else 0


def _caf_size(file: ByteRange) -> int:
    end = 8
    for _ in range(_MOST_CHUNKS):
        if len(chunk := file.read(end, 12)) == 12:
            end += 12 + int.from_bytes(chunk[4:], "big")
    return end


def _matroska_size(head: bytes) -> int:
    at = head.find(b"\x18S\x80g") + 4  # the segment, whose size follows in a variable width
    if not 4 < at < len(head):
        return 0
    width = 9 - head[at].bit_length()
    unknown = (1 << 7 * width) - 1
    size = int.from_bytes(head[at : at + width], "big") & unknown
    return 0 if size == unknown else size


def _mp4_size(file: ByteRange) -> int:
    """Up to the first fragment: there can be thousands, and a cut one fails in the decoder."""
    end = 0
    while (box := file.read(end, 16))[4:8] in _MP4_BOXES and box[4:8] != b"moof":
        size = int.from_bytes(box[8:] if box[:4] == b"\0\0\0\1" else box[:4], "big")
        if size < 8:
            break
        end += size
    return end


def _inspect_wav(file: ByteRange) -> HeaderVerdict:
    start, format, name = 12, b"", b""
    for _ in range(_MOST_CHUNKS):
        if len(chunk := file.read(start, 24)) < 8:
            break
        name, declared = struct.unpack_from("<4sI", chunk)
        format = chunk[8:] if name == b"fmt " else format
        start += 8
        if name == b"data":
            break
        start += declared + declared % 2
    if name != b"data":
        return HeaderVerdict(file, wav_format=format)
    present = file.size - start
    header = HeaderVerdict(file, None, None, format, range(start, start + min(declared, present)))
    if abs(declared - present) <= _SLACK and (declared or not present):
        return header
    if present < declared < _PLACEHOLDER_SIZE:
        return header._replace(loss=_cut_short(declared, present))
    if declared < present and _is_metadata(file.read(start + declared, 9), present - declared):
        return header
    sizes = {4: file.size - 8, start - 4: present}
    patches = {at: struct.pack("<I", min(size, _LARGEST_SIZE)) for at, size in sizes.items()}
    return HeaderVerdict(
        ByteView(file, 0, file.size, patches),
        "a WAV file holds 4 GB at most; convert it to FLAC" if present > _LARGEST_SIZE else None,
        f"its header declares {declared} bytes of audio, not {present}",
        format,
        range(start, file.size),
    )


def _is_metadata(head: bytes, available: int) -> bool:
    """Whether what follows a WAV's declared samples is a tag or a chunk, not more samples."""
    head = head.removeprefix(b"\0")
    if head[:3] in (b"ID3", b"TAG"):
        return True
    return bool(_CHUNK_NAME.match(head)) and int.from_bytes(head[4:8], "little") <= available


def _cut_short(declared: int, present: int) -> str:
    return f"it is cut short: its header declares {declared} bytes, it has {present}"
