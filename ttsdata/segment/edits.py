"""Carry what a person did to a recording's rows over to a new cut of it.

An edit is the difference between a row as it was cut and as it stands in the manifest. It goes to
the new clip that holds the same speech. Where no clip does, the person's rows stay as they are.
"""

import bisect
import difflib
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ttsdata.corpus.rows.roles import role_of
from ttsdata.models.comparison import plain_words
from ttsdata.segment.results import Omission

Row = dict[str, Any]

KEPT = "kept_edit"
UNPLACED = "unplaced_edit"
# Times this close are in the same pause.
_SAME_PAUSE_SECONDS = 0.15
# More than a clip keeps of a pause, so there is speech in it.
_SPEECH_SECONDS = 0.5
_TIMES = ("offset", "duration")


class Span(NamedTuple):
    start: float
    end: float

    def overlaps(self, other: "Span") -> bool:
        shared = min(self.end, other.end) - max(self.start, other.start)
        return shared > _SAME_PAUSE_SECONDS

    def is_near(self, other: "Span") -> bool:
        return max(abs(self.start - other.start), abs(self.end - other.end)) <= _SAME_PAUSE_SECONDS


class Entry(NamedTuple):
    """A row as it was `cut`, and as it is `now`. Added rows lack the one, and deleted the other."""

    cut: Row | None
    now: Row | None

    @property
    def changes(self) -> Row:
        """The columns that differ, with None for one that was removed."""
        if self.cut is None or self.now is None:
            return {}
        columns = self.cut | self.now
        return {c: self.now.get(c) for c in columns if self.cut.get(c) != self.now.get(c)}

    @property
    def is_edited(self) -> bool:
        return self.cut != self.now

    @property
    def has_new_times(self) -> bool:
        return not self.changes.keys().isdisjoint(_TIMES)

    @property
    def span(self) -> Span:
        return _span_of_all(row for row in self if row)


@dataclass
class Merged:
    """The outcome of a merge.

    `rows` are for the manifest, and `cut` is what the next run compares them with. `unplaced` are
    the edits whose words the recording has lost, which wait in case those come back.
    """

    rows: list[Row] = field(default_factory=list)
    cut: list[Row] = field(default_factory=list)
    notes: list[Omission] = field(default_factory=list)
    unplaced: list[Entry] = field(default_factory=list)


def span_of(row: Row) -> Span:
    """Return a row's times, to the end if it has no duration. Raises if one is no number."""
    start = float(row.get("offset") or 0.0)
    return Span(start, start + float(row.get("duration") or math.inf))


def merge(
    cut: list[Row], rows: list[Row], clips: list[Row], unplaced: list[Entry], *, is_same_sound: bool
) -> Merged:
    """Give the new `clips` the edits that made `rows` of the earlier `cut`, and unplaced ones."""
    entries = _entries(cut, rows)
    merged = Merged(unplaced=unplaced)
    if not is_same_sound:
        entries, lost = _retimed(entries, clips)
        known = {entry.cut["offset"] for entry in entries if entry.cut}
        regained, unplaced = _retimed(unplaced, [c for c in clips if c["offset"] not in known])
        entries += regained
        merged.unplaced = sorted([*unplaced, *lost], key=lambda entry: entry.span)
        merged.notes += map(_unplaced_note, lost)
    labels = _label_columns(entries)
    entries, clips = _merge_twins(entries, clips, merged)
    for own_entries, own_clips in _stretches(entries, clips):
        _merge_stretch(own_entries, own_clips, labels, merged)
    merged.rows.sort(key=span_of)
    merged.cut.sort(key=span_of)
    return merged


def keeps_its_times(cut: list[Row], clips: list[Row]) -> bool:
    """Whether the sentences that both cuts have are at the same times, as after denoising."""
    same = _same_words(cut, clips)
    return bool(same) and all(span_of(cut[n]).is_near(span_of(clip)) for n, clip in same.items())


def guess_cut(rows: list[Row], omissions: list[Omission], clips: list[Row]) -> list[Row]:
    """The earlier cut of a folder of version 1, which has no record of it.

    A row that the new clips do not bear out is left out, so it counts as the person's own. Speech
    that is in no row and no omission was deleted.
    """
    languages = [row.get("language") for row in rows]
    cut = []
    for row in rows:
        around = [clip for clip in clips if span_of(clip).overlaps(span_of(row))]
        if around and _is_borne_out(row, around):
            made = {column: row.get(column) for column in around[0]}
            made["id"] = f"{around[0]['id'].rpartition('-')[0]}-{span_of(row).start * 1000:08.0f}"
            made["language"] = max(languages, key=languages.count)
            if "speaker" in row and row["speaker"] != around[0].get("speaker"):
                made["speaker"] = None
            cut.append({column: value for column, value in made.items() if value is not None})
    known = [Span(o.start, o.end) for o in omissions if o.kind != "subtitle_times"]
    known = sorted([*known, *map(span_of, rows)])
    for clip in clips:
        whole = span_of(clip)
        for hole in _holes(whole, known):
            if hole == whole:
                cut.append(clip | {"id": ""})
            elif hole.end - hole.start > _SPEECH_SECONDS:
                cut.append({"text": "", "offset": hole.start, "duration": hole.end - hole.start})
    return cut


