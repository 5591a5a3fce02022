"""Put a clip in a room."""

import os

import numpy as np
import torch

from ttsdata.audio.decode import Samples
from ttsdata.dataset.dataset import TTSDataset
from ttsdata.errors import require_torchaudio
from ttsdata.transforms.sounds import Sounds
from ttsdata.transforms.steps import check_list, probability

_LEAST_FFT = 8192


class Reverb:
    """For `augment=`: convolve with a random impulse response.

    The clip keeps its length, its power and its timing: the response's peak counts as time 0.

    Args:
        folder: of impulse responses, in any format and at any rate. One file or a URL will do too.
        p: the share of clips to change.
    """

    def __init__(self, folder: str | os.PathLike[str], *, p: float = 1.0) -> None:
        self.p = probability(p)
        require_torchaudio("Reverb")
        self._sounds = Sounds(folder, "impulse responses")

    def setup(self, dataset: TTSDataset, train: bool) -> None:
        """Refuse responses that are all silent."""
        check_list(self, dataset, augments=True)
        self._sounds.draw(dataset.mel.sample_rate, np.random.default_rng(0), None)

    def __call__(self, samples: Samples, sample_rate: int, rng: np.random.Generator) -> Samples:
        if rng.random() >= self.p or not samples.any():
            return samples
        response = self._sounds.draw(sample_rate, rng, None)
        delay = int(np.abs(response).argmax())
        response = response[: delay + len(samples)]
        wet = _convolved(samples, response)[delay : delay + len(samples)]
        return np.asarray(wet * (np.linalg.norm(samples) / np.linalg.norm(wet)), np.float32)

    def __repr__(self) -> str:
        return f"Reverb({self._sounds.name!r}, p={self.p})"


def _convolved(samples: Samples, response: Samples) -> Samples:
    """In blocks that overlap and are added, since short FFTs of a power of two are far faster."""
    size = max(1 << (2 * len(response)).bit_length(), _LEAST_FFT)
    step = size - len(response) + 1
    blocks = np.pad(samples, (0, -len(samples) % step)).reshape(-1, step)
    wet = np.zeros(blocks.size + len(response) - 1, np.float32)
    fftconvolve = require_torchaudio("Reverb").functional.fftconvolve
    parts = fftconvolve(torch.from_numpy(blocks), torch.tensor(response)[None]).numpy()
    for number, part in enumerate(parts):
        wet[number * step : number * step + size] += part
    return wet
