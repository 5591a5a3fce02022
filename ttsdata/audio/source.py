"""Where a clip's audio is, and how to get its encoded bytes."""

import io
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import soundfile

from ttsdata.audio.parquet_cells import read_cell
from ttsdata.errors import (
    AudioError,
    MissingExtraError,
    RemoteError,
    UsageError,
    UsageTypeError,
    without_secrets,
)
from ttsdata.io.byte_ranges import ByteRange, ByteView, MemoryBytes
from ttsdata.io.files import open_bytes, read_range
from ttsdata.io.urls import is_url

# AudioSource as a column of a table.
AUDIO_TYPE = pa.struct(
    [
        ("path", pa.large_string()),
        ("data", pa.large_binary()),
        ("start", pa.float64()),
        ("duration", pa.float64()),
        ("channel", pa.int32()),
        ("byte_offset", pa.int64()),
        ("byte_size", pa.int64()),
        ("column", pa.string()),
        ("row_group", pa.int32()),
        ("row", pa.int32()),
    ]
)


@dataclass(frozen=True, slots=True, repr=False)
class AudioSource:
    """An encoded recording, and the part of it that is the clip.

    The recording is `data`, or the file at `path`, or a range of that file's bytes (a tar
    member), or a cell of it (Parquet). `start` and `duration`, in seconds, cut a slice, and
    `channel` picks one channel where otherwise all are mixed. `path` may be an fsspec URL.
    """

    path: str | None = None
    data: bytes | None = None
    start: float | None = None
    duration: float | None = None
    channel: int | None = None
    byte_offset: int | None = None
    byte_size: int | None = None
    column: str | None = None
    row_group: int | None = None
    row: int | None = None

    @property
    def is_file(self) -> bool:
        """Whether the recording is a file of its own."""
        return self.data is None and self.byte_offset is None and self.column is None

    @property
    def is_slice(self) -> bool:
        """Whether `start` or `duration` cuts the clip from its recording."""
        return bool(self.start) or self.duration is not None

    def read_bytes(self) -> bytes:
        """The whole encoded recording, whatever slice or channel the clip is."""
        if self.data is not None:
            return self.data
        with self.reporting():
            if self.column is not None:
                return self._read_cell()
            if self.byte_offset is None or self.byte_size is None:
                return read_range(str(self.path))
            data = read_range(str(self.path), self.byte_offset, self.byte_size)
            self._check_member(len(data))
            return data

    @contextmanager
    def open(self) -> Iterator[ByteRange]:
        """The encoded recording, to read parts of. Use it inside `reporting`."""
        if self.data is not None or self.column is not None:
            yield MemoryBytes(self._read_cell() if self.data is None else self.data)
            return
        with open_bytes(str(self.path)) as file:
            if self.byte_offset is not None and self.byte_size is not None:
                file = ByteView(file, self.byte_offset, self.byte_size)
                self._check_member(file.size)
            yield file

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Turn whatever goes wrong with this clip into an AudioError that names it.

        It has a `__cause__` only if another attempt may succeed. A server that fails and a
        package that is missing are no fault of the clip, so their errors pass through.
        """
        try:
            yield
        except (RemoteError, MissingExtraError):
            raise
        except AudioError as error:
            raise AudioError(f"{self}: {error}", error.kind) from error.__cause__
        except FileNotFoundError as error:
            raise AudioError(f"no audio at {self._shown_path}", "missing_audio") from error
        except (OSError, MemoryError) as error:
            reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
            raise AudioError(f"cannot read {self}: {reason}") from error
        except Exception as error:  # from absurd numbers in a header or a manifest
            raise AudioError(f"{self}: it cannot be decoded ({error!r:.200})") from None

    def _read_cell(self) -> bytes:
        data = read_cell(str(self.path), str(self.column), self.row_group or 0, self.row or 0)
        if data is None:
            raise AudioError("the cell has no audio bytes", "missing_audio")
        return data

    def _check_member(self, size: int) -> None:
        if size != self.byte_size:
            raise AudioError(f"the file ends after {size} of the clip's {self.byte_size} bytes")

    @property
    def _shown_path(self) -> str | None:
        return without_secrets(str(self.path)) if is_url(self.path) else self.path

    def __fspath__(self) -> str:
        is_part = not self.is_file or self.is_slice or self.channel is not None
        if self.path is None or is_part or is_url(self.path):
            raise UsageTypeError(
                f"{self} is not a whole local file. Read it with ttsdata.load_audio."
            )
        return self.path

    def __str__(self) -> str:
        parts = [self._shown_path or f"{len(self.data or b'')} bytes of audio"]
        if self.byte_offset is not None:
            parts.append(f"byte {self.byte_offset}")
        if self.column is not None:
            parts.append(f"row {self.row} of group {self.row_group}")
        if self.is_slice:
            parts.append(f"from {self.start or 0:g} s")
        if self.channel is not None:
            parts.append(f"channel {self.channel}")
        return ", ".join(parts)

    def __repr__(self) -> str:
        return f"AudioSource({str(self)!r})"


def as_source(audio: Any) -> AudioSource:
    """Take a path, a URL, bytes, `(waveform, rate)`, or Hugging Face's dict or decoder."""
    if isinstance(audio, AudioSource):
        return audio
    if isinstance(audio, str | os.PathLike):
        return AudioSource(path=os.fspath(audio) if is_url(audio) else os.path.abspath(audio))
    if isinstance(audio, bytes | bytearray | memoryview):
        return AudioSource(data=bytes(audio))
    if isinstance(audio, tuple | list) and len(audio) == 2 and np.ndim(audio[0]) > 0:
        return _from_waveform(*audio)
    if isinstance(audio, Mapping):
        if audio.get("array") is not None:
            return _from_waveform(audio["array"], audio.get("sampling_rate"))
        if encoded := audio.get("bytes") or audio.get("path"):
            return as_source(encoded)
        raise AudioError("the audio has no 'array', 'bytes' or 'path'", "missing_audio")
    if hasattr(audio, "get_all_samples"):
        samples = audio.get_all_samples()
        return _from_waveform(samples.data, samples.sample_rate)
    if isinstance(audio, list) or hasattr(audio, "shape"):
        return _from_waveform(audio, None)
    raise UsageTypeError(
        f"audio must be a path, bytes, (waveform, rate) or Hugging Face's dict, "
        f"not {type(audio).__name__}."
    )


