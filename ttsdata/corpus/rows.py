"""Collect the rows that a layout reads, and those it skips, into Arrow tables."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ttsdata.audio.source import AUDIO_TYPE

STRING = pa.large_string()
_LABELS = [("speaker", STRING), ("language", STRING), ("duration", pa.float64())]
CORPUS_SCHEMA = pa.schema(
    [("id", STRING), ("text", STRING), *_LABELS, ("where", STRING), ("audio", AUDIO_TYPE)]
)
PROBLEM_SCHEMA = pa.schema([(name, STRING) for name in ("id", "kind", "where", "message")])
# A problem keeps its row's labels, so that a selection can leave it out with the row.
SKIPPED_SCHEMA = pa.schema([*PROBLEM_SCHEMA, *_LABELS])

_CHUNK_ROWS = 4000


@dataclass(frozen=True, slots=True)
class Problem:
    """A row that was skipped. Its id is empty where the row was too broken to have one."""

    id: str
    kind: str
    where: str
    message: str

    def __str__(self) -> str:
        return f"{self.where}: {self.message}"


class BadRow(Exception):
    """Raised by the code that parses one row, and caught by the loop over rows."""


class Rows:
    """The rows of one corpus as they are read. Only the last few thousand are Python objects."""

    def __init__(self, *, language: str | None = None, require_audio: bool = True) -> None:
        self._language = language
        self._require_audio = require_audio
        self._made_up: Counter[str] = Counter()
        self._rows: list[tuple[Any, ...]] = []
        self._skips: list[tuple[Any, ...]] = []
        self._row_chunks = [CORPUS_SCHEMA.empty_table()]
        self._skip_chunks = [SKIPPED_SCHEMA.empty_table()]

    def add(
        self,
        id: str,
        text: str,
        path: str | None,
        where: str,
        speaker: str | None = None,
        language: str | None = None,
        duration: float | None = None,
        part: dict[str, Any] | None = None,
        missing: str | None = None,
    ) -> None:
        """Keep a row, or skip it if it has no text or no audio.

        `part` holds the fields of its AudioSource other than `path`, and `missing` says why
        its audio was not found.
        """
        id, text = normalize("NFC", id), normalize("NFC", text.strip())
        speaker = normalize("NFC", speaker) if speaker else None
        language = language or self._language
        if missing and self._require_audio:
            message = f"no audio for {id!r} {missing}"
            self.skip(id, "missing_audio", where, message, speaker, language, duration)
        elif not text:
            self.skip(id, "empty_text", where, f"no text for {id!r}.", speaker, language, duration)
        else:
            self._rows.append((id, text, speaker, language, duration, where, path, part))
            if len(self._rows) >= _CHUNK_ROWS:
                self._flush_rows()

    def add_columns(self, columns: Mapping[str, pa.Array], missing: pa.Array) -> None:
        """As `add`, for many rows that have a text and are in NFC."""
        language = columns["language"].fill_null(pa.scalar(self._language, STRING))
        table = pa.table({**columns, "language": language}, CORPUS_SCHEMA)
        if self._require_audio and missing.null_count < len(missing):
            lost = table.filter(missing.is_valid())
            names = pa.array(map(repr, lost["id"].to_numpy()), STRING, size=len(lost))
            message = joined("no audio for ", names, " ", missing.drop_null())
            self._skip_chunks.append(_as_skipped(lost, "missing_audio", message))
            table = table.filter(missing.is_null())
        self._row_chunks.append(table)

    @contextmanager
    def in_line_order(self) -> Iterator[None]:
        """Sort what is added and skipped meanwhile by the line numbers that end its places."""
        self._flush()
        rows, skips = len(self._row_chunks), len(self._skip_chunks)
        yield
        self._flush()
        if len(self._row_chunks) > rows + 1:
            self._row_chunks[rows:] = [_by_line(self._row_chunks[rows:])]
        if len(self._skip_chunks) > skips:
            self._skip_chunks[skips:] = [_by_line(self._skip_chunks[skips:])]

    def skip(
        self,
        id: str,
        kind: str,
        where: str,
        message: str,
        speaker: str | None = None,
        language: str | None = None,
        duration: float | None = None,
    ) -> None:
        self._skips.append((id, kind, where, message, speaker, language, duration))
        if len(self._skips) >= _CHUNK_ROWS:
            self._flush_skips()

    def unused_id(self, id: str) -> str:
        """Number the repeats of an id that we made up, since they are different clips."""
        self._made_up[id] += 1
        return id if self._made_up[id] == 1 else f"{id}~{self._made_up[id]}"

    def malformed(self, where: str, cause: object, id: str = "") -> None:
        self.skip(id, "malformed_row", where, str(cause))

    def tables(self) -> tuple[pa.Table, pa.Table]:
        """The rows kept and the rows skipped. Of rows that share an id, the first is kept."""
        self._flush()
        kept, duplicates = split_duplicates(pa.concat_tables(self._row_chunks))
        return kept, pa.concat_tables([*self._skip_chunks, duplicates])

    def _flush(self) -> None:
        self._flush_rows()
        self._flush_skips()

    def _flush_rows(self) -> None:
        rows, self._rows = self._rows, []
        if not rows:
            return
        try:
            self._row_chunks.append(_corpus_chunk(rows))
        except UnicodeEncodeError:  # half a surrogate pair, from a JSON escape or a file name
            for row in rows:
                if _escaped(row) == row:
                    self._rows.append(row)
                else:
                    self.malformed(row[5], "a name or the text is not valid Unicode.", row[0])
            self._flush_rows()

    def _flush_skips(self) -> None:
        skips, self._skips = self._skips, []
        if not skips:
            return
        try:
            self._skip_chunks.append(_skipped_chunk(skips))
        except UnicodeEncodeError:
            self._skip_chunks.append(_skipped_chunk([_escaped(skip) for skip in skips]))


def _escaped(row: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(
        cell.encode(errors="backslashreplace").decode() if isinstance(cell, str) else cell
        for cell in row
    )


def _skipped_chunk(skips: Sequence[tuple[Any, ...]]) -> pa.Table:
    return pa.table(list(zip(*skips, strict=True)), schema=SKIPPED_SCHEMA)


def _corpus_chunk(rows: Sequence[tuple[Any, ...]]) -> pa.Table:
    *columns, paths, parts = zip(*rows, strict=True)
    fields = {"path": pa.array(paths, STRING)}
    for name in set().union(*filter(None, parts)):
        values = [part.get(name) if part else None for part in parts]
        fields[name] = pa.array(values, AUDIO_TYPE.field(name).type)
    return pa.table([*columns, audio_column(fields)], schema=CORPUS_SCHEMA)


def audio_column(fields: Mapping[str, pa.Array]) -> pa.StructArray:
    """AudioSources from their paths, and from whichever other fields they have."""
    count = len(fields["path"])
    arrays = [fields[f.name] if f.name in fields else pa.nulls(count, f.type) for f in AUDIO_TYPE]
    return pa.StructArray.from_arrays(arrays, fields=list(AUDIO_TYPE))


def joined(*parts: str | pa.Array) -> pa.Array:
    """Texts and columns, end to end."""
    cast = (pa.scalar(p, STRING) if isinstance(p, str) else p.cast(STRING) for p in (*parts, ""))
    return pc.binary_join_element_wise(*cast)


def _as_skipped(table: pa.Table, kind: str, message: pa.Array) -> pa.Table:
    kinds = pa.repeat(pa.scalar(kind, STRING), len(table))
    table = table.append_column("kind", kinds).append_column("message", message)
    return table.select(SKIPPED_SCHEMA.names)


def _by_line(chunks: list[pa.Table]) -> pa.Table:
    table = pa.concat_tables(chunks)
    words = pc.split_pattern(table["where"], " ", max_splits=1, reverse=True)
    lines = pc.list_element(words, 1).cast(pa.int64()).to_numpy()
    return table.take(np.argsort(lines, kind="stable")) if (np.diff(lines) < 0).any() else table


def split_duplicates(table: pa.Table) -> tuple[pa.Table, pa.Table]:
    """The first row of each id, and the later ones as skipped rows."""
    encoded = table["id"].combine_chunks().dictionary_encode()
    if len(encoded.dictionary) == len(table):
        return table, SKIPPED_SCHEMA.empty_table()
    codes = encoded.indices.to_numpy()
    first_rows = np.unique(codes, return_index=True)[1][codes]
    repeated = first_rows != np.arange(len(table))
    later, first = table.filter(repeated), table["where"].take(first_rows[repeated])
    message = joined("the id '", later["id"], "' is already used at ", first, ".")
    return table.filter(~repeated), _as_skipped(later, "duplicate_id", message)


def label(value: Any, role: str) -> str | None:
    """An id, a speaker or a language, which a file may hold as a number."""
    if isinstance(value, str):
        return value.strip() or None
    if value is None or value != value:  # NaN is how pandas writes an empty cell
        return None
    if isinstance(value, int | float | np.number) and not isinstance(value, bool):
        return str(value).removesuffix(".0")
    raise BadRow(f"the {role} is {brief(value)}, not text or a number.")


def seconds(value: Any, role: str) -> float | None:
    """A time that is not negative, or None for an empty cell."""
    if value is None or value == "" or value != value:
        return None
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not 0 <= number < math.inf or value is True:
        raise BadRow(f"the {role} is {brief(value)}, not a number of seconds such as 2.5.")
    return number


def brief(value: object) -> str:
    """A value's repr, cut to fit in a message."""
    shown = repr(value[:80] if isinstance(value, str | bytes) else value)
    return shown if len(shown) <= 70 else shown[:67] + "..."
