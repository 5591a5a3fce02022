"""An AudioSource to mono float32 samples, and its length against what a manifest declares."""

import math
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import soxr
from numpy.typing import NDArray

from ttsdata.audio.readers import SoundReader, open_reader
from ttsdata.audio.source import AudioSource, as_source
from ttsdata.common.type_checks import check_type
from ttsdata.errors import AudioError, UsageError, warn
from ttsdata.io.byte_ranges import MemoryBytes
from ttsdata.io.urls import is_url

MAX_CLIP_SECONDS = 3600
_HIGHEST_RATE = 1_000_000
# Segment lists round their times. A slice may end this long after its recording without a word,
# and as long after it as Kaldi allows with a note.
_ROUNDING_SECONDS = 0.1
_OVERRUN_SECONDS = 0.5
# Float files overshoot 1 a little. A peak above this is a file on the 16, 24 or 32-bit scale.
_LOUDEST_FLOAT = 16.0

Samples = NDArray[np.float32]
# Unrelated channels keep 1/channels of their power when they are mixed. These keep far less.
_CANCELLED_SHARE = 0.25
_STRIDE = 7  # power is estimated from one sample in so many

# Manifests round, and MP3 decoders differ by their padding.
_TOLERANCE_SECONDS = 0.25
_TOLERANCE_SHARE = 0.02


@dataclass(frozen=True)
class Recording:
    """Finite mono samples [N] on the scale of -1 to 1. `notes` say what had to be mended.

    `format`, such as "WAV", "FLAC", "MP3" or "OGG", and `channels` are those of the file.
    """

    samples: Samples
    rate: int
    notes: tuple[str, ...] = ()
    format: str = ""
    channels: int = 1

    def at(self, rate: int) -> Samples:
        """The samples at another rate."""
        if rate == self.rate:
            return self.samples
        return np.asarray(soxr.resample(self.samples, self.rate, rate))


def load_audio(audio: Any, sample_rate: int = 16_000) -> Samples:
    """Mono float32 samples [N] of a path, URL, bytes, `(waveform, rate)` or Utterance's audio.

    The content decides the format, and FFmpeg need not be installed. Channels are averaged, unless
    the source names one, and soxr resamples. A clip is at most an hour long: for more, take blocks
    from `ttsdata.audio.decode.stream`.

    A file that has lost some of its sound is an AudioError. Some losses leave no trace, such as a
    cut in a WAV file that was written to a pipe. A `duration` in the manifest shows those.
    """
    _check_rate(sample_rate)
    return decode(as_source(audio)).at(sample_rate)


def decode(source: AudioSource, encoded: bytes | None = None) -> Recording:
    """Decode the clip, and no more of its recording. `encoded` spares reading it again."""
    if encoded is None and not source.is_slice and (not source.is_file or is_url(source.path)):
        encoded = source.read_bytes()  # in one read or request
    with _open(source, encoded) as reader:
        notes: list[str] = []

        def read(mixer: _Mixer) -> Samples:
            notes.clear()
            return _joined(map(mixer.mono, _clip_blocks(reader, source, notes, MAX_CLIP_SECONDS)))

        mixer = _Mixer(source.channel)
        samples = read(mixer)
        if reader.channels > 1 and (channel := mixer.better_channel()) is not None:
            del samples
            samples = read(_Mixer(channel))
            notes.append(_cancelling(channel))
        if bits := _integer_bits(samples, reader):
            samples *= np.float32(2.0 ** (1 - bits))
            notes.append(_rescaling(bits))
    return Recording(samples, reader.rate, tuple(notes), reader.format, reader.channels)


