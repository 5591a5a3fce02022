"""Where rows wait until the last has been read."""

import os
from collections.abc import Callable
from typing import BinaryIO

import pyarrow as pa

# Takes a table, and returns a function that gives it back.
Spool = Callable[[pa.Table], Callable[[], pa.Table]]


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
