"""A clip as a small picture and a small sound, each a data URL."""

import base64
import io
import struct
import zlib

import numpy as np
import soundfile
from numpy.typing import NDArray

from ttsdata.audio.decode import Samples

RATE = 16_000
PLAYED_SECONDS = 20

_COLUMNS = 400
_ROWS = 64
_WINDOW = 256
_RANGE_DB = 75.0
_SHADES = 16
# The least level, in dBFS, that is drawn as the brightest: silence stays dark.
_QUIETEST_TOP_DB = -45.0
_COLOURS = [(12, 14, 34), (58, 28, 105), (160, 48, 112), (240, 118, 72), (253, 240, 178)]


def sound_url(samples: Samples) -> str:
    """The first PLAYED_SECONDS as MP3, which every browser plays."""
    file = io.BytesIO()
    start = samples[: PLAYED_SECONDS * RATE].clip(-1, 1)
    soundfile.write(file, start, RATE, format="MP3", compression_level=0.8, bitrate_mode="CONSTANT")
    return _data_url("audio/mpeg", file.getvalue())


def spectrogram_url(samples: Samples) -> str:
    """The whole clip from 0 to 8 kHz, on a linear scale so that a missing band shows."""
    padded = np.pad(samples, _WINDOW // 2)
    starts = np.linspace(0, len(samples), _COLUMNS).astype(np.intp)
    frames = padded[starts[:, None] + np.arange(_WINDOW)] * np.hanning(_WINDOW)
    power = np.abs(np.fft.rfft(frames)[:, 1:] / (_WINDOW / 4)) ** 2
    level = 10 * np.log10(power.reshape(_COLUMNS, _ROWS, -1).mean(axis=2) + 1e-20)
    brightness = 1 + (level - max(level.max(), _QUIETEST_TOP_DB)) / _RANGE_DB
    shades = (brightness * _SHADES).clip(0, _SHADES - 1).astype(np.uint8)
    return _data_url("image/png", _png(shades.T[::-1]))


def _png(shades: NDArray[np.uint8]) -> bytes:
    """A PNG file with a palette, and four bits a pixel."""
    stops = np.linspace(0, _SHADES - 1, len(_COLOURS))
    palette = [np.interp(np.arange(_SHADES), stops, part) for part in zip(*_COLOURS, strict=True)]
    lines = np.pad(shades[:, ::2] << 4 | shades[:, 1::2], ((0, 0), (1, 0)))  # 0: no filter
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", _COLUMNS, _ROWS, 4, 3, 0, 0, 0),
        b"PLTE" + np.stack(palette, axis=1).astype(np.uint8).tobytes(),
        b"IDAT" + zlib.compress(lines.tobytes(), 9),
        b"IEND",
    ]
    framed = (struct.pack(f">I{len(c)}sI", len(c) - 4, c, zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def _data_url(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"
