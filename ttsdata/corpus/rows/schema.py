"""The Arrow tables of a corpus, of its clips and of its skipped rows, and where they wait."""

import os
from collections.abc import Callable, Mapping
from typing import BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa

from ttsdata.audio.source import AUDIO_TYPE
from ttsdata.common.arrays import STRING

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
        kinds, messages = zip(*map(problems.__getitem__, rows), strict=True)
        taken = self.clips.take(rows)
        said = {"kind": pa.array(kinds, STRING), "message": pa.array(messages, STRING)}
        lost = {name: said[name] if name in said else taken[name] for name in SKIPPED_SCHEMA.names}
        for name in taken.column_names[len(CORPUS_SCHEMA) :]:
            lost[KEPT_PREFIX + name.removeprefix(KEPT_PREFIX)] = taken[name]
        clips = self.clips.filter(~np.isin(np.arange(len(self.clips)), rows))
        return CorpusTables(clips, stacked([self.skipped, pa.table(lost)]))


def stacked(tables: list[pa.Table]) -> pa.Table:
    """The tables one below another. A column that one lacks is null there."""
    return pa.concat_tables(tables, promote_options="default")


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