def _entries(cut: list[Row], rows: list[Row]) -> list[Entry]:
    """Pair the rows with those that were cut: by their times, and then by their ids."""
    entries = []
    for columns in (("id", *_TIMES), _TIMES, ("id",)):
        waiting = defaultdict(list)
        for row in rows:
            waiting[repr([row.get(column) for column in columns])].append(row)
        unpaired = []
        for made in cut:
            if same := waiting[repr([made.get(column) for column in columns])]:
                entries.append(Entry(made, same.pop(0)))
            else:
                unpaired.append(made)
        cut = unpaired
        rows = [row for same in waiting.values() for row in same]
    entries += [Entry(made, None) for made in cut]
    entries += [Entry(None, row) for row in rows]
    return sorted(entries, key=lambda entry: span_of(entry.cut or entry.now or {}))


def _retimed(entries: list[Entry], clips: list[Row]) -> tuple[list[Entry], list[Entry]]:
    """The entries at the times of their words in a changed recording, and the edits not found."""
    same = _same_words([entry.cut or {} for entry in entries], clips)
    found = []
    unplaced = []
    for number, entry in enumerate(entries):
        clip = same.get(number)
        if clip is None or entry.cut is None:
            if entry.is_edited:
                unplaced.append(entry)
            continue
        times = {column: clip[column] for column in _TIMES}
        now = entry.now
        if now and not entry.has_new_times:
            now = now | times
        elif now and abs(clip["duration"] - entry.cut["duration"]) <= _SAME_PAUSE_SECONDS:
            shift = clip["offset"] - entry.cut["offset"]
            now = now | {"offset": max(round(span_of(now).start + shift, 3), 0.0)}
        elif now:
            unplaced.append(entry)
            continue
        found.append(Entry(entry.cut | times, now))
    return found, unplaced


def _same_words(rows: list[Row], clips: list[Row]) -> dict[int, Row]:
    """For the index of a row, the clip with its words. A repeated sentence goes by its order."""
    old = [_words(row) for row in rows]
    new = [_words(clip) for clip in clips]
    same: dict[int, Row] = {}
    for block in difflib.SequenceMatcher(a=old, b=new, autojunk=False).get_matching_blocks():
        same |= {block.a + step: clips[block.b + step] for step in range(block.size)}
    return same


def _merge_twins(
    entries: list[Entry], clips: list[Row], merged: Merged
) -> tuple[list[Entry], list[Row]]:
    """Merge each entry with its twin, the clip cut at the same pauses, and return the others."""
    other_entries = []
    other_clips = sorted(clips, key=span_of)
    twins = [_pop_near(other_clips, e.cut) if e.cut else None for e in entries]
    for entry, twin in zip(entries, twins, strict=True):
        if twin is None:
            other_entries.append(entry)
        elif entry.has_new_times and any(map(entry.span.overlaps, map(span_of, other_clips))):
            other_entries.append(entry)
            other_clips.append(twin)
        else:
            _merge_twin(entry, twin, merged)
    return other_entries, other_clips


def _pop_near(clips: list[Row], row: Row) -> Row | None:
    span = span_of(row)
    after = bisect.bisect(clips, span, key=span_of)
    for n in (after - 1, after):
        if 0 <= n < len(clips) and span_of(clips[n]).is_near(span):
            channel = clips[n].get("channel")
            if channel is None or row.get("channel", channel) == channel:
                return clips.pop(n)
    return None


def _merge_twin(entry: Entry, clip: Row, merged: Merged) -> None:
    """Give a new clip the edits of the entry that was cut at the same pauses."""
    has_new_text = entry.cut is not None and entry.cut["text"] != clip["text"]
    changes = entry.changes
    merged.cut.append(clip)
    if entry.now is None:
        if has_new_text:
            message = f'the clip stays deleted, though its text is now "{clip["text"]}".'
            merged.notes.append(Omission(KEPT, *span_of(clip), message))
        return
    if entry.has_new_times:
        changes |= {column: entry.now.get(column) for column in _TIMES}
    merged.rows.append(clip | changes)
    texts = [changes[c] for c in changes if role_of(c) in ("text", "normalized_text")]
    if has_new_text and texts and clip["text"] not in texts:
        message = f'your text "{texts[0]}" is kept, though the new cut has "{clip["text"]}".'
        merged.notes.append(Omission(KEPT, *span_of(clip), message))


