"""16-bit WAV, the commonest format of speech corpora, which needs no decoder."""

import struct
from collections.abc import Iterator

import numpy as np

from ttsdata.audio.readers.base import BLOCK_SAMPLES, Block, SoundReader
from ttsdata.audio.readers.headers import HeaderVerdict
from ttsdata.audio.readers.joined import is_beginning
from ttsdata.io.byte_ranges import ByteRange, ByteView

_FORMAT = struct.Struct("<HHI4xHH")
_PCM = 1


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
