"""A callback that shows whether the data keeps up with the model."""

import time
from collections import deque
from typing import Any

import numpy as np
import torch
from lightning.pytorch import Callback, LightningModule, Trainer
from numpy.typing import NDArray

from ttsdata.batch.batch import Batch


class Throughput(Callback):
    """Logs `audio_seconds_per_second`, `padding_share` and `data_wait_share` for one device.

    Waiting is the time from the end of a step until the next batch is on the device. Validation
    and checkpoints are left out. On a GPU it waits for each step to finish, to time it.

    Args:
        window: the steps that each logged value covers.
    """

    def __init__(self, window: int = 50) -> None:
        # Seconds of: audio, audio with padding, waiting, and the whole step.
        self._recent: deque[NDArray[np.float64]] = deque(maxlen=max(window, 1))
        self._total = np.zeros(4)
        self._ready_at: float | None = None
        self._began_at = self._waited = 0.0

    def summary(self) -> dict[str, float]:
        """The three values over all steps so far."""
        return _rates(self._total)

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._ready_at = time.perf_counter()

    on_train_epoch_start = on_validation_end = on_train_start

    def on_save_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: Any
    ) -> None:
        self._ready_at = None  # no hook marks the end of the writing

    def on_train_batch_start(
        self, trainer: Trainer, pl_module: LightningModule, batch: Any, batch_idx: int
    ) -> None:
        self._began_at = _now(pl_module)
        if self._ready_at is not None:  # else take it to be as long as the last wait
            self._waited = self._began_at - self._ready_at

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        if isinstance(batch, Batch):
            elapsed = self._waited + _now(pl_module) - self._began_at
            step = np.array([batch.seconds, batch.padded_seconds, self._waited, elapsed])
            self._recent.append(step)
            self._total += step
            pl_module.log_dict(_rates(np.sum(self._recent, axis=0)), batch_size=len(batch.texts))
        self._ready_at = time.perf_counter()


def _now(module: LightningModule) -> float:
    if module.device.type == "cuda":
        torch.cuda.synchronize(module.device)
    return time.perf_counter()


def _rates(sums: NDArray[np.float64]) -> dict[str, float]:
    audio, padded, waited, elapsed = sums.tolist()
    if not elapsed:
        return {}
    return {
        "audio_seconds_per_second": audio / elapsed,
        "padding_share": 1 - audio / padded,
        "data_wait_share": waited / elapsed,
    }
