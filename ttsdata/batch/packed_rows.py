"""Clips that share a row, and what keeps a transformers model from mixing them."""

import inspect
from typing import Any

import torch
from torch import Tensor

# The kinds of layer that follow a mask. Others, such as convolutions, run on across a border.
_MASKED_LAYERS = {"full_attention", "sliding_attention", "chunked_attention"}


def places_in_rows(lengths: list[int], pack: int | None) -> list[tuple[int, int]]:
    """Return each clip's row and its start there. A clip that does not fit begins a new row."""
    places = []
    row = 0
    start = 0
    for length in lengths:
        if start and start + length > (pack or 0):
            row += 1
            start = 0
        places.append((row, start))
        start += length
    return places


def packing_arguments(positions: Tensor) -> dict[str, Any]:
    """Return the arguments from which a model keeps the clips of a row from seeing each other.

    It ignores the positions if it has a cache, and with FlashAttention if there are several rows.
    """
    starts = (positions.flatten() == 0).nonzero()[:, 0]
    borders = torch.cat([starts, torch.tensor([positions.numel()])]).int()
    longest = int(positions.max()) + 1
    return {
        "position_ids": positions,
        "use_cache": False,
        "cu_seq_lens_q": borders,
        "cu_seq_lens_k": borders,
        "max_length_q": longest,
        "max_length_k": longest,
    }


def keeps_clips_apart(model: Any) -> bool:
    """Whether every layer of a transformers model follows `position_ids` that restart."""
    config = model.config.get_text_config()
    takes_positions = "position_ids" in inspect.signature(model.base_model.forward).parameters
    layers = getattr(config, "layer_types", None) or getattr(config, "layers_block_type", ())
    return takes_positions and set(layers) <= _MASKED_LAYERS