def stream(source: Any, sample_rate: int = 16_000) -> Iterator[Samples]:
    """Mono float32 blocks of a recording of any length, in bounded memory.

    Their lengths vary, and joined they are what `load_audio` gives. What has to be mended is a
    warning. Whether channels cancel each other is decided block by block.
    """
    _check_rate(sample_rate)
    source = as_source(source)
    notes: list[str] = []
    with _open(source) as reader:
        resampler = soxr.ResampleStream(reader.rate, sample_rate, 1)
        bits = 0
        if reader.is_raw_float:  # a quiet start does not show the scale
            blocks = _clip_blocks(reader, source, notes, math.inf)
            bits = max((_integer_bits(block, reader) for block in blocks), default=0)
        for block in _clip_blocks(reader, source, notes, math.inf):
            mixer = _Mixer(source.channel)
            samples = mixer.mono(block)
            if (channel := mixer.better_channel()) is not None:
                samples = _Mixer(channel).mono(block)
                notes.append(_cancelling(channel))
            bits = max(bits, _integer_bits(samples, reader))
            if bits:
                samples *= np.float32(2.0 ** (1 - bits))
                notes.append(_rescaling(bits))
            if reader.rate != sample_rate:
                samples = resampler.resample_chunk(samples)
            if len(samples):
                yield samples
        rest = resampler.resample_chunk(np.empty(0, np.float32), last=True)
        if len(rest):
            yield rest
    for note in dict.fromkeys(notes):
        warn(f"{source}: {note}.")


def measure(source: AudioSource) -> float:
    """The clip's length in seconds, without decoding it unless its format declares none."""
    with _open(source) as reader:
        if reader.loss and source.duration is None:
            raise AudioError(reader.loss)
        rest = max(reader.count_frames() / reader.rate - (source.start or 0.0), 0.0)
        return rest if source.duration is None else min(source.duration, rest)


@contextmanager
def _open(source: AudioSource, encoded: bytes | None = None) -> Iterator[SoundReader]:
    with source.reporting():
        for name, seconds in [("start", source.start or 0), ("duration", source.duration or 0)]:
            if not 0 <= seconds < 1e9:
                raise AudioError(f"a slice cannot have a {name} of {seconds:g} s")
        opened = source.open() if encoded is None else nullcontext(MemoryBytes(encoded))
        end = math.inf if source.duration is None else (source.start or 0) + source.duration
        with (
            opened as file,
            closing(open_reader(file, is_sliced=source.is_slice, until=end)) as reader,
        ):
            if not 0 < reader.rate <= _HIGHEST_RATE:
                raise AudioError(f"its header declares a sample rate of {reader.rate} Hz")
            if not 0 <= (source.channel or 0) < reader.channels:
                raise AudioError(f"it has {reader.channels} channel(s), counted from 0")
            yield reader


def _clip_blocks(
    reader: SoundReader, source: AudioSource, notes: list[str], most_seconds: float
) -> Iterator[NDArray[Any]]:
    """The clip as blocks [N, channels]. If a part of it is lost, an AudioError follows them."""
    rate = reader.rate
    frames = reader.frames
    start = round((source.start or 0) * rate)
    stop = frames if source.duration is None else start + round(source.duration * rate)
    if reader.loss and (source.duration is None or (frames is not None and (stop or 0) > frames)):
        raise AudioError(reader.loss)
    if start and frames is not None and start >= frames:
        raise AudioError(f"the slice starts after the recording's {frames / rate:.2f} s")
    too_long = AudioError(f"it is longer than {most_seconds} s; cut it into clips", "too_long")
    if stop is not None and stop - start > most_seconds * rate:
        raise too_long
    found = 0
    for block in reader.blocks(start, stop):
        found += len(block)
        if found > most_seconds * rate:
            raise too_long
        yield block
    missing = 0 if stop is None else (stop - start - found) / rate
    if missing and reader.loss:
        raise AudioError(reader.loss)
    if start and not found and stop != start:
        raise AudioError("the slice starts after the end of the recording")
    if missing > _ROUNDING_SECONDS:
        ending = f"it ends after {found / rate:.2f} s of {found / rate + missing:.2f} s"
        is_overrun = source.duration is not None and frames in (None, start + found)
        if not is_overrun or missing > _OVERRUN_SECONDS:
            raise AudioError(ending)
        notes.append(ending)
    if reader.loss:
        notes.append(f"the slice is whole, but not its recording: {reader.loss}")
    elif reader.mending and not source.is_slice:
        notes.append(f"{reader.mending}; all {found / rate:.2f} s were read")


