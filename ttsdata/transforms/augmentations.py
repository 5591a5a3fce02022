"""Speed, Noise and Reverb, for `augment=`."""

import math
import os
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import soxr
from numpy.typing import NDArray

from ttsdata.audio.decode import Samples, decode, measure
from ttsdata.audio.mel import LogMel
from ttsdata.audio.source import AudioSource
from ttsdata.common.arrays import ceil_div
from ttsdata.common.type_checks import check_type
from ttsdata.corpus.finding.names import is_audio
from ttsdata.dataset.dataset import TTSDataset
from ttsdata.dataset.transforms import check_length_may_change
from ttsdata.errors import AudioError, DataError, PathError, UsageError, without_secrets
from ttsdata.io.files import files_in, folders_in, is_dir, is_file
from ttsdata.io.urls import is_url
from ttsdata.transforms.steps import check_list

_SLOWEST = 0.25
_FASTEST = 4
# So that a stretch of noise is long enough however its ends are rounded.
_SPARE_SECONDS = 0.01
_LEAST_FFT = 8192
# Tries at drawing a sound that is not silent.
_DRAWS = 50


class Speed:
    """For `augment=`: resample by a random factor, which changes the tempo and the pitch.

    Factors are whole percents. Batches allow for the slowest. An extra that lies along the clip
    would no longer fit it, and is refused.

    Args:
        low: the least factor. At 0.9 a clip lasts 1 / 0.9 times as long.
        high: the greatest.
        p: the share of clips to change.
    """

    def __init__(self, low: float = 0.9, high: float = 1.1, *, p: float = 1.0) -> None:
        check_type("low", low, float)
        check_type("high", high, float)
        if not _SLOWEST <= low <= high <= _FASTEST:
            raise UsageError(
                f"Speed takes a least and a greatest factor from {_SLOWEST} to {_FASTEST}, such "
                f"as 0.9 and 1.1, not {low!r} and {high!r}."
            )
        self.low = float(low)
        self.high = float(high)
        self.p = _probability(p)
        self._percents = range(math.ceil(low * 100 - 1e-6), math.floor(high * 100 + 1e-6) + 1)
        if not self._percents:
            raise UsageError(f"Speed's factors are whole percents, and {low} to {high} has none.")
        self._mel = LogMel()

    def setup(self, dataset: TTSDataset, train: bool) -> None:
        """Refuse extras that lie along the clean clip."""
        check_list(self, dataset, augments=True)
        self._mel = dataset.mel
        if self.p and list(self._percents) != [100]:
            check_length_may_change(self, dataset.layouts)

    def frames(self, lengths: NDArray[np.int64]) -> NDArray[np.int64]:
        """Return the frames of each clip at its slowest."""
        mel = self._mel
        slowest = self._percents[0] if self.p else 100
        if self.p < 1:  # some clips stay as they are
            slowest = min(slowest, 100)
        most_samples = lengths * mel.hop_length + mel.n_fft - 2 * mel.padding - 1
        return np.asarray(mel.count_frames(ceil_div(most_samples * 100, slowest)))

    def __call__(self, samples: Samples, sample_rate: int, rng: np.random.Generator) -> Samples:
        if rng.random() >= self.p:
            return samples
        percent = self._percents[rng.integers(len(self._percents))]
        if percent == 100:
            return samples
        return np.asarray(soxr.resample(np.asarray(samples, np.float32), percent, 100))

    def __repr__(self) -> str:
        return f"Speed({self.low}, {self.high}, p={self.p})"


