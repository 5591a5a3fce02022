"""Open a store."""

import functools
import json
import os
import weakref
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ttsdata.audio.clean import Cleaning
from ttsdata.audio.mel import LogMel
from ttsdata.common.arrays import Ints, gather_lists, split_positions
from ttsdata.corpus import PROBLEM_SCHEMA, SKIPPED_SCHEMA, Corpus, Problem
from ttsdata.corpus.rows.schema import CORPUS_SCHEMA
from ttsdata.errors import UsageError
from ttsdata.extract.vectors import SpeakerVectors
from ttsdata.store.files import TABLES, StoreFiles
from ttsdata.store.header import Header, files_of, read_header
from ttsdata.store.location import files_at, is_store
from ttsdata.store.part import StorePart

MOST_CLIPS_HELD = 1 << 20
# Training reads four parts at a time, and plans the next four before those are done.
_MOST_OPEN_PARTS = 8


class Store:
    """What `prepare` wrote, memory-mapped. Read it through `TTSDataset`.

    It keeps showing the snapshot that it opened, in its loader workers too, while `prepare`
    writes newer ones. Every table is checked against its checksum when it is opened, and every
    clip when it is first read. `cp` over its files ends a reader with SIGBUS: use `copy_store`.

    Args:
        path: its folder, or its URL.
        cache_dir: for local copies of a bucket's files. None is `$TTSDATA_CACHE`, or the user's.
        cache_limit: the most that those copies take, for all processes of a machine together,
            such as "20GB", which is the default.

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
        # `prepare` may have moved on, and reclaimed that snapshot, just now.
        while not self._hold(files, header) and (newer := read_header(files)) != header:
            header = newer
        self._open(files, header)
        self.check_sizes()

    @classmethod
    def at_snapshot(cls, files: StoreFiles, header: Header, *, is_sample: bool = False) -> "Store":
        """Internal: just this snapshot or its sample, whatever the header on disk says by now."""
        store: Store = cls.__new__(cls)
        store.__setstate__((files, header, is_sample))
        return store

    def _hold(self, files: StoreFiles, header: Header) -> bool:
        if lease := files.hold(f"{TABLES}/{header.snapshot}"):
            weakref.finalize(self, lease.close)
        return lease is not None

    def _open(self, files: StoreFiles, header: Header, *, is_sample: bool = False) -> None:
        self.files = files
        self.header = header
        self.path = files.location
        self._is_sample = is_sample
        self._keep_open(_MOST_OPEN_PARTS)
        name = f"{TABLES}/{header.snapshot}"
        if header.version == 1:
            part = self._part_named(name)
            summary = {
                "index": name,
                "clips": len(part.index),
                "samples": pc.sum(part.index["samples"]).as_py(),
                "bytes": sum(part.sizes.values()),
                "index_bytes": files.buffer(name).size,
            }
            self.snapshot = pa.Table.from_pylist([summary])
        else:
            self.snapshot = files.table(name)
        if is_sample:
            summary = json.loads(self.snapshot.schema.metadata[b"sample"])
            self.snapshot = pa.Table.from_pylist([summary])
            self.problems = self.notes = []
        self._index_names = self.snapshot["index"].to_pylist()
        self.starts = np.cumsum([0, *self.snapshot["clips"].to_pylist()])
        self.mel = LogMel(**header.mel)
        self.cleaning = Cleaning(**header.cleaning)
        self.dtype = header.dtype
        self.computed = 0
        self.reused = len(self)

    @property
    def is_large(self) -> bool:
        """Internal: whether training opens its parts only as it comes to them."""
        return len(self.snapshot) > 1 and len(self) > MOST_CLIPS_HELD

    @property
    def sample(self) -> "Store":
        """Internal: the clips that stand for all. A small store is its own sample."""
        return self._stored_sample if self.is_large else self

    @functools.cached_property
    def _stored_sample(self) -> "Store":
        return Store.at_snapshot(self.files, self.header, is_sample=True)

    def check_sizes(self) -> None:
        """Internal: look for missing files, unless there are several parts or they are remote."""
        if len(self.snapshot) == 1 and not self.files.is_remote:
            self.part(0).check_sizes()

    def part(self, number: int) -> StorePart:
        """Internal: open one part. The few that were used last stay open."""
        return self._part_named(self._index_names[number])

    def parts(self) -> list[StorePart]:
        """Internal: open every part."""
        self._make_room_for(len(self.snapshot))
        return list(map(self.part, range(len(self.snapshot))))

    def locate(self, positions: Ints) -> list[tuple[StorePart, Ints, Ints]]:
        """Internal: each part with some of these clips, their rows in it, and their places."""
        found = split_positions(self.starts, positions)
        self._make_room_for(len(found))
        return [(self.part(number), rows, places) for number, rows, places in found]

    def _make_room_for(self, parts: int) -> None:
        """Once a request has spanned more parts than stay open, none is closed again.

        Whoever reads at random would otherwise open and check several indexes for every batch.
        """
        if parts > self._most_open:
            self._keep_open(len(self.snapshot))

    def _keep_open(self, parts: int) -> None:
        self._most_open = parts
        opened = functools.partial(StorePart, self.files, self.header)
        self._part_named = functools.lru_cache(parts)(opened)

    def speakers(self) -> pa.ChunkedArray:
        """Internal: each part's speakers, without opening any."""
        return pc.list_flatten(self.snapshot["speakers"]).cast(pa.large_string())

    def __len__(self) -> int:
        return int(self.starts[-1])

    @functools.cached_property
    def index(self) -> pa.Table:
        """An Arrow table with a row a clip: id, text, speaker, language, frames and more."""
        indexes = (part.index for part in self.parts())
        return pa.concat_tables(indexes, promote_options="permissive")

    def corpus(self) -> Corpus:
        """Internal: its clips as a corpus. It keeps no declared durations."""
        clips = {name: self.index[name] for name in CORPUS_SCHEMA.names if name != "duration"}
        table = pa.table(clips | {"duration": pa.nulls(len(self), pa.float64())}, CORPUS_SCHEMA)
        return Corpus(table, SKIPPED_SCHEMA.empty_table(), str(self.path))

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
        return as_problems(self._findings(), skipped=True)

    @functools.cached_property
    def notes(self) -> list[Problem]:
        """The clips that are in the store although something about them was wrong."""
        return as_problems(self._findings(), skipped=False)

    def _findings(self) -> pa.Table | None:
        """Return the table of problems and notes, if there are any. Format 2 opens no part."""
        sizes = self.part(0).sizes if self.header.version == 1 else files_of(self.snapshot)
        names = [name for name in sizes if name.startswith(f"{TABLES}/problems-")]
        return pa.concat_tables(map(self.files.table, names)) if names else None

    def vectors(self) -> SpeakerVectors | None:
        """Internal: every clip's speaker vector."""
        found = [part.vectors for part in self.parts() if part.vectors is not None]
        return SpeakerVectors.join(found) if found else None

    def holds(self, product: str) -> bool:
        """Whether every clip has "features", a "waveform", or the extracted extra of this name."""
        return product in self.header.arrays

    @property
    def gives_audio(self) -> bool:
        """Internal: whether a dataset gets spectrograms from it, stored or on the fly."""
        return self.holds("features") or self.holds("waveform") or self.files.is_in_cache

    def read(self, product: str, positions: Ints) -> list[NDArray[Any]]:
        """Read-only views into the shards."""
        if not self.holds(product):
            raise UsageError(f"The store at {self.path} holds no {product}.")
        located = self.locate(np.atleast_1d(positions))
        found = [({product: part.read(product, rows)}, places) for part, rows, places in located]
        arrays = gather_lists(found)[product]
        is_single = self.header.arrays[product].axis == "clip"
        return [array[0, ...] for array in arrays] if is_single else arrays

    def __getstate__(self) -> tuple[StoreFiles, Header, bool]:
        return self.files, self.header, self._is_sample

    def __setstate__(self, state: tuple[StoreFiles, Header, bool]) -> None:
        files, header, is_sample = state
        self._hold(files, header)
        self._open(files, header, is_sample=is_sample)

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


def is_stored(source: Any) -> bool:
    """Whether this is a Store, or the path of one."""
    return isinstance(source, Store) or is_store(source)


def check_same_settings(
    store: Store, mel: LogMel | None, cleaning: Cleaning | None, *, advice: str
) -> None:
    """Refuse a `mel` or `cleaning` that is not the store's. None agrees with any."""
    for name, given, own in (("mel", mel, store.mel), ("cleaning", cleaning, store.cleaning)):
        if given is not None and given.settings != own.settings:
            raise UsageError(
                f"The store at {store.path} was prepared with {name} "
                f"{_unlike(own.settings, given.settings)}, not "
                f"{_unlike(given.settings, own.settings)}. Leave {name}= out, or {advice}"
            )


def _unlike(settings: dict[str, Any], others: dict[str, Any]) -> str:
    """A cleaning lists only what is on, so it may differ just by what it lacks."""
    differing = [name for name, value in settings.items() if others.get(name, ...) != value]
    return ", ".join(f"{name}={settings[name]!r}" for name in differing or settings) or "off"