def _stretches(entries: list[Entry], clips: list[Row]) -> list[tuple[list[Entry], list[Row]]]:
    """Group entries and clips into stretches, between the pauses that none of them spans."""
    items: list[tuple[Span, Entry | Row]] = [(entry.span, entry) for entry in entries]
    items += [(span_of(clip), clip) for clip in clips]
    stretches: list[tuple[list[Entry], list[Row]]] = []
    reached = -math.inf
    for span, item in sorted(items, key=lambda pair: pair[0]):
        if span.start >= reached - _SAME_PAUSE_SECONDS:
            stretches.append(([], []))
        reached = max(reached, span.end)
        if isinstance(item, Entry):
            stretches[-1][0].append(item)
        else:
            stretches[-1][1].append(item)
    return stretches


def _merge_stretch(
    entries: list[Entry], clips: list[Row], labels: set[str], merged: Merged
) -> None:
    """Take a stretch's new clips if its edits hold for them, or else keep its rows."""
    changes = _shared_changes(entries, clips, labels)
    if changes is not None:
        merged.cut += clips
        merged.rows += [clip | changes for clip in clips]
        return
    rows = [entry.now for entry in entries if entry.now]
    merged.rows += rows
    merged.cut += [entry.cut for entry in entries if entry.cut]
    new = " and ".join(f'"{clip["text"]}"' for clip in clips) or "no clip"
    if not rows and clips and _has_more_speech(clips, entries):
        message = f"{new:.300} is left out, as it holds a clip that you deleted."
        merged.notes.append(Omission(KEPT, *_span_of_all(clips), message))
    elif rows and (clips or any(entry.cut for entry in entries)):
        message = (
            f"{len(rows):,} row(s) from {rows[0].get('id', 'here')} on stay as they were, because "
            f"your edits here do not fit the new cut, which has {new:.300}."
        )
        merged.notes.append(Omission(KEPT, *_span_of_all(clips or rows), message))


def _shared_changes(entries: list[Entry], clips: list[Row], labels: set[str]) -> Row | None:
    """The edits that hold for any part of a stretch, or None if it has others."""
    if not any(entry.is_edited for entry in entries):
        return {}
    changes = entries[0].changes
    if not clips or not changes.keys() <= labels:
        return None
    if not all(entry.cut and entry.now and entry.changes == changes for entry in entries):
        return None
    if _has_more_speech(clips, entries) or len({clip.get("speaker") for clip in clips}) > 1:
        return None
    return changes


def _has_more_speech(clips: list[Row], entries: list[Entry]) -> bool:
    old = _span_of_all(entry.cut for entry in entries if entry.cut)
    new = _span_of_all(clips)
    return max(old.start - new.start, new.end - old.end) > _SAME_PAUSE_SECONDS


def _label_columns(entries: list[Entry]) -> set[str]:
    """Return the added columns that hold for any part of a row: a mood, but not a translation."""
    values = defaultdict(list)
    for entry in entries:
        for column, value in entry.changes.items():
            if role_of(column) is None:
                values[column].append(repr(value))
    # A label's values repeat.
    repeating = {column for column, own in values.items() if 2 * len(set(own)) <= len(own)}
    return {"speaker", "language", *repeating}


def _unplaced_note(entry: Entry) -> Omission:
    row = entry.now or entry.cut or {}
    advice = "Your row is in manifest.old." if entry.now else "If it is back, delete it again."
    message = (
        f'the recording has changed, and the clip "{row.get("text")!s:.200}" that you '
        f"{'had' if entry.now else 'deleted'} at this time has no sure place in it. {advice}"
    )
    start = span_of(row).start
    return Omission(UNPLACED, start, start, message)


def _is_borne_out(row: Row, clips: list[Row]) -> bool:
    """Whether the row's text lies in that of the clips just as its times lie in theirs."""
    text = str(row.get("text") or "")
    whole = " ".join(clip["text"] for clip in clips)
    own = span_of(row)
    outer = _span_of_all(clips)
    return (
        f" {text} " in f" {whole} "
        and whole.startswith(text) == math.isclose(own.start, outer.start, abs_tol=0.002)
        and whole.endswith(text) == math.isclose(own.end, outer.end, abs_tol=0.002)
    )


def _holes(whole: Span, parts: list[Span]) -> Iterator[Span]:
    """What the sorted `parts` leave of `whole`."""
    reached = whole.start
    for part in filter(whole.overlaps, parts):
        if part.start > reached:
            yield Span(reached, part.start)
        reached = max(reached, part.end)
    if reached < whole.end:
        yield Span(reached, whole.end)


def _span_of_all(rows: Iterable[Row]) -> Span:
    spans = [span_of(row) for row in rows]
    return Span(min(span.start for span in spans), max(span.end for span in spans))


def _words(row: Row) -> str:
    return " ".join(plain_words(str(row.get("text") or "")))
