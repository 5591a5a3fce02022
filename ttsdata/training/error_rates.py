"""Log word and character error rates, over all ranks."""

from dataclasses import astuple

import torch
from lightning.pytorch import LightningModule

from ttsdata.models.comparison import ErrorCounts


def log_error_rates(module: LightningModule, own: ErrorCounts) -> None:
    """Every rank calls it with its own counts. Their sums give the rates, not a mean of rates."""
    counts = torch.tensor(astuple(own), device=module.device)
    errors = ErrorCounts(*module.trainer.strategy.reduce(counts, reduce_op="sum").tolist())
    stage = "test" if module.trainer.testing else "val"
    module.log(f"{stage}_wer", errors.wer, prog_bar=True, sync_dist=True)
    module.log(f"{stage}_cer", errors.cer, sync_dist=True)
