"""Choose the decoder for a recording, by its content."""

from collections.abc import Callable
from typing import Any, TypeVar

from ttsdata.audio.files import ByteRange, ByteView
from ttsdata.audio.readers.base import SoundReader, UnknownFormatError
from ttsdata.audio.readers.headers import inspect_header
from ttsdata.audio.readers.matroska import index_matroska
from ttsdata.audio.readers.mp3_frames import after_id3, index_mp3
from ttsdata.audio.readers.ogg import OggReader, index_ogg
from ttsdata.audio.readers.sndfile import SndfileReader
from ttsdata.audio.readers.wav import WavReader
from ttsdata.audio.recent import RecentValues

__all__ = ["SoundReader", "open_reader"]

Index = TypeVar("Index")

_indexes: RecentValues[Any] = RecentValues(2048)


def open_reader(file: ByteRange, *, is_sliced: bool) -> SoundReader:
    """With `is_sliced`, what is learnt about the recording is kept for its other slices."""

    def indexed(index: Callable[[ByteRange], Index]) -> Index:
        return _indexes.get((index, file.state), lambda: index(file)) if is_sliced else index(file)

    head = file.read(0, 64)
    is_tagged = head.startswith(b"ID3")
    if is_tagged:
        file = ByteView(file, after_id3(file, 0), file.size)
        head = file.read(0, 64)
    # libsndfile is never shown MPEG audio, because its decoder for that writes to the terminal.
    is_mpeg = head[:1] == b"\xff" or (is_tagged and not head.startswith((b"fLaC", b"RIFF")))
    # The readers that need PyAV are imported on demand, which spares most corpora its loading.
    if (is_mpeg or head[:4] == bytes(4)) and (frames := indexed(index_mp3)):
        from ttsdata.audio.readers.mp3 import Mp3Reader

        return Mp3Reader(file, frames)
    header = inspect_header(file, head)
    if WavReader.takes(header):
        return WavReader(header)
    loss = header.loss
    try:
        if head.startswith(b"OggS"):
            pages = indexed(index_ogg)
            loss = pages.loss
            if pages.is_plain:
                return OggReader(file, pages)
        elif head.startswith(b"\x1aE\xdf\xa3"):
            loss = indexed(index_matroska).loss
        elif not is_mpeg and not header.holds_mpeg:
            return SndfileReader(header.file, loss=loss, mending=header.mending)
    except UnknownFormatError:
        pass
    from ttsdata.audio.readers.container import ContainerReader

    return ContainerReader(header.file, loss=loss, is_sliced=is_sliced)
