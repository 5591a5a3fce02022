"""A short cut for runs of rows that need only trimming, which halves the time of a large manifest.

`RowCollector.add` says what a row means. It gets all of a run in which any row needs more.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import repeat
from typing import Any
from unicodedata import normalize

from ttsdata.corpus.finding.audio import AudioFinder
from ttsdata.corpus.row import MAX_LABEL, BadRow, label, language_tag, offset_suffix, seconds
from ttsdata.corpus.rows.collector import RowCollector

_ROLES = {"id", "audio", "text", "normalized_text", "speaker", "language", "duration", "offset"}
_composed = partial(normalize, "NFC")


def add_plain(
    rows: RowCollector,
    place: str,
    lines: Iterable[int],
    cells: Mapping[str, Sequence[Any]],
    finder: AudioFinder,
) -> bool:
    """Add all of a run, given a column for each role, or else none. Return whether it was added."""
    if rows.splits.asked or not cells.keys() <= _ROLES:
        return False
    speakers: Iterable[str | None] = repeat(None)
    durations: Iterable[float | None] = repeat(None)
    languages: Iterable[str | None] = repeat(rows.language)
    slices: Iterable[dict[str, Any] | None] = repeat(None)
    try:
        spoken = cells.get("normalized_text", ())
        texts = _trimmed(spoken if any(spoken) else cells.get("text", spoken))
        paths, ids, are_there = finder.find_all(_trimmed(cells.get("audio") or cells["id"]))
        if "id" in cells and "audio" in cells:
            ids = _trimmed(map(label, cells["id"], repeat("id")))
        if "speaker" in cells:
            speakers = _labels(_trimmed(map(label, cells["speaker"], repeat("speaker"))))
        if "language" in cells:
            languages = list(map(language_tag, _trimmed(cells["language"])))
        if "duration" in cells:
            durations = list(map(seconds, cells["duration"], repeat("duration")))
        if "offset" in cells:
            starts = list(map(seconds, cells["offset"], repeat("offset")))
            if None in starts:
                return False
            pairs = zip(starts, durations, strict=False)
            slices = [{"start": start, "duration": duration or None} for start, duration in pairs]
            if "id" not in cells:
                ids = list(map(str.__add__, ids, map(offset_suffix, starts)))
        ids = _labels(ids)
    except (BadRow, TypeError):
        return False
    has_tags = any(map(str.startswith, texts, repeat("[")))
    if has_tags or (rows.require_audio and not are_there):
        return False
    places = [f"{place}, line {number}" for number in lines]
    said = map(_composed, texts)
    rows.add_clips(ids, said, speakers, languages, durations, places, paths, slices)
    return True


def _trimmed(cells: Iterable[Any]) -> list[str]:
    """Raises TypeError for a cell that is no text, and BadRow for an empty or a damaged one."""
    texts = list(map(str.strip, cells))
    if not all(texts) or "\0" in "".join(texts):
        raise BadRow
    return texts


def _labels(texts: list[str]) -> list[str]:
    if max(map(len, texts)) > MAX_LABEL:
        raise BadRow
    return list(map(_composed, texts))
