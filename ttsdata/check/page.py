"""A report as one HTML file: the summary, the speakers, and a card for each flagged clip."""

from collections import Counter
from collections.abc import Mapping, Sequence
from importlib.resources import files
from itertools import zip_longest
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ttsdata.audio import preview
from ttsdata.audio.decode import decode
from ttsdata.check.charts import histogram, scatter
from ttsdata.check.findings import advice_for
from ttsdata.check.summary import Group, counted, facts, shortened, time_span, verdict
from ttsdata.common.html import Markup, document, tag
from ttsdata.corpus import Corpus, Utterance
from ttsdata.errors import AudioError, RemoteError

MOST_SPEAKERS = 200

MOST_FINDINGS = 400
MOST_PLAYABLE = 60
MEDIA_BYTES = 3_000_000

_LONGEST_TEXT = 700
_LONGEST_NAME = 120

Entry = dict[str, Any]


def render(
    title: str,
    overview: Mapping[str, Any],
    groups: Sequence[Group],
    notes: Sequence[str],
    clips: pa.Table,
    corpus: Corpus,
) -> str:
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
        cards = _flagged_clips(groups, corpus)
        body.append(tag("section", tag("h2", "Findings"), *cards, id="findings"))
    style = files(__package__).joinpath("page.css").read_text("utf-8")
    script = files(__package__).joinpath("page.js").read_text("utf-8")
    return document(f"{title}: ttsdata check", *body, style=style, script=script)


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
    table = clips.append_column("rate", pa.array(rates, mask=~np.isfinite(rates)))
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


def _flagged_clips(groups: Sequence[Group], corpus: Corpus) -> list[Markup]:
    # The kinds take turns, each worst first, so that a common one does not crowd out a rare one.
    turns = zip_longest(*(group.findings[:MOST_FINDINGS].to_pylist() for group in groups))
    chosen = [entry for turn in turns for entry in turn if entry][:MOST_FINDINGS]
    rows = list(dict.fromkeys(entry["row"] for entry in chosen if entry["row"] is not None))
    players = _players(rows, corpus)

    wanted = pa.array(rows, pa.int64())
    unplaced = [e for e in chosen if e["row"] is None]
    cards: dict[object, list[Entry]] = {}
    for group in groups:  # a clip's card has all its findings, and the place of its worst
        table = group.findings
        for entry in table.filter(pc.is_in(table["row"], wanted)).to_pylist():
            cards.setdefault(entry["row"], []).append(entry)
        for entry in unplaced:
            if (entry["kind"], entry["severity"]) == (group.kind, group.severity):
                cards[object()] = [entry]
    shown = Counter(entry["kind"] for entries in cards.values() for entry in entries)
    articles = [
        _card(entries, corpus[key] if isinstance(key, int) else None, players.get(key, []))
        for key, entries in cards.items()
    ]
    return [*_filters(groups, shown), *articles]


def _filters(groups: Sequence[Group], shown: Counter[str]) -> list[Markup]:
    totals: Counter[str] = Counter()
    for group in groups:
        totals[group.kind] += len(group.findings)
    severe = {group.kind for group in groups if group.severity == "error"}

    def button(kind: str, count: int, style: str) -> Markup:
        state = {"data_kind": kind, "aria_pressed": str(not kind).lower(), "class_": style}
        return tag("button", kind or "all", tag("b", f"{count:,}"), type="button", **state)

    def cut(listed: int, total: int) -> str:
        words = f"Showing the worst {listed:,} of {total:,}; ttsdata check --json lists them all."
        return words if listed < total else ""

    buttons = [button("", totals.total(), "")]
    advice = [tag("p", cut(shown.total(), totals.total()), data_kind="", class_="advice")]
    for kind, total in totals.items():
        buttons.append(button(kind, total, "error" if kind in severe else "warning"))
        words = f"{advice_for(kind)} {cut(shown[kind], total)}".replace("`", "")
        advice.append(tag("p", words, data_kind=kind, class_="advice", hidden=""))
    return [tag("nav", *buttons, aria_label="Filter by kind"), *advice]


def _players(rows: Sequence[int], corpus: Corpus) -> dict[object, list[Markup]]:
    players: dict[object, list[Markup]] = {}
    playable = size = 0
    for row in rows:
        if playable >= MOST_PLAYABLE or size >= MEDIA_BYTES:
            players[row] = [tag("p", "Not embedded, to keep the page small.", class_="aside")]
            continue
        try:
            samples = decode(corpus[row].audio).at(preview.RATE)
        except (AudioError, RemoteError):  # its card says why, or it is a store's original
            continue
        if len(samples):
            seconds = len(samples) / preview.RATE
            scale = f"{seconds:.2f} s, 0 to 8 kHz"
            if seconds > preview.PLAYED_SECONDS:
                scale += f"; the first {counted(preview.PLAYED_SECONDS, 'second')} play"
            players[row] = [
                tag("img", src=preview.spectrogram_url(samples), alt="Spectrogram"),
                tag("audio", src=preview.sound_url(samples), controls="", preload="metadata"),
                tag("p", scale, class_="aside"),
            ]
            playable += 1
            size += sum(map(len, players[row]))
    return players


def _card(entries: Sequence[Entry], clip: Utterance | None, player: Sequence[Markup]) -> Markup:
    first = entries[0]
    place = first["where"] + (f" · speaker {clip.speaker}" if clip and clip.speaker else "")
    findings = [
        tag(
            "li",
            tag("span", entry["kind"], class_=f"kind {entry['severity']}", title=entry["severity"]),
            " ",
            shortened(entry["message"], _LONGEST_TEXT),
        )
        for entry in entries
    ]
    words = [
        tag("h3", shortened(first["id"] or first["where"], _LONGEST_NAME)),
        *([tag("p", shortened(place, 2 * _LONGEST_NAME), class_="aside")] if first["id"] else []),
        tag("ul", *findings),
        *([tag("blockquote", shortened(clip.text, _LONGEST_TEXT), dir="auto")] if clip else []),
    ]
    sides = [tag("div", *words), *([tag("div", *player, class_="player")] if player else [])]
    kinds = " ".join(entry["kind"] for entry in entries)
    return tag("article", *sides, class_=first["severity"], data_kinds=kinds)
