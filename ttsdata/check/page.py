"""A report as one HTML file to pass on: its text, charts, and a table of the speakers."""

import base64
import io
from collections.abc import Mapping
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
    totals = clips.group_by("speaker", use_threads=False).aggregate(
        [
            ([], "count_all"),
            ("seconds", "sum", pc.ScalarAggregateOptions(min_count=0)),
            ("seconds", "mean"),
            ("rate", "approximate_median"),
            ("loudest_dbfs", "approximate_median"),
            ("sample_rate", "distinct"),
            ("errors", "sum"),
            ("warnings", "sum"),
        ]
    )
    listed = totals.sort_by([("seconds_sum", "descending")])[:_MOST_SPEAKERS].to_pylist()
    names = ["Speaker", "Clips", "Audio", "Mean length", "Letters a second", "Loudest moment"]
    names += ["Sample rates", "Errors", "Warnings"]
    heading = tag("tr", *(tag("th", name) for name in names))
    rows = [tag("tr", *(tag("td", cell) for cell in _cells(speaker))) for speaker in listed]
    parts = [tag("h2", "Speakers"), tag("table", heading, *rows)]
    if len(listed) < len(totals):
        parts.append(tag("p", f"The {len(listed)} with the most audio, of {len(totals):,}."))
    return parts


def _cells(speaker: Mapping[str, Any]) -> list[str]:
    def shown(column: str, form: str) -> str:
        return "–" if speaker[column] is None else form.format(speaker[column])

    rates = ", ".join(f"{rate / 1000:g}" for rate in sorted(speaker["sample_rate_distinct"]))
    return [
        shortened(speaker["speaker"] or "(not named)", 40),
        shown("count_all", "{:,}"),
        time_span(speaker["seconds_sum"]),
        shown("seconds_mean", "{:.1f} s"),
        shown("rate_approximate_median", "{:.1f}"),
        shown("loudest_dbfs_approximate_median", "{:.0f} dBFS"),
        f"{shortened(rates, 40)} kHz" if rates else "–",
        shown("errors_sum", "{:,}"),
        shown("warnings_sum", "{:,}"),
    ]
