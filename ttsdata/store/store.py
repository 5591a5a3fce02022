"""Open a store."""

import functools
import os
import weakref
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ttsdata.audio.clean import Cleaning
from ttsdata.audio.mel import LogMel
from ttsdata.corpus import PROBLEM_SCHEMA, Problem
from ttsdata.errors import UsageError
from ttsdata.store.files import damaged, map_table
from ttsdata.store.folder import SHARDS, TABLES, check_files, files_of, hold, is_store, read_header
from ttsdata.store.shards import ShardReader

# For each product, the index's columns of shard and row.
PLACE_COLUMNS = {
    "features": ("shard", "row"),
    "waveform": ("waveform_shard", "waveform_row"),
    "vector": ("vector_shard", "vector_row"),
}


class Store:
    """The features that `prepare` wrote, memory-mapped. Read them through `TTSDataset`.

    It keeps showing the edition that it opened, in its loader workers too, while `prepare`
    writes newer ones.

    Attributes:
        index: an Arrow table with a row a clip: id, text, speaker, language, frames and more.
        computed, reused: how many clips' features the `prepare` that returned it computed,
            and how many it found.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._open(Path(path).expanduser().absolute(), None)

    def _open(self, path: Path, header: dict[str, Any] | None) -> None:
        self.path, self._header = path, header or read_header(path)
        while (lease := hold(path, self._header["index"])) is None:
            newer = header or read_header(path)  # `prepare` may have moved on just now
            if newer == self._header:
                raise damaged(path / TABLES / newer["index"], "is missing")
            self._header = newer
        weakref.finalize(self, lease.close)
        self.index = map_table(path / TABLES / self._header["index"])
        check_files(path, self.index)
        self.mel = LogMel(**self._header["mel"])
        self.cleaning = Cleaning(**self._header["cleaning"])
        self.dtype: str = self._header["dtype"]
        self.computed, self.reused = 0, len(self)
        self.labels = {name: self.index[name].chunk(0) for name in ("id", "text", "language")}
        self._products = {k for k, v in PLACE_COLUMNS.items() if v[0] in self.index.column_names}
        self._readers: dict[str, ShardReader] = {}

    def __len__(self) -> int:
        return len(self.index)

    @property
    def seconds(self) -> float:
        """Of all clips together."""
        return float(pc.sum(self.index["samples"]).as_py() / self.mel.sample_rate)

    @property
    def nbytes(self) -> int:
        return sum(files_of(self.index).values())

    @functools.cached_property
    def problems(self) -> list[Problem]:
        """The rows that were skipped."""
        return self._findings(skipped=True)

    @functools.cached_property
    def notes(self) -> list[Problem]:
        """The clips that are in the store although their files had to be mended."""
        return self._findings(skipped=False)

    def _findings(self, *, skipped: bool) -> list[Problem]:
        table = self.side_table("problems")
        if table is None:
            return []
        table = table.filter(pc.field("skipped") == skipped).select(PROBLEM_SCHEMA.names)
        return list(map(Problem, *table.to_pydict().values()))

    def side_table(self, kind: str) -> pa.Table | None:
        """The edition's "problems" or "speakers", if it has any."""
        names = (name for name in files_of(self.index) if name.startswith(f"{TABLES}/{kind}-"))
        return next((map_table(self.path / name) for name in names), None)

    def holds(self, product: str) -> bool:
        """Whether there are "features", or a "waveform", for every clip."""
        return product in self._products

    def read(self, product: str, positions: NDArray[np.int64]) -> list[NDArray[Any]]:
        """Read-only views into the shards."""
        if product not in self._readers:
            if not self.holds(product):
                raise UsageError(f"The store at {self.path} holds no {product}.")
            shards, rows = (self.index[name].chunk(0) for name in PLACE_COLUMNS[product])
            self._readers[product] = ShardReader(self.path / SHARDS, shards, rows)
        return self._readers[product].read(positions)

    def __getstate__(self) -> tuple[Path, dict[str, Any]]:
        return self.path, self._header

    def __setstate__(self, state: tuple[Path, dict[str, Any]]) -> None:
        self._open(*state)

    def __repr__(self) -> str:
        return f"<Store of {len(self)} clips, {self.seconds / 3600:.2f} hours, at {self.path}>"


def is_stored(source: Any) -> bool:
    """Whether this is a Store, or the path of one."""
    return isinstance(source, Store) or is_store(source)
