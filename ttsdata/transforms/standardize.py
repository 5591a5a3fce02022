"""Bring features to zero mean and unit spread."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ttsdata.batch.example import Example
from ttsdata.common.hashing import hash_each
from ttsdata.common.type_checks import check_type, positive
from ttsdata.dataset.dataset import TTSDataset
from ttsdata.errors import DataError, PathError, UsageError
from ttsdata.extract.array_spec import subclass_key
from ttsdata.transforms.reference import Reference
from ttsdata.transforms.steps import changed_options, check_list, earlier

# A bin that varies less, such as one above a recording's bandwidth, is only shifted.
_LEAST_SPREAD = 1e-4
_BLOCK_CLIPS = 64
_MAX_CLIPS = 10_000


class Standardize:
    """For `transforms=`: give each bin of the features zero mean and unit spread.

    The statistics are taken once, from the first training set that it is set up for, as it is
    stored. A data module saves them in its checkpoints, and a resumed run keeps them even if the
    corpus has changed. A reference's features are covered too.

    Args:
        of: "features", or the name of an extracted extra of floats, such as pitch.
        statistics: a file that `save` wrote, to use in place of the training set's.
        max_clips: of a larger training set, so many are read, chosen by a hash of their ids.
            None reads all.

    Attributes:
        mean, std: float32 [bins], or None until it is set up.
    """

    def __init__(
        self,
        of: str = "features",
        *,
        statistics: str | os.PathLike[str] | None = None,
        max_clips: int | None = _MAX_CLIPS,
    ) -> None:
        check_type("of", of, str)
        check_type("statistics", statistics, str | os.PathLike | None)
        self.of = of
        self.statistics = None if statistics is None else os.fspath(statistics)
        self.max_clips = None if max_clips is None else positive("max_clips", max_clips, int)
        self.mean: Tensor | None = None
        self.std: Tensor | None = None
        self._mel: dict[str, Any] | None = None
        self._references: list[str] = []
        if statistics is not None:
            self.load_state_dict(_read(statistics))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open what `save` wrote."""
        return cls(_read(path)["of"], statistics=path)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the statistics as JSON."""
        self._statistics()  # refuses if there are none
        path = Path(path).expanduser()
        path.parent.mkdir(parents=True, exist_ok=True)
        beside = path.with_name(f"{path.name}.{os.getpid()}.tmp")
        beside.write_text(json.dumps(self.state_dict()) + "\n")
        beside.replace(path)

    def undo(self, values: Any) -> Tensor:
        """Standardised values [..., bins], such as a model's output, on their own scale again."""
        values = torch.as_tensor(values)
        mean, std = self._statistics()
        if values.shape[values.ndim - mean.ndim :] != mean.shape:
            raise UsageError(f"undo takes [..., {len(mean)}], not {list(values.shape)}.")
        return std.to(values.device).mul(values) + mean.to(values.device)

    def state_dict(self) -> dict[str, Any]:
        """The statistics in built-in types."""
        mean = None if self.mean is None else self.mean.tolist()
        std = None if self.std is None else self.std.tolist()
        return {"version": 1, "of": self.of, "mel": self._mel, "mean": mean, "std": std}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Take the statistics of a `state_dict` in place of its own."""
        if state["of"] != self.of:
            raise UsageError(f"The saved statistics are of {state['of']!r}, not of {self.of!r}.")
        if state["mean"] is not None:
            self._take_mel(state["mel"])
            self.mean = torch.tensor(state["mean"], dtype=torch.float32)
            self.std = torch.tensor(state["std"], dtype=torch.float32)

    def setup(self, dataset: TTSDataset, train: bool) -> None:
        """Take the statistics, unless it has them."""
        check_list(self, dataset, augments=False)
        self._check_source(dataset.sample())
        if any(other.of == self.of for other in earlier(Standardize, self, dataset)):
            raise UsageError(f"transforms= has Standardize({self.of!r}) twice. Keep one.")
        self._references = [r.name for r in earlier(Reference, self, dataset) if r.of == self.of]
        self._take_mel(dataset.mel.settings | {"class": subclass_key(dataset.mel)})
        if self.mean is None and not train:
            raise UsageError(
                "Standardize takes its statistics from the training set. Make that dataset first "
                "and pass the same object here, or give it statistics=."
            )
        if self.mean is None:
            mean, square = moments(dataset.sample(), self.of, self.max_clips)
            std = np.sqrt(np.maximum(square - mean**2, 0))
            self.mean = torch.tensor(mean, dtype=torch.float32)
            self.std = torch.tensor(np.where(std < _LEAST_SPREAD, 1, std), dtype=torch.float32)

    def _check_source(self, dataset: TTSDataset) -> None:
        if self.of != "features" and self.of not in dataset.layouts:
            held = ", ".join(["features", *dataset.layouts])
            raise UsageError(f"Standardize(of={self.of!r}) takes one of {held}.")
        if not len(dataset):
            return
        values = self._values_of(dataset[0])
        if values is None:
            raise UsageError(
                "Standardize needs the examples' features, which there are none of with "
                "features_on_device=True, with features=False, or in recognition."
            )
        if not values.is_floating_point():
            raise UsageError(f"Standardize takes floats, and {self.of!r} is {values.dtype}.")

    def _take_mel(self, mel: dict[str, Any]) -> None:
        if differing := [name for name in mel if (self._mel or mel).get(name) != mel[name]]:
            raise UsageError(
                f"Standardize's statistics are of a spectrogram with another {differing[0]}. "
                f"Use the mel= that they were taken with, or a new Standardize()."
            )
        self._mel = mel

    def __call__(self, example: Example, rng: np.random.Generator | None = None) -> Example:
        values = self.scaled(self._values_of(example))
        if self.of == "features":
            example.features = values
        else:
            example.extras[self.of] = values
        for name in self._references:
            if example.extras.get(f"{name}_mask", True):
                example.extras[name] = self.scaled(example.extras[name])
        return example

    def _values_of(self, example: Example) -> Any:
        return example.features if self.of == "features" else example.extras[self.of]

    @property
    def scales(self) -> str:
        """Internal: the array that a later Reference must pass through `scaled` too."""
        return self.of

    def scaled(self, values: Tensor) -> Tensor:
        """Internal: the values [..., bins], standardised."""
        mean, std = self._statistics()
        return (values - mean).div_(std)

    def _statistics(self) -> tuple[Tensor, Tensor]:
        if self.mean is None or self.std is None:
            raise UsageError(
                "Standardize has no statistics yet. Set up the data module or the dataset that it "
                "belongs to, or give it statistics=."
            )
        return self.mean, self.std

    def __repr__(self) -> str:
        options = changed_options(self, statistics=None, max_clips=_MAX_CLIPS)
        return f"Standardize({self.of!r}{options})"


def moments(
    dataset: TTSDataset, of: str, max_clips: int | None = _MAX_CLIPS
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return each bin's mean and mean square, over clips that are chosen by a hash of their ids."""
    positions = np.sort(np.argsort(hash_each(dataset.column("id")))[:max_clips])
    is_single = of in dataset.layouts and dataset.layouts[of].axis == "clip"
    count = 0
    sums = np.zeros(())
    squares = np.zeros(())
    for start in range(0, len(positions), _BLOCK_CLIPS):
        for array in dataset.read(of, positions[start : start + _BLOCK_CLIPS].tolist()):
            values = np.asarray(array[None] if is_single else array, np.float64)
            count += len(values)
            sums = sums + values.sum(axis=0)
            squares = squares + np.square(values).sum(axis=0)
    if not count:
        raise DataError(f"The training set has no {of} to take statistics from.")
    return sums / count, squares / count


def _read(path: str | os.PathLike[str]) -> dict[str, Any]:
    path = Path(path).expanduser()
    if not path.is_file():
        raise PathError(f"There are no statistics at {path}. Standardize.save writes them.")
    try:
        state = json.loads(path.read_bytes())
        mean = np.array(state["mean"], float)
        std = np.array(state["std"], float)
        is_sound = mean.shape == std.shape and np.isfinite(mean + std).all() and (std > 0).all()
        if is_sound and state["version"] == 1 and state["of"] and isinstance(state["mel"], dict):
            return dict(state)
    except (ValueError, KeyError, TypeError):
        pass
    raise DataError(f"{path} is not a file that this version's Standardize.save wrote.")
