"""The flagged clips: a card for each, and the buttons that filter them by kind."""

from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ttsdata.audio import preview
from ttsdata.audio.decode import decode
from ttsdata.check.findings import advice_for
from ttsdata.check.summary import Group, counted, shortened
from ttsdata.common.html import Markup, tag
from ttsdata.corpus import Corpus, Utterance
from ttsdata.errors import AudioError, RemoteError

MOST_FINDINGS = 400
MOST_PLAYABLE = 60
MEDIA_BYTES = 3_000_000

_LONGEST_TEXT = 700
_LONGEST_NAME = 120

Entry = dict[str, Any]


def flagged_clips(groups: Sequence[Group], corpus: Corpus) -> list[Markup]:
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
            playable = playable + 1
            size = size + sum(map(len, players[row]))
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
