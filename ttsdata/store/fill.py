"""Find each clip in the shards that exist, and compute the rest."""

import functools
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ttsdata.audio.column import sources
from ttsdata.corpus.arrays import as_mask
from ttsdata.errors import StoreError
from ttsdata.executors import Executor, open_executor
from ttsdata.progress import progress_bar
from ttsdata.store.files import FINISHED, is_intact, map_table, writing_to
from ttsdata.store.folder import SHARDS, TABLES, files_of, read_header
from ttsdata.store.keys import KEY
from ttsdata.store.shards import ROW_SCHEMA, Product
from ttsdata.store.tasks import Clip, Job, Outcome, run_task

_CLIPS_IN_A_TASK = 256
_SHELF_SCHEMA = pa.schema([*ROW_SCHEMA, ("shard", pa.int32()), ("row", pa.int32())])


@dataclass(frozen=True)
class Effort:
    """How to go about the work. None of it bears on the result."""

    num_workers: int | None = None
    executor: str = "local"
    verify: bool = False
    progress: bool = False
    keep_shards: bool = False  # even those that no edition needs


@dataclass(frozen=True)
class Filled:
    """`places` has a table for each product, with a row for each clip that is in `kept`."""

    kept: NDArray[np.bool_]
    places: list[pa.Table]
    failures: list[Outcome]
    computed: int


class _Shelf:
    """The rows of one product's sound shards, those of the current edition first."""

    def __init__(self, folder: Path, product: Product, sizes: dict[str, int], verify: bool) -> None:
        self._folder, self._product, self._sizes = folder, product, sizes
        self._unsound: set[str] = set()
        self._shards: dict[str, pa.Table] = {}
        self.scan(verify=verify)

    def scan(self, *, verify: bool = False) -> None:
        """Take in new shards. Unsound ones count as new if they were written again."""
        paths = sorted((self._folder / SHARDS).glob(f"{self._product.prefix}-*.arrow"))
        for path in sorted(paths, key=lambda path: f"{SHARDS}/{path.name}" not in self._sizes):
            if path.name in self._shards or not FINISHED.fullmatch(path.name):
                continue
            size = self._sizes.get(f"{SHARDS}/{path.name}")
            is_suspect = verify or path.name in self._unsound
            self._unsound.add(path.name)
            if size not in (None, path.stat().st_size) or (is_suspect and not is_intact(path)):
                continue
            with suppress(StoreError):
                rows = map_table(path).select(ROW_SCHEMA.names)
                numbers = np.arange(len(rows), dtype=np.int32)
                shard = np.full_like(numbers, len(self._shards))
                columns = [*rows.take(numbers).columns, shard, numbers]  # a copy frees the mapping
                self._shards[path.name] = pa.table(columns, schema=_SHELF_SCHEMA)
        self.rows = pa.concat_tables([_SHELF_SCHEMA.empty_table(), *self._shards.values()])

    def lacks(self, fingerprints: pa.Array) -> NDArray[np.bool_]:
        return ~as_mask(pc.is_in(fingerprints, self.rows["fingerprint"]))

    def places(self, fingerprints: pa.Array) -> pa.Table:
        """Each fingerprint's row, with `shard` as the file's name."""
        rows = self.rows.take(pc.index_in(fingerprints, self.rows["fingerprint"]))
        if rows["shard"].null_count:
            raise StoreError(f"New shards are missing from {self._folder / SHARDS}. Run again.")
        used = rows["shard"].combine_chunks().dictionary_encode()
        names = pa.array(list(self._shards), pa.string()).take(used.dictionary)
        shards = pa.DictionaryArray.from_arrays(used.indices, names)
        return rows.drop_columns("shard").append_column("shard", shards)


