"""Parquet as Hugging Face writes it: an `audio` struct of `bytes` and `path`, and a text."""

import itertools
import json
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ttsdata.corpus.clips import Clip
from ttsdata.corpus.columns import ROLES, add_file_row, add_values
from ttsdata.corpus.context import Head, Reading
from ttsdata.corpus.finder import audio_stem
from ttsdata.corpus.records import arrow_roles, has_field
from ttsdata.corpus.rows import BadRow, label
from ttsdata.errors import CorpusError

# Reading one clip reads its whole row group, so ours are small.
_GROUP_BYTES = 16 << 20
_GROUPS_A_FILE = 32
_STRING = {"dtype": "string", "_type": "Value"}
_FEATURES = {
    "id": _STRING,
    "audio": {"_type": "Audio"},
    "text": _STRING,
    "speaker": _STRING,
    "language": _STRING,
    "duration": {"dtype": "float64", "_type": "Value"},
}
_SCHEMA = pa.schema(
    {name: pa.string() for name in _FEATURES}
    | {"audio": pa.struct({"bytes": pa.binary(), "path": pa.string()}), "duration": pa.float64()},
    metadata={"huggingface": json.dumps({"info": {"features": _FEATURES}})},
)


def fits_file(head: Head) -> bool:
    return head.name.endswith(".parquet")


def read(path: str, reading: Reading) -> None:
    try:
        with pq.ParquetFile(path) as file:
            _read_file(file, path, reading)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        # Not a skipped row: it would count as one, and stand for thousands.
        raise CorpusError(
            f"{path} cannot be read as Parquet ({error}). Download it again, or move it away."
        ) from error


def _read_file(file: pq.ParquetFile, path: str, reading: Reading) -> None:
    names = arrow_roles(file.schema_arrow, reading.options.columns, path)
    finder, place = reading.finder(os.path.dirname(path)), reading.place(path)
    shard = re.sub(r"-of-\d+.*", "", os.path.basename(path).rpartition(".")[0])
    numbers = itertools.count()
    for group in range(file.num_row_groups):
        for row, (embedded, values) in enumerate(_group_rows(file, group, names)):
            number = next(numbers)
            where, id = f"{place}, row {number}", ""
            if not embedded:
                add_file_row(reading.rows, finder, where, map(values.get, ROLES))
                continue
            try:
                name = audio_stem(os.path.basename(values["audio"] or ""))
                id = label(values.get("id"), "id") or ""
                id = id or reading.rows.unused_id(name or f"{shard}-{number}")
                cell = {"column": names["audio"], "row_group": group, "row": row}
                add_values(reading.rows, id, values, path, where, cell)
            except BadRow as cause:
                reading.rows.malformed(where, cause, id)


def _group_rows(
    file: pq.ParquetFile, group: int, names: dict[str, str]
) -> Iterator[tuple[bool, dict[str, Any]]]:
    """For each row, whether it embeds its audio, and its values by role, audio as a path."""

    def cells(column: str) -> pa.ChunkedArray:
        table = file.read_row_group(group, columns=[column], use_threads=False)
        return table.flatten().column(0) if column not in table.schema.names else table[column]

    count = file.metadata.row_group(group).num_rows
    values = {role: cells(name).to_pylist() for role, name in names.items() if role != "audio"}
    values["audio"], embedded = [None] * count, [False] * count
    if audio := names.get("audio"):
        kind = file.schema_arrow.field(audio).type
        is_binary = pa.types.is_binary(kind) or pa.types.is_large_binary(kind)
        if is_binary or has_field(kind, "bytes"):
            column = audio if is_binary else f"{audio}.bytes"
            full = _has_no_nulls(file.metadata.row_group(group), column)
            embedded = [True] * count if full else cells(column).is_valid().to_pylist()
        if has_field(kind, "path"):
            values["audio"] = cells(f"{audio}.path").to_pylist()
        elif pa.types.is_struct(kind) and not has_field(kind, "bytes"):
            raise CorpusError(
                f"The column {audio!r} holds {kind}, not bytes or paths. Load the files with "
                "datasets, and pass the Dataset."
            )
        elif not is_binary and not pa.types.is_struct(kind):
            values["audio"] = cells(audio).to_pylist()
    rows = (dict(zip(values, row, strict=True)) for row in zip(*values.values(), strict=True))
    return zip(embedded, rows, strict=True)


def _has_no_nulls(group: pq.RowGroupMetaData, column: str) -> bool:
    """Ask the footer, which spares reading the audio."""
    chunks = map(group.column, range(group.num_columns))
    statistics = next(chunk.statistics for chunk in chunks if chunk.path_in_schema == column)
    return statistics is not None and statistics.has_null_count and statistics.null_count == 0


def write(clips: Iterable[Clip], folder: Path) -> None:
    shards = itertools.groupby(enumerate(_groups(clips)), lambda item: item[0] // _GROUPS_A_FILE)
    for shard, groups in shards:
        with pq.ParquetWriter(folder / f"clips-{shard:05d}.parquet", _SCHEMA) as writer:
            for _, rows in groups:
                writer.write_table(pa.Table.from_pylist(rows, _SCHEMA))


def _groups(clips: Iterable[Clip]) -> Iterator[list[dict[str, Any]]]:
    rows, size = [], 0
    for clip in clips:
        audio = {"bytes": clip.data, "path": f"{clip.stem}.{clip.extension}"}
        cells = (clip.id, audio, clip.text, clip.speaker, clip.language, clip.seconds)
        rows.append(dict(zip(_FEATURES, cells, strict=True)))
        if (size := size + len(clip.data)) >= _GROUP_BYTES:
            yield rows
            rows, size = [], 0
    if rows:
        yield rows
