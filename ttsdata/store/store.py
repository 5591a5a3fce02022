"""Open a store."""

import functools
import json
import os
import weakref
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ttsdata.audio.clean import Cleaning
from ttsdata.audio.mel import LogMel
from ttsdata.corpus import PROBLEM_SCHEMA, Problem
from ttsdata.corpus.rows.schema import CORPUS_SCHEMA
from ttsdata.errors import UsageError
from ttsdata.extract.vectors import SpeakerVectors
from ttsdata.store.arrays import Ints
from ttsdata.store.files import TABLES, StoreFiles
from ttsdata.store.header import Header, files_of, read_header
from ttsdata.store.location import files_at, is_store
from ttsdata.store.part import StorePart

_MOST_CLIPS_HELD = 1 << 20


class Store:
    """What `prepare` wrote, memory-mapped. Read it through `TTSDataset`.

    It keeps showing the edition that it opened, in its loader workers too, while `prepare`
    writes newer ones. Every table is checked against its checksum when it is opened, and every
    clip when it is first read.

    Args:
        path: its folder, or its URL.
        cache_dir: for local copies of a bucket's files. None is `$TTSDATA_CACHE`, or the user's.
        cache_limit: the most that those copies take, such as "20GB", which is the default.

    Attributes:
        path: where it is.
        mel, cleaning, dtype: what it was prepared with.
        computed, reused: how many clips' features the `prepare` that returned it computed,
            and how many it found. In a store without features, how many clips it decoded.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        cache_dir: str | os.PathLike[str] | None = None,
        cache_limit: str | float | None = None,
    ) -> None:
        files = files_at(path, cache_dir, cache_limit)
        header = read_header(files)
        # `prepare` may have moved on, and reclaimed that edition, just now.
        while not self._hold(files, header) and (newer := read_header(files)) != header:
            header = newer
        self._open(files, header)
        self.check_sizes()

    @classmethod
    def at_snapshot(cls, files: StoreFiles, header: Header) -> Self:
        """Internal: exactly this edition, whatever the header on disk says by now."""
        store = cls.__new__(cls)
        store._hold(files, header)
        store._open(files, header)
        return store

    def _hold(self, files: StoreFiles, header: Header) -> bool:
        if lease := files.hold(f"{TABLES}/{header.edition}"):
            weakref.finalize(self, lease.close)
        return lease is not None

    def _open(self, files: StoreFiles, header: Header) -> None:
        self.files, self.header, self.path = files, header, files.location
        self._parts: dict[int, StorePart] = {}
        self._whole: tuple[Store, int | None] | None = None
        name = f"{TABLES}/{header.edition}"
        if header.version == 1:
            part = self._parts[0] = StorePart(files, header, name)
            samples, size = pc.sum(part.index["samples"]).as_py(), sum(part.sizes.values())
            summary = {"index": name, "clips": len(part.index), "samples": samples, "bytes": size}
            summary["index_bytes"] = files.buffer(name).size
            self.snapshot = pa.Table.from_pylist([summary])
        else:
            self.snapshot = files.table(name)
        self.starts = np.cumsum([0, *self.snapshot["clips"].to_pylist()])
        self.mel, self.cleaning = LogMel(**header.mel), Cleaning(**header.cleaning)
        self.dtype = header.dtype
        self.computed, self.reused = 0, len(self)

    @property
    def is_large(self) -> bool:
        """Internal: whether training opens its parts only as it comes to them."""
        return len(self.snapshot) > 1 and len(self) > _MOST_CLIPS_HELD

    def only(self, part: int | None) -> Self:
        """Internal: a store of one part, or with None, of the sample."""
        view = object.__new__(type(self))
        vars(view).update({k: v for k, v in vars(self).items() if k != "index"}, _parts={})
        if part is None:
            view.snapshot = pa.Table.from_pylist(
                [json.loads(self.snapshot.schema.metadata[b"sample"])]
            )
        else:
            view.snapshot = self.snapshot.slice(part, 1)
        view.starts = np.array([0, view.snapshot["clips"][0].as_py()])
        view.problems, view.notes, view._whole = [], [], (self, part)
        return view

    def check_sizes(self) -> None:
        """Internal: look for missing files, unless there are several parts or they are remote."""
        if len(self.snapshot) == 1 and not self.files.is_remote:
            self.part(0).check_sizes()

    def part(self, number: int) -> StorePart:
        """Internal: open one part."""
        if number not in self._parts:
            name = self.snapshot["index"][number].as_py()
            self._parts[number] = StorePart(self.files, self.header, name)
        return self._parts[number]

    def parts(self) -> list[StorePart]:
        """Internal: open every part."""
        return list(map(self.part, range(len(self.snapshot))))

    def __len__(self) -> int:
        return int(self.starts[-1])

    @functools.cached_property
    def index(self) -> pa.Table:
        """An Arrow table with a row a clip: id, text, speaker, language, frames and more."""
        indexes = (part.index for part in self.parts())
        return pa.concat_tables(indexes, promote_options="permissive")

    @property
    def labels(self) -> dict[str, pa.Array]:
        """The index's id, text and language."""
        return {name: self.index[name].combine_chunks() for name in ("id", "text", "language")}

    def corpus_table(self) -> pa.Table:
        """Internal: its clips with a corpus's columns. It keeps no declared durations."""
        clips = {name: self.index[name] for name in CORPUS_SCHEMA.names if name != "duration"}
        return pa.table(clips | {"duration": pa.nulls(len(self), pa.float64())}, CORPUS_SCHEMA)

    @property
    def seconds(self) -> float:
        """Of all clips together."""
        return float(pc.sum(self.snapshot["samples"]).as_py() / self.mel.sample_rate)

    @property
    def nbytes(self) -> int:
        """Of its shards and tables."""
        return int(pc.sum(self.snapshot["bytes"]).as_py())

    @property
    def extras(self) -> list[str]:
        """The names of the kept columns and the extracted arrays that its examples carry."""
        return [*self.header.kept, *self.header.extracted]

    @functools.cached_property
    def problems(self) -> list[Problem]:
        """The rows that were skipped."""
        return as_problems(self.side_table("problems"), skipped=True)

    @functools.cached_property
    def notes(self) -> list[Problem]:
        """The clips that are in the store although something about them was wrong."""
        return as_problems(self.side_table("problems"), skipped=False)

    def side_table(self, kind: str) -> pa.Table | None:
        """The edition's "problems" or "speakers", if it has any."""
        if kind == "problems" and self.header.version > 1:  # without opening a part
            names = (
                name for name in files_of(self.snapshot) if name.startswith(f"{TABLES}/{kind}-")
            )
            tables = list(map(self.files.table, names))
        else:
            tables = [table for part in self.parts() if (table := part.side_table(kind))]
        return pa.concat_tables(tables) if tables else None

    def vectors(self) -> SpeakerVectors | None:
        """Internal: every clip's speaker vector."""
        found = [
            SpeakerVectors.from_table(table, part.index["speaker_row"].to_numpy())
            for part in self.parts()
            if (table := part.side_table("speakers"))
        ]
        return SpeakerVectors.join(found) if found else None

    def holds(self, product: str) -> bool:
        """Whether every clip has "features", a "waveform", or the extracted extra of this name."""
        return product in self.header.products

    @property
    def gives_audio(self) -> bool:
        """Internal: whether a dataset gets spectrograms from it, stored or on the fly."""
        return self.holds("features") or self.holds("waveform") or self.files.is_in_cache

    def read(self, product: str, positions: Ints) -> list[NDArray[Any]]:
        """Read-only views into the shards."""
        if not self.holds(product):
            raise UsageError(f"The store at {self.path} holds no {product}.")
        positions = np.atleast_1d(positions)
        if len(self.starts) == 2:
            arrays = self.part(0).read(product, positions)
        else:
            found: dict[int, NDArray[Any]] = {}
            for part, rows, places in split_positions(self.starts, positions):
                found.update(zip(places.tolist(), self.part(part).read(product, rows), strict=True))
            arrays = [found[place] for place in range(len(positions))]
        is_single = self.header.products[product].axis == "clip"
        return [array[0, ...] for array in arrays] if is_single else arrays

    def __reduce__(self) -> tuple[Any, ...]:
        if self._whole is not None:
            return type(self).only, self._whole
        return type(self).at_snapshot, (self.files, self.header)

    def __repr__(self) -> str:
        extras = f", with {', '.join(self.extras)}" if self.extras else ""
        hours = self.seconds / 3600
        return f"<Store of {len(self)} clips, {hours:.2f} hours{extras}, at {self.path}>"


def as_problems(table: pa.Table | None, *, skipped: bool) -> list[Problem]:
    """The skipped rows of a table of problems, or its notes."""
    if table is None:
        return []
    table = table.filter(pc.field("skipped") == skipped).select(PROBLEM_SCHEMA.names)
    return list(map(Problem, *table.to_pydict().values()))


def split_positions(starts: Ints, positions: Ints) -> Iterator[tuple[int, Ints, Ints]]:
    """Each piece that positions fall into, their rows in it, and their places among `positions`."""
    if len(starts) == 2:
        yield 0, positions, np.arange(len(positions))
        return
    pieces = np.searchsorted(starts, positions, "right") - 1
    order = np.argsort(pieces, kind="stable")
    for places in np.split(order, np.flatnonzero(np.diff(pieces[order])) + 1) if len(order) else ():
        piece = int(pieces[places[0]])
        yield piece, positions[places] - starts[piece], places


def is_stored(source: Any) -> bool:
    """Whether this is a Store, or the path of one."""
    return isinstance(source, Store) or is_store(source)