def _joined(blocks: Iterable[Samples]) -> Samples:
    """Concatenate blocks without ever holding the samples twice, as NumPy would."""
    blocks = iter(blocks)
    first = next(blocks, np.empty(0, np.float32))
    joined = bytearray()
    for block in blocks:
        if not joined:
            joined += first.data
        joined += block.data
    return np.frombuffer(joined, np.float32) if joined else first


def _integer_bits(samples: Samples, reader: SoundReader) -> int:
    """The width of the integers on whose scale the samples are, or 0 for the scale of -1 to 1."""
    if reader.is_integer:
        return 0
    peak = max(float(samples.max(initial=0)), -float(samples.min(initial=0)))
    if not math.isfinite(peak):
        raise AudioError("it holds NaN or infinite samples")
    if peak > (2**32 if reader.is_raw_float else _LOUDEST_FLOAT):
        raise AudioError(f"it is damaged: its samples reach {peak:.3g}")
    if peak <= _LOUDEST_FLOAT:
        return 0
    return 16 if peak <= 2**16 else 24 if peak <= 2**24 else 32


def _rescaling(bits: int) -> str:
    return f"its float samples are far above 1, and were read as {bits}-bit integers"


def _cancelling(channel: int) -> str:
    return f"its channels cancel each other when mixed, so only channel {channel} was read"


def _check_rate(sample_rate: int) -> None:
    check_type("sample_rate", sample_rate, float)
    if not 0 < sample_rate <= _HIGHEST_RATE:
        raise UsageError(f"sample_rate is in Hz, such as 16000, not {sample_rate!r}.")


class _Mixer:
    """Takes `channel`, or the mean of all, and notices channels that cancel each other."""

    def __init__(self, channel: int | None) -> None:
        self._channel = channel
        self._powers: Any = 0.0
        self._mixed_power = 0.0

    def mono(self, block: NDArray[Any]) -> NDArray[np.float32]:
        """[N, channels], of floats or int16, to [N] on the scale of -1 to 1."""
        channels = block.shape[1]
        samples = np.ascontiguousarray(block[:, self._channel or 0], np.float32)
        if self._channel is None and channels > 1:
            with np.errstate(all="ignore"):  # samples that are not finite are refused later
                samples = samples + block[:, 1]
                for channel in range(2, channels):  # faster than a mean over so short an axis
                    samples += block[:, channel]
                samples /= np.float32(channels)
                some = block[::_STRIDE].astype(np.float64)
                self._powers += np.einsum("nc,nc->c", some, some)
                self._mixed_power += np.square(samples[::_STRIDE], dtype=np.float64).sum()
        if block.dtype == np.int16:
            samples *= np.float32(2**-15)
        return samples

    def better_channel(self) -> int | None:
        """The first loud channel, if the mix so far has lost most of the sound."""
        if self._mixed_power < _CANCELLED_SHARE * np.mean(self._powers) / np.size(self._powers):
            return int(np.argmax(self._powers >= self._powers.max() / 2))
        return None


class DurationFault(NamedTuple):
    """`is_loss` says that audio is missing, so that the clip must not be trained on."""

    row: int
    message: str
    is_loss: bool = False


def duration_faults(declared: NDArray[Any], found: NDArray[Any]) -> list[DurationFault]:
    """Compare seconds, before any trimming. NaN and 0 declare nothing."""
    tolerance = np.maximum(_TOLERANCE_SECONDS, _TOLERANCE_SHARE * found)
    tolerance = np.where(declared % 1 == 0, np.maximum(tolerance, 1.0), tolerance)  # whole seconds
    rows = np.flatnonzero((declared > 0) & (np.abs(declared - found) > tolerance)).tolist()
    return [_fault(row, float(declared[row]), float(found[row])) for row in rows]


def _fault(row: int, declared: float, found: float) -> DurationFault:
    facts = f"the manifest declares {declared:g} s, and the audio has {found:.2f} s"
    if abs(declared / 1000 - found) <= max(_TOLERANCE_SECONDS, _TOLERANCE_SHARE * found):
        return DurationFault(row, f"{facts}; the duration seems to be in milliseconds")
    if found < declared:
        advice = "Copy the file again, or correct the duration"
        return DurationFault(row, f"{facts}. {advice}", is_loss=True)
    return DurationFault(row, f"{facts}; all of it is used. For a slice, give an offset")
