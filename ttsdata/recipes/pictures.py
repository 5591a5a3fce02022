"""Pictures of a batch and of a prediction."""

import textwrap
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from torch import Tensor

from ttsdata.errors import printable
from ttsdata.loading.batch import Batch

_MOST_ROWS = 6
_REAL, _PADDING = "#2a7f62", "#d9d9d9"


def batch_figure(batch: Batch) -> Figure:
    """Each row's text, its spectrogram, and its two masks. Padding is grey."""
    rows = min(len(batch.texts), _MOST_ROWS)
    figure = Figure((10, 0.5 + 1.45 * rows), layout="constrained")
    grid = figure.subplots(rows * 3, 1, height_ratios=[7, 1, 1] * rows, squeeze=False)
    labels, frame_mask = _array(batch["labels"]), _array(batch["decoder_attention_mask"])
    low, high = np.percentile(labels[frame_mask > 0], [2, 99.9])
    colours = colormaps["magma"].with_extremes(bad=_PADDING)
    for row, (picture, *bars) in enumerate(grid.reshape(rows, 3)):
        spectrogram = np.where(frame_mask[row, :, None], labels[row], np.nan)
        _show(picture, spectrogram.T, cmap=colours, vmin=low, vmax=high)
        _title(picture, batch.texts[row])
        picture.set_ylabel("labels", rotation=0, ha="right", va="center", fontsize=8)
        for bar, key in zip(bars, ("decoder_attention_mask", "attention_mask"), strict=True):
            mask = _array(batch[key][row : row + 1])
            _show(bar, mask, cmap=ListedColormap([_PADDING, _REAL]), vmin=0, vmax=1)
            bar.set_ylabel(key, rotation=0, ha="right", va="center", fontsize=8)
    for axes in grid.flat:
        axes.set(xticks=[], yticks=[], frame_on=False)
    shapes = ", ".join(f"{key} {list(batch[key].shape)}" for key in ("input_ids", "labels"))
    figure.suptitle(f"One batch: {shapes}. Grey is padding.", fontsize=11)
    return figure


def prediction_figure(text: str, target: Tensor, predicted: Tensor, alignment: Tensor) -> Figure:
    """Two spectrograms [T, bins] side by side, and the attention [steps, tokens]."""
    figure = Figure((13, 3.4), layout="constrained")
    left, middle, right = figure.subplots(1, 3, width_ratios=[3, 3, 2])
    scale = {"cmap": "magma", "vmin": float(target.min()), "vmax": float(target.max())}
    for axes, name, values in ((left, "target", target), (middle, "predicted", predicted)):
        _show(axes, _array(values).T, **scale)
        axes.set(xlabel=f"{name}: frames", ylabel="mel bins")
    _show(right, _array(alignment).T)
    right.set(xlabel="alignment of the best head: steps", ylabel="tokens")
    _title(left, text)
    return figure


def _show(axes: Any, values: Any, **options: Any) -> None:
    axes.imshow(values, aspect="auto", origin="lower", interpolation="nearest", **options)


def _title(axes: Any, text: str) -> None:
    line = textwrap.wrap(printable(text), 115, max_lines=1, placeholder="…") or [""]
    axes.set_title(line[0], loc="left", fontsize=9, parse_math=False)


def _array(tensor: Tensor) -> Any:
    return tensor.detach().float().cpu().numpy()
