"""A report as one HTML file to pass on: its text, charts, and a table of the speakers."""

import base64
import io
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from matplotlib.figure import Figure

from ttsdata.check.summary import time_span
from ttsdata.common.html import Markup, document, tag
from ttsdata.errors import shortened

_MOST_SPEAKERS = 200
_BARS = 40


def _kilohertz(rates: list[int]) -> str:
    listed = ", ".join(f"{rate / 1000:g}" for rate in sorted(rates))
    return f"{shortened(listed, 40)} kHz" if rates else "–"


# For each heading of the table: Arrow's aggregation of a speaker's clips, and how it is written.
_TOTALS: dict[str, tuple[Any, Callable[[Any], str]]] = {
    "Clips": (([], "count_all"), "{:,}".format),
    "Audio": (("seconds", "sum", pc.ScalarAggregateOptions(min_count=0)), time_span),
    "Mean length": (("seconds", "mean"), "{:.1f} s".format),
    "Letters a second": (("rate", "approximate_median"), "{:.1f}".format),
    "Loudest moment": (("loudest_dbfs", "approximate_median"), "{:.0f} dBFS".format),
    "Sample rates": (("sample_rate", "distinct"), _kilohertz),
    "Errors": (("errors", "sum"), "{:,}".format),
    "Warnings": (("warnings", "sum"), "{:,}".format),
}


def render(title: str, text: str, clips: pa.Table) -> str:
    rates = clips["letters"].to_numpy() / clips["speech_seconds"].to_numpy()
    clips = clips.append_column("rate", pa.array(rates, mask=~np.isfinite(rates)))
    advice = "To hear the clips, and keep, drop or correct them, run ttsdata review on the corpus."
    body = [tag("h1", title), tag("p", advice), tag("pre", text)]
    if clips["seconds"].null_count < len(clips):
        chart = f"data:image/png;base64,{base64.b64encode(_charts(clips)).decode()}"
        body.append(tag("img", src=chart, alt="Histograms, and duration against text length"))
        body += _speakers(clips)
    return document(f"{title}: ttsdata check", *body)


def _charts(clips: pa.Table) -> bytes:
    """Return a PNG of four histograms, and of duration against text length."""
    figure = Figure(figsize=(12, 4.5), layout="constrained")
    axes = figure.subplot_mosaic("abee;cdee")
    for place, column, label in [
        ("a", "seconds", "seconds"),
        ("b", "letters", "letters"),
        ("c", "rate", "letters a second"),
        ("d", "loudest_dbfs", "loudest moment, dBFS"),
    ]:
        values = clips[column].drop_null().to_numpy().astype(np.float64)
        low, high = np.quantile(values, [0.1, 0.9]) if len(values) else (0, 0)
        room = 2 * (high - low) or np.inf  # a few odd clips would squeeze the rest into one bar
        near = values[(values >= low - room) & (values <= high + room)]
        beyond = f" ({len(values) - len(near):,} more lie far off)" * (len(near) < len(values))
        axes[place].hist(near, bins=_BARS)
        axes[place].set(xlabel=label + beyond, ylabel="clips")
    is_sound = pc.field("errors") == 0
    for label, colour, chosen in [
        ("fine", "tab:blue", is_sound & (pc.field("warnings") == 0)),
        ("warning", "tab:orange", is_sound & (pc.field("warnings") > 0)),
        ("error", "tab:red", ~is_sound),
    ]:
        some = clips.filter(chosen)
        points = [some[name].to_numpy() for name in ("letters", "seconds")]
        axes["e"].plot(*points, ".", color=colour, label=f"{label} ({len(some):,})")
    axes["e"].set(xlabel="letters", ylabel="seconds")
    axes["e"].legend(loc="upper left")
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=120)
    return file.getvalue()


def _speakers(clips: pa.Table) -> list[Markup]:
    """Return a table of the speakers with the most audio."""
    groups = clips.group_by("speaker", use_threads=False)
    totals = groups.aggregate([aggregation for aggregation, _ in _TOTALS.values()])
    totals = totals.rename_columns(["Speaker", *_TOTALS])
    listed = totals.sort_by([("Audio", "descending")])[:_MOST_SPEAKERS].to_pylist()
    rows = [tag("tr", *(tag("th", name) for name in totals.column_names))]
    for speaker in listed:
        cells = [shortened(speaker["Speaker"] or "(not named)", 40)]
        for name, (_, written) in _TOTALS.items():
            cells.append("–" if speaker[name] is None else written(speaker[name]))
        rows.append(tag("tr", *(tag("td", cell) for cell in cells)))
    parts = [tag("h2", "Speakers"), tag("table", *rows)]
    if len(listed) < len(totals):
        parts.append(tag("p", f"The {len(listed)} with the most audio, of {len(totals):,}."))
    return parts
