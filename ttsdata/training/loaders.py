"""DataLoaders in the shape that a default Lightning Trainer leaves alone."""

import multiprocessing
import sys
import warnings
from typing import Any

import psutil
import torch
from lightning.pytorch import Trainer
from torch.utils.data import DataLoader, Dataset

from ttsdata.batch.example import Example
from ttsdata.common.executors import available_cores
from ttsdata.dataset.dataset import TTSDataset
from ttsdata.sampling.sampler import BucketSampler

_MOST_WORKERS = 4


def loader_options(
    dataset: TTSDataset, num_workers: int | None, trainer: Trainer | None
) -> dict[str, Any]:
    """Return a DataLoader's arguments, except the sampler and the collator."""
    context = None
    if num_workers is None:
        num_workers = _useful_workers(dataset, trainer.num_devices if trainer else 1)
        context = "fork" if num_workers else None
    on_cuda = trainer.strategy.root_device.type == "cuda" if trainer else torch.cuda.is_available()
    return {
        "num_workers": int(num_workers),
        "persistent_workers": num_workers > 0,
        "multiprocessing_context": context,
        "pin_memory": on_cuda,
        # Its own, so that starting to iterate does not move the model's random numbers.
        "generator": torch.Generator().manual_seed(torch.initial_seed()),
    }


def _useful_workers(dataset: TTSDataset, ranks_here: int) -> int:
    """Return 0 for a store that is in memory or fetched ahead: workers cost more than they save.

    Also where they would be spawned, since the user's script may have no `__main__` guard.
    """
    table = dataset.table
    is_stored = all(piece.store.holds(name) for piece in table.pieces for name in dataset.audio)
    # A transform may read other clips than the window's, and Mix.by reads many out of turn.
    is_scattered = bool(dataset.transforms) or (table.mix is not None and bool(table.mix.column))
    is_light = is_stored and not dataset.augment and not (is_scattered and table.is_remote)
    local_bytes = sum(store.nbytes for store in table.stores if not store.files.is_remote)
    fits = local_bytes < psutil.virtual_memory().total / 2
    start_method = multiprocessing.get_start_method(allow_none=True)
    can_fork = sys.platform == "linux" and start_method != "spawn"
    if (is_light and fits) or not can_fork:
        warnings.filterwarnings("ignore", r"The '\w+_dataloader' does not have many workers")
        return 0
    return min(available_cores() // ranks_here, _MOST_WORKERS)


class LoopLoader(DataLoader[Any]):
    """For a loop without a Trainer.

    Accelerate looks for the sampler as `batch_sampler`, and Fabric and Lightning as `sampler`.
    """

    @classmethod
    def over(
        cls, dataset: TTSDataset, sampler: BucketSampler, last: BucketSampler | None, **options: Any
    ) -> "LoopLoader":
        """A loop may ask for a loader in every epoch. It starts where the `last` one would have."""
        if last is not None:
            sampler.set_epoch(last.next_epoch)
        loader = cls(dataset, batch_sampler=sampler, **options)
        vars(loader)["sampler"] = sampler
        return loader


class FixedBatches(Dataset[list[Example]]):
    """One epoch's batches by number, for `overfit_batches`, which accepts no sampler of ours."""

    def __init__(self, dataset: TTSDataset, batches: list[list[int]]) -> None:
        self._dataset = dataset
        self._batches = batches

    def __len__(self) -> int:
        return len(self._batches)

    def __getitem__(self, number: int) -> list[Example]:
        return self._dataset[self._batches[number]]
