"""Histograms and a scatter plot, as SVG."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ttsdata.common.html import Markup, tag

MOST_POINTS = 2000
MOST_FLAGGED_POINTS = 500

_BARS = 30
_LEFT = 52
_RIGHT = 18
_TOP = 10
_BOTTOM = 38


@dataclass(frozen=True)
class _Axis:
    """Round numbers that cover `low` to `high`, between two places on the page."""

    ticks: NDArray[Any]
    start: float
    end: float
    labels: list[str]

    @classmethod
    def over(cls, low: float, high: float, start: float, end: float) -> "_Axis":
        rough = (high - low or 1) / 5
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        first = math.floor(low / step)
        ticks = np.arange(first, max(math.ceil(high / step), first + 1) + 1) * step
        labels = [f"{tick / 1000:g}k" if tick >= 10_000 else f"{tick:g}" for tick in ticks]
        return cls(ticks, start, end, labels)

    @classmethod
    def of(cls, values: NDArray[Any], start: float, end: float) -> "_Axis":
        """Over all the values, unless a few would squeeze the rest into a corner."""
        least, low, high, most = np.quantile(values, [0, 0.1, 0.9, 1])
        room = high - low or np.inf
        axis = cls.over(max(least, low - room), min(most, high + room), start, end)
        axis.labels[0] = "≤" * int(least < axis.ticks[0]) + axis.labels[0]
        axis.labels[-1] = "≥" * int(most > axis.ticks[-1]) + axis.labels[-1]
        return axis

    def at(self, value: Any) -> Any:
        """A value beyond the axis is drawn at its end."""
        return np.interp(value, self.ticks[[0, -1]], [self.start, self.end]).round(1)


def histogram(title: str, unit: str, values: NDArray[Any]) -> Markup:
    values = values[np.isfinite(values)]
    if not len(values):
        return Markup()
    width = 310
    height = 180
    x = _Axis.of(values, _LEFT, width - _RIGHT)
    low = x.ticks[0]
    high = x.ticks[-1]
    steps = len(x.ticks) - 1
    counts, edges = np.histogram(values.clip(low, high), _BARS // steps * steps, (low, high))
    y = _Axis.over(0, max(counts.max(), 5), height - _BOTTOM, _TOP)
    bars = []
    bounds = [min(values.min(), low), *edges[1:-1], max(values.max(), high)]
    for n in np.flatnonzero(counts):
        top = min(y.at(counts[n]), y.start - 1.5)  # one clip in a million still shows
        label = f"{bounds[n]:.4g} to {bounds[n + 1]:.4g} {unit}"
        size = {
            "width": f"{(x.end - x.start) / len(counts) - 1:.1f}",
            "height": f"{y.start - top:.1f}",
        }
        hint = tag("title", f"{label}: {counts[n]:,}")
        bars.append(tag("rect", hint, x=x.at(edges[n]), y=top, class_="bar", **size))
    return _figure(title, (width, height), (x, unit), (y, "clips"), bars)


def scatter(clips: pa.Table) -> Markup:
    """Duration against text length. A large corpus is sampled, and its flagged clips apart."""
    seconds = clips["seconds"].to_numpy()
    letters = clips["letters"].to_numpy()
    errors = clips["errors"].to_numpy() > 0
    warnings = clips["warnings"].to_numpy() > 0
    known = np.isfinite(seconds)
    if not known.any():
        return Markup()
    width = 500
    height = 400
    x = _Axis.of(letters[known], _LEFT, width - _RIGHT)
    y = _Axis.of(seconds[known], height - _BOTTOM, _TOP)
    sorts = [
        ("fine", known & ~errors & ~warnings, MOST_POINTS),
        ("warning", known & ~errors & warnings, MOST_FLAGGED_POINTS),
        ("error", known & errors, MOST_FLAGGED_POINTS),
    ]
    points = []
    legend = []
    for name, chosen, most in sorts:
        rows = np.flatnonzero(chosen)
        sample = np.sort(np.random.default_rng(0).permutation(rows)[:most])
        for row, id in zip(sample, clips["id"].take(sample).to_pylist(), strict=True):
            place = {"cx": x.at(letters[row]), "cy": y.at(seconds[row])}
            size = 2 if len(sample) > 300 else 3.5
            points.append(tag("circle", tag("title", id[:60]), r=size, class_=name, **place))
        if len(rows):
            share = f"{len(sample):,} of " * (len(sample) < len(rows))
            legend.append(tag("span", f"{name} ({share}{len(rows):,})", class_=f"key {name}"))
    title = "Duration against text length"
    return _figure(title, (width, height), (x, "letters"), (y, "seconds"), points, *legend)


def _figure(
    title: str,
    size: tuple[int, int],
    across: tuple[_Axis, str],
    up: tuple[_Axis, str],
    marks: list[Markup],
    *legend: Markup,
) -> Markup:
    x, x_name = across
    y, y_name = up
    frame = [
        tag("text", x_name, x=(x.start + x.end) / 2, y=size[1] - 4),
        tag("text", y_name, transform=f"translate(10 {(y.start + y.end) / 2}) rotate(-90)"),
    ]
    for place, label in zip(x.at(x.ticks), x.labels, strict=True):
        frame.append(tag("text", label, x=place, y=y.start + 16))
    for level, label in zip(y.at(y.ticks), y.labels, strict=True):
        frame.append(tag("line", x1=x.start, x2=x.end, y1=level, y2=level))
        frame.append(tag("text", label, x=x.start - 6, y=level + 4, class_="end"))
    view = f"0 0 {size[0]} {size[1]}"
    picture = tag("svg", *frame, *marks, viewBox=view, role="img", aria_label=title)
    return tag("figure", tag("figcaption", title), picture, tag("p", *legend))
