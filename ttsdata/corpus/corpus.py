"""A corpus in memory: one Arrow table of clips, and one of the rows that were skipped."""

import functools
import operator
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, SupportsIndex
from unicodedata import normalize

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from ttsdata.audio.decode import measure
from ttsdata.audio.source import AudioSource
from ttsdata.corpus.columns import Columns
from ttsdata.corpus.finder import AudioFinder
from ttsdata.corpus.records import read_records
from ttsdata.corpus.rows import PROBLEM_SCHEMA, SKIPPED_SCHEMA, Problem, Rows
from ttsdata.errors import AudioError, CorpusError, UsageError

Names = str | int | Iterable[str | int]


@dataclass(frozen=True, slots=True)
class Utterance:
    """One clip. `duration` is in seconds, as the manifest declares it, and often None."""

    id: str
    audio: AudioSource
    text: str
    speaker: str | None = None
    language: str | None = None
    duration: float | None = None


class Corpus:
    """Clips with their transcripts. Get one from `read_corpus` or `Corpus.from_records`.

    `origin` names the paths and options that it was read with, whatever the files hold today
    and whatever was selected since. It is None for records.
    """

    def __init__(self, table: pa.Table, skipped: pa.Table, origin: str | None = None) -> None:
        self.table = table
        self.origin = origin
        self._skipped = skipped

    @classmethod
    def from_records(cls, rows: Iterable[Mapping[str, Any]]) -> "Corpus":
        """Take mappings with `audio`, `text` and, if known, id, speaker, language and duration.

        Audio is a path, bytes, `(waveform, rate)` or Hugging Face's dict. A row without an id
        gets one from its file's name, or from a hash of its audio.
        """
        collected = Rows()
        read_records(rows, collected, AudioFinder(os.getcwd()), Columns())
        corpus = cls(*collected.tables())
        if not len(corpus) and not len(corpus.problem_table):
            raise CorpusError("There are no records. Pass mappings with 'audio' and 'text'.")
        return corpus

    @property
    def problem_table(self) -> pa.Table:
        return self._skipped.select(PROBLEM_SCHEMA.names)

    @functools.cached_property
    def problems(self) -> list[Problem]:
        """The rows that were skipped, none of which is in `table`."""
        return list(map(Problem, *self.problem_table.to_pydict().values()))

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, index: SupportsIndex) -> Utterance:
        row = operator.index(index)
        if not -len(self) <= row < len(self):
            raise IndexError(f"There is no clip {row} in a corpus of {len(self)}.")
        return _utterance(self.table.slice(row % len(self), 1).to_pylist()[0])

    def __iter__(self) -> Iterator[Utterance]:
        for batch in self.table.to_batches(max_chunksize=1024):
            yield from map(_utterance, batch.to_pylist())

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.table, self._skipped, self.origin)

    def __repr__(self) -> str:
        return f"<Corpus of {len(self)} clips, {len(self._skipped)} rows skipped>"

    def take(self, indices: npt.ArrayLike) -> "Corpus":
        """The clips at these positions, in this order, and no problems."""
        rows = np.asarray(indices)
        rows = np.arange(len(self))[rows if rows.size else slice(0)]
        return Corpus(self.table.take(rows), SKIPPED_SCHEMA.empty_table(), self.origin)

    def select(
        self,
        *,
        min_duration: float | None = None,
        max_duration: float | None = None,
        speakers: Names | None = None,
        languages: Names | None = None,
        exclude_ids: Names | None = None,
    ) -> "Corpus":
        """The clips that meet every condition, and the problems of rows that might have.

        Durations are in seconds, ends included. A clip that declares none is measured, which
        opens its audio.
        """
        if min_duration is not None and max_duration is not None and min_duration > max_duration:
            raise UsageError(f"min_duration {min_duration} is above max_duration {max_duration}.")
        conditions: list[pc.Expression] = []
        for column, names in (("speaker", speakers), ("language", languages)):
            if names is not None:
                wanted = self._present(column, _names(names))
                conditions.append(pc.field(column).isin(pa.array(wanted, pa.large_string())))
        table, skipped = self.table, self._skipped
        # A malformed row has no labels to go by, so it might have been selected.
        unknown = pc.field("kind") == "malformed_row"
        for condition in conditions:
            table, skipped = table.filter(condition), skipped.filter(condition | unknown)
        if exclude_ids is not None:
            ids = _names(exclude_ids)
            kept = ~pc.field("id").isin(pa.array(ids, pa.large_string()))
            table, skipped = table.filter(kept), skipped.filter(kept)
        if min_duration is not None or max_duration is not None:
            low = float(min_duration or 0)
            high = np.inf if max_duration is None else float(max_duration)
            if not 0 <= low <= high:
                raise UsageError(f"Durations are seconds from 0 up, not {low} to {high}.")
            table, skipped = _within(table, skipped, low, high)
        return Corpus(table, skipped, self.origin)

    def _present(self, column: str, wanted: list[str]) -> list[str]:
        tables = (self.table, self._skipped)
        present = {name for t in tables for name in t[column].drop_null().unique().to_pylist()}
        if absent := [name for name in wanted if name not in present]:
            shown = ", ".join(sorted(present)[:30]) + (", ..." if len(present) > 30 else "")
            raise UsageError(
                f"No clip has the {column} {absent[0]!r}. "
                + (f"The corpus has: {shown}." if present else f"The corpus names no {column}s.")
            )
        return wanted


def _utterance(row: dict[str, Any]) -> Utterance:
    audio = AudioSource(**row["audio"])
    return Utterance(
        row["id"], audio, row["text"], row["speaker"], row["language"], row["duration"]
    )


def _names(names: Names) -> list[str]:
    listed = [names] if isinstance(names, str | int) else names
    return sorted({normalize("NFC", str(name)) for name in listed})


def _within(
    table: pa.Table, skipped: pa.Table, low: float, high: float
) -> tuple[pa.Table, pa.Table]:
    """Filter by duration. A clip that cannot be measured becomes a skipped row."""
    durations = np.array(table["duration"].to_numpy())
    failures = []
    for index in np.flatnonzero(np.isnan(durations)):
        row = table.slice(index, 1).to_pylist()[0]
        try:
            durations[index] = measure(AudioSource(**row["audio"]))
        except AudioError as error:
            failures.append({**row, "kind": error.kind, "message": str(error)})
    declared = pc.field("duration")
    skipped = skipped.filter(declared.is_null() | ((declared >= low) & (declared <= high)))
    return (
        table.filter((durations >= low) & (durations <= high)),
        pa.concat_tables([skipped, pa.Table.from_pylist(failures, SKIPPED_SCHEMA)]),
    )
