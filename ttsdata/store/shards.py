"""A shard: one array for each of a few hundred clips, such as their spectrograms."""

from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ttsdata.audio.decode import Samples
from ttsdata.store.files import damaged, map_table, write_table
from ttsdata.store.keys import KEY

# What a shard says of each clip, beside its `values`.
ROW_SCHEMA = pa.schema(
    [("fingerprint", KEY), ("stamp", KEY), ("samples", pa.int64()), ("note", pa.string())]
)
_FULL_BYTES = 64 << 20
# Linux allows a process 65,530 mappings.
_MOST_MAPPED = 16_384


@dataclass(frozen=True)
class Product:
    """Something to compute from each clip's samples.

    `key` is a hash of every setting that bears on the result.
    """

    name: str
    key: str
    compute: Callable[[Samples], NDArray[Any]]

    @property
    def prefix(self) -> str:
        return f"{self.name}-{self.key}"


class ShardWriter:
    """Collects one product's rows, and writes a shard whenever it has enough."""

    def __init__(self, folder: Path, product: Product) -> None:
        self._folder, self._product = folder, product
        self._rows: list[tuple[Any, ...]] = []
        self._values: list[NDArray[Any]] = []
        self._bytes = 0

    def add(self, fingerprint: bytes, stamp: bytes, samples: Samples, note: str | None) -> None:
        values = self._product.compute(samples)
        self._rows.append((fingerprint, stamp, len(samples), note))
        self._values.append(values)
        self._bytes += values.nbytes
        if self._bytes >= _FULL_BYTES:
            self.flush()

    def flush(self) -> None:
        if not self._rows:
            return
        joined = np.concatenate(self._values)
        items = pa.array(joined.reshape(-1))
        if joined.ndim == 2:
            items = pa.FixedSizeListArray.from_arrays(items, joined.shape[1])
        offsets = np.cumsum([0, *map(len, self._values)])
        table = pa.table(list(zip(*self._rows, strict=True)), schema=ROW_SCHEMA)
        table = table.append_column("values", pa.LargeListArray.from_arrays(offsets, items))
        write_table(table, self._folder, self._product.prefix)
        self._rows, self._values, self._bytes = [], [], 0


class ShardReader:
    """Read-only views of one product's arrays, by position in the index."""

    def __init__(self, folder: Path, shards: pa.DictionaryArray, rows: pa.Array) -> None:
        self._folder = folder
        self._names = shards.dictionary
        self._shards = shards.indices.to_numpy()
        self._rows = rows.to_numpy()
        self._mapped: OrderedDict[int, tuple[memoryview, NDArray[Any]]] = OrderedDict()

    def read(self, positions: NDArray[np.int64]) -> list[NDArray[Any]]:
        arrays = []
        places = zip(self._shards[positions].tolist(), self._rows[positions].tolist(), strict=True)
        for shard, row in places:
            offsets, values = self._mapped.get(shard) or self._map(shard)
            arrays.append(values[offsets[row] : offsets[row + 1]])
        return arrays

    def _map(self, shard: int) -> tuple[memoryview, NDArray[Any]]:
        path = self._folder / Path(self._names[shard].as_py()).name
        try:
            column = map_table(path)["values"].chunk(0)
            column.validate()
        except (KeyError, IndexError, pa.ArrowException):
            raise damaged(path, "is damaged") from None
        items = column.values
        if pa.types.is_fixed_size_list(items.type):
            values = items.values.to_numpy().reshape(-1, items.type.list_size)
        else:
            values = items.to_numpy()
        if len(self._mapped) >= _MOST_MAPPED:
            self._mapped.popitem(last=False)
        self._mapped[shard] = column.offsets.to_numpy().data, values
        return self._mapped[shard]
