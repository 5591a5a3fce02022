"""Play a clip faster or slower."""

import functools
import math
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ttsdata.audio.decode import Samples
from ttsdata.audio.mel import LogMel
from ttsdata.common.type_checks import check_type
from ttsdata.dataset.dataset import TTSDataset
from ttsdata.dataset.transforms import check_length_may_change
from ttsdata.errors import UsageError, require_torchaudio
from ttsdata.transforms.steps import check_list, probability

_SLOWEST, _FASTEST = 0.25, 4


class Speed:
    """For `augment=`: resample by a random factor, which changes the tempo and the pitch.

    Factors are whole percents, since a finer ratio needs a far longer filter.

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
        self.low, self.high, self.p = float(low), float(high), probability(p)
        self._percents = range(math.ceil(low * 100 - 1e-6), math.floor(high * 100 + 1e-6) + 1)
        if not self._percents:
            raise UsageError(f"Speed's factors are whole percents, and {low} to {high} has none.")
        require_torchaudio("Speed")
        self._mel = LogMel()

    def setup(self, dataset: TTSDataset, train: bool) -> None:
        """Refuse extras that lie along the clean clip."""
        check_list(self, dataset, augments=True)
        self._mel = dataset.mel
        if self.p and list(self._percents) != [100]:
            check_length_may_change(self, dataset.layouts)

    def frames(self, lengths: NDArray[np.int64]) -> NDArray[np.int64]:
        """Of each clip at its slowest."""
        mel, slowest = self._mel, self._percents[0] if self.p else 100
        slowest = slowest if self.p == 1 else min(slowest, 100)
        most_samples = lengths * mel.hop_length + mel.n_fft - 2 * mel.padding - 1
        return np.asarray(mel.count_frames(-(-most_samples * 100 // slowest)))

    def __call__(self, samples: Samples, sample_rate: int, rng: np.random.Generator) -> Samples:
        if rng.random() >= self.p:
            return samples
        percent = self._percents[rng.integers(len(self._percents))]
        return np.asarray(_resampler(percent)(torch.tensor(samples, dtype=torch.float32)).numpy())

    def __repr__(self) -> str:
        return f"Speed({self.low}, {self.high}, p={self.p})"


@functools.cache
def _resampler(percent: int) -> Any:
    return require_torchaudio("Speed").transforms.Resample(percent, 100)
