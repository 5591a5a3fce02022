"""Examples' extras to a batch's, each along its own axis."""

import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ttsdata.batch.example import ExampleColumns
from ttsdata.batch.padding import mask_of, pad
from ttsdata.errors import DataError, UsageError
from ttsdata.extract import ExtraLayout

_TYPES = {"b": np.bool_, "i": np.int64, "u": np.int64, "f": np.float32}


@dataclass(frozen=True)
class AxisLengths:
    """Each clip's length along an axis, how much of it is kept, and the batch's width."""

    whole: list[int]
    kept: list[int]
    width: int


def collate_extras(columns: ExampleColumns, multiple: int, **axes: AxisLengths) -> dict[str, Any]:
    """`axes` are "frames" and "tokens". Any other is padded to a `multiple`."""
    extras: dict[str, Any] = {}
    for name, values in columns.extras.items():
        layout = columns.layouts.get(name)
        if layout is None and not all(map(_is_numeric, values)):
            extras[name] = list(values)
            continue
        arrays = [_as_array(value) for value in values]
        layout = layout or ExtraLayout("own" if arrays[0].ndim else "clip")
        dtype = _common_type(name, arrays, layout, columns)
        if layout.axis == "clip":
            extras[name] = torch.from_numpy(np.stack(arrays, dtype=dtype, casting="unsafe"))
            continue
        lengths = list(map(len, arrays))
        own_width = max(lengths) + -max(lengths) % multiple
        axis = axes.get(layout.axis) or AxisLengths(lengths, lengths, own_width)
        if lengths != axis.whole:
            row = int(np.argmax(np.array(lengths) != axis.whole))
            raise DataError(
                f"{columns.name(row)} has {axis.whole[row]} {layout.axis}, and its extra {name!r} "
                f"has {lengths[row]}. A transform that changes one must change the other too."
            )
        if layout.counts_frames:
            arrays = list(map(_counting_up_to, arrays, axes["frames"].kept))
        extras[name] = pad(arrays, axis.kept, axis.width, layout.pad_value, dtype)
        if layout.axis == "own":
            if f"{name}_mask" in columns.extras:
                raise UsageError(f"The extra '{name}_mask' has the name of {name!r}'s mask.")
            extras[f"{name}_mask"] = mask_of(lengths, axis.width)
    return extras


def _is_numeric(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.dtype.kind in _TYPES
    return isinstance(value, torch.Tensor | numbers.Real | np.bool_)


def _as_array(value: Any) -> NDArray[Any]:
    if isinstance(value, torch.Tensor):
        return (value.float() if value.is_floating_point() else value).numpy(force=True)
    return np.asarray(value)


def _common_type(
    name: str, arrays: list[NDArray[Any]], layout: ExtraLayout, columns: ExampleColumns
) -> Any:
    first = int(layout.axis != "clip")
    for row, array in enumerate(arrays):
        if array.ndim < first or array.shape[first:] != arrays[0].shape[first:]:
            raise DataError(
                f"{columns.name(row)} has an extra {name!r} of shape {list(array.shape)}, and the "
                f"first of its batch has {list(arrays[0].shape)}. Its axis is {layout.axis!r}."
            )
    kind = np.result_type(*{array.dtype for array in arrays}).kind
    if kind != "f" and layout.pad_value % 1 != 0:
        raise UsageError(
            f"The extra {name!r} is integers, so pad_value={layout.pad_value} cannot pad it."
        )
    return _TYPES[kind]


def _counting_up_to(durations: NDArray[Any], frames: int) -> NDArray[Any]:
    """The frames that were cut come off the last tokens."""
    return np.asarray(np.diff(np.minimum(np.cumsum(durations), frames), prepend=0))
