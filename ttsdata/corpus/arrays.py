"""Small operations on Arrow columns of text, for reading in bulk."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ttsdata.common.arrays import Ints, Mask

STRING = pa.large_string()


def split_lines(block: str) -> pa.Array:
    """Each line with its "\\n", all in one buffer."""
    data = block.encode() + b"\n"
    ends = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n")) + 1
    offsets = np.concatenate([[0], ends], dtype=np.int64)
    return pa.LargeStringArray.from_buffers(len(ends), pa.py_buffer(offsets), pa.py_buffer(data))


def joined(*parts: str | pa.Array) -> pa.Array:
    """Texts and columns, end to end."""
    cast = (pa.scalar(p, STRING) if isinstance(p, str) else p.cast(STRING) for p in (*parts, ""))
    return pc.binary_join_element_wise(*cast)


def as_list(column: pa.Array | pa.ChunkedArray) -> list[Any]:
    """The column's cells, several times as fast as by `to_pylist`."""
    return list(column.to_numpy(zero_copy_only=False).tolist())


def as_mask(column: pa.Array) -> Mask:
    return np.array(column.to_numpy(zero_copy_only=False))


def may_hold(column: pa.Array, text: str) -> bool:
    """False if no cell holds the text. One search of the buffer is far quicker than Arrow's."""
    return text.encode() in bytes(column.buffers()[2] or b"")


def masked(column: pa.Array, mask: Mask) -> pa.Array:
    return column if mask.all() else column.filter(mask)


def unzip(rows: pa.ListArray, width: int) -> list[pa.Array]:
    """The columns of rows that are all `width` cells wide."""
    cells = rows.flatten()
    return [cells.take(np.arange(at, len(cells), width)) for at in range(width)]


def _offsets(column: pa.Array) -> Ints:
    return np.frombuffer(column.buffers()[1], np.int64, len(column) + 1, 8 * column.offset)


def last_mark(mark: str, column: pa.Array) -> Ints:
    """Where in the column's buffer each text's last `mark` is: before its start, if it has none."""
    marks = np.flatnonzero(np.frombuffer(column.buffers()[2], np.uint8) == ord(mark))
    return np.concatenate([[-1], marks])[np.searchsorted(marks, _offsets(column)[1:])]


def cut(column: pa.Array, places: Ints) -> tuple[pa.Array, pa.Array]:
    """Each text before and after its place in the buffer. Far quicker than Arrow's splitting."""
    offsets = np.repeat(_offsets(column), 2)[:-1]  # two halves for each text
    count = 2 * len(column)
    offsets[1::2] = np.maximum(offsets[1::2], places)
    halves = pa.LargeStringArray.from_buffers(count, pa.py_buffer(offsets), column.buffers()[2])
    return halves.take(np.arange(0, count, 2)), halves.take(np.arange(1, count, 2))
