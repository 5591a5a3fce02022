"""One part of a store: its index, and the readers of the shards that the index points into."""

import functools
import json
import mmap
import os
import weakref
from collections.abc import Collection
from concurrent.futures import Executor, Future
from typing import Any

import numpy as np
import psutil
import pyarrow as pa
from numpy.typing import NDArray

from ttsdata.common.arrays import Cells, Ints
from ttsdata.extract.vectors import SpeakerVectors
from ttsdata.store.files import HEADER, SHARDS, TABLES, StoreFiles
from ttsdata.store.header import Header, files_of
from ttsdata.store.remote import RemoteFiles
from ttsdata.store.shards import ArrayType, array_checksum, version_1_values

PLACE_COLUMNS = ("shard", "row", "offset", "length", "checksum")
KEPT = "kept:"  # before the name of a column that was kept from the corpus
_VERSION_1_PLACES = {"features": ("shard", "row"), "waveform": ("waveform_shard", "waveform_row")}
# Linux allows a process 65,530 mappings.
_MOST_MAPPED = 8192


class StorePart:
    """An index with a row for each clip. Opening it checks it against its checksum."""

    def __init__(self, files: StoreFiles, header: Header, name: str) -> None:
        self._files = files
        self._header = header
        self.index = files.table(name)
        self._cells: dict[str, Cells] = {}
        if files.is_remote and (lease := files.hold(name)):
            weakref.finalize(self, lease.close)
        self.sizes = files_of(self.index)
        if header.version == 1:
            held = {name.rpartition("-")[0] for name in self.sizes if name.startswith(SHARDS)}
            if held != {f"{SHARDS}/{array.prefix}" for array in header.arrays.values()}:
                raise files.damaged(HEADER, "is damaged: its settings are not those of the shards")
        # Made before workers fork, so that they share what is checked.
        self._readers = {array: self._new_reader(array) for array in header.arrays}

    def check_sizes(self) -> None:
        """Find a missing or truncated file before training. Only `prepare` reads the lengths."""
        for name, size in self.sizes.items():
            if not name.startswith(f"{SHARDS}/length-"):
                self._files.check_size(name, size)

    def side_table(self, kind: str) -> pa.Table | None:
        names = (name for name in self.sizes if name.startswith(f"{TABLES}/{kind}-"))
        return next(map(self._files.table, names), None)

    @functools.cached_property
    def vectors(self) -> SpeakerVectors | None:
        table = self.side_table("speakers")
        if table is None:
            return None
        return SpeakerVectors.from_table(table, self.index["speaker_row"].to_numpy())

    def cells(self, name: str) -> Cells:
        """Return a column of the index, for reading a few rows at a time."""
        if name not in self._cells:
            self._cells[name] = Cells(self.index[name])
        return self._cells[name]

    def _new_reader(self, array: str) -> "ArrayReader":
        if self._header.version == 1:
            places = self.index.select(_VERSION_1_PLACES[array])
            return Version1Reader(self._files, places.rename_columns(["shard", "row"]))
        places = places_in(self.index, array)
        kind = array_types(self.index)[array]
        if self._files.is_remote:
            return RemoteReader(self._files, places, kind)
        reader = ArrayReader(self._files, places, kind)
        reader.reads_ahead = sum(self.sizes.values()) <= _most_bytes_read_ahead()
        return reader

    def reader(self, array: str) -> "ArrayReader":
        return self._readers[array]

    def read(self, array: str, rows: Ints) -> list[NDArray[Any]]:
        return self.reader(array).read(rows)


