"""The files that Hugging Face's `datasets` writes: Parquet, and the Arrow of `save_to_disk`."""

import itertools
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ttsdata.corpus.finding.names import audio_stem
from ttsdata.corpus.parsing.lines import short_text
from ttsdata.corpus.parsing.records import ArrowColumns, has_field, holds_bytes, locate_any
from ttsdata.corpus.parsing.scan import Scan
from ttsdata.corpus.row import FoundAudio, listed
from ttsdata.errors import CorpusError, RemoteError
from ttsdata.io.files import file_name, files_in, folder_of, open_file
from ttsdata.io.urls import is_url

_ROWS_A_READ = 4000
_LEAST_REQUEST = 1 << 14  # bytes; small, so that reading the texts fetches no audio


def read_parquet(path: str, scan: Scan) -> None:
    """Parquet as Hugging Face writes it: an `audio` struct of `bytes` and `path`, and a text."""
    with _refusing_damage(path, "Parquet"), open_file(path, _LEAST_REQUEST) as raw:
        _read_parquet_file(pq.ParquetFile(raw, pre_buffer=False), path, scan)


@contextmanager
def _refusing_damage(path: str, format: str) -> Iterator[None]:
    """A damaged file is not a skipped row: it would count as one, and stand for thousands."""
    try:
        yield
    except RemoteError:
        raise
    except (pa.ArrowException, OSError, UnicodeError) as error:
        message = f"{path} cannot be read as {format} ({error}). Download it again, or remove it."
        raise CorpusError(message) from error


def _read_parquet_file(file: pq.ParquetFile, path: str, scan: Scan) -> None:
    columns = ArrowColumns(file.schema_arrow, scan, path)
    finder = scan.finder(folder_of(path))
    place = f"{scan.place(path)}, row "
    first = 0
    shard = re.sub(r"-of-\d+.*", "", file_name(path).rpartition(".")[0])
    for groups in _runs_of_groups(file.metadata):
        table = file.read_row_groups(groups, columns=columns.besides_audio, use_threads=False)
        names, embedded = _parquet_audio(file, groups, columns.audio)
        cells = [(g, at) for g in groups for at in range(file.metadata.row_group(g).num_rows)]
        for at, row in enumerate(columns.rows(table, names, place, first)):
            if embedded[at]:
                cell = {"column": columns.audio, "row_group": cells[at][0], "row": cells[at][1]}
                row.audio = _embedded_audio(path, row.audio, f"{shard}-{first + at}", cell)
            scan.rows.add(row, None if embedded[at] else finder.locate)
        first += len(cells)


def _runs_of_groups(metadata: pq.FileMetaData) -> Iterator[list[int]]:
    """The row groups to read together, since Hugging Face's have only 100 rows."""
    sizes = (metadata.row_group(group).num_rows for group in range(metadata.num_row_groups))
    ends = enumerate(itertools.accumulate(sizes))
    for _, run in itertools.groupby(ends, lambda item: item[1] // _ROWS_A_READ):
        yield [group for group, _ in run]


def _parquet_audio(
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


def fits_arrow(folder: str, files: list[str]) -> bool:
    return "state.json" in files and any(name.endswith(".arrow") for name in files)


def read_arrow(path: str, scan: Scan) -> None:
    """A folder that `datasets` wrote with `save_to_disk`. The audio is read where it lies."""
    state = os.path.join(path, "state.json")
    try:
        entries = json.loads(short_text(state, "utf-8"))["_data_files"]
        names = [entry["filename"] for entry in entries]
        lost = set(names) - set(files_in(path))
    except (ValueError, KeyError, TypeError, FileNotFoundError) as error:
        raise CorpusError(f"{state} is not as save_to_disk writes it ({error!r}).") from error
    if lost:
        raise CorpusError(f"{path} lacks {listed(lost)}. Copy the folder again.")
    for name in names:
        file = os.path.join(path, name)
        with _refusing_damage(file, "Arrow"):
            _read_arrow_file(file, scan)


def _read_arrow_file(path: str, scan: Scan) -> None:
    if is_url(path):
        with open_file(path) as file:
            content = pa.py_buffer(file.read())
    else:
        content = pa.memory_map(path).read_buffer()
    reader = pa.ipc.open_stream(content)
    columns = ArrowColumns(reader.schema, scan, path)
    finder = scan.finder(folder_of(path))
    shard = file_name(path).partition("-of-")[0]
    first = 0
    for batch in reader:
        names = [None] * len(batch)
        spans = [None] * len(batch)
        if columns.audio:
            names, spans = _arrow_audio(batch[columns.audio], content)
        for at, row in enumerate(columns.rows(batch, names, f"{scan.place(path)}, row ", first)):
            if spans[at]:
                row.audio = _embedded_audio(path, row.audio, f"{shard}-{first + at}", spans[at])
            scan.rows.add(row, None if spans[at] else partial(locate_any, finder))
        first += len(batch)


def _arrow_audio(cells: pa.Array, content: pa.Buffer) -> tuple[list[Any], list[Any]]:
    """Each cell's path, and the place in the file of its bytes, if it has any."""
    if not has_field(cells.type, "bytes"):
        return cells.to_pylist(), [None] * len(cells)
    data = cells.field("bytes")
    _, offsets, values = data.buffers()
    start = values.address - content.address if values else 0
    if not 0 <= start < content.size:  # the file is compressed
        return cells.to_pylist(), [None] * len(cells)
    kind = np.int64 if pa.types.is_large_binary(data.type) else np.int32
    ends = np.frombuffer(offsets, kind)[data.offset :][: len(data) + 1].tolist()
    spans = [
        {"byte_offset": start + a, "byte_size": b - a} if b > a else None
        for a, b in itertools.pairwise(ends)
    ]
    has_paths = has_field(cells.type, "path")
    return cells.field("path").to_pylist() if has_paths else [None] * len(cells), spans


def _embedded_audio(path: str, name: Any, number: str, part: dict[str, Any]) -> FoundAudio:
    """Audio within the file at `path`. Its id is the name that it had, or else its number."""
    id = audio_stem(name.rpartition("/")[2]) if isinstance(name, str) else ""
    return FoundAudio(path, id or number, part=part, may_repeat=True)
