"""A corpus in memory: an Arrow table of clips, one of skipped rows, and how notebooks show it."""

import base64
import functools
import html
import io
import operator
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, SupportsIndex, overload
from unicodedata import normalize

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc
import soundfile

from ttsdata.audio.decode import decode, measure
from ttsdata.audio.source import AudioSource
from ttsdata.corpus.parsing.records import read_records
from ttsdata.corpus.parsing.scan import ReadOptions, Scan
from ttsdata.corpus.row import Problem, brief
from ttsdata.corpus.rows.assembly import CorpusAssembly, Source, whole
from ttsdata.corpus.rows.collector import RowCollector
from ttsdata.corpus.rows.kept import ColumnKeeper, Keep, absent_column, kept_names, only_kept
from ttsdata.corpus.rows.schema import CORPUS_SCHEMA, PROBLEM_SCHEMA, SKIPPED_SCHEMA, CorpusTables
from ttsdata.corpus.selection import Filter, Names, Selection
from ttsdata.errors import AudioError, CorpusError, UsageError, printable, shortened

_SHOWN_ROWS = 10
_CELL_LENGTH = 300
_PLAYED_SECONDS = 60.0  # so that a notebook does not grow by a whole recording


@dataclass(frozen=True, slots=True, repr=False)
class Utterance:
    """One clip. `duration` is in seconds, as the manifest declares it, and often None.

    `extras` holds its cells of the columns that `keep=` asked for.
    """

    id: str
    audio: AudioSource
    text: str
    speaker: str | None = None
    language: str | None = None
    duration: float | None = None
    extras: dict[str, Any] = field(default_factory=dict, hash=False)

    def __repr__(self) -> str:
        labels = {"speaker": self.speaker, "language": self.language, "duration": self.duration}
        shown = {"id": self.id, "text": self.text, **labels, "extras": self.extras or None}
        known = [f"{name}={brief(value)}" for name, value in shown.items() if value is not None]
        return f"Utterance({', '.join(known)})"

    def _repr_html_(self) -> str:
        facts = {"id": self.id, "speaker": self.speaker, "language": self.language}
        facts |= self.extras
        known = ", ".join(f"{name}: {value}" for name, value in facts.items() if value is not None)
        text = f'<p dir="auto">{_escaped(self.text)}</p>'
        return f"<p>{_escaped(known)}</p>{text}{_player(self.audio)}"


