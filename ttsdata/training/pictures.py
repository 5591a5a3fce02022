"""A picture of a prediction."""

from matplotlib.figure import Figure
from torch import Tensor

from ttsdata.batch.plotting import draw_matrix, set_plain_title


def prediction_figure(text: str, target: Tensor, predicted: Tensor, alignment: Tensor) -> Figure:
    """Two spectrograms [T, bins] side by side, and the attention [steps, tokens]."""
    figure = Figure((13, 3.4), layout="constrained")
    left, middle, right = figure.subplots(1, 3, width_ratios=[3, 3, 2])
    scale = {"cmap": "magma", "vmin": float(target.min()), "vmax": float(target.max())}
    for axes, name, values in ((left, "target", target), (middle, "predicted", predicted)):
        draw_matrix(axes, values.T, **scale)
        axes.set(xlabel=f"{name}: frames", ylabel="mel bins")
    draw_matrix(right, alignment.T)
    right.set(xlabel="alignment of the best head: steps", ylabel="tokens")
    set_plain_title(left, text)
    return figure