def fill(
    folder: Path, job: Job, audio: pa.ChunkedArray, stamps: pa.Array, effort: Effort
) -> Filled:
    """See to it that the shards hold every product of every clip that can be used."""
    with writing_to(folder):
        (folder / SHARDS).mkdir(exist_ok=True)
    index = _current_index(folder)
    sizes = {} if index is None else files_of(index)
    shelves = [_Shelf(folder, product, sizes, effort.verify) for product in job.products]
    known = [*([] if index is None else [index]), *(shelf.rows for shelf in shelves)]
    seen = pa.concat_tables(table.select(["stamp", "fingerprint"]) for table in known)
    found = seen["fingerprint"].take(pc.index_in(stamps, seen["stamp"]))
    with ExitStack() as stack:
        due = int(np.any([shelf.lacks(found) for shelf in shelves], axis=0).sum())
        start = functools.partial(open_executor, effort.executor, effort.num_workers, clips=due)
        executor = functools.cache(lambda: stack.enter_context(start()))  # only if there is work
        work = _Work(folder, job, audio, stamps, found, executor, effort.progress)
        lacks = np.zeros((len(audio), len(shelves)), bool)
        if any(len(shelf.rows) for shelf in shelves):  # else there is nothing to recognise
            work.run("Hashing", np.flatnonzero(as_mask(found.is_null())), lacks)
        for number, shelf in enumerate(shelves):
            lacks[:, number] = shelf.lacks(work.fingerprints()) & work.kept
        work.run("Preparing", np.flatnonzero(lacks.any(axis=1)), lacks)
    fingerprints = work.fingerprints().filter(work.kept)
    for shelf in shelves:
        shelf.scan()
    return Filled(
        kept=work.kept,
        places=[shelf.places(fingerprints) for shelf in shelves],
        failures=sorted(work.failures, key=lambda outcome: outcome.position),
        computed=int((lacks[:, 0] & work.kept).sum()),
    )


def _current_index(folder: Path) -> pa.Table | None:
    with suppress(StoreError):
        path = folder / TABLES / read_header(folder)["index"]
        if is_intact(path):
            return map_table(path)
    return None


class _Work:
    """Hands clips to an executor, and keeps the outcomes."""

    def __init__(
        self,
        folder: Path,
        job: Job,
        audio: pa.ChunkedArray,
        stamps: pa.Array,
        fingerprints: pa.ChunkedArray,
        executor: Callable[[], Executor],
        progress: bool,
    ) -> None:
        self._task = functools.partial(run_task, job, folder / SHARDS)
        self._audio, self._stamps = audio, stamps
        self._executor, self._progress = executor, progress
        # 16 bytes a clip, which are all zeros until it has been read.
        self._keys = bytearray(_bytes(fingerprints.fill_null(bytes(16))))
        self.kept = np.ones(len(audio), bool)
        self.failures: list[Outcome] = []

    def fingerprints(self) -> pa.Array:
        return pa.Array.from_buffers(KEY, len(self.kept), [None, pa.py_buffer(bytes(self._keys))])

    def run(self, label: str, positions: NDArray[np.int64], lacks: NDArray[np.bool_]) -> None:
        if not len(positions):
            return
        executor = self._executor()
        tasks = self._tasks(positions, lacks, executor.workers)
        with progress_bar(label, len(positions), shown=self._progress) as advance:
            for outcomes in executor.map(self._task, tasks):
                for outcome in outcomes:
                    at = outcome.position
                    if outcome.fingerprint is None:
                        self.kept[at] = False
                        self.failures.append(outcome)
                    else:
                        self._keys[16 * at : 16 * at + 16] = outcome.fingerprint
                advance(len(outcomes))

    def _tasks(
        self, positions: NDArray[np.int64], lacks: NDArray[np.bool_], workers: int
    ) -> Iterator[list[Clip]]:
        """Tasks shrink towards the end, so that the workers finish together."""
        start = 0
        while start < len(positions):
            size = min(max((len(positions) - start) // (4 * workers), 8), _CLIPS_IN_A_TASK)
            part = positions[start : start + size]
            start += size
            # `take` on the whole column would first join all its chunks.
            audio = self._audio.slice(part[0], part[-1] + 1 - part[0]).take(part - part[0])
            stamps = self._stamps.take(part).to_pylist()
            yield list(map(Clip, part.tolist(), sources(audio), stamps, lacks[part].tolist()))


def _bytes(keys: pa.ChunkedArray) -> bytes:
    joined = keys.combine_chunks()
    return bytes(joined.buffers()[1][16 * joined.offset :][: 16 * len(joined)])