def _from_waveform(waveform: Any, rate: Any) -> AudioSource:
    if rate is None or np.ndim(rate) != 0:
        raise UsageError("A waveform needs its sample rate: pass (waveform, rate).")
    if isinstance(rate, str) or not rate > 0 or rate != int(rate):
        raise UsageError(f"A sample rate is a positive whole number, not {rate!r}.")
    samples = np.asarray(waveform.detach().cpu() if hasattr(waveform, "detach") else waveform)
    if samples.ndim not in (1, 2) or samples.dtype.kind not in "fiu":
        raise UsageError(
            f"A waveform is numbers of shape [samples] or [channels, samples], "
            f"not {samples.dtype} of shape {list(samples.shape)}."
        )
    if samples.ndim == 2 and 0 < samples.shape[0] < samples.shape[1]:
        samples = samples.T  # torch puts channels first, soundfile last
    if samples.dtype == np.uint8:
        samples = (samples - 128.0) / 128
    elif samples.dtype.kind == "i" and samples.itemsize <= 4:
        samples = samples / -float(np.iinfo(samples.dtype).min)
    # Not WAV: its float variant carries the time of writing, so equal audio would hash apart.
    file = io.BytesIO()
    soundfile.write(file, samples.astype(np.float32), int(rate), format="AU", subtype="FLOAT")
    return AudioSource(data=file.getvalue())


def sources(audio: pa.Array | pa.ChunkedArray) -> Iterator[AudioSource]:
    for fields in field_blocks(audio):
        yield from map(AudioSource, *(field.to_pylist() for field in fields))


def field_blocks(audio: pa.Array | pa.ChunkedArray) -> Iterator[list[pa.Array]]:
    """A column for each field of AudioSource, a few megabytes at a time."""
    step = 4096 if audio.nbytes < 1024 * len(audio) else 16
    for start in range(0, len(audio), step):
        yield audio.slice(start, step).flatten()


def source_at(audio: pa.ChunkedArray, row: int) -> AudioSource:
    return AudioSource(**audio[row].as_py())
