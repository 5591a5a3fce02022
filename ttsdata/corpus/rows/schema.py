"""The Arrow tables of a corpus, of its clips and of its skipped rows, and where they wait."""

import os
from collections.abc import Callable, Mapping
from typing import BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa

from ttsdata.audio.source import AUDIO_TYPE
from ttsdata.corpus.arrays import STRING

_LABELS = [("speaker", STRING), ("language", STRING), ("duration", pa.float64())]
CORPUS_SCHEMA = pa.schema(
    [("id", STRING), ("text", STRING), *_LABELS, ("where", STRING), ("audio", AUDIO_TYPE)]
)
PROBLEM_SCHEMA = pa.schema([(name, STRING) for name in ("id", "kind", "where", "message")])
# A problem keeps its row's labels, so that a selection can leave it out with the row.
SKIPPED_SCHEMA = pa.schema([*PROBLEM_SCHEMA, *_LABELS])
# It keeps the row's kept columns too, behind this, since one may be called "kind".
KEPT_PREFIX = "kept:"
# Takes a table, and returns a function that gives it back.
Spool = Callable[[pa.Table], Callable[[], pa.Table]]


class CorpusTables(NamedTuple):
    clips: pa.Table
    skipped: pa.Table

    def skipping(self, problems: Mapping[int, tuple[str, str]]) -> "CorpusTables":
        """Move the clips at these positions to the skipped rows, each with its kind and message."""
        if not problems:
            return self
        rows = sorted(problems)
        kinds = pa.array([problems[row][0] for row in rows], STRING)
        messages = pa.array([problems[row][1] for row in rows], STRING)
        lost = as_skipped(self.clips.take(rows), kinds, messages)
        clips = self.clips.filter(~np.isin(np.arange(len(self.clips)), rows))
        return CorpusTables(clips, stacked([self.skipped, lost]))


def audio_column(fields: Mapping[str, pa.Array]) -> pa.StructArray:
    """AudioSources from their paths, and from whichever other fields they have."""
    count = len(fields["path"])
    arrays = [fields[f.name] if f.name in fields else pa.nulls(count, f.type) for f in AUDIO_TYPE]
    return pa.StructArray.from_arrays(arrays, fields=list(AUDIO_TYPE))


def stacked(tables: list[pa.Table]) -> pa.Table:
    """The tables one below another. A column that one lacks is null there."""
    return pa.concat_tables(tables, promote_options="default")


def as_skipped(clips: pa.Table, kind: str | pa.Array, message: pa.Array) -> pa.Table:
    """Rows of a table of clips, as rows of a table of skipped ones."""
    kinds = pa.repeat(pa.scalar(kind, STRING), len(clips)) if isinstance(kind, str) else kind
    columns = {"kind": kinds, "message": message}
    skipped = {n: columns[n] if n in columns else clips[n] for n in SKIPPED_SCHEMA.names}
    for name in clips.column_names[len(CORPUS_SCHEMA) :]:
        skipped[KEPT_PREFIX + name.removeprefix(KEPT_PREFIX)] = clips[name]
    return pa.table(skipped)


def in_memory(table: pa.Table) -> Callable[[], pa.Table]:
    return lambda: table


def in_file(file: BinaryIO, table: pa.Table) -> Callable[[], pa.Table]:
    """Append a table to a file. It is read back and not mapped, which would count as memory."""
    start = file.seek(0, os.SEEK_END)
    options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
    with pa.ipc.new_stream(file, table.schema, options=options) as stream:
        stream.write_table(table)
    size = file.tell() - start

    def load() -> pa.Table:
        file.seek(start)
        options = pa.ipc.IpcReadOptions(use_threads=False)
        return pa.ipc.open_stream(file.read(size), options=options).read_all()

    return load