class Noise:
    """For `augment=`: add a random stretch of a random file. A short file is repeated.

    Args:
        folder: of noises, in any format and at any rate. One file or a URL will do too.
        snr_db: how much louder the clip is than the noise: a number, or a range to draw from.
        p: the share of clips to change.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        snr_db: float | Sequence[float] = (10, 30),
        *,
        p: float = 1.0,
    ) -> None:
        check_type("snr_db", snr_db, float | Sequence[float])
        ends = tuple(snr_db) if isinstance(snr_db, Sequence) else (snr_db, snr_db)
        if len(ends) != 2 or not -math.inf < ends[0] <= ends[1] < math.inf:
            raise UsageError(f"snr_db is a number, or a range such as (10, 30), not {snr_db!r}.")
        self.snr_db = ends
        self.p = _probability(p)
        self._sounds = _Sounds(folder, "noises")

    def setup(self, dataset: TTSDataset, train: bool) -> None:
        """Refuse noises that are all silent."""
        check_list(self, dataset, augments=True)
        self._sounds.draw(dataset.mel.sample_rate, np.random.default_rng(0), seconds=1.0)

    def __call__(self, samples: Samples, sample_rate: int, rng: np.random.Generator) -> Samples:
        if rng.random() >= self.p:
            return samples
        noise = self._sounds.draw(sample_rate, rng, len(samples) / sample_rate + _SPARE_SECONDS)
        if len(noise) < len(samples):
            noise = np.resize(np.roll(noise, rng.integers(len(noise))), len(samples))
        noise = noise[: len(samples)]
        if not noise.any():  # all of its sound was in the spare part
            return samples
        gain = np.linalg.norm(samples) / np.linalg.norm(noise)
        gain *= 10 ** (-rng.uniform(*self.snr_db) / 20)
        return np.asarray(samples + gain * noise, np.float32)

    def __repr__(self) -> str:
        return f"Noise({self._sounds.name!r}, snr_db={self.snr_db}, p={self.p})"


class Reverb:
    """For `augment=`: convolve with a random impulse response.

    The clip keeps its length, its power and its timing: the response's peak counts as time 0.

    Args:
        folder: of impulse responses, in any format and at any rate. One file or a URL will do too.
        p: the share of clips to change.
    """

    def __init__(self, folder: str | os.PathLike[str], *, p: float = 1.0) -> None:
        self.p = _probability(p)
        self._sounds = _Sounds(folder, "impulse responses")

    def setup(self, dataset: TTSDataset, train: bool) -> None:
        """Refuse responses that are all silent."""
        check_list(self, dataset, augments=True)
        self._sounds.draw(dataset.mel.sample_rate, np.random.default_rng(0), seconds=None)

    def __call__(self, samples: Samples, sample_rate: int, rng: np.random.Generator) -> Samples:
        if rng.random() >= self.p or not samples.any():
            return samples
        response = self._sounds.draw(sample_rate, rng, seconds=None)
        delay = int(np.abs(response).argmax())
        response = response[: delay + len(samples)]
        wet = _convolved(samples, response)[delay : delay + len(samples)]
        return np.asarray(wet * (np.linalg.norm(samples) / np.linalg.norm(wet)), np.float32)

    def __repr__(self) -> str:
        return f"Reverb({self._sounds.name!r}, p={self.p})"


def _convolved(samples: Samples, response: Samples) -> Samples:
    """Convolve by overlap-add, since short FFTs of a power of two are far faster."""
    size = max(2 ** (2 * len(response)).bit_length(), _LEAST_FFT)
    step = size - len(response) + 1
    blocks = np.pad(samples, (0, -len(samples) % step)).reshape(-1, step)
    wet = np.zeros(blocks.size + len(response) - 1, np.float32)
    parts = np.fft.irfft(np.fft.rfft(blocks, size) * np.fft.rfft(response, size))
    for number, part in enumerate(parts):
        wet[number * step : number * step + size] += part
    return wet


class _Sounds:
    """Every audio file below a folder, or one file. Only their headers are read at the start."""

    def __init__(self, path: str | os.PathLike[str], role: str) -> None:
        check_type(f"The folder of {role}", path, str | os.PathLike)
        root = os.fspath(path) if is_url(path) else os.path.abspath(os.path.expanduser(path))
        self.name = without_secrets(root)
        self._role = role
        if not os.fspath(path) or not (is_file(root) or is_dir(root)):
            raise PathError(f"There is no folder of {role} at {self.name!r}.")
        paths = [root] if is_file(root) else list(_audio_below(root.rstrip("/")))
        if not paths:
            raise DataError(f"The folder {self.name} has no audio files. Put {role} in it.")
        self._paths = pa.array(paths)
        self._seconds = np.array([self._measure(path) for path in paths])

    def _measure(self, path: str) -> float:
        try:
            seconds = measure(AudioSource(path=path))
            if not seconds:
                raise AudioError(f"{without_secrets(path)}: it has no samples")
        except AudioError as error:
            raise DataError(f"Among the {self._role}, {error}. Take the file out.") from None
        return seconds

    def draw(self, sample_rate: int, rng: np.random.Generator, seconds: float | None) -> Samples:
        """A random stretch of a random file, or all of it if it is shorter. Never silence."""
        for _ in range(_DRAWS):
            number = int(rng.integers(len(self._paths)))
            path = self._paths[number].as_py()
            if seconds is not None and self._seconds[number] > seconds:
                start = float(rng.uniform(0, self._seconds[number] - seconds))
                source = AudioSource(path=path, start=start, duration=seconds)
            else:
                source = AudioSource(path=path)
            samples = decode(source).at(sample_rate)
            if np.dot(samples, samples) > 1e-20:
                return samples
        raise DataError(f"The {self._role} in {self.name} are silent, or nearly all of them are.")


def _audio_below(folder: str) -> Iterator[str]:
    yield from (f"{folder}/{name}" for name in files_in(folder) if is_audio(name))
    for name in folders_in(folder):
        yield from _audio_below(f"{folder}/{name}")


def _probability(p: float) -> float:
    check_type("p", p, float)
    if not 0 <= p <= 1:
        raise UsageError(f"p is the share of clips to change, from 0 to 1, not {p!r}.")
    return float(p)
