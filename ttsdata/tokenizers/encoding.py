"""transformers' way to call a tokenizer: its options for padding and cutting, and its result."""

from typing import Any, Self

import numpy as np
import torch

from ttsdata.errors import UsageError
from ttsdata.tokenizers.base import IdRows, whole_number

#: transformers' `model_max_length` for a model with no limit.
NO_LIMIT = int(1e30)

_PADDING = (False, "do_not_pad", True, "longest", "max_length")
_TRUNCATION = (None, False, "do_not_truncate", True, "longest_first", "only_first")


class Encoding(dict[str, Any]):
    """`input_ids` and `attention_mask`, as keys and as attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]

    def to(self, device: str | torch.device) -> Self:
        self.update({key: value.to(device) for key, value in self.items()})
        return self


def widths(padding: Any, truncation: Any, max_length: int | None, limit: int) -> tuple[int, int]:
    """The width to cut to, and the least width to pad to."""
    _check("padding", padding, _PADDING)
    _check("truncation", truncation, _TRUNCATION)
    width = limit if max_length is None else whole_number(max_length, "max_length", minimum=1)
    # A max_length with neither option asks for cutting.
    implied = max_length is not None and truncation is None and padding is False
    cut = width if implied or truncation in _TRUNCATION[3:] else NO_LIMIT
    return cut, width if padding == "max_length" and width < NO_LIMIT else 0


def lay_out(
    rows: IdRows,
    pad_id: int,
    *,
    padding: Any,
    width: int,
    multiple: int | None,
    tensors: str | None,
) -> Encoding:
    """Pad the rows to `width`, or to the longest, and give them as lists, tensors or arrays."""
    _check("return_tensors", tensors, (None, "pt", "np"))
    kept = rows.lengths
    if padding in _PADDING[2:]:
        step = whole_number(multiple or 1, "pad_to_multiple_of", minimum=1)
        kept = np.maximum(kept, -(-(width or kept.max(initial=0)) // step) * step)
    ids, mask = rows.padded(pad_id, int(kept.max(initial=0)))
    columns = {"input_ids": ids, "attention_mask": mask.long()}
    if tensors is None:
        return Encoding(
            (key, [row[:n].tolist() for row, n in zip(value.numpy(), kept, strict=True)])
            for key, value in columns.items()
        )
    if (kept != ids.shape[1]).any():
        raise UsageError(
            f"Rows of {kept.min()} to {kept.max()} ids make no tensor. Pass padding=True, "
            'or truncation=True with padding="max_length".'
        )
    return Encoding(columns if tensors == "pt" else {k: v.numpy() for k, v in columns.items()})


def _check(name: str, value: Any, choices: tuple[Any, ...]) -> None:
    if value not in choices:
        raise UsageError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
