"""One part of a store: an index with a row for each clip, and the files that it points into."""

import functools
import json
import weakref
from collections.abc import Collection
from typing import Any

import psutil
import pyarrow as pa
from numpy.typing import NDArray

from ttsdata.common.arrays import Cells
from ttsdata.extract.vectors import SpeakerVectors
from ttsdata.store.arrays import ArrayReader, Ints, RemoteReader, Version1Reader
from ttsdata.store.files import HEADER, SHARDS, TABLES, StoreFiles
from ttsdata.store.header import Header, files_of
from ttsdata.store.shards import ArrayType

PLACE_COLUMNS = ("shard", "row", "offset", "length", "checksum")
KEPT = "kept:"  # before the name of a column that was kept from the corpus
_VERSION_1_PLACES = {"features": ("shard", "row"), "waveform": ("waveform_shard", "waveform_row")}


class StorePart:
    """Opening it checks the index against its checksum."""

    def __init__(self, files: StoreFiles, header: Header, name: str) -> None:
        self._files, self._header = files, header
        self.index = files.table(name)
        self._cells: dict[str, Cells] = {}
        if files.is_remote and (lease := files.hold(name)):
            weakref.finalize(self, lease.close)
        self.sizes = files_of(self.index)
        if header.version == 1:
            held = {name.rpartition("-")[0] for name in self.sizes if name.startswith(SHARDS)}
            if held != {f"{SHARDS}/{product.prefix}" for product in header.arrays.values()}:
                raise files.damaged(HEADER, "is damaged: its settings are not those of the shards")
        # Made before workers fork, so that they share what is checked.
        self._readers = {product: self._new_reader(product) for product in header.arrays}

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

    def _new_reader(self, product: str) -> ArrayReader:
        if self._header.version == 1:
            places = self.index.select(_VERSION_1_PLACES[product])
            return Version1Reader(self._files, places.rename_columns(["shard", "row"]))
        places, kind = places_in(self.index, product), array_types(self.index)[product]
        if self._files.is_remote:
            return RemoteReader(self._files, places, kind)
        reader = ArrayReader(self._files, places, kind)
        reader.reads_ahead = sum(self.sizes.values()) <= _most_bytes_read_ahead()
        return reader

    def reader(self, product: str) -> ArrayReader:
        return self._readers[product]

    def read(self, product: str, rows: Ints) -> list[NDArray[Any]]:
        return self.reader(product).read(rows)


@functools.cache
def _most_bytes_read_ahead() -> int:
    """What is read ahead has to stay in memory until an epoch has used it."""
    return int(min(psutil.virtual_memory().total // 4, 4 << 30))


def main_array(products: Collection[str]) -> str:
    """The one whose shards `shuffle_window` counts."""
    extras = sorted(name for name in products if not name.startswith(":"))
    return next(name for name in ["features", "waveform", *extras, ":length"] if name in products)


def places_in(index: pa.Table, product: str) -> pa.Table:
    return index.select([f"{product}.{c}" for c in PLACE_COLUMNS]).rename_columns(PLACE_COLUMNS)


def with_places(index: pa.Table, product: str, places: pa.Table) -> pa.Table:
    for column in PLACE_COLUMNS:
        name = f"{product}.{column}"
        if name in index.column_names:
            index = index.drop_columns(name)
        index = index.append_column(name, places[column])
    return index


def array_types(index: pa.Table) -> dict[str, ArrayType]:
    listed = json.loads(index.schema.metadata[b"types"])
    return {name: ArrayType(dtype, tuple(shape)) for name, (dtype, shape) in listed.items()}
