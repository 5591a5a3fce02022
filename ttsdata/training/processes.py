"""The processes of a run: each loader's workers, and what the ranks hand to each other."""

import multiprocessing
import sys
import warnings
from typing import Any

import cloudpickle
import psutil
import torch
from lightning.pytorch import Trainer

from ttsdata.common.executors import available_cores
from ttsdata.dataset.dataset import TTSDataset
from ttsdata.dataset.table import ClipTable
from ttsdata.sampling.sampler import rank_and_size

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


def handed_over(opened: dict[str, ClipTable], trainer: Trainer) -> dict[str, ClipTable]:
    """Hand the sources that one rank has opened to the others of its node. All must call this.

    Lightning lets the others wait without a limit during `prepare_data`, but not during `setup`.
    Were they to read a large corpus there, the rank that is ready would time out on them.
    """
    if rank_and_size()[1] == 1:
        return opened
    offer = None
    if trainer.local_rank == 0 and opened and all(clips.can_travel for clips in opened.values()):
        offer = trainer.node_rank, cloudpickle.dumps(opened)
    own = dict(filter(None, of_all_ranks(offer))).get(trainer.node_rank)
    return opened if opened or own is None else cloudpickle.loads(own)


def of_all_ranks(own: Any) -> list[Any]:
    """Return each rank's value. Every rank must call this."""
    values = [own] * rank_and_size()[1]
    if len(values) > 1:
        torch.distributed.all_gather_object(values, own)
    return values
