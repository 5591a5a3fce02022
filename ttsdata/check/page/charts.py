"""Histograms and a scatter plot, as SVG."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ttsdata.check.page.markup import Markup, tag

MOST_POINTS, MOST_FLAGGED_POINTS = 2000, 500

_BARS = 30
_LEFT, _RIGHT, _TOP, _BOTTOM = 48, 16, 10, 38


@dataclass(frozen=True)
class _Axis:
    """Round numbers that cover `low` to `high`, between two places on the page."""

    ticks: NDArray[np.float64]
    start: float
    end: float

    @classmethod
    def over(cls, low: float, high: float, start: float, end: float) -> "_Axis":
        rough = (high - low or 1) / 5
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        first = math.floor(low / step)
        return cls(np.arange(first, max(math.ceil(high / step), first + 1) + 1) * step, start, end)

    def at(self, value: Any) -> Any:
        """A value beyond the axis is drawn at its end."""
        return np.interp(value, self.ticks[[0, -1]], [self.start, self.end]).round(1)


def histogram(title: str, unit: str, values: NDArray[Any]) -> Markup:
    values = values[np.isfinite(values)]
    if not len(values):
        return Markup()
    width, height = 360, 200
    x = _Axis.over(*_range(values), _LEFT, width - _RIGHT)
    low, high, steps = x.ticks[0], x.ticks[-1], len(x.ticks) - 1
    counts, edges = np.histogram(values.clip(low, high), _BARS // steps * steps, (low, high))
    y = _Axis.over(0, max(counts.max(), 5), height - _BOTTOM, _TOP)
    bars = []
    for n in np.flatnonzero(counts):
        top = min(y.at(counts[n]), y.start - 1.5)  # one clip in a million still shows
        label = f"{max(values.min(), edges[n]) if n else values.min():.3g}"
        label += f" to {edges[n + 1] if n + 1 < len(counts) else values.max():.3g} {unit}"
        size = {
            "width": f"{(x.end - x.start) / len(counts) - 1:.1f}",
            "height": f"{y.start - top:.1f}",
        }
        hint = tag("title", f"{label}: {counts[n]:,}")
        bars.append(tag("rect", hint, x=x.at(edges[n]), y=top, class_="bar", **size))
    return _figure(title, (width, height), (x, unit), (y, "clips"), bars)


def scatter(clips: pa.Table) -> Markup:
    """Duration against text length. A large corpus is sampled, and its flagged clips apart."""
    seconds, letters = clips["seconds"].to_numpy(), clips["letters"].to_numpy()
    errors, warnings = clips["errors"].to_numpy() > 0, clips["warnings"].to_numpy() > 0
    known = np.isfinite(seconds)
    if not known.any():
        return Markup()
    width, height = 540, 420
    x = _Axis.over(0, _range(letters[known])[1], _LEFT, width - _RIGHT)
    y = _Axis.over(0, _range(seconds[known])[1], height - _BOTTOM, _TOP)
    sorts = [
        ("fine", known & ~errors & ~warnings, MOST_POINTS),
        ("warning", known & ~errors & warnings, MOST_FLAGGED_POINTS),
        ("error", known & errors, MOST_FLAGGED_POINTS),
    ]
    points, legend = [], []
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


def _range(values: NDArray[Any]) -> tuple[float, float]:
    """All the values, unless a few would squeeze the rest into a corner."""
    least, low, high, most = np.quantile(values, [0, 0.1, 0.9, 1])
    room = high - low or np.inf
    return float(max(least, low - room)), float(min(most, high + room))


def _figure(
    title: str,
    size: tuple[int, int],
    across: tuple[_Axis, str],
    up: tuple[_Axis, str],
    marks: list[Markup],
    *legend: Markup,
) -> Markup:
    (x, x_name), (y, y_name) = across, up
    frame = [
        tag("text", x_name, x=(x.start + x.end) / 2, y=size[1] - 4),
        tag("text", y_name, transform=f"translate(10 {(y.start + y.end) / 2}) rotate(-90)"),
        *(tag("text", _number(tick), x=x.at(tick), y=y.start + 16) for tick in x.ticks),
    ]
    for tick in y.ticks:
        level = y.at(tick)
        frame.append(tag("line", x1=x.start, x2=x.end, y1=level, y2=level))
        frame.append(tag("text", _number(tick), x=x.start - 6, y=level + 4, class_="end"))
    view = f"0 0 {size[0]} {size[1]}"
    picture = tag("svg", *frame, *marks, viewBox=view, role="img", aria_label=title)
    return tag("figure", tag("figcaption", title, *legend), picture)


def _number(value: float) -> str:
    return f"{value / 1000:g}k" if value >= 10_000 else f"{value:g}"
