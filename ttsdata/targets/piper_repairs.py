"""What the release piper-tts 1.8 lacks for training: an alignment search, and today's torch."""

import sys
from types import ModuleType
from unittest.mock import patch

import numpy as np
import torch
from torch import Tensor

from ttsdata.errors import require


def import_piper(name: str) -> ModuleType:
    """Import a module of `piper.train`, whose model can then train."""
    # Neither the wheel nor the source archive has the code of Piper's own search.
    sys.modules["piper.train.vits.monotonic_align"] = sys.modules[__name__]
    # Piper decorates one function with torch.jit.script, which torch has removed.
    with patch.object(torch.jit, "script", lambda function: function, create=True):
        return require(f"piper.train.{name}", extra="piper", purpose="Training Piper")


def maximum_path(scores: Tensor, mask: Tensor) -> Tensor:
    """Return the best monotonic path through [B, frames, tokens] scores, as ones among zeros.

    Within `mask` it leads from the first token to the last, and each frame stays on its
    predecessor's token or takes the next.
    """
    values = scores.detach().float().cpu().numpy()
    clips, frames, tokens = values.shape
    best = np.full((clips, 1 + tokens), -np.inf, dtype=np.float32)  # column 0 is before the text
    best[:, 1] = values[:, 0, 0]
    advanced = np.zeros(values.shape, dtype=bool)
    for frame in range(1, frames):
        advanced[:, frame] = best[:, :-1] > best[:, 1:]
        best[:, 1:] = np.maximum(best[:, :-1], best[:, 1:]) + values[:, frame]

    is_real = mask[:, :, 0].bool().cpu().numpy()
    token = mask[:, 0].count_nonzero(dim=1).cpu().numpy() - 1
    clip = np.arange(clips)
    path = np.zeros(values.shape, dtype=bool)
    for frame in reversed(range(frames)):
        path[clip, frame, token] = is_real[:, frame]
        token -= advanced[clip, frame, token] & is_real[:, frame]
    return torch.from_numpy(path).to(scores)
