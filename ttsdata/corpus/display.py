"""A corpus as a table, and a clip as a player, for notebooks. Users' text is always escaped."""

import base64
import html
import io
from collections.abc import Iterable, Mapping
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc
import soundfile

from ttsdata.audio.decode import decode, measure
from ttsdata.audio.source import AudioSource
from ttsdata.errors import AudioError, printable

_ROWS = 10
_CELL_LENGTH = 300
_PLAYED_SECONDS = 60.0  # so that a notebook does not grow by a whole recording


def summary(clips: pa.Table, skipped: int, kept: Iterable[str]) -> str:
    """As in "120 clips, 0.25 hours, 6 speakers, 0 rows skipped". No audio is opened."""
    facts = [f"{len(clips):,} clips"]
    if len(clips) and not clips["duration"].null_count:
        seconds = pc.sum(clips["duration"]).as_py()
        facts.append(f"{seconds:.1f} s" if seconds < 360 else f"{seconds / 3600:,.2f} hours")
    for column in ("speaker", "language"):
        count = pc.count_distinct(clips[column]).as_py()
        if count > 1:
            facts.append(f"{count:,} {column}s")
    facts.append(f"{skipped:,} rows skipped")
    if names := list(kept):
        facts.append(f"with {printable(shortened(', '.join(names), 60))}")
    return ", ".join(facts)


def table_html(clips: pa.Table, caption: str) -> str:
    """The first rows, without the columns that are empty in all of them."""
    first = clips.slice(0, _ROWS).drop_columns(["audio", "where"])
    names = [name for name in first.column_names if first[name].null_count < len(first)]
    rows = [_row("th", names), *(_row("td", r.values()) for r in first.select(names).to_pylist())]
    more = f"<p>and {len(clips) - _ROWS:,} more</p>" if len(clips) > _ROWS else ""
    return f"<p>{_escaped(caption)}</p><table>{''.join(rows)}</table>{more}"


def player_html(audio: AudioSource, text: str, facts: Mapping[str, object]) -> str:
    known = ", ".join(f"{name}: {value}" for name, value in facts.items() if value is not None)
    return f'<p>{_escaped(known)}</p><p dir="auto">{_escaped(text)}</p>{_player(audio)}'


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 3] + "..."


def _player(audio: AudioSource) -> str:
    try:
        is_long = measure(audio) > _PLAYED_SECONDS
        recording = decode(replace(audio, duration=_PLAYED_SECONDS) if is_long else audio)
    except AudioError as error:
        return f"<p>{_escaped(error)}</p>"
    file = io.BytesIO()
    soundfile.write(file, recording.samples.clip(-1, 1), recording.rate, "PCM_16", format="WAV")
    data = base64.b64encode(file.getvalue()).decode()
    note = f"<p>These are the first {_PLAYED_SECONDS:g} s.</p>" if is_long else ""
    return f'<audio controls src="data:audio/wav;base64,{data}"></audio>{note}'


def _row(tag: str, cells: Iterable[object]) -> str:
    start = f'<{tag} dir="auto" style="text-align: start">'
    return f"<tr>{''.join(f'{start}{_escaped(cell)}</{tag}>' for cell in cells)}</tr>"


def _escaped(value: object) -> str:
    """A dollar sign gets an element of its own, or a notebook would set "$5 or $6" as a formula."""
    text = "" if value is None else shortened(str(value), _CELL_LENGTH)
    return html.escape(text).replace("$", "<span>$</span>")
