"""A picture of a batch, and what other pictures of spectrograms share with it."""

import io
import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np
from anyascii import anyascii
from matplotlib import colormaps, font_manager, rcParams
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from torch import Tensor

from ttsdata.audio.mel import LogMel
from ttsdata.errors import UsageError, printable

_MOST_ROWS = 50
_REAL = "#2a7f62"
_PADDING = "#d9d9d9"
_LABEL: dict[str, Any] = {"rotation": 0, "ha": "right", "va": "center", "fontsize": 8}


class _NotebookFigure(Figure):
    """A notebook shows a plain Figure only after pyplot has been used."""

    def _repr_png_(self) -> bytes:
        png = io.BytesIO()
        self.savefig(png, format="png")
        return png.getvalue()


def plot_batch(
    batch: Mapping[str, Tensor], extras: Mapping[str, Any], texts: list[str], max_rows: int
) -> Figure:
    """The first rows of a batch: each one's text, its spectrogram and its masks. Padding is grey.

    Where a batch has samples and no spectrogram, as for recognition, one is computed to draw.
    """
    if not 1 <= max_rows <= _MOST_ROWS:
        raise UsageError(f"max_rows must be from 1 to {_MOST_ROWS}, not {max_rows!r}.")
    rows = min(len(texts), max_rows)
    name, spectrograms, is_real = _spectrograms(batch, extras, rows)
    masks = [key for key in ("decoder_attention_mask", "attention_mask") if key in batch]
    figure = _NotebookFigure((10, 0.5 + 1.45 * rows), layout="constrained")
    heights = [7] + [1] * len(masks)
    grid = figure.subplots(rows * len(heights), 1, height_ratios=heights * rows, squeeze=False)
    low, high = np.percentile(spectrograms[is_real], [2, 99.9])
    colours = colormaps["magma"].with_extremes(bad=_PADDING)
    for row, (picture, *bars) in enumerate(grid.reshape(rows, -1)):
        spectrogram = np.where(is_real[row, :, None], spectrograms[row], np.nan)
        draw_matrix(picture, spectrogram.T, cmap=colours, vmin=low, vmax=high)
        set_plain_title(picture, texts[row])
        picture.set_ylabel(name, **_LABEL)
        for bar, key in zip(bars, masks, strict=True):
            mask = batch[key][row : row + 1]
            draw_matrix(bar, mask, cmap=ListedColormap([_PADDING, _REAL]), vmin=0, vmax=1)
            bar.set_ylabel(key, **_LABEL)
    for axes in grid.flat:
        axes.set(xticks=[], yticks=[], frame_on=False)
    shown = [key for key in ("input_ids", "input_values", "labels") if key in batch]
    shapes = ", ".join(f"{key} {list(batch[key].shape)}" for key in shown)
    figure.suptitle(f"One batch: {shapes}. Grey is padding.", fontsize=11)
    return figure


def draw_matrix(axes: Any, values: Any, **options: Any) -> None:
    """Fill the axes with an array or a tensor, whose first row is at the bottom."""
    matrix = _array(values) if isinstance(values, Tensor) else values
    axes.imshow(matrix, aspect="auto", origin="lower", interpolation="nearest", **options)


def set_plain_title(axes: Any, text: str) -> None:
    """One line of a user's text, in which a dollar sign starts no formula.

    Letters that matplotlib's fonts lack are written in Latin ones, and not as empty boxes.
    """
    families = (font_manager.FontProperties(family=[name]) for name in rcParams["font.family"])
    fonts = [font_manager.get_font(font_manager.findfont(family)) for family in families]
    drawable = "".join(
        letter if any(font.get_char_index(ord(letter)) for font in fonts) else anyascii(letter)
        for letter in printable(text)
    )
    line = textwrap.wrap(drawable, 115, max_lines=1, placeholder="…") or [""]
    axes.set_title(line[0], loc="left", fontsize=9, parse_math=False, usetex=False)


def _spectrograms(
    batch: Mapping[str, Tensor], extras: Mapping[str, Any], rows: int
) -> tuple[str, Any, Any]:
    """The name of what is drawn, its values [rows, T, bins], and which frames are no padding."""
    tensors = {**extras, **batch}
    if "decoder_attention_mask" in batch and "labels" in batch:
        is_real = _array(batch["decoder_attention_mask"][:rows]) > 0
        return "labels", _array(batch["labels"][:rows]), is_real
    for name, mask in (("input_values", "attention_mask"), ("waveform", "waveform_mask")):
        if name in tensors:
            mel = LogMel(floor=1e-5)
            is_real = _array(tensors[mask][:rows, :: mel.hop_length]) > 0
            return name, _array(mel(tensors[name][:rows]))[:, : is_real.shape[1]], is_real
    raise UsageError(
        "The batch has no spectrogram and no samples to draw. Load it with waveforms=True."
    )


def _array(tensor: Tensor) -> Any:
    return tensor.detach().float().cpu().numpy()
