"""FLAC, AIFF, SPHERE, Ogg and the other formats that libsndfile decodes."""

import os
import struct
import zlib
from collections.abc import Iterator
from typing import NamedTuple

import soundfile

from ttsdata.audio.readers.base import BLOCK_SAMPLES, Block, SoundReader, UnknownFormatError, cut
from ttsdata.errors import AudioError
from ttsdata.io.byte_ranges import ByteRange, ByteView, Cursor, LocalFile

_UNKNOWN_LENGTH = 2**62
_OGG_PAGE = struct.Struct("<4sxBqIIIB")
_BEGINS = 2  # flags of an Ogg page
_ENDS = 4
_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))
# An Opus decoder never quite forgets where it started. So it starts at the same places for a
# slice as for the whole recording: at 0, and after the first stretch at regular steps.
_FIRST_STRETCH_SECONDS = 32
_STRETCH_SECONDS = 4
_WARM_UP_SECONDS = 0.25


class _Sound(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        # Otherwise soundfile seeks after every read, which fails at the end of a stream of
        # unknown length, and disturbs a lossy decoder.
        return False

    def can_seek(self) -> bool:
        return bool(super().seekable())


class SndfileReader(SoundReader):
    def __init__(self, file: ByteRange, *, loss: str | None, mending: str | None = None) -> None:
        self._file = file
        self.loss = loss
        self.mending = mending
        sound = self._sound = self._open()
        self.format = sound.format
        self.rate = sound.samplerate
        self.channels = sound.channels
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
        left = _UNKNOWN_LENGTH if stop is None else stop - start
        most = BLOCK_SAMPLES // self.channels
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
        if self._sound.can_seek():
            self._sound.seek(frame)
        else:  # GSM and some kinds of ADPCM
            for position in range(0, frame, step):
                self._sound.read(min(step, frame - position), dtype="int16")

    def close(self) -> None:
        self._sound.close()


class OggIndex(NamedTuple):
    """What the pages of an Ogg file say.

    Attributes:
        is_plain: it holds one stream, which is Vorbis or Opus.
        intact_size: the bytes before the first fault.
        last_page_frames: how long the last page of that part plays.
    """

    is_plain: bool
    intact_size: int
    last_page_frames: int
    loss: str | None


def index_ogg(file: ByteRange) -> OggIndex:
    """Walk the pages, since libsndfile passes over missing ones without a word."""
    expected: dict[int, int] = {}  # the next page's number, for each stream that has not ended
    codecs: list[bytes] = []
    offset = granule = last_page_frames = 0
    while (head := file.read(offset, _OGG_PAGE.size + 255))[:4] == b"OggS":
        if len(head) <= _OGG_PAGE.size:
            break
        _, flags, position, serial, number, checksum, segments = _OGG_PAGE.unpack_from(head)
        body = _OGG_PAGE.size + segments
        page = file.read(offset, body + sum(head[_OGG_PAGE.size : body]))
        # A recording of a live stream goes from its headers straight to a later page.
        is_next = flags & _BEGINS or expected.get(serial) == number or not granule
        if not is_next or _checksum(page) != checksum:
            break
        if flags & _BEGINS:
            codecs.append(page[body : body + 7])
        expected[serial] = number + 1
        if flags & _ENDS:
            del expected[serial]
        if position > 0:
            last_page_frames = position - granule
            granule = position
        offset += len(page)
    loss = None
    if expected or head[:4] == b"OggS":
        loss = f"it is cut short or damaged: its Ogg pages break off at byte {offset}"
    return OggIndex(codecs in ([b"\x01vorbis"], [b"OpusHea"]), offset, last_page_frames, loss)


def _checksum(page: bytes) -> int:
    """Ogg's CRC is zlib's with every bit order reversed, and without the inversions."""
    mirrored = (page[:22] + bytes(4) + page[26:]).translate(_MIRRORED)
    value = zlib.crc32(mirrored, 0xFFFFFFFF) ^ 0xFFFFFFFF
    return int.from_bytes(value.to_bytes(4, "little").translate(_MIRRORED), "big")


class OggReader(SndfileReader):
    def __init__(self, file: ByteRange, index: OggIndex) -> None:
        if index.intact_size < file.size:
            file = ByteView(file, 0, index.intact_size)
        super().__init__(file, loss=index.loss)
        self.end = 0 if index.loss else index.intact_size
        self._last_page_frames = index.last_page_frames

    def blocks(self, start: int, stop: int | None) -> Iterator[Block]:
        if self.frames is not None:
            stop = self.frames if stop is None else min(stop, self.frames)
        first = _FIRST_STRETCH_SECONDS * self.rate
        step = _STRETCH_SECONDS * self.rate
        while self.subtype == "OPUS" and stop is not None and start < stop:
            stretch = start - start % step
            end = min(max(first, stretch + step), stop)
            if start < first:
                yield from cut(self._first_stretch(end), 0, start, end)
            else:
                yield from self._read_from(stretch - int(_WARM_UP_SECONDS * self.rate), start, end)
            start = end
        if stop is None or start < stop:
            yield from self._read_from(start, start, stop)

    def _first_stretch(self, stop: int) -> Iterator[Block]:
        """PyAV's build of libopus gives the same samples twice as fast, but only at 48 kHz."""
        if self.rate != 48_000 or self.channels > 2:  # more channels come in another order
            return super().blocks(0, stop)
        from ttsdata.audio.readers.ffmpeg import ContainerReader  # most corpora need no PyAV

        return ContainerReader(self._file, loss=self.loss, end=0, is_sliced=False).blocks(0, stop)

    def _read_from(self, origin: int, start: int, stop: int | None) -> Iterator[Block]:
        if self.frames is not None:  # libsndfile misses its target in the last page
            origin = max(min(origin, self.frames - self._last_page_frames - self.rate // 4), 0)
        return cut(super().blocks(origin, stop), origin, start, stop)
