"""Read one audio cell of a Parquet file.

Parquet gives no less than a whole row group. In order, that is read once for all its cells. A group
that is read again after it served only a few is being shuffled, and is unpacked for random access.
"""

from dataclasses import dataclass

import pyarrow as pa

from ttsdata.audio import unpacked
from ttsdata.common.hashing import digest
from ttsdata.common.lru import RecentValues
from ttsdata.io.files import ByteRange, Cursor, open_file

_SHUFFLED_BELOW_SHARE = 0.25


@dataclass
class _Visit:
    """How many cells a row group has served since it was last read."""

    served: int = 0


_groups: RecentValues[pa.ChunkedArray] = RecentValues(2)
_visits: RecentValues[_Visit] = RecentValues(100_000)


def read_cell(path: str, column: str, row_group: int, row: int) -> bytes | None:
    """None for a cell that holds no bytes."""
    with open_file(path) as file:
        key = digest(file.state, column, row_group)
        cells = _groups.take(key)
        if cells is None and (data := unpacked.read(key, row, file)) is not None:
            return data
        visit = _visits.get(key, _Visit)
        if cells is None:
            cells, chunk = _read_group(file, column, row_group)
            if 0 < visit.served < _SHUFFLED_BELOW_SHARE * len(cells):
                unpacked.write(key, cells, file, chunk)
            visit.served = 0
    visit.served += 1
    _groups.put(key, cells)
    data = cells[row].as_py()
    return data if isinstance(data, bytes) else None


def _read_group(file: ByteRange, column: str, row_group: int) -> tuple[pa.ChunkedArray, range]:
    """The cells, and where they lie in the file if they are not compressed."""
    import pyarrow.parquet

    cursor = Cursor(file)
    with cursor.checked(), pyarrow.parquet.ParquetFile(cursor, pre_buffer=False) as parquet:
        is_struct = pa.types.is_struct(parquet.schema_arrow.field(column).type)
        leaf = f"{column}.bytes" if is_struct else column
        table = parquet.read_row_group(row_group, columns=[leaf], use_threads=False)
        group = parquet.metadata.row_group(row_group)
    chunk = next(c for c in map(group.column, range(group.num_columns)) if c.path_in_schema == leaf)
    start = chunk.dictionary_page_offset or chunk.data_page_offset
    size = chunk.total_compressed_size if chunk.compression == "UNCOMPRESSED" else 0
    return table.flatten().column(0), range(start, start + size)
