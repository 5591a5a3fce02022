"""The one place that says what a Row means, whichever source it came from."""

from collections.abc import Callable, Mapping
from typing import Any
from unicodedata import normalize

from ttsdata.corpus.rows.collector import RowCollector
from ttsdata.corpus.rows.row import BadRow, FoundAudio, Row
from ttsdata.corpus.rows.values import (
    MAX_LABEL,
    brief,
    channel_number,
    label,
    language_tag,
    seconds,
    transcript,
    untagged,
)
from ttsdata.errors import AudioError

# Finds a row's recording from its audio cell or, where it has none, from its id.
Locate = Callable[[Any, str], FoundAudio]


def add_row(rows: RowCollector, row: Row, locate: Locate | None = None) -> None:
    """Add the clip that a row describes, or the problem with it.

    Without `locate`, the row's audio is a FoundAudio already.
    """
    id = ""
    try:
        if (row.split is not None or rows.splits.asked) and not rows.splits.admits(row.split):
            return
        id = own_id = "" if row.id is None else label(row.id, "id") or ""
        audio: FoundAudio = row.audio if locate is None else locate(row.audio, id)
        if not id or row.audio is None:
            id = audio.id
        duration = None if row.duration is None else seconds(row.duration, "duration")
        part = audio.part
        if row.offset is not None or row.channel is not None or row.end is not None:
            start, channel = seconds(row.offset, "offset"), channel_number(row.channel)
            end = seconds(row.end, "end")
            if start is None and isinstance(row.offset, str) and duration is None:
                if end is not None:
                    raise BadRow(f"the clip ends at {end:g} s, and its start is blank. Fill it in.")
                start = 0.0  # an open slice, which is refused if others of its recording follow
            if end is not None:
                start = start or 0.0
                if (duration := round(end - start, 9)) <= 0:
                    raise BadRow(f"the clip ends at {end:g} s, not after its start at {start:g} s.")
            part = _sliced(part, start, duration, channel)
            if not own_id:
                id += offset_suffix(start) + (f"-ch{channel}" if channel else "")
        if audio.may_repeat and not own_id:
            id = rows.unused_id(id)
        text, language = transcript(row.normalized_text, row.text), None
        if row.language is not None or text[:1] == "[":
            text, language = _text_and_language(row, text)
        speaker = None if row.speaker is None else label(row.speaker, "speaker")
        _refuse_damage(id, text, speaker or "")
    except BadRow as cause:
        rows.malformed(row.where, cause, id[:MAX_LABEL], row.kept)
        return
    except AudioError as error:
        rows.skip(id, error.kind, row.where, str(error), kept=row.kept)
        return
    id = normalize("NFC", id)
    speaker, language = speaker and normalize("NFC", speaker), language or rows.language
    labels = speaker, language, duration
    if audio.missing and rows.require_audio:
        message = f"no audio for {id!r} {audio.missing}"
        rows.skip(id, "missing_audio", row.where, message, labels, row.kept)
    elif not text:
        rows.skip(id, "empty_text", row.where, f"no text for {id!r}.", labels, row.kept)
    else:
        text = normalize("NFC", text)
        rows.add((id, text, speaker, language, duration, row.where, audio.path, part, row.kept))


def offset_suffix(start: float | None) -> str:
    """What sets apart the ids of one recording's slices."""
    return f"-{start * 1000:08.0f}" if start else ""


def _sliced(
    part: Mapping[str, Any] | None, start: float | None, duration: float | None, channel: int | None
) -> dict[str, Any]:
    """An offset makes the clip a slice. A duration alone only says how long the recording is."""
    sliced = dict(part or {})
    if start is not None:
        rest = sliced.get("duration")  # the audio is a slice itself, and the offset is within it
        if rest is not None and start >= rest:
            raise BadRow(f"the offset is {start:g} s, and the audio has only {rest:g} s.")
        sliced["start"] = start + (sliced.get("start") or 0)
        sliced["duration"] = duration or (None if rest is None else rest - start)
    if channel is not None:
        sliced["channel"] = channel
    return sliced


def _text_and_language(row: Row, text: str) -> tuple[str, str | None]:
    language = label(row.language, "language")
    if text.startswith("["):
        text, tags = untagged(text)
        language = tags[0] if tags else language
    return text, language and language_tag(language)


def _refuse_damage(id: str, text: str, speaker: str) -> None:
    if "\0" in id or "\0" in text or "\0" in speaker:
        raise BadRow("the row has zero bytes in it. If the file is damaged, copy it again.")
    if len(id) > MAX_LABEL or len(speaker) > MAX_LABEL:
        role, value = ("id", id) if len(id) > MAX_LABEL else ("speaker", speaker)
        raise BadRow(f"the {role} {brief(value)} is over the limit of {MAX_LABEL:,} characters.")
