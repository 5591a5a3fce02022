"""Read clips' arrays out of shards, and check each one the first time."""

import functools
import mmap
import os
from collections import OrderedDict
from concurrent.futures import Executor, Future
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ttsdata.store.files import SHARDS, StoreFiles
from ttsdata.store.remote import RemoteFiles
from ttsdata.store.shards import ArrayType, array_checksum, version_1_values

Ints = NDArray[np.int64]

# Linux allows a process 65,530 mappings.
_MOST_MAPPED = 8192


def shared_flags(count: int) -> mmap.mmap:
    """A byte for each, which forked workers share, so that a later epoch checks nothing."""
    return mmap.mmap(-1, max(count, 1))


class ArrayReader:
    """Read-only views of one product's arrays, by row of `places`.

    `places` has each clip's `shard`, `offset`, `length` and `checksum`. With `reads_ahead`, the
    disk reads the rest of a shard while its first clips are being checked.
    """

    reads_ahead = False

    def __init__(self, files: StoreFiles, places: pa.Table, array_type: ArrayType) -> None:
        self._files = files
        self._dtype, self._shape = np.dtype(array_type.dtype), array_type.shape
        shards = places["shard"].chunk(0)
        self._names, self.shard_numbers = shards.dictionary, shards.indices.to_numpy()
        self._places = places
        self._mapped: OrderedDict[int, Any] = OrderedDict()
        self._start()

    def _start(self) -> None:
        columns = (self._places[name].chunk(0) for name in ("offset", "length", "checksum"))
        self._offsets, self._lengths, self._checksums = (column.to_numpy() for column in columns)
        self._is_checked = shared_flags(len(self._offsets))
        # For a batch's few rows, these are faster to index than arrays.
        self._cells = self.shard_numbers.data, self._offsets.data, self._lengths.data

    @functools.cached_property
    def clips_by_shard(self) -> Ints:
        return np.bincount(self.shard_numbers)

    def name(self, shard: int) -> str:
        return f"{SHARDS}/{self._names[shard].as_py()}"

    def read(self, rows: Ints) -> list[NDArray[Any]]:
        arrays, mapped, is_checked = [], self._mapped, self._is_checked
        (shards, offsets, lengths), dtype, shape = self._cells, self._dtype, self._shape
        for row in rows.tolist():
            shard = shards[row]
            buffer = mapped[shard] if shard in mapped else self._map(shard)
            try:
                array = np.ndarray((lengths[row], *shape), dtype, buffer, offsets[row])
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
            self._mapped.popitem(last=False)
        self._mapped[shard] = found = self._load(shard)
        return found

    def _load(self, shard: int) -> Any:
        if self.reads_ahead:
            self._files.read_ahead(self.name(shard))
        return memoryview(self._files.buffer(self.name(shard))).toreadonly()


class RemoteReader(ArrayReader):
    """From a shard's local copy where there is one, and otherwise by byte range."""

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
        files, row_bytes = self._files, ArrayType(self._dtype.name, self._shape).row_bytes
        shards, lengths = self.shard_numbers[rows].tolist(), self._lengths[rows].tolist()
        sizes = [length * row_bytes for length in lengths]
        names = map({shard: self.name(shard) for shard in set(shards)}.__getitem__, shards)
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
