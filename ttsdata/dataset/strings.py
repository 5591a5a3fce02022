"""A column of text that is read a few rows at a time."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa


class Strings:
    """A column of text, from which a batch's few rows come several times as fast as by `take`."""

    def __init__(self, column: pa.Array | pa.ChunkedArray) -> None:
        if isinstance(column, pa.ChunkedArray):
            column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        self.array = array = column.cast(pa.large_string())
        self._has_nulls, self._is_all_null = array.null_count > 0, array.null_count == len(array)
        if not self._is_all_null:
            _, offsets, data = array.buffers()
            self._ends = memoryview(offsets).cast("q")[array.offset :]
            self._text = memoryview(data or b"")

    def at(self, rows: Sequence[int]) -> list[Any]:
        if self._is_all_null:
            return [None] * len(rows)
        if self._has_nulls:
            return [self.array[row].as_py() for row in rows]
        ends, text = self._ends, self._text
        return [str(text[ends[row] : ends[row + 1]], "utf-8") for row in rows]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.array,)
