"""Scale a spectrogram by one mean and spread, as Matcha-TTS does."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ttsdata.batch.example import Example, ExampleList
from ttsdata.dataset.dataset import TTSDataset
from ttsdata.errors import UsageError
from ttsdata.transforms.standardize import moments


class MelScale:
    """The transform that shifts and scales all bins of the features by one mean and spread."""

    def __init__(self, statistics: Mapping[str, float] | None) -> None:
        self.statistics = dict(statistics or {})

    def setup(self, dataset: TTSDataset, train: bool) -> None:
        if self.statistics:
            return
        if not train:
            raise UsageError(
                "A validation set needs the training set's statistics. Give it "
                "target=Matcha(Matcha.statistics_of(training_set))."
            )
        mean, square = (float(bins.mean()) for bins in moments(dataset.sample(), "features"))
        self.statistics = {"mel_mean": mean, "mel_std": math.sqrt(max(square - mean**2, 1e-8))}

    def __call__(self, example: Example, rng: Any = None) -> Example:
        example.features = self._scaled(example.features)
        return example

    def apply_to_batch(self, examples: ExampleList, rngs: Any, parts: Any) -> None:
        if examples.columns is None:
            examples.data = list(map(self, examples))
        else:
            fields = examples.columns.fields
            fields["features"] = [self._scaled(np.asarray(f, "f4")) for f in fields["features"]]

    def _scaled(self, features: Any) -> Any:
        scaled = features - self.statistics["mel_mean"]
        scaled /= self.statistics["mel_std"]
        return scaled

    def state_dict(self) -> dict[str, float]:
        return dict(self.statistics)

    def load_state_dict(self, state: Mapping[str, float]) -> None:
        self.statistics = dict(state)

    def __repr__(self) -> str:
        return "MelScale()"
