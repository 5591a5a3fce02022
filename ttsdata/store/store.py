"""Open a store."""

import functools
import os
import weakref
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ttsdata.audio.clean import Cleaning
from ttsdata.audio.mel import LogMel
from ttsdata.corpus import PROBLEM_SCHEMA, Problem
from ttsdata.errors import UsageError
from ttsdata.store.arrays import Ints
from ttsdata.store.files import TABLES, StoreFiles
from ttsdata.store.header import Header, read_header
from ttsdata.store.location import files_at, is_store
from ttsdata.store.part import StorePart
from ttsdata.store.vectors import SpeakerVectors


class Store:
    """What `prepare` wrote, memory-mapped. Read it through `TTSDataset`.

    It keeps showing the edition that it opened, in its loader workers too, while `prepare`
    writes newer ones. Every table is checked against its checksum when it is opened, and every
    clip when it is first read.

    Attributes:
        path: where it is.
        mel, cleaning, dtype: what it was prepared with.
        computed, reused: how many clips' features the `prepare` that returned it computed,
            and how many it found. In a store without features, how many clips it decoded.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        files = files_at(path)
        header = read_header(files)
        # `prepare` may have moved on, and reclaimed that edition, just now.
        while not self._hold(files, header) and (newer := read_header(files)) != header:
            header = newer
        self._open(files, header)
        self._check()

    @classmethod
    def _of(cls, files: StoreFiles, header: Header) -> Self:
        """Exactly this edition, whatever the header on disk says by now."""
        store = cls.__new__(cls)
        store._hold(files, header)
        store._open(files, header)
        return store

    def _hold(self, files: StoreFiles, header: Header) -> bool:
        if lease := files.hold(f"{TABLES}/{header.edition}"):
            weakref.finalize(self, lease.close)
        return lease is not None

    def _open(self, files: StoreFiles, header: Header) -> None:
        self._files, self._header, self.path = files, header, files.location
        self._parts: dict[int, StorePart] = {}
        name = f"{TABLES}/{header.edition}"
        if header.version == 1:
            part = self._parts[0] = StorePart(files, header, name)
            samples, size = pc.sum(part.index["samples"]).as_py(), sum(part.sizes.values())
            summary = {"index": name, "clips": len(part.index), "samples": samples, "bytes": size}
            self._edition = pa.Table.from_pylist([summary])
        else:
            self._edition = files.table(name)
        self._starts = np.cumsum([0, *self._edition["clips"].to_pylist()])
        self.mel, self.cleaning = LogMel(**header.mel), Cleaning(**header.cleaning)
        self.dtype = header.dtype
        self.computed, self.reused = 0, len(self)

    def _check(self) -> None:
        """A store of several parts is too large to look at every file before it starts."""
        if len(self._edition) == 1 and not self._files.is_remote:
            self._part(0).check_sizes()

    def _part(self, number: int) -> StorePart:
        if number not in self._parts:
            name = self._edition["index"][number].as_py()
            self._parts[number] = StorePart(self._files, self._header, name)
        return self._parts[number]

    def _all_parts(self) -> list[StorePart]:
        return list(map(self._part, range(len(self._edition))))

    def __len__(self) -> int:
        return int(self._starts[-1])

    @functools.cached_property
    def index(self) -> pa.Table:
        """An Arrow table with a row a clip: id, text, speaker, language, frames and more."""
        return pa.concat_tables(part.index for part in self._all_parts())

    @property
    def labels(self) -> dict[str, pa.Array]:
        """The index's id, text and language."""
        return {name: self.index[name].combine_chunks() for name in ("id", "text", "language")}

    @property
    def seconds(self) -> float:
        """Of all clips together."""
        return float(pc.sum(self._edition["samples"]).as_py() / self.mel.sample_rate)

    @property
    def nbytes(self) -> int:
        """Of its shards and tables."""
        return int(pc.sum(self._edition["bytes"]).as_py())

    @property
    def extras(self) -> list[str]:
        """The names of the kept columns and the extracted arrays that its examples carry."""
        extracted = [n for n, p in self._header.products.items() if p.prefix.startswith("extra-")]
        return [*self._header.kept, *extracted]

    @functools.cached_property
    def problems(self) -> list[Problem]:
        """The rows that were skipped."""
        return self._findings(skipped=True)

    @functools.cached_property
    def notes(self) -> list[Problem]:
        """The clips that are in the store although something about them was wrong."""
        return self._findings(skipped=False)

    def _findings(self, *, skipped: bool) -> list[Problem]:
        table = self.side_table("problems")
        if table is None:
            return []
        table = table.filter(pc.field("skipped") == skipped).select(PROBLEM_SCHEMA.names)
        return list(map(Problem, *table.to_pydict().values()))

    def side_table(self, kind: str) -> pa.Table | None:
        """The edition's "problems" or "speakers", if it has any."""
        tables = [table for part in self._all_parts() if (table := part.side_table(kind))]
        return pa.concat_tables(tables) if tables else None

    def _vectors(self) -> SpeakerVectors | None:
        found = [
            SpeakerVectors.from_table(table, part.index["speaker_row"].to_numpy())
            for part in self._all_parts()
            if (table := part.side_table("speakers"))
        ]
        return SpeakerVectors.join(found) if found else None

    def holds(self, product: str) -> bool:
        """Whether every clip has "features", a "waveform", or the extracted extra of this name."""
        return product in self._header.products

    def read(self, product: str, positions: Ints) -> list[NDArray[Any]]:
        """Read-only views into the shards."""
        if not self.holds(product):
            raise UsageError(f"The store at {self.path} holds no {product}.")
        positions = np.atleast_1d(positions)
        if len(self._starts) == 2:
            arrays = self._part(0).read(product, positions)
        else:
            arrays = read_from_pieces(
                self._starts, positions, lambda part, rows: self._part(part).read(product, rows)
            )
        is_single = self._header.products[product].axis == "clip"
        return [array[0, ...] for array in arrays] if is_single else arrays

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self)._of, (self._files, self._header)

    def __repr__(self) -> str:
        extras = f", with {', '.join(self.extras)}" if self.extras else ""
        hours = self.seconds / 3600
        return f"<Store of {len(self)} clips, {hours:.2f} hours{extras}, at {self.path}>"


def read_from_pieces(starts: Ints, positions: Ints, read: Any) -> list[Any]:
    """`read(piece, rows)` for each piece that these positions fall into, in their order."""
    pieces = np.searchsorted(starts, positions, "right") - 1
    found: list[Any] = [None] * len(positions)
    for piece in np.unique(pieces).tolist():
        places = np.flatnonzero(pieces == piece)
        values = read(piece, positions[places] - starts[piece])
        for place, value in zip(places.tolist(), values, strict=True):
            found[place] = value
    return found


def is_stored(source: Any) -> bool:
    """Whether this is a Store, or the path of one."""
    return isinstance(source, Store) or is_store(source)
