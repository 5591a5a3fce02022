"""DataLoaders in the shape that a default Lightning Trainer leaves alone."""

import os
import warnings
from typing import Any

import torch
from lightning.pytorch import Trainer
from torch.utils.data import Dataset

from ttsdata.executors import available_cores
from ttsdata.loading.dataset import TTSDataset
from ttsdata.loading.example import Example

_MOST_WORKERS = 4


def loader_options(
    dataset: TTSDataset, num_workers: int | None, trainer: Trainer | None
) -> dict[str, Any]:
    """Everything but the sampler and the collator."""
    if num_workers is None:
        num_workers = _useful_workers(dataset, trainer.num_devices if trainer else 1)
    on_cuda = trainer.strategy.root_device.type == "cuda" if trainer else torch.cuda.is_available()
    return {
        "batch_size": None,  # the sampler yields whole batches
        "num_workers": num_workers,
        "persistent_workers": num_workers > 0,
        "pin_memory": on_cuda,
        # Its own, so that starting to iterate does not move the model's random numbers.
        "generator": torch.Generator().manual_seed(torch.initial_seed()),
    }


def _useful_workers(dataset: TTSDataset, ranks_here: int) -> int:
    """None for a store that fits in memory: handing a batch over costs more than making it."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if dataset.store.holds("features") and dataset.store.nbytes < memory / 2:
        warnings.filterwarnings("ignore", r"The '\w+_dataloader' does not have many workers")
        return 0
    return min(available_cores() // ranks_here, _MOST_WORKERS)


class FixedBatches(Dataset[list[Example]]):
    """One epoch's batches by number, for `overfit_batches`, which accepts no sampler of ours."""

    def __init__(self, dataset: TTSDataset, batches: list[list[int]]) -> None:
        self._dataset, self._batches = dataset, batches

    def __len__(self) -> int:
        return len(self._batches)

    def __getitem__(self, number: int) -> list[Example]:
        return self._dataset[self._batches[number]]
