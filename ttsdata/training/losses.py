"""The mean loss of a validation or a test, over all ranks: in all, and for each source of a Mix."""

from collections import defaultdict
from functools import partial
from typing import Any

import numpy as np
import torch
from lightning.pytorch import LightningModule
from numpy.typing import NDArray


class MeanLosses:
    """Add each clip's loss, and log the means at the end of the epoch."""

    def __init__(self) -> None:
        # For the end of each logged name, the sum of the weighted losses and that of the weights.
        self._sums = _no_sums()

    def add(self, loss: float, weight: float, source: str | None) -> None:
        for suffix in [""] if source is None else ["", f"/{source}"]:
            self._sums[suffix] += weight * loss, weight

    def log(self, module: LightningModule) -> None:
        """Every rank calls it, also one that has seen no clip of some source."""
        ranks: list[Any] = [self._sums] * module.trainer.world_size
        if len(ranks) > 1:
            torch.distributed.all_gather_object(ranks, self._sums)
        totals = _no_sums()
        for sums in ranks:
            for suffix, values in sums.items():
                totals[suffix] += values
        name = "test_loss" if module.trainer.testing else "val_loss"
        for suffix, (loss, weight) in totals.items():
            module.log(name + suffix, loss / weight, prog_bar=not suffix, sync_dist=True)


def _no_sums() -> defaultdict[str, NDArray[np.float64]]:
    return defaultdict(partial(np.zeros, 2))  # a lambda could not be sent to another rank
