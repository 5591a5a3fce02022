"""A whole corpus through a TextConverter, a slice at a time, so no row stays a Python object."""

import dataclasses
import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ttsdata.common.executors import available_cores, check_executor, open_executor
from ttsdata.errors import TTSDataError, UsageError, UsageTypeError
from ttsdata.frontend.converter import TextConverter
from ttsdata.frontend.report import TextReport
from ttsdata.frontend.scripts import is_in_capitals
from ttsdata.tokenizers.base import checked_text, checked_texts

# Small enough for a slice's arrays to stay in the processor's cache.
_ROWS = 1024
# A process is worth starting for this many rows: few if each is slow, and many if not.
_SLOW_ROWS_A_WORKER, _ROWS_A_WORKER = 1024, 50_000


@dataclass(frozen=True)
class SpokenTexts:
    """A corpus as a tokenizer gets it. The columns are Arrow large strings, one entry a row."""

    #: The spoken text, or its phonemes.
    texts: pa.Array
    #: int32 lengths in tokens, without sampling.
    tokens: NDArray[np.int32]
    #: Whether nothing but white space or the special tokens is left.
    is_blank: NDArray[np.bool_]
    #: The distinct characters that still become the unknown token; "" if none does.
    unknown: pa.Array
    #: The distinct letters that were folded; "" if none was.
    folded: pa.Array
    #: The stretches whose reading is a guess, a line for each; "" if there is none.
    doubts: pa.Array
    #: Why the row cannot be read, which makes the report refuse the corpus; "" if it can.
    faults: pa.Array
    report: TextReport

    def to_table(self) -> pa.Table:
        """The columns, with the report in the schema's metadata."""
        columns = {name: column for name, column in vars(self).items() if name != "report"}
        return pa.table(columns, metadata={"report": json.dumps(self.report.to_dict())})

    @classmethod
    def from_table(cls, table: pa.Table) -> Self:
        """What `to_table` was called on. A mapped table's texts are not copied."""
        columns = {
            name: column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
            for name, column in zip(table.column_names, table.columns, strict=True)
        }
        for name in ("tokens", "is_blank"):
            columns[name] = columns[name].to_numpy(zero_copy_only=False, writable=True)
        report = TextReport.from_dict(json.loads(table.schema.metadata[b"report"]))
        return cls(**columns, report=report)


@dataclass(frozen=True)
class TextColumns:
    """A corpus's texts, languages and ids, as lists or Arrow arrays. The last two may be None."""

    texts: Any
    languages: Any
    ids: Any

    def __post_init__(self) -> None:
        for name, column in vars(self).items():
            if column is None and name != "texts":
                continue
            if isinstance(column, str | bytes) or not hasattr(column, "__len__"):
                raise UsageTypeError(
                    f"{name} must be a list with an entry a row, not {column!r:.60}."
                )
            if len(column) != len(self.texts):
                raise UsageError(f"There are {len(self.texts)} texts, but {len(column)} {name}.")

    def take(self, rows: range, default: str) -> tuple[list[str], list[str], Sequence[str]]:
        """Some rows' texts, their languages or else `default`, and their ids."""
        names, texts = _LazyIds(self.ids, rows), _slice(self.texts, rows)
        try:
            checked_texts(texts)
        except TTSDataError:
            for text, name in zip(texts, names, strict=True):
                checked_text(text, f"The text of {name}")
        if self.languages is None:
            return texts, [default] * len(rows), names
        return texts, [tag or default for tag in _slice(self.languages, rows)], names


def languages_by_count(languages: pa.Array | pa.ChunkedArray, default: str) -> list[str]:
    """The distinct tags of a column, the commonest first. Rows without one count as `default`."""
    counts = pc.value_counts(languages.fill_null(default)).to_pylist()
    return [row["values"] for row in sorted(counts, key=lambda row: -row["counts"])]


def read_all(
    converter: TextConverter, columns: TextColumns, num_workers: int | None
) -> SpokenTexts:
    report, tables = converter.new_report(), []
    for part in _read_slices(converter, columns, num_workers):
        report.merge(part.report)
        tables.append(dataclasses.replace(part, report=TextReport()).to_table())
    whole = SpokenTexts.from_table(pa.concat_tables(tables))
    return dataclasses.replace(whole, report=report)


# Forked workers find their work here, so that a user's function need not be picklable.
_JOBS: dict[int, tuple[TextConverter, TextColumns]] = {}


def _read_slices(
    converter: TextConverter, columns: TextColumns, num_workers: int | None
) -> Iterator[SpokenTexts]:
    check_executor("local", num_workers)
    size, settings = len(columns.texts), converter.settings
    starts = range(0, max(size, 1), _ROWS)
    if num_workers is None:
        is_slow = callable(settings.normalizer) or settings.g2p
        worth = size // (_SLOW_ROWS_A_WORKER if is_slow else _ROWS_A_WORKER)
        num_workers = min(available_cores(), worth)
    workers = min(num_workers, len(starts)) if sys.platform == "linux" else 0
    _JOBS[job := id(columns)] = converter, columns
    try:
        # The first slice loads the rules and fills the converter's tables, for all to inherit.
        yield _read_slice((job, 0))[1]
        with open_executor("local", workers if workers > 1 else 0, clips=size) as executor:
            parts = dict(executor.map(_read_slice, ((job, start) for start in starts[1:])))
        yield from (parts.pop(start) for start in starts[1:])
    finally:
        del _JOBS[job]


def _read_slice(task: tuple[int, int]) -> tuple[int, SpokenTexts]:
    (converter, columns), start = _JOBS[task[0]], task[1]
    settings, report = converter.settings, converter.new_report()
    rows = range(start, min(start + _ROWS, len(columns.texts)))
    written, tags, ids = columns.take(rows, settings.language)
    texts, tokens, notes = converter.convert(written, tags, ids, report)
    report.count_rows(written)
    if settings.lowercase is None and (settings.g2p or not settings.has_phonemes):
        # A user's function may have changed the case. Our own rules add words in lower case.
        cased = texts if settings.function and not settings.g2p else written
        for row in (n for n, text in enumerate(cased) if text.isupper() and is_in_capitals(text)):
            report.remark("capitals", "", ids[row], written[row])

    def column(value: Any) -> pa.Array:
        values = [""] * len(rows)
        for row, noted in notes.items():
            values[row] = value(noted)
        return pa.array(values, pa.large_string())

    spoken = pa.array(texts, pa.large_string())
    is_empty = tokens <= len(settings.tokenizer.encode(""))
    return start, SpokenTexts(
        spoken,
        tokens.astype(np.int32),
        is_empty | np.asarray(pc.utf8_is_space(spoken), bool),
        column(lambda noted: noted.unknown),
        column(lambda noted: noted.folded),
        column(lambda noted: "\n".join(noted.doubts)),
        column(lambda noted: noted.fault),
        report,
    )


class _LazyIds(Sequence[str]):
    """A slice's ids, fetched only if a row has something to report."""

    def __init__(self, ids: Any, rows: range) -> None:
        self._ids, self._rows = ids, rows
        self._fetched: list[Any] | None = None

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: Any) -> Any:
        if self._ids is None:
            return f"row {self._rows[index]}"
        if self._fetched is None:
            self._fetched = _slice(self._ids, self._rows)
        return str(self._fetched[index])


def _slice(column: Any, rows: range) -> list[Any]:
    part = column[rows.start : rows.stop]
    return list(part.to_pylist() if hasattr(part, "to_pylist") else part)
