"""An AudioSource to mono float32 samples."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

from ttsdata.audio.headers import Mended, mend
from ttsdata.audio.source import AudioSource, as_source
from ttsdata.errors import AudioError

MAX_CLIP_SECONDS = 3600
# Segment lists round their times, so a slice may end this many seconds after its recording.
_OVERRUN_SECONDS = 0.1
# Float files overshoot 1 a little. A peak above this is a file on the 16, 24 or 32-bit scale.
_LOUDEST_FLOAT = 16.0
_UNKNOWN_LENGTH = 2**62
_BLOCK = 1 << 20

Samples = NDArray[np.float32]


@dataclass(frozen=True)
class Recording:
    """Finite mono samples [N] on the scale of -1 to 1. `notes` say what had to be mended."""

    samples: Samples
    rate: int
    notes: tuple[str, ...] = ()

    def at(self, rate: int) -> Samples:
        """The samples at another rate."""
        if rate == self.rate:
            return self.samples
        return np.asarray(soxr.resample(self.samples, self.rate, rate))


class _Sound(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        # Otherwise soundfile seeks after every read, which fails at the end of a stream of
        # unknown length, and makes MP3 lose its bit reservoir.
        return False


def load_audio(audio: Any, sample_rate: int = 16_000) -> Samples:
    """Mono float32 samples [N] of a path, bytes, `(waveform, rate)` or an Utterance's audio."""
    return decode(as_source(audio)).at(sample_rate)


def decode(source: AudioSource, encoded: bytes | None = None) -> Recording:
    """Decode the clip, and no more of its recording. `encoded` spares reading it again."""
    with _open(source, encoded) as (sound, declared, mended):
        rate, subtype = sound.samplerate, sound.subtype
        samples = _read(sound, source, is_exact=mended is None and declared < _UNKNOWN_LENGTH)
        notes = []
        was_short = abs(len(samples) - declared) > _OVERRUN_SECONDS * rate
        if mended and not source.is_slice and (was_short or mended.is_wrong):
            notes.append(f"{mended.fault}; all {len(samples) / rate:.2f} s were read")
        samples = _one_channel(samples, source.channel)
        if subtype == "PCM_16":
            samples *= np.float32(2**-15)
        elif len(samples):
            peak = float(np.abs(samples).max())
            if not np.isfinite(peak):
                raise AudioError("it holds NaN or infinite samples")
            if peak > _LOUDEST_FLOAT:
                bits = 16 if peak <= 2**16 else 24 if peak <= 2**24 else 32
                samples *= np.float32(2.0 ** (1 - bits))
                notes.append(f"its float samples reach {peak:.0f}; read as {bits}-bit integers")
    return Recording(samples, rate, tuple(notes))


def stream(source: Any, sample_rate: int = 16_000) -> Iterator[Samples]:
    """Mono float32 blocks of a recording of any length, in bounded memory.

    Joined, they are what `load_audio` gives. Their lengths vary.
    """
    source = as_source(source)
    with _open(source, None) as (sound, _, _):
        rate = sound.samplerate
        resampler = soxr.ResampleStream(rate, sample_rate, 1)
        if source.start:
            sound.seek(round(source.start * rate))
        left = _UNKNOWN_LENGTH if source.duration is None else round(source.duration * rate)
        is_last = False
        while not is_last:
            block = sound.read(min(left, _BLOCK), dtype="float32", always_2d=True)
            left, is_last = left - len(block), len(block) < _BLOCK
            samples = _one_channel(block, source.channel)
            if rate != sample_rate:
                samples = resampler.resample_chunk(samples, last=is_last)
            if len(samples):
                yield samples


def measure(source: AudioSource) -> float:
    """The clip's length in seconds, from its header where that can be trusted."""
    with _open(source, None) as (sound, declared, mended):
        if mended is None and declared < _UNKNOWN_LENGTH:
            rest = max(declared / int(sound.samplerate) - (source.start or 0.0), 0.0)
            return rest if source.duration is None else min(source.duration, rest)
        return len(_read(sound, source, is_exact=False)) / int(sound.samplerate)


@contextmanager
def _open(
    source: AudioSource, encoded: bytes | None
) -> Iterator[tuple[_Sound, int, Mended | None]]:
    """Yield the sound, the frames that its own header declares, and its mending, if any."""
    if encoded is None and not source.is_file:
        encoded = source.read_bytes()
    try:
        file: BinaryIO
        with open(str(source.path), "rb", 0) if encoded is None else io.BytesIO(encoded) as file:
            mended = mend(file)
            file.seek(0)
            # By its descriptor, libsndfile reads a file without calling back into Python. It
            # gets a copy, since it closes the descriptor of a file that it cannot read.
            with _Sound(os.dup(file.fileno()) if encoded is None else file) as sound:
                declared = sound.frames
                if mended is None:
                    yield sound, declared, None
                    return
            with _Sound(io.BytesIO(mended.data)) as sound:
                yield sound, declared, mended
    except AudioError as error:
        raise AudioError(f"{source}: {error}", error.kind) from None
    except soundfile.LibsndfileError as error:
        raise AudioError(
            f"{source}: not readable as WAV, FLAC, MP3, Ogg, Opus or SPHERE ({error.error_string})"
        ) from None
    except OSError as error:
        raise source.failure(error) from error


def _read(sound: _Sound, source: AudioSource, *, is_exact: bool) -> NDArray[Any]:
    """[N, channels], as int16 where that is what the file holds: it reads three times as fast."""
    rate, start = sound.samplerate, round((source.start or 0) * sound.samplerate)
    if start < 0 or (source.duration or 0) < 0:
        raise AudioError("a slice cannot have a negative start or duration")
    if start and start >= sound.frames:
        raise AudioError(f"the slice starts after the recording's {sound.frames / rate:.2f} s")
    limit = MAX_CLIP_SECONDS * rate
    wanted = sound.frames - start if source.duration is None else round(source.duration * rate)
    is_promised = is_exact or source.duration is not None
    too_long = AudioError(f"it is longer than {MAX_CLIP_SECONDS} s; cut it into clips", "too_long")
    if is_promised and wanted > limit:
        raise too_long
    if start:
        sound.seek(start)
    dtype = "int16" if sound.subtype == "PCM_16" else "float32"
    blocks, found = [], 0
    while True:
        blocks.append(sound.read(min(wanted - found, _BLOCK), dtype=dtype, always_2d=True))
        found += len(blocks[-1])
        if found > limit:
            raise too_long
        if len(blocks[-1]) < _BLOCK:
            break
    if is_promised and wanted - found > _OVERRUN_SECONDS * rate:
        raise AudioError(f"it ends after {found / rate:.2f} s of {wanted / rate:.2f} s")
    return np.concatenate(blocks) if len(blocks) > 1 else np.asarray(blocks[0])


def _one_channel(samples: NDArray[Any], channel: int | None) -> Samples:
    channels = samples.shape[1]
    if channel is None and channels > 1:
        return np.asarray(samples.mean(axis=1, dtype=np.float32))
    if not 0 <= (channel or 0) < channels:
        raise AudioError(f"it has {channels} channel(s), counted from 0")
    return np.ascontiguousarray(samples[:, channel or 0], dtype=np.float32)
