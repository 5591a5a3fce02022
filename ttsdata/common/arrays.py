"""Arithmetic on positions, and quick ways to read and replace Arrow's columns."""

import functools
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
_Whole = TypeVar("_Whole", int, Ints)
STRING = pa.large_string()


def ceil_div(total: _Whole, size: int | _Whole) -> _Whole:
    return -(-total // size)


def split_positions(starts: Ints, positions: Ints) -> list[tuple[int, Ints, Ints]]:
    """Divide positions among consecutive blocks, of which block `n` begins at `starts[n]`.

    Returns each block's number, the rows in it, and their places among `positions`.
    """
    if len(starts) == 2 or not len(positions):
        return [(0, positions, np.arange(len(positions)))]
    blocks = np.searchsorted(starts, positions, "right") - 1
    order = np.argsort(blocks, kind="stable")
    found = []
    for places in np.split(order, np.flatnonzero(np.diff(blocks[order])) + 1):
        block = int(blocks[places[0]])
        found.append((block, positions[places] - starts[block], places))
    return found


def gather_lists(found: Sequence[tuple[dict[str, list[Any]], Ints]]) -> dict[str, list[Any]]:
    """Undo `split_positions` for each block's lists. One that a block lacks is None there."""
    if len(found) == 1:
        return found[0][0]
    size = sum(len(places) for _, places in found)
    gathered: dict[str, list[Any]] = {}
    for lists, places in found:
        for name, values in lists.items():
            column = gathered.setdefault(name, [None] * size)
            for place, value in zip(places.tolist(), values, strict=True):
                column[place] = value
    return gathered


def gather_column(found: Sequence[tuple[pa.ChunkedArray, Ints]]) -> pa.ChunkedArray:
    """Undo `split_positions` for each block's column."""
    if len(found) == 1:
        return found[0][0]
    order = np.argsort(np.concatenate([places for _, places in found]), kind="stable")
    return concat_columns([column for column, _ in found]).take(order)


def concat_columns(columns: Sequence[pa.ChunkedArray]) -> pa.ChunkedArray:
    """Return the columns in a row, in a type that holds them all."""
    tables = [pa.table({"": column}) for column in columns]
    return pa.concat_tables(tables, promote_options="permissive")[""]


class Cells:
    """A column of text or numbers. A batch's few rows come several times as fast as by `take`."""

    def __init__(self, column: pa.Array | pa.ChunkedArray) -> None:
        if isinstance(column, pa.ChunkedArray):
            column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        self._is_text = not pa.types.is_integer(column.type)
        self.array = column.cast(pa.large_string()) if self._is_text else column
        self._nulls = column.null_count
        self._length = len(column)

    def at(self, rows: Sequence[int]) -> list[Any]:
        if self._nulls == self._length:
            return [None] * len(rows)
        if self._nulls:
            return [self.array[row].as_py() for row in rows]
        if not self._is_text:
            numbers = self._numbers
            return [numbers[row] for row in rows]
        ends, text = self._text
        return [text[ends[row] : ends[row + 1]].tobytes().decode() for row in rows]

    @functools.cached_property
    def _numbers(self) -> Any:
        return self.array.to_numpy().data

    @functools.cached_property
    def _text(self) -> tuple[Any, memoryview]:
        _, offsets, data = self.array.buffers()
        return memoryview(offsets).cast("q")[self.array.offset :], memoryview(data or b"")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.array,)


def with_column(table: pa.Table, name: str, column: pa.Array | pa.ChunkedArray) -> pa.Table:
    """Return the table with this column in place of the one of its name."""
    return table.set_column(table.column_names.index(name), name, column)


def as_list(column: pa.Array | pa.ChunkedArray) -> list[Any]:
    """The column's cells, several times as fast as by `to_pylist`."""
    return list(column.to_numpy(zero_copy_only=False).tolist())


def as_mask(column: pa.Array) -> Mask:
    return np.array(column.to_numpy(zero_copy_only=False))
