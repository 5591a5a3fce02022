"""Add recorded noise to a clip."""

import math
import os
from collections.abc import Sequence

import numpy as np
import torch

from ttsdata.audio.decode import Samples
from ttsdata.common.type_checks import check_type
from ttsdata.dataset.dataset import TTSDataset
from ttsdata.errors import UsageError, require_torchaudio
from ttsdata.transforms.sounds import Sounds
from ttsdata.transforms.steps import check_list, probability

# So that a stretch is long enough however its ends are rounded.
_SPARE_SECONDS = 0.01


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
        self.snr_db, self.p = ends, probability(p)
        require_torchaudio("Noise")
        self._sounds = Sounds(folder, "noises")

    def setup(self, dataset: TTSDataset, train: bool) -> None:
        """Refuse noises that are all silent."""
        check_list(self, dataset, augments=True)
        self._sounds.draw(dataset.mel.sample_rate, np.random.default_rng(0), 1.0)

    def __call__(self, samples: Samples, sample_rate: int, rng: np.random.Generator) -> Samples:
        if rng.random() >= self.p:
            return samples
        noise = self._sounds.draw(sample_rate, rng, len(samples) / sample_rate + _SPARE_SECONDS)
        if len(noise) < len(samples):
            noise = np.resize(np.roll(noise, rng.integers(len(noise))), len(samples))
        if not noise[: len(samples)].any():  # all of its sound was in the spare part
            return samples
        signals = (
            torch.tensor(one[: len(samples)], dtype=torch.float32) for one in (samples, noise)
        )
        snr = torch.tensor(rng.uniform(*self.snr_db), dtype=torch.float32)
        add_noise = require_torchaudio("Noise").functional.add_noise
        return np.asarray(add_noise(*signals, snr).numpy())

    def __repr__(self) -> str:
        return f"Noise({self._sounds.name!r}, snr_db={self.snr_db}, p={self.p})"
