"""Choose the decoder for a recording, by its content."""

import functools
import math
from collections.abc import Callable
from typing import Any, TypeVar

from ttsdata.audio.readers.base import SoundReader, UnknownFormatError
from ttsdata.audio.readers.headers import WavReader, inspect_header, matroska_loss
from ttsdata.audio.readers.joined import JoinedReader, index_joined
from ttsdata.audio.readers.mp3_frames import after_id3, index_mp3
from ttsdata.audio.readers.sndfile import OggReader, SndfileReader, index_ogg
from ttsdata.common.lru import RecentValues
from ttsdata.errors import AudioError
from ttsdata.io.byte_ranges import ByteRange, ByteView

__all__ = ["SoundReader", "open_reader"]

Index = TypeVar("Index")

_indexes: RecentValues[Any] = RecentValues(2048)


def open_reader(file: ByteRange, *, is_sliced: bool, until: float = math.inf) -> SoundReader:
    """A reader of the recording's first `until` seconds at least.

    With `is_sliced`, what is learnt about the recording is kept for its other slices.
    """
    reader = _open_one(file, is_sliced=is_sliced)
    if isinstance(reader, WavReader) and (inner := reader.wrapped_file()):
        reader = open_reader(inner, is_sliced=is_sliced, until=until)
        reader.mending = reader.mending or "it is another audio file inside a WAV header"
        return reader
    if not _may_be_joined(reader, until):
        return reader
    if file.read(0, 3) == b"ID3":
        file = ByteView(file, after_id3(file, 0), file.size)
    index = _indexed(index_joined, file, _open_one, reader.end, is_kept=is_sliced)
    if index.parts:
        reader.close()
        return JoinedReader(file, index, _open_one)
    reader.loss = reader.loss or index.loss
    return reader


def _may_be_joined(reader: SoundReader, until: float) -> bool:
    """Whether to search the file for more headers. A WAV file of the declared size has none."""
    if reader.loss or reader.mending:
        return True
    if reader.format.startswith("WAV"):
        return False
    if reader.format not in ("FLAC", "MP3", "OGG"):  # the length may count all files' bytes
        return True
    return reader.frames is None or until * reader.rate > reader.frames


def _indexed(index: Callable[..., Index], file: ByteRange, *more: Any, is_kept: bool) -> Index:
    """Return `index(file, *more)`, which with `is_kept` is computed once for these bytes."""
    make = functools.partial(index, file, *more)
    return _indexes.get((index, file.state), make) if is_kept else make()


def _open_one(file: ByteRange, *, is_sliced: bool = False) -> SoundReader:
    head = file.read(0, 64)
    is_tagged = head.startswith(b"ID3")
    if is_tagged:
        file = ByteView(file, after_id3(file, 0), file.size)
        head = file.read(0, 64)
    if head.lstrip().lower().startswith((b"<!doctype html", b"<html")):
        raise AudioError("not readable as audio: it is a web page. Its server may want a login")
    # libsndfile is never shown MPEG audio, because its decoder for that writes to the terminal.
    is_mpeg = head[:1] == b"\xff" or (is_tagged and not head.startswith((b"fLaC", b"RIFF")))
    may_be_mp3 = is_mpeg or head[:4] == bytes(4)
    if may_be_mp3 and (frames := _indexed(index_mp3, file, is_kept=is_sliced)):
        from ttsdata.audio.readers.ffmpeg import Mp3Reader  # most corpora need not load PyAV

        return Mp3Reader(file, frames)
    header = inspect_header(file, head)
    if WavReader.takes(header):
        return WavReader(header)
    loss = header.loss
    end = 0
    try:
        if head.startswith(b"OggS"):
            pages = _indexed(index_ogg, file, is_kept=is_sliced)
            loss = pages.loss
            end = 0 if loss else pages.intact_size
            if pages.is_plain:
                return OggReader(file, pages)
        elif head.startswith(b"\x1aE\xdf\xa3"):
            loss = _indexed(matroska_loss, file, is_kept=is_sliced) or None
        elif not is_mpeg and not header.holds_mpeg:
            return SndfileReader(header.file, loss=loss, mending=header.mending)
    except UnknownFormatError:
        pass
    from ttsdata.audio.readers.ffmpeg import ContainerReader

    return ContainerReader(header.file, loss=loss, end=end, is_sliced=is_sliced)
