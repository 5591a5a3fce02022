"""A whole corpus through a Reader, a slice at a time, so that no row stays a Python object."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ttsdata.errors import UsageError, UsageTypeError
from ttsdata.frontend.reader import Reader, checked_rows
from ttsdata.frontend.report import Report

if TYPE_CHECKING:
    import pyarrow as pa

# Small enough for a slice's arrays to stay in the processor's cache.
_ROWS = 1024


@dataclass(frozen=True)
class Reading:
    """A corpus as a tokenizer gets it. The columns are Arrow large strings, one entry a row."""

    #: The spoken text.
    texts: "pa.Array"
    #: int32 lengths in tokens, without sampling.
    tokens: NDArray[np.int32]
    #: Whether nothing but white space or the special tokens is left.
    is_blank: NDArray[np.bool_]
    #: The distinct characters that still become the unknown token; "" if none does.
    unknown: "pa.Array"
    #: The distinct letters that were folded; "" if none was.
    folded: "pa.Array"
    report: Report


def read_all(reader: Reader, texts: Any, languages: Any, ids: Any, default: str) -> Reading:
    import pyarrow as pa
    import pyarrow.compute as pc

    check_columns(texts, languages, ids)
    report = reader.new_report()
    tokens = np.empty(len(texts), np.int32)
    columns: list[list[pa.Array]] = [[pa.array([], pa.large_string())] for _ in range(3)]
    for start in range(0, len(texts), _ROWS):
        rows = range(start, min(start + _ROWS, len(texts)))
        names = _Names(ids, rows)
        lines = reader.read(
            checked_rows(_slice(texts, rows), names),
            with_default(
                None if languages is None else _slice(languages, rows), default, len(rows)
            ),
            names,
            report,
        )
        tokens[start : rows.stop] = lines.tokens
        values = (lines.texts, _filled(lines.unknown, len(rows)), _filled(lines.folded, len(rows)))
        for column, strings in zip(columns, values, strict=True):
            column.append(pa.array(strings, pa.large_string()))
    spoken, unknown, folded = map(pa.concat_arrays, columns)
    is_blank = (tokens <= reader.empty_length) | np.asarray(pc.utf8_is_space(spoken), bool)
    return Reading(spoken, tokens, is_blank, unknown, folded, report)


def check_columns(texts: Any, languages: Any, ids: Any) -> None:
    for name, column in (("texts", texts), ("languages", languages), ("ids", ids)):
        if column is None and name != "texts":
            continue
        if isinstance(column, str | bytes) or not hasattr(column, "__len__"):
            raise UsageTypeError(f"{name} must be a list with an entry a row, not {column!r:.60}.")
        if len(column) != len(texts):
            raise UsageError(f"There are {len(texts)} texts, but {len(column)} {name}.")


def with_default(languages: Sequence[str | None] | None, default: str, rows: int) -> list[str]:
    return [default] * rows if languages is None else [tag or default for tag in languages]


class _Names(Sequence[str]):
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


def _filled(by_row: dict[int, str], rows: int) -> list[str]:
    filled = [""] * rows
    for row, value in by_row.items():
        filled[row] = value
    return filled
