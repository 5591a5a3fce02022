"""The page from top to bottom."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ttsdata.check.page.cards import flagged_clips
from ttsdata.check.page.charts import histogram, scatter
from ttsdata.check.summary import Group, facts, shortened, time_span, verdict
from ttsdata.common.html import Markup, tag
from ttsdata.corpus import Corpus

MOST_SPEAKERS = 200


def render(
    title: str,
    overview: Mapping[str, Any],
    groups: Sequence[Group],
    notes: Sequence[str],
    clips: pa.Table,
    corpus: Corpus,
) -> str:
    style, script = (
        Markup(files(__package__).joinpath(name).read_text("utf-8"))
        for name in ("style.css", "filter.js")
    )
    # Should a transcript ever get past the escaping, it can neither run nor fetch.
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = (
        "default-src 'none'; img-src data:; media-src data:; style-src 'unsafe-inline'; "
        f"script-src 'sha256-{digest}'"
    )
    head = [
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", f"{title}: ttsdata check"),
        tag("style", style),
    ]
    state = groups[0].severity if groups else "fine"
    tiles = [tag("div", tag("dt", name), tag("dd", fact)) for name, fact in facts(overview).items()]
    link = {"href": "#findings"} if groups else {}
    outcome = tag("a", verdict(overview), class_=f"verdict {state}", **link)
    heading = tag("div", tag("p", "ttsdata check", class_="aside"), tag("h1", title))
    body = [
        tag("header", heading, outcome),
        tag("dl", *tiles),
        *(tag("p", note, class_="note") for note in notes),
    ]
    if clips["seconds"].null_count < len(clips):
        body += [_charts(clips), _speakers(clips)]
    if groups:
        body.append(
            tag("section", tag("h2", "Findings"), *flagged_clips(groups, corpus), id="findings")
        )
    page = tag("html", tag("head", *head), tag("body", *body, tag("script", script)), lang="en")
    return f"<!doctype html>\n{page}\n"


def _charts(clips: pa.Table) -> Markup:
    letters = clips["letters"].to_numpy()
    histograms = [
        histogram("Duration", "seconds", clips["seconds"].to_numpy()),
        histogram("Text length", "letters", letters),
        histogram("Speaking rate", "letters a second", _rates(clips)),
        histogram("Loudest moment", "dBFS", clips["loudest_dbfs"].to_numpy()),
    ]
    return tag("section", tag("div", *histograms), scatter(clips), id="charts")


def _rates(clips: pa.Table) -> Any:
    return clips["letters"].to_numpy() / clips["speech_seconds"].to_numpy()


def _speakers(clips: pa.Table) -> Markup:
    """Those with the most audio first."""
    rates = _rates(clips)
    table = clips.select(
        ["speaker", "seconds", "sample_rate", "loudest_dbfs", "errors", "warnings"]
    )
    table = table.append_column("rate", pa.array(rates, mask=~np.isfinite(rates)))
    totals = table.group_by("speaker", use_threads=False).aggregate(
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
    listed = totals.sort_by([("seconds_sum", "descending")])[:MOST_SPEAKERS].to_pylist()
    names = ["Speaker", "Clips", "Audio", "Mean length", "Letters a second", "Loudest moment"]
    names += ["Sample rates", "Errors", "Warnings"]
    heading = tag("thead", tag("tr", *(tag("th", name) for name in names)))
    rows = [tag("tr", *(tag("td", cell) for cell in _cells(speaker))) for speaker in listed]
    parts = [tag("h2", "Speakers"), tag("div", tag("table", heading, tag("tbody", *rows)))]
    if len(listed) < len(totals):
        words = f"The {len(listed)} with the most audio, of {len(totals):,}."
        parts.append(tag("p", words, class_="aside"))
    return tag("section", *parts, id="speakers")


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
