"""Parquet as Hugging Face writes it: an `audio` struct of `bytes` and `path`, and a text."""

import itertools
import re
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ttsdata.corpus.parsing.records import ArrowColumns, embedded_audio, has_field, holds_bytes
from ttsdata.corpus.parsing.scan import FileHead, Scan
from ttsdata.errors import CorpusError, RemoteError
from ttsdata.io.files import file_name, folder_of, open_file

_ROWS_A_READ = 4000
_LEAST_REQUEST = 1 << 14  # bytes; small, so that reading the texts fetches no audio


def fits_file(head: FileHead) -> bool:
    return head.name.endswith(".parquet")


def read(path: str, scan: Scan) -> None:
    try:
        with open_file(path, _LEAST_REQUEST) as raw, pq.ParquetFile(raw, pre_buffer=False) as file:
            _read_file(file, path, scan)
    except RemoteError:
        raise
    except (pa.ArrowException, OSError, UnicodeError) as error:
        # Not a skipped row: it would count as one, and stand for thousands.
        raise CorpusError(
            f"{path} cannot be read as Parquet ({error}). Download it again, or move it away."
        ) from error


def _read_file(file: pq.ParquetFile, path: str, scan: Scan) -> None:
    columns = ArrowColumns(file.schema_arrow, scan, path)
    finder = scan.finder(folder_of(path))
    place = f"{scan.place(path)}, row "
    first = 0
    shard = re.sub(r"-of-\d+.*", "", file_name(path).rpartition(".")[0])
    for groups in _runs_of_groups(file.metadata):
        table = file.read_row_groups(groups, columns=columns.besides_audio, use_threads=False)
        names, embedded = _audio_cells(file, groups, columns.audio)
        cells = [(g, at) for g in groups for at in range(file.metadata.row_group(g).num_rows)]
        for at, row in enumerate(columns.rows(table, names, place, first)):
            if embedded[at]:
                cell = {"column": columns.audio, "row_group": cells[at][0], "row": cells[at][1]}
                row.audio = embedded_audio(path, row.audio, f"{shard}-{first + at}", cell)
            scan.rows.add(row, None if embedded[at] else finder.locate)
        first += len(cells)


def _runs_of_groups(metadata: pq.FileMetaData) -> Iterator[list[int]]:
    """The row groups to read together, since Hugging Face's have only 100 rows."""
    sizes = (metadata.row_group(group).num_rows for group in range(metadata.num_row_groups))
    ends = enumerate(itertools.accumulate(sizes))
    for _, run in itertools.groupby(ends, lambda item: item[1] // _ROWS_A_READ):
        yield [group for group, _ in run]


def _audio_cells(
    file: pq.ParquetFile, groups: list[int], audio: str | None
) -> tuple[list[Any], list[bool]]:
    """For each row, the path in its audio cell, and whether the cell holds the audio itself."""

    def cells(column: str, groups: list[int]) -> pa.ChunkedArray:
        table = file.read_row_groups(groups, columns=[column], use_threads=False)
        return table.flatten().column(0) if column not in table.schema.names else table[column]

    count = sum(file.metadata.row_group(group).num_rows for group in groups)
    paths = [None] * count
    embedded = [False] * count
    if audio is None:
        return paths, embedded
    kind = file.schema_arrow.field(audio).type
    if holds_bytes(kind):
        column = f"{audio}.bytes" if pa.types.is_struct(kind) else audio
        embedded = []
        for group in groups:
            metadata = file.metadata.row_group(group)
            if _has_no_nulls(metadata, column):
                embedded += [True] * metadata.num_rows
            else:
                embedded += cells(column, [group]).is_valid().to_pylist()
    if has_field(kind, "path"):
        paths = cells(f"{audio}.path", groups).to_pylist()
    elif pa.types.is_struct(kind) and not holds_bytes(kind):
        raise CorpusError(
            f"The column {audio!r} holds {kind}, not bytes or paths. Load the files with "
            "datasets, and pass the Dataset."
        )
    elif not holds_bytes(kind):
        paths = cells(audio, groups).to_pylist()
    return paths, embedded


def _has_no_nulls(group: pq.RowGroupMetaData, column: str) -> bool:
    """Whether the footer says that a column is full, which spares reading the audio."""
    chunks = map(group.column, range(group.num_columns))
    statistics = next(chunk.statistics for chunk in chunks if chunk.path_in_schema == column)
    return statistics is not None and statistics.has_null_count and statistics.null_count == 0
