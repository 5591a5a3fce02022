"""A shard: one array for each of a few hundred clips, such as their spectrograms."""

import json
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import xxhash
from numpy.typing import NDArray

from ttsdata.audio.identity import KEY
from ttsdata.common.arrays import ceil_div
from ttsdata.common.hashing import digest
from ttsdata.errors import RemoteError
from ttsdata.store.files import SHARDS, StoreFiles

_FACTS = [("fingerprint", KEY), ("stamp", KEY), ("samples", pa.int64()), ("note", pa.string())]
PLACE = [("offset", pa.int64()), ("length", pa.int32()), ("checksum", pa.uint64())]
# What a shard says of each clip, beside its `values`. Format 1 has only the first four.
ROW_SCHEMA = pa.schema([*_FACTS, ("seconds", pa.float64()), *PLACE])
MOST_CLIPS = 256
_FULL_BYTES = 64 << 20


class ClipFacts(NamedTuple):
    """What a shard records of a clip. `samples` counts after any trimming, `seconds` before."""

    fingerprint: bytes
    stamp: bytes
    samples: int
    note: str | None
    seconds: float | None


class ArrayType(NamedTuple):
    """What an array of one name has in all clips: the dtype, and every dimension but the first."""

    dtype: str
    shape: tuple[int, ...]

    @classmethod
    def of(cls, array: NDArray[Any]) -> "ArrayType":
        return cls(array.dtype.name, array.shape[1:])

    @property
    def row_bytes(self) -> int:
        return np.dtype(self.dtype).itemsize * math.prod(self.shape)


@dataclass(frozen=True)
class ShardSummary:
    """A shard without its values. Shards of a user's code that agree share a `generation`."""

    name: str
    size: int
    array_type: ArrayType
    generation: str
    rows: pa.Table


class ShardWriter:
    """Collects clips' arrays of one name, and writes a shard whenever it has enough."""

    def __init__(self, files: StoreFiles, prefix: str, generation: str) -> None:
        self._files = files
        self._prefix = prefix
        self._generation = generation
        self._facts: list[ClipFacts] = []
        self._arrays: list[NDArray[Any]] = []
        self._bytes = 0
        self.written: list[ShardSummary] = []

    def add(self, facts: ClipFacts, array: NDArray[Any]) -> None:
        first = self._arrays[0] if self._arrays else array
        if array.dtype != first.dtype or array.shape[1:] != first.shape[1:]:
            self.flush()
        self._facts.append(facts)
        self._arrays.append(np.ascontiguousarray(array))
        self._bytes += array.nbytes
        if self._bytes >= _FULL_BYTES or len(self._arrays) == MOST_CLIPS:
            self.flush()

    def flush(self) -> None:
        facts = self._facts
        arrays = self._arrays
        self._facts = []
        self._arrays = []
        self._bytes = 0
        if not arrays:
            return
        kind = ArrayType.of(arrays[0])
        joined = np.concatenate(arrays)
        starts = np.cumsum([0, *map(len, arrays)])
        items = pa.array(joined.reshape(-1).view(np.uint8 if joined.dtype == bool else kind.dtype))
        if kind.shape:
            items = pa.FixedSizeListArray.from_arrays(items, math.prod(kind.shape))
        values = pa.LargeListArray.from_arrays(starts, items)
        columns = [*zip(*facts, strict=True)]
        checksums = list(map(array_checksum, arrays))

        def table_at(first_byte: int) -> pa.Table:
            place = [first_byte + starts[:-1] * kind.row_bytes, np.diff(starts), checksums]
            rows = pa.table([*columns, *place], schema=ROW_SCHEMA)
            about = [*kind, self._generation]
            metadata = {"about": json.dumps(about), "rows": _rows_digest(rows, about)}
            return rows.append_column("values", values).replace_schema_metadata(metadata)

        table = table_at(_values_start(table_at(0), joined.nbytes))
        name, size = self._files.write(table, SHARDS, self._prefix)
        rows = table.select(ROW_SCHEMA.names).replace_schema_metadata()
        self.written.append(ShardSummary(name, size, kind, self._generation, rows))


def array_checksum(array: NDArray[Any]) -> int:
    return xxhash.xxh3_64_intdigest(array.data) if array.size else 0


def _values_start(table: pa.Table, nbytes: int) -> int:
    """Where in the file the values will lie: they end its only record batch, padded to 8."""
    sink = pa.MockOutputStream()
    with pa.ipc.new_file(sink, table.schema) as writer:
        writer.write_table(table)
        return int(sink.size()) - ceil_div(nbytes, 8) * 8


def _rows_digest(rows: pa.Table, about: list[Any]) -> str:
    numbers = (rows[name].to_numpy() for name in ["samples", *ROW_SCHEMA.names[4:]])
    return digest(about, rows["fingerprint"], rows["stamp"], rows["note"], *numbers)


def summarize(files: StoreFiles, name: str, size: int) -> ShardSummary:
    """Read and check a shard's rows. One of format 1 is read whole."""
    try:
        with files.open(name) as file:
            metadata = pa.ipc.open_file(file).schema.metadata
            if not metadata:
                return summarize_version_1(name, files.checked(name))
            options = pa.ipc.IpcReadOptions(included_fields=list(range(len(ROW_SCHEMA))))
            rows = pa.ipc.open_file(file, options=options).read_all()
        rows.validate(full=True)
        dtype, shape, generation = about = json.loads(metadata[b"about"])
        if rows.schema == ROW_SCHEMA and metadata[b"rows"].decode() == _rows_digest(rows, about):
            rows = rows.take(np.arange(len(rows))).replace_schema_metadata()  # frees the mapping
            return ShardSummary(name, size, ArrayType(dtype, tuple(shape)), generation, rows)
    except RemoteError:
        raise
    except (KeyError, TypeError, ValueError, MemoryError, OSError, pa.ArrowException):
        pass
    raise files.damaged(name, "is damaged")


def summarize_version_1(name: str, buffer: pa.Buffer) -> ShardSummary:
    """Work out where each clip's values lie, and their checksums, from a shard that is sound."""
    table = pa.ipc.open_file(buffer).read_all()
    values, starts = version_1_values(table)
    kind = ArrayType.of(values)
    first_byte = values.ctypes.data - buffer.address if values.size else 0
    columns = [
        *table.select([field for field, _ in _FACTS]).take(np.arange(len(table))).columns,
        pa.nulls(len(table), pa.float64()),
        first_byte + starts[:-1] * kind.row_bytes,
        np.diff(starts),
        list(map(array_checksum, np.split(values, starts[1:-1]))),
    ]
    return ShardSummary(name, buffer.size, kind, "", pa.table(columns, schema=ROW_SCHEMA))


def version_1_values(shard: pa.Table) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """All clips' values in a row, and where each clip's begin."""
    column = shard["values"].chunk(0)
    items = column.values
    starts = column.offsets.to_numpy()
    if pa.types.is_fixed_size_list(items.type):
        return items.values.to_numpy().reshape(-1, items.type.list_size), starts
    return items.to_numpy(), starts


def read_array(
    files: StoreFiles, shard: ShardSummary, offset: int, length: int, checksum: int
) -> NDArray[Any]:
    """One clip's array, without mapping or fetching its shard."""
    kind = shard.array_type
    data = files.read_range(shard.name, offset, length * kind.row_bytes)
    if len(data) == length * kind.row_bytes:
        array = np.frombuffer(data, kind.dtype).reshape(length, *kind.shape)
        if array_checksum(array) == checksum:
            return array
    files.suspect(shard.name)
    raise files.damaged(shard.name, "is damaged: a clip fails its checksum")
