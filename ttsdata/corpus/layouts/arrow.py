"""A folder that `datasets` wrote with `save_to_disk`. The audio is read where it lies."""

import itertools
import json
import os
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from ttsdata.corpus.parsing.lines import short_text
from ttsdata.corpus.parsing.records import ArrowColumns, embedded_audio, has_field, locate_any
from ttsdata.corpus.parsing.scan import Scan
from ttsdata.corpus.row import listed
from ttsdata.errors import CorpusError, RemoteError
from ttsdata.io.files import file_name, files_in, folder_of, open_file
from ttsdata.io.urls import is_url


def fits_folder(folder: str, files: list[str]) -> bool:
    return "state.json" in files and any(name.endswith(".arrow") for name in files)


def read(path: str, scan: Scan) -> None:
    state = os.path.join(path, "state.json")
    try:
        names = [
            entry["filename"] for entry in json.loads(short_text(state, "utf-8"))["_data_files"]
        ]
        lost = set(names) - set(files_in(path))
    except (ValueError, KeyError, TypeError, FileNotFoundError) as error:
        raise CorpusError(f"{state} is not as save_to_disk writes it ({error!r}).") from error
    if lost:
        raise CorpusError(f"{path} lacks {listed(lost)}. Copy the folder again.")
    for name in names:
        file = os.path.join(path, name)
        try:
            _read_file(file, scan)
        except RemoteError:
            raise
        except (pa.ArrowException, OSError) as error:
            raise CorpusError(
                f"{file} cannot be read as Arrow ({error}). Copy it again."
            ) from error


def _read_file(path: str, scan: Scan) -> None:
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
            names, spans = _audio_cells(batch[columns.audio], content)
        for at, row in enumerate(columns.rows(batch, names, f"{scan.place(path)}, row ", first)):
            if spans[at]:
                row.audio = embedded_audio(path, row.audio, f"{shard}-{first + at}", spans[at])
            scan.rows.add(row, None if spans[at] else partial(locate_any, finder))
        first += len(batch)


def _audio_cells(cells: pa.Array, content: pa.Buffer) -> tuple[list[Any], list[Any]]:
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