@functools.cache
def _most_bytes_read_ahead() -> int:
    """What is read ahead has to stay in memory until an epoch has used it."""
    return int(min(psutil.virtual_memory().total // 4, 4 << 30))


def main_array(arrays: Collection[str]) -> str:
    """Return the name of the array whose shards `shuffle_window` counts."""
    extras = sorted(name for name in arrays if not name.startswith(":"))
    return next(name for name in ["features", "waveform", *extras, ":length"] if name in arrays)


def places_in(index: pa.Table, array: str) -> pa.Table:
    return index.select([f"{array}.{c}" for c in PLACE_COLUMNS]).rename_columns(PLACE_COLUMNS)


def with_places(index: pa.Table, array: str, places: pa.Table) -> pa.Table:
    for column in PLACE_COLUMNS:
        name = f"{array}.{column}"
        if name in index.column_names:
            index = index.drop_columns(name)
        index = index.append_column(name, places[column])
    return index


def array_types(index: pa.Table) -> dict[str, ArrayType]:
    listed = json.loads(index.schema.metadata[b"types"])
    return {name: ArrayType(dtype, tuple(shape)) for name, (dtype, shape) in listed.items()}


def shared_flags(count: int) -> mmap.mmap:
    """Return `count` bytes that forked workers share, so that a later epoch checks nothing."""
    return mmap.mmap(-1, max(count, 1))


class ArrayReader:
    """Read-only views of the clips' arrays of one name, by row of `places`.

    `places` has each clip's `shard`, `offset`, `length` and `checksum`. With `reads_ahead`, the
    disk reads the rest of a shard while its first clips are being checked.
    """

    reads_ahead = False

    def __init__(self, files: StoreFiles, places: pa.Table, array_type: ArrayType) -> None:
        self._files = files
        self._dtype = np.dtype(array_type.dtype)
        self._shape = array_type.shape
        shards = places["shard"].chunk(0)
        self._names = shards.dictionary
        self.shard_numbers = shards.indices.to_numpy()
        self._places = places
        self._mapped: dict[int, Any] = {}
        self._start()

    def _start(self) -> None:
        self._offsets = self._places["offset"].chunk(0).to_numpy()
        self._lengths = self._places["length"].chunk(0).to_numpy()
        self._checksums = self._places["checksum"].chunk(0).to_numpy()
        self._is_checked = shared_flags(len(self._offsets))
        # For a batch's few rows, these are faster to index than arrays.
        self._cells = self.shard_numbers.data, self._offsets.data, self._lengths.data

    @functools.cached_property
    def clips_by_shard(self) -> Ints:
        return np.bincount(self.shard_numbers)

    def name(self, shard: int) -> str:
        return f"{SHARDS}/{self._names[shard].as_py()}"

    def read(self, rows: Ints) -> list[NDArray[Any]]:
        arrays = []
        mapped = self._mapped
        is_checked = self._is_checked
        shards, offsets, lengths = self._cells
        for row in rows.tolist():
            shard = shards[row]
            buffer = mapped[shard] if shard in mapped else self._map(shard)
            try:
                array = np.ndarray((lengths[row], *self._shape), self._dtype, buffer, offsets[row])
            except (TypeError, ValueError):
                raise self._files.damaged(self.name(shard), "is truncated") from None
            if not is_checked[row]:
                self._check(array, row, shard)
                is_checked[row] = True
            arrays.append(array)
        return arrays

    def _check(self, array: NDArray[Any], row: int, shard: int) -> None:
        if array_checksum(array) != self._checksums[row]:
            self._mapped.pop(shard, None)  # it may be mended, in a new file
            raise self._files.damaged(self.name(shard), "is damaged: a clip fails its checksum")

    def _map(self, shard: int) -> Any:
        if len(self._mapped) >= _MOST_MAPPED:
            self._mapped.pop(next(iter(self._mapped)), None)
        self._mapped[shard] = found = self._load(shard)
        return found

    def _load(self, shard: int) -> Any:
        if self.reads_ahead:
            self._files.read_ahead(self.name(shard))
        return memoryview(self._files.buffer(self.name(shard))).toreadonly()


class RemoteReader(ArrayReader):
    """Reads from a shard's local copy where there is one, and otherwise by byte range."""

    _files: RemoteFiles

    def _start(self) -> None:
        super()._start()
        # By process too: a forked one has none of the threads.
        self._expected: dict[tuple[int, ...], Future[list[NDArray[Any]]]] = {}

    def expect(self, rows: Ints, threads: Executor) -> None:
        """Begin now what a `read` of the same rows will need."""
        self._expected[(os.getpid(), *rows.tolist())] = threads.submit(self._read, rows)

    def expect_nothing(self) -> None:
        self._expected.clear()

    def read(self, rows: Ints) -> list[NDArray[Any]]:
        begun = self._expected.pop((os.getpid(), *rows.tolist()), None)
        return self._read(rows) if begun is None else begun.result()

    def _read(self, rows: Ints) -> list[NDArray[Any]]:
        files = self._files
        row_bytes = ArrayType(self._dtype.name, self._shape).row_bytes
        shards = self.shard_numbers[rows].tolist()
        lengths = self._lengths[rows].tolist()
        sizes = [length * row_bytes for length in lengths]
        name_of = {shard: self.name(shard) for shard in set(shards)}
        names = [name_of[shard] for shard in shards]
        spans = list(zip(names, self._offsets[rows].tolist(), sizes, strict=True))
        checksums = self._checksums[rows].tolist()
        found = files.copies.read(spans)
        due = [n for n, data in enumerate(found) if not _is_sound(data, sizes[n], checksums[n])]
        for n in (n for n in due if found[n] is not None):
            files.copies.discard(spans[n][0])
        for n, data in zip(due, files.request_spans([spans[n] for n in due]), strict=True):
            if not _is_sound(data, sizes[n], checksums[n]):
                raise files.damaged(spans[n][0], "is damaged: a clip fails its checksum")
            found[n] = data
        pairs = zip(found, lengths, strict=True)
        return [np.ndarray((length, *self._shape), self._dtype, data) for data, length in pairs]


def _is_sound(data: bytes | None, size: int, checksum: int) -> bool:
    if data is None or len(data) != size:
        return False
    return array_checksum(np.frombuffer(data, "B")) == checksum


class Version1Reader(ArrayReader):
    """Format 1 has only each clip's `shard` and `row`, so a shard is checked as a whole."""

    def __init__(self, files: StoreFiles, places: pa.Table) -> None:
        super().__init__(files, places, ArrayType("float32", ()))

    def _start(self) -> None:
        self._rows = self._places["row"].chunk(0).to_numpy()
        self._is_checked = shared_flags(len(self._names))

    def read(self, rows: Ints) -> list[NDArray[Any]]:
        arrays = []
        places = zip(self.shard_numbers[rows].tolist(), self._rows[rows].tolist(), strict=True)
        for shard, row in places:
            starts, values = self._mapped.get(shard) or self._map(shard)
            arrays.append(values[starts[row] : starts[row + 1]])
        return arrays

    def _load(self, shard: int) -> Any:
        fetch = self._files.buffer if self._is_checked[shard] else self._files.checked
        values, starts = version_1_values(pa.ipc.open_file(fetch(self.name(shard))).read_all())
        self._is_checked[shard] = True
        return starts.data, values
