"""The one place that says what a Row means: a clip, or a problem. Both become Arrow tables."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import chain, groupby, repeat
from typing import Any
from unicodedata import normalize

import pyarrow as pa

from ttsdata.audio.source import AUDIO_TYPE
from ttsdata.common.arrays import STRING
from ttsdata.corpus.hashes import NameCounter
from ttsdata.corpus.row import (
    MAX_LABEL,
    ZERO_BYTES,
    BadRow,
    FoundAudio,
    Row,
    brief,
    channel_number,
    label,
    language_tag,
    offset_suffix,
    seconds,
    transcript,
    untagged,
)
from ttsdata.corpus.rows.assembly import CorpusAssembly
from ttsdata.corpus.rows.kept import with_untyped_columns
from ttsdata.corpus.rows.schema import CORPUS_SCHEMA, SKIPPED_SCHEMA, CorpusTables
from ttsdata.corpus.subsets import SplitColumn
from ttsdata.errors import AudioError, warn, without_secrets

Labels = tuple[str | None, str | None, float | None]  # speaker, language, duration
Kept = Mapping[str, Any] | None
# Finds a row's recording from its audio cell or, where it has none, from its id.
Locate = Callable[[Any, str], FoundAudio]

_CHUNK_ROWS = 4000
_WIDTH = 9  # CORPUS_SCHEMA's columns, with the audio as its path and its part, and the kept cells


class RowCollector:
    """Takes the rows of one subset as they are read, and hands them on a few thousand at a time.

    `language` is for the rows that name none, and `splits` choose rows by their `split` cell.
    """

    def __init__(
        self,
        assembly: CorpusAssembly,
        *,
        language: str | None = None,
        require_audio: bool = True,
        splits: Sequence[str] = (),
    ) -> None:
        self.splits = SplitColumn(splits)
        self.language = language
        self.require_audio = require_audio
        self.assembly = assembly
        self._warnings: dict[str, tuple[str, int]] = {}
        self._made_up = NameCounter()
        # The cells of one clip after another, which is far quicker to cut into columns than tuples.
        self._cells: list[Any] = []
        self._skips: list[tuple[Any, ...]] = []

    def add(self, row: Row, locate: Locate | None = None) -> None:
        """Add the clip that a row describes, or the problem with it.

        Without `locate`, the row's audio is a FoundAudio already.
        """
        id = ""
        audio: Any = None
        try:
            if (row.split is not None or self.splits.asked) and not self.splits.admits(row.split):
                self._pass_over(row, locate)
                return
            id = own_id = "" if row.id is None else label(row.id, "id") or ""
            audio = row.audio if locate is None else locate(row.audio, id)
            if not id or row.audio is None:
                id = audio.id
            duration = None if row.duration is None else seconds(row.duration, "duration")
            part = audio.part
            if row.offset is not None or row.channel is not None or row.end is not None:
                start, duration = _start_and_duration(row, duration)
                channel = channel_number(row.channel)
                part = _sliced(part, start, duration, channel)
                if not own_id:
                    id += offset_suffix(start) + (f"-ch{channel}" if channel else "")
            if audio.may_repeat and not own_id:
                count = self._made_up.add(id)
                id = id if count == 1 else f"{id}~{count}"
            text = transcript(row.normalized_text, row.text)
            language = None if row.language is None else label(row.language, "language")
            if text[:1] == "[":
                text, tags = untagged(text)
                language = tags[0] if tags else language
            language = language_tag(language) if language else self.language
            speaker = None if row.speaker is None else label(row.speaker, "speaker")
            if "\0" in id or "\0" in text or (speaker and "\0" in speaker):
                raise BadRow(ZERO_BYTES)
            if len(id) > MAX_LABEL or (speaker and len(speaker) > MAX_LABEL):
                shown = f"id {brief(id)}" if len(id) > MAX_LABEL else f"speaker {brief(speaker)}"
                raise BadRow(f"the {shown} is over the limit of {MAX_LABEL:,} characters.")
        except (BadRow, AudioError) as error:
            kind = error.kind if isinstance(error, AudioError) else "malformed_row"
            self.skip(id[:MAX_LABEL], kind, row.where, str(error), kept=row.kept)
            self._note_times(row, audio)
            return
        id = normalize("NFC", id)
        speaker = speaker and normalize("NFC", speaker)
        labels = (speaker, language, duration)
        if audio.missing and self.require_audio:
            message = f"no audio for {id!r} {audio.missing}"
            self.skip(id, "missing_audio", row.where, message, labels, row.kept)
        elif not text:
            self.skip(id, "empty_text", row.where, f"no text for {id!r}.", labels, row.kept)
            self._note_times(row, audio)
        else:
            text = normalize("NFC", text)
            self._cells += id, text, *labels, row.where, audio.path, part, row.kept
            if len(self._cells) >= _CHUNK_ROWS * _WIDTH:
                self._flush()

    def add_clips(self, *columns: Iterable[Any]) -> None:
        """Add clips that are checked already, as CORPUS_SCHEMA's with a path and a part."""
        self._cells += chain.from_iterable(zip(*columns, repeat(None)))
        if len(self._cells) >= _CHUNK_ROWS * _WIDTH:
            self._flush()

    def _pass_over(self, row: Row, locate: Locate | None) -> None:
        """Leave out a row of another split, whose faults are no concern."""
        if row.offset is not None or row.end is not None:
            with suppress(BadRow, AudioError):
                id = label(row.id, "id") or ""
                self._note_times(row, row.audio if locate is None else locate(row.audio, id))

    def _note_times(self, row: Row, audio: FoundAudio | None) -> None:
        """A row that is left out still tells where the slice before it cannot run on."""
        for cell in (row.offset, row.end):
            with suppress(BadRow):
                if audio and (time := seconds(cell, "time")):
                    source = {"path": audio.path, "channel": channel_number(row.channel)}
                    self.assembly.open_slices.note({**(audio.part or {}), **source}, time)
                    return

    def skip(
        self,
        id: str,
        kind: str,
        where: str,
        message: str,
        labels: Labels = (None, None, None),
        kept: Kept = None,
    ) -> None:
        if "://" in id or "://" in message:
            id = without_secrets(id)
            message = without_secrets(message)
        self._skips.append((id, kind, where, message, *labels, kept))
        if len(self._skips) >= _CHUNK_ROWS:
            self._flush()

    def malformed(self, where: str, cause: object, id: str = "", kept: Kept = None) -> None:
        self.skip(id, "malformed_row", where, str(cause), kept=kept)

    def warn(self, message: str, where: str) -> None:
        """Note a guess or a change. The user hears each once, with a count and its first place."""
        first, count = self._warnings.get(message, (where, 0))
        self._warnings[message] = first, count + 1

    def finish(self) -> None:
        """Hand on the last rows, and give the warnings."""
        self._flush()
        for message, (first, count) in self._warnings.items():
            others = f" and {count - 1:,} more" if count > 1 else ""
            warn(f"{first}{others}: {message}")

    def _flush(self) -> None:
        columns = [self._cells[at::_WIDTH] for at in range(_WIDTH)]
        self._cells = []
        try:
            clips = _clip_table(columns)
        except UnicodeEncodeError:  # half a surrogate pair, from a JSON escape or a file name
            for clip in zip(*columns, strict=True):
                if _escaped(clip) == clip:
                    self._cells += clip
                else:
                    self.malformed(clip[5], "a name or the text is not valid Unicode.", clip[0])
            self._flush()
            return
        if len(clips) or self._skips:
            self.assembly.add(CorpusTables(clips, _skipped_table(self._skips)))
            self._skips = []


