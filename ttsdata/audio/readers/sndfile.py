"""WAV, FLAC, AIFF, SPHERE and the other formats that libsndfile decodes."""

import os
from collections.abc import Iterator

import soundfile

from ttsdata.audio.readers.base import BLOCK_SAMPLES, Block, SoundReader, UnknownFormatError
from ttsdata.errors import AudioError
from ttsdata.io.files import ByteRange, Cursor, LocalFile

_UNKNOWN_LENGTH = 2**62


class _Sound(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        # Otherwise soundfile seeks after every read, which fails at the end of a stream of
        # unknown length, and disturbs a lossy decoder.
        return False


class SndfileReader(SoundReader):
    def __init__(self, file: ByteRange, *, loss: str | None, mending: str | None = None) -> None:
        self._file, self.loss, self.mending = file, loss, mending
        sound = self._sound = self._open()
        self.format, self.rate, self.channels = sound.format, sound.samplerate, sound.channels
        self.frames = sound.frames if sound.frames < _UNKNOWN_LENGTH else None
        self.subtype: str = sound.subtype
        self.is_integer = self.subtype.startswith("PCM")
        self.is_raw_float = self.subtype in ("FLOAT", "DOUBLE")
        self._is_used = False

    def _open(self) -> _Sound:
        file = self._file
        self._cursor = Cursor(file)
        try:
            if isinstance(file, LocalFile) and os.name == "posix":
                # By its descriptor, libsndfile reads a file without calling back into Python. It
                # gets a copy, since it closes the descriptor of a file that it cannot read. On
                # Windows a descriptor means nothing to a library with another C runtime.
                file.file.seek(0)
                return _Sound(os.dup(file.file.fileno()))
            with self._cursor.checked():
                return _Sound(self._cursor)
        except soundfile.LibsndfileError:
            raise UnknownFormatError from None

    def blocks(self, start: int, stop: int | None) -> Iterator[Block]:
        if self._is_used:  # a new decoder has no memory of what it read before
            self._sound.close()
            self._sound = self._open()
        self._is_used = True
        # Where the file holds int16, reading that is three times as fast.
        dtype = "int16" if self.subtype == "PCM_16" else "float32"
        left, most = (
            _UNKNOWN_LENGTH if stop is None else stop - start,
            BLOCK_SAMPLES // self.channels,
        )
        try:
            if start:
                with self._cursor.checked():
                    self._seek(start, most)
            while left > 0:
                with self._cursor.checked():
                    block = self._sound.read(min(left, most), dtype=dtype, always_2d=True)
                if not len(block):
                    return
                left -= len(block)
                yield block
        except soundfile.LibsndfileError as error:
            damage = f"it is damaged or cut short ({error.error_string})"
            raise AudioError(self.loss or damage) from None

    def _seek(self, frame: int, step: int) -> None:
        if self._sound._info.seekable:
            self._sound.seek(frame)
        else:  # GSM and some kinds of ADPCM
            for position in range(0, frame, step):
                self._sound.read(min(step, frame - position), dtype="int16")

    def close(self) -> None:
        self._sound.close()
