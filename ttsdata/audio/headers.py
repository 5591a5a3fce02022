"""Mend WAV and MP3 headers that declare a wrong length.

libsndfile believes a header and stops where it says, without a word: a streamed WAV reads as
empty, and a variable-rate MP3 with no Xing frame loses its end.
"""

import math
import re
import struct
from dataclasses import dataclass
from typing import BinaryIO

from ttsdata.errors import AudioError

# Programs that write to a pipe leave 0, or a number close to 2**31 or 2**32, as the size.
_PLACEHOLDER_SIZE = 0x7FFF0000
# Header and file may differ by this many bytes through padding or a miscounted header.
_SLACK = 512
_TRAILER = re.compile(rb"[A-Za-z_][A-Za-z0-9 _]{3}")
_SPHERE_SIZE = re.compile(rb"(?:sample_count|sample_n_bytes|channel_count) -\w+ (\d+)")
_MP3_RATES = (44_100, 48_000, 32_000)


@dataclass(frozen=True)
class Mended:
    """A recording whose header no longer stops the decoder early, and may promise too much."""

    data: bytes
    fault: str
    is_wrong: bool = True  # False where tags may explain it: only decoding tells


def mend(file: BinaryIO) -> Mended | None:
    """None for a sound header. A file that is shorter than its header says is an AudioError."""
    size = file.seek(0, 2)
    file.seek(0)
    head = file.read(12)
    if head[:4] == b"RIFF" and head[8:] == b"WAVE":
        return _mend_wav(file, size)
    if head[:3] == b"ID3" or head[:1] == b"\xff":
        return _mend_mp3(file, size, head)
    declared = 0
    if head[:4] == b"FORM":  # AIFF
        declared = int.from_bytes(head[4:8], "big")
    elif head[:7] == b"NIST_1A" and b"shorten" not in (text := file.read(1012)):
        declared = math.prod(map(int, _SPHERE_SIZE.findall(text)))
    if size + _SLACK < declared < _PLACEHOLDER_SIZE:
        raise _cut_short(declared, size)
    return None


def _mend_wav(file: BinaryIO, size: int) -> Mended | None:
    start = 12
    for _ in range(64):
        file.seek(start)
        chunk = file.read(8)
        if len(chunk) < 8:
            return None
        name, declared = struct.unpack("<4sI", chunk)
        start += 8
        if name == b"data":
            break
        start += declared + declared % 2
    else:
        return None
    present = size - start
    if abs(declared - present) <= _SLACK and (declared or not present):
        return None
    if present < declared < _PLACEHOLDER_SIZE:
        raise _cut_short(declared, present)
    if declared < present:
        file.seek(start + declared)
        if _is_metadata(file.read(9), present - declared):
            return None
    file.seek(0)
    data = bytearray(file.read())
    struct.pack_into("<I", data, 4, min(size - 8, 0xFFFFFFFF))
    struct.pack_into("<I", data, start - 4, min(present, 0xFFFFFFFF))
    return Mended(bytes(data), f"its header declares {declared} bytes of audio, not {present}")


def _is_metadata(head: bytes, available: int) -> bool:
    """Whether what follows a WAV's declared samples is a tag or a chunk, not more samples."""
    head = head.removeprefix(b"\0")
    if head[:3] in (b"ID3", b"TAG"):
        return True
    return bool(_TRAILER.match(head)) and int.from_bytes(head[4:8], "little") <= available


def _mend_mp3(file: BinaryIO, size: int, head: bytes) -> Mended | None:
    start = 0
    if head[:3] == b"ID3":
        start = 10 + sum(byte << 7 * place for place, byte in enumerate(reversed(head[6:10])))
    file.seek(start)
    frame = file.read(64)
    is_layer_3 = len(frame) == 64 and frame[0] == 0xFF and frame[1] & 0xE6 == 0xE2
    if not is_layer_3 or frame[1] >> 3 & 3 == 1 or frame[2] >> 2 & 3 == 3:
        return None
    is_mpeg_1, is_mono = frame[1] >> 3 & 3 == 3, frame[3] >> 6 == 3
    tag = 4 + ((17 if is_mono else 32) if is_mpeg_1 else (9 if is_mono else 17))
    # No frame is smaller than 24 bytes, so the decoder meets the end of the file first.
    most_frames = struct.pack(">I", min(size // 24 + 1, 0xFFFFFFFF))
    file.seek(0)
    if frame[tag : tag + 4] in (b"Xing", b"Info"):
        flags, _, declared = struct.unpack_from(">III", frame, tag + 4)
        present = size - start
        if flags & 3 != 3 or abs(declared - present) <= _SLACK:
            return None
        if declared > size:
            raise _cut_short(declared, present)
        whole = bytearray(file.read())
        whole[start + tag + 8 : start + tag + 16] = most_frames + struct.pack(">I", present)
        return Mended(
            bytes(whole), f"its header declares {declared} bytes of audio, not {present}", False
        )
    # An empty first frame at bit rate 9 (128 or 80 kbit/s), without checksum or padding.
    rate = _MP3_RATES[frame[2] >> 2 & 3] // {3: 1, 2: 2, 0: 4}[frame[1] >> 3 & 3]
    length = (144 * 128_000 if is_mpeg_1 else 72 * 80_000) // rate
    header = bytes([0xFF, frame[1] | 1, 0x90 | frame[2] & 0x0C, frame[3]])
    xing = header.ljust(tag, b"\0") + b"Xing" + struct.pack(">I", 1) + most_frames
    data = xing.ljust(length, b"\0") + file.read()[start:]
    return Mended(data, "it has no length header", is_wrong=False)


def _cut_short(declared: int, present: int) -> AudioError:
    return AudioError(f"it is cut short: its header declares {declared} bytes, it has {present}")