class Corpus:
    """Clips with their transcripts. Get one from `read_corpus` or `Corpus.from_records`.

    It is a sequence of Utterances. `corpus[0]` and `corpus[id]` give one, and a slice a Corpus.

    Attributes:
        table: the clips as a `pyarrow.Table`.
        origin: names the paths and options that it was read with, whatever the files hold today
            and whatever was selected since. It is None for records.
        unkept_columns: the columns of the source that `keep=` could have asked for, and did not.
    """

    def __init__(
        self,
        table: pa.Table,
        skipped: pa.Table,
        origin: str | None = None,
        unkept_columns: tuple[str, ...] = (),
    ) -> None:
        self.table = table
        self.origin = origin
        self.unkept_columns = unkept_columns
        self._skipped = skipped

    @classmethod
    def from_records(cls, rows: Iterable[Mapping[str, Any]], *, keep: Keep = None) -> "Corpus":
        """Take mappings with `audio`, `text` and any other column that a manifest may have.

        Audio is a path, bytes, `(waveform, rate)` or Hugging Face's dict. A row without an id
        gets one from its file's name, or from a hash of its audio.
        """
        assembly = CorpusAssembly(ColumnKeeper(keep))
        assembly.begin_subset("", Source())
        collector = RowCollector(assembly)
        read_records(rows, Scan(os.getcwd(), "", ReadOptions(), collector))
        collector.finish()
        if not assembly.row_count:
            raise CorpusError("There are no records. Pass mappings with 'audio' and 'text'.")
        assembly.finish()
        return cls(*whole(assembly), None, assembly.keeper.unkept)

    @property
    def kept_columns(self) -> tuple[str, ...]:
        """The names of the columns of `table` that `keep=` asked for."""
        return tuple(name for name in self.table.column_names if name not in CORPUS_SCHEMA.names)

    @property
    def problem_table(self) -> pa.Table:
        """`problems` as an Arrow table, for a corpus that has very many."""
        return self._skipped.select(PROBLEM_SCHEMA.names)

    @functools.cached_property
    def problems(self) -> list[Problem]:
        """The rows that were skipped, none of which is in `table`."""
        return list(map(Problem, *self.problem_table.to_pydict().values()))

    def __len__(self) -> int:
        return len(self.table)

    @overload
    def __getitem__(self, key: SupportsIndex | str) -> Utterance: ...
    @overload
    def __getitem__(self, key: slice) -> "Corpus": ...
    def __getitem__(self, key: SupportsIndex | str | slice) -> "Utterance | Corpus":
        """A clip by its position or its id, or a slice as a Corpus."""
        if isinstance(key, slice):
            return self.take(range(len(self))[key])
        row = self._position(key) if isinstance(key, str) else operator.index(key)
        if not -len(self) <= row < len(self):
            raise IndexError(f"There is no clip {row} in a corpus of {len(self)}.")
        return _utterance(self.table.slice(row % len(self), 1).to_pylist()[0])

    def __contains__(self, clip: object) -> bool:
        if isinstance(clip, Utterance):
            return clip.id in self and self[clip.id] == clip
        return isinstance(clip, str) and _row_with_id(self.table, clip) >= 0

    def __iter__(self) -> Iterator[Utterance]:
        for batch in self.table.to_batches(max_chunksize=1024):
            yield from map(_utterance, batch.to_pylist())

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.table, self._skipped, self.origin, self.unkept_columns)

    def __repr__(self) -> str:
        return f"<Corpus of {_summary(self.table, len(self._skipped), self.kept_columns)}>"

    def _repr_html_(self) -> str:
        return _table_html(self.table, repr(self)[1:-1])

    def take(self, indices: npt.ArrayLike) -> "Corpus":
        """The clips at these positions, in this order, and no problems."""
        rows = np.asarray(indices)
        rows = np.arange(len(self))[rows if rows.size else slice(0)]
        no_problems = SKIPPED_SCHEMA.empty_table()
        return Corpus(self.table.take(rows), no_problems, self.origin, self.unkept_columns)

    def select(
        self,
        *,
        min_duration: float | None = None,
        max_duration: float | None = None,
        speakers: Names | None = None,
        languages: Names | None = None,
        exclude_ids: Names | None = None,
        where: pc.Expression | None = None,
    ) -> "Corpus":
        """The clips that meet every condition, and the problems of rows that might have.

        Durations are in seconds, ends included. A clip that declares none is measured, which
        opens its audio. `where` is an Arrow expression over the columns of `table`, such as
        `pyarrow.compute.field("snr") > 20`.
        """
        selection = Selection(min_duration, max_duration, speakers, languages, exclude_ids, where)
        return self.filtered(selection.filter_for([self.tables]))

    @property
    def tables(self) -> CorpusTables:
        """Internal: the clips, and the skipped rows with their labels."""
        return CorpusTables(self.table, self._skipped)

    def filtered(self, select: Filter) -> "Corpus":
        """Internal: what a Selection's filter leaves."""
        return Corpus(*select(self.tables), self.origin, self.unkept_columns)

    def keeping(self, keep: Keep) -> "Corpus":
        """Internal: what reading with this `keep=` would have given, if the columns are at hand."""
        names = kept_names(keep)
        if names is None:
            return self
        for name in names:
            if name in self.unkept_columns:
                raise UsageError(
                    f"keep: this Corpus was read without its column {name!r}. "
                    f"Pass keep={list(names)} to read_corpus too."
                )
            if name not in self.kept_columns:
                raise absent_column(name, [*self.kept_columns, *self.unkept_columns])
        unkept = [*self.unkept_columns, *(n for n in self.kept_columns if n not in names)]
        return Corpus(*only_kept(self.table, self._skipped, names), self.origin, tuple(unkept))

    def _position(self, id: str) -> int:
        row = _row_with_id(self.table, id)
        if row >= 0:
            return row
        row = _row_with_id(self._skipped, id)
        if row >= 0:
            raise KeyError(f"The row {id!r} was skipped. {self.problems[row]}")
        example = f" The ids look like {self[0].id!r}." if len(self) else ""
        raise KeyError(f"There is no clip {id!r}.{example}")


def _row_with_id(table: pa.Table, id: str) -> int:
    return int(pc.index(table["id"], normalize("NFC", id)).as_py())


def _utterance(row: dict[str, Any]) -> Utterance:
    id, text, speaker, language, duration, _, audio = map(row.pop, CORPUS_SCHEMA.names)
    return Utterance(id, AudioSource(**audio), text, speaker, language, duration, row)


def _summary(clips: pa.Table, skipped: int, kept: Iterable[str]) -> str:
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


def _table_html(clips: pa.Table, caption: str) -> str:
    """The first rows, without the columns that are empty in all of them."""
    first = clips.slice(0, _SHOWN_ROWS).drop_columns(["audio", "where"])
    names = [name for name in first.column_names if first[name].null_count < len(first)]
    rows = [
        _html_row("th", names),
        *(_html_row("td", r.values()) for r in first.select(names).to_pylist()),
    ]
    more = f"<p>and {len(clips) - _SHOWN_ROWS:,} more</p>" if len(clips) > _SHOWN_ROWS else ""
    return f"<p>{_escaped(caption)}</p><table>{''.join(rows)}</table>{more}"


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


def _html_row(tag: str, cells: Iterable[object]) -> str:
    start = f'<{tag} dir="auto" style="text-align: start">'
    return f"<tr>{''.join(f'{start}{_escaped(cell)}</{tag}>' for cell in cells)}</tr>"


def _escaped(value: object) -> str:
    """Users' text as HTML. A $ gets an element, or a notebook would set "$5 or $6" as a formula."""
    text = "" if value is None else shortened(str(value), _CELL_LENGTH)
    return html.escape(text).replace("$", "<span>$</span>")