def _escaped(row: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(
        cell.encode(errors="backslashreplace").decode() if isinstance(cell, str) else cell
        for cell in row
    )


def _clip_table(cells: list[list[Any]]) -> pa.Table:
    *columns, paths, parts, kept = cells
    fields = {field.name: pa.nulls(len(paths), field.type) for field in AUDIO_TYPE}
    fields["path"] = pa.array(paths, STRING)
    for name in set().union(*filter(None, parts)):
        values = [part.get(name) if part else None for part in parts]
        fields[name] = pa.array(values, fields[name].type)
    audio = pa.StructArray.from_arrays(fields.values(), fields=list(AUDIO_TYPE))
    return with_untyped_columns(pa.table([*columns, audio], schema=CORPUS_SCHEMA), kept)


def _skipped_table(skips: Sequence[tuple[Any, ...]]) -> pa.Table:
    if not skips:
        return SKIPPED_SCHEMA.empty_table()
    # A file's lines are split some way ahead of its rows, and either may have problems.
    by_file = groupby(skips, lambda skip: re.sub(r"(line|item) \d+$", "", skip[2]))
    ordered = (sorted(own, key=lambda skip: (len(skip[2]), skip[2])) for _, own in by_file)
    *columns, kept = zip(*map(_escaped, chain.from_iterable(ordered)), strict=True)
    return with_untyped_columns(pa.table(columns, schema=SKIPPED_SCHEMA), kept)


def _start_and_duration(row: Row, duration: float | None) -> tuple[float | None, float | None]:
    start = seconds(row.offset, "offset")
    end = seconds(row.end, "end")
    if start is None and isinstance(row.offset, str) and duration is None:
        if end is not None:
            raise BadRow(f"the clip ends at {end:g} s, and its start is blank. Fill it in.")
        return 0.0, None  # an open slice, which is refused if others of its recording follow
    if end is None:
        return start, duration
    start = start or 0.0
    duration = round(end - start, 9)
    if duration <= 0:
        raise BadRow(f"the clip ends at {end:g} s, not after its start at {start:g} s.")
    return start, duration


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
