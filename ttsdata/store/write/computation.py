"""Find each clip in the shards that exist, and have the rest computed."""

import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch

from ttsdata.audio.source import source_at
from ttsdata.common.arrays import Ints
from ttsdata.common.executors import Executor, open_executor
from ttsdata.common.progress import progress_step
from ttsdata.errors import AudioError, CorpusError
from ttsdata.extract.array_spec import LENGTH, SPEAKER, ArrayRecipe, ArraySpec
from ttsdata.extract.extraction import Array, ClipOrder, Extraction, agree, disagrees_with_itself
from ttsdata.extract.extractor import NetworkExtractor, is_ours
from ttsdata.extract.texts import texts_of, words_of
from ttsdata.store.files import DamageError, StoreFiles
from ttsdata.store.shards import MOST_CLIPS, ShardSummary, read_array
from ttsdata.store.write.catalog import Keys, ShardCatalog, Stock, as_column, as_keys, usual_type
from ttsdata.store.write.corpus_parts import dealing_keys
from ttsdata.store.write.worker import Assignment, ClipFailure, DueArray, ShardWorker, WorkOptions

_FEW = 10  # failures, which the final report lists one by one
_SLOW_CLIPS = 64  # what a network gets through on a CPU before its work is saved and shown


class Computation:
    """Computes the arrays that the stock lacks of some clips.

    `clips` has a corpus's columns, and each clip's `stamp`.

    Attributes:
        texts: what `texts_of` gives for the clips.
        is_kept: for each clip. After `run`, shards hold every array of those that are.
        failures: why the others are not, by their positions.
        synced: the sizes of the new shards, which have reached the disk.
    """

    def __init__(
        self,
        files: StoreFiles,
        spec: ArraySpec,
        clips: pa.Table,
        stock: Stock,
        options: WorkOptions,
    ) -> None:
        self.texts = texts_of(clips, spec)
        self.is_kept = np.ones(len(clips), bool)
        self.failures: dict[int, ClipFailure] = {}
        self.synced: dict[str, int] = {}
        if self.texts is not None and spec.textgrids is not None:
            faults = self.texts["fault"]
            self.is_kept = np.array(faults.is_null())
            for at in np.flatnonzero(~self.is_kept).tolist():
                self.failures[at] = ClipFailure("unaligned", faults[at].as_py(), is_transient=False)
        self._files = files
        self._spec = spec
        self._clips = clips
        self._options = options
        self._extraction = Extraction(spec)
        self._catalogs = stock.catalogs
        self._generations = dict.fromkeys(spec.recipes, "")
        self._is_new = np.zeros(len(clips), bool)
        self._executors = ExitStack()  # so that one Ray cluster serves all stages
        # A fingerprint that is not known is zeros until the clip has been read.
        known = pc.index_in(clips["stamp"], stock.stat_keys["stamp"])
        self._fingerprints = as_keys(stock.stat_keys["fingerprint"].take(known))

    def run(self) -> None:
        pending = list(self._spec.recipes.values())
        with self._executors:
            while pending and self.is_kept.any():
                stage = self._next_stage(pending)
                names = {recipe.name for recipe in stage}
                pending = [recipe for recipe in pending if recipe.name not in names]
                self._run_stage(stage)

    def _run_stage(self, stage: Sequence[ArrayRecipe]) -> None:
        unproven = [one for one in stage if not one.is_trusted and not self._keep_what_agrees(one)]
        for recipe in stage:
            self._forget_odd_shapes(recipe.name)
        self._compute(stage)
        lengths = self._catalogs[LENGTH]
        forgotten = [self._catalogs[one.name].forget_older_unlike(lengths) for one in stage]
        if any(forgotten):
            self._compute(stage)
        for recipe in unproven:
            self._agrees(recipe, self._catalogs[recipe.name], is_new=True)

    def count_computed(self) -> int:
        """Return how many kept clips got new features, or in a store without them, any array."""
        return int((self._is_new & self.is_kept).sum())

    @property
    def is_final(self) -> bool:
        """Whether another run would keep the same clips."""
        return not any(failure.is_transient for failure in self.failures.values())

    @property
    def fingerprints(self) -> pa.Array:
        return as_column(self._fingerprints[self.is_kept])

    def places(self, name: str) -> tuple[pa.Table, list[ShardSummary]]:
        """Return where the kept clips' arrays of this name are, as `ShardCatalog.places` does."""
        return self._catalogs[name].places(self._keys(name, np.flatnonzero(self.is_kept)))

    def read(self, name: str, positions: Ints, catalog: ShardCatalog | None = None) -> list[Array]:
        places, shards = (catalog or self._catalogs[name]).places(self._keys(name, positions))
        numbers = places["shard"].chunk(0).indices.to_pylist() if len(places) else []
        rows = places.select(["offset", "length", "checksum"]).to_pylist()
        pairs = zip(numbers, rows, strict=True)
        return [read_array(self._files, shards[number], **row) for number, row in pairs]

    def _salts(self, name: str, positions: Ints) -> Keys:
        """Return a hash of what else an array depends on than the audio: text, and other arrays."""
        recipe = self._spec.recipes[name]
        salts = np.zeros(len(positions), np.uint64)
        if recipe.frontend is not None and self.texts is not None:
            salts += self.texts["salt"].to_numpy()[positions]
        for needed in recipe.needs:
            places, _ = self._catalogs[needed].places(self._keys(needed, positions))
            salts = salts * np.uint64(3) + places["checksum"].to_numpy()
        return salts

    def _keys(self, name: str, positions: Ints) -> Keys:
        keys = self._fingerprints[positions]
        keys[:, 0] ^= self._salts(name, positions)
        return keys

    def _next_stage(self, pending: list[ArrayRecipe]) -> list[ArrayRecipe]:
        """Return the arrays that can be made from one decoding of each clip, in one place."""
        waiting = {recipe.name for recipe in pending}

        def is_ready(recipe: ArrayRecipe) -> bool:
            # Stored results of a user's code can only be checked once the clips are known.
            needs_check = not recipe.is_trusted and bool(self._catalogs[recipe.name].shards)
            return not waiting & {*recipe.needs, *([LENGTH] if needs_check else [])}

        ready = list(filter(is_ready, pending))
        places = [(self._stays_here(recipe), _is_on_gpu(recipe)) for recipe in ready]
        return [one for one, place in zip(ready, places, strict=True) if place == min(places)]

    def _forget_odd_shapes(self, name: str) -> None:
        """Forget shards of an unusual shape. The code that made them may have been mended."""
        catalog = self._catalogs[name]
        if len({shard.array_type for shard in catalog.shards}) > 1:
            keys = self._keys(name, np.flatnonzero(self.is_kept))
            keys = keys[catalog.holds(keys)]
            if len(keys):
                usual = usual_type(*catalog.places(keys))
                self._catalogs[name] = catalog.only(lambda shard: shard.array_type == usual)

    def _keep_what_agrees(self, recipe: ArrayRecipe) -> bool:
        """Forget what other versions of a user's code stored. Returns whether anything is left."""
        catalog = self._catalogs[recipe.name]
        sound = []
        for generation in dict.fromkeys(shard.generation for shard in catalog.shards):
            shards = [shard for shard in catalog.shards if shard.generation == generation]
            if self._agrees(recipe, ShardCatalog(shards)):
                sound.append(generation)
        self._catalogs[recipe.name] = catalog.only(lambda shard: shard.generation in sound)
        self._generations[recipe.name] = sound[0] if sound else uuid.uuid4().hex[:16]
        return bool(sound)

    def _agrees(self, recipe: ArrayRecipe, catalog: ShardCatalog, *, is_new: bool = False) -> bool:
        """Compute the shortest and the longest of the stored clips again, and compare."""
        held = np.flatnonzero(self.is_kept)
        held = held[catalog.holds(self._keys(recipe.name, held))]
        if not len(held):
            return False
        samples = catalog.places(self._keys(recipe.name, held))[0]["samples"].to_numpy()
        probes = np.unique(held[[samples.argmin(), samples.argmax()]])
        try:
            stored = self.read(recipe.name, probes, catalog)
            for order, array in zip(self._orders(probes, [recipe]), stored, strict=True):
                now = self._extraction.alone(recipe, order)
                if not agree(array, now):
                    if is_new or not agree(now, self._extraction.alone(recipe, order)):
                        raise disagrees_with_itself(recipe, order.id)
                    return False
        except (AudioError, DamageError):
            return False
        return True

    def _compute(self, stage: Sequence[ArrayRecipe]) -> None:
        kept = np.flatnonzero(self.is_kept)
        lacks = [~self._catalogs[p.name].holds(self._keys(p.name, kept)) for p in stage]
        due = kept[np.any(lacks, axis=0)]
        if not len(due):
            return
        arrays = [
            DueArray(recipe, self._generations[recipe.name], self._catalogs[recipe.name].known())
            for recipe in stage
        ]
        options = self._options
        if self._stays_here(stage[0]) or not self._files.is_shared:
            opened = open_executor("local", 0, clips=len(due))
        else:
            opened = open_executor(options.executor, options.num_workers, clips=len(due))
        on_gpu = any(_is_on_gpu(recipe) for recipe in stage)
        new: dict[str, list[ShardSummary]] = {recipe.name: [] for recipe in stage}
        executor = self._executors.enter_context(opened)
        syncs = []
        with (
            progress_step(f"Computing {_names_of(stage)}", len(due)) as advance,
            ThreadPoolExecutor(1) as syncing,  # beside the work, so that the commit need not wait
        ):
            worker = ShardWorker(self._files, self._spec, arrays)
            for result in executor.map(worker, self._tasks(due, stage, executor), on_gpu=on_gpu):
                for position, fingerprint in result.fingerprints.items():
                    self._fingerprints[position] = np.frombuffer(fingerprint, "<u8")
                self.failures |= result.failures
                self.is_kept[list(result.failures)] = False
                for name, positions in result.computed.items():
                    if name == "features" or not self._spec.features:
                        self._is_new[positions] = True
                for name, shards in result.shards.items():
                    new[name] += shards
                    syncs.append(syncing.submit(self._files.sync, [one.name for one in shards]))
                advance(len(result.fingerprints.keys() | result.failures.keys()))
                if result.failures:
                    self._give_up_on_failing_code()
        for sync in syncs:
            sync.result()  # a disk reports a failed write only once
        for name, shards in new.items():
            self.synced |= {shard.name: shard.size for shard in shards}
            self._catalogs[name].add(sorted(shards, key=lambda shard: shard.name))

    def _give_up_on_failing_code(self) -> None:
        """Stop early, so that a slip in a user's extractor does not take the corpus to show."""
        failed = [at for at, failure in self.failures.items() if failure.kind == "extractor"]
        if len(failed) > max(self._options.max_skipped * len(self._clips), _FEW):
            first = self._clips.select(["id", "where"]).slice(min(failed), 1).to_pylist()[0]
            raise CorpusError(
                f"{first['where']}: {first['id']!r}: {self.failures[min(failed)].message}.\n"
                f"Stopped after {len(failed)} such failures, more than max_skipped allows "
                f"({self._options.max_skipped * 100:g}%). Finished work is kept."
            )

    def _tasks(
        self, due: Ints, stage: Sequence[ArrayRecipe], executor: Executor
    ) -> Iterator[list[Assignment]]:
        """Yield each new shard's clips. Later ones are fewer, so that workers finish together."""
        due = due[np.argsort(dealing_keys(self._clips)[due], kind="stable")]
        salts = {recipe.name: self._salts(recipe.name, due) for recipe in stage}
        least, most = _task_limits(stage, len(due), executor.workers)
        start = 0
        while start < len(due):
            size = (len(due) - start) // (4 * executor.workers)
            end = start + min(max(size, least), most)
            positions = due[start:end]
            stat_keys = self._clips["stamp"].take(positions).to_pylist()
            rows = zip(positions.tolist(), self._orders(positions, stage), stat_keys, strict=True)
            yield [
                Assignment(*row, {name: int(own[start + n]) for name, own in salts.items()})
                for n, row in enumerate(rows)
            ]
            start = end

    def _orders(self, positions: Ints, recipes: Sequence[ArrayRecipe]) -> list[ClipOrder]:
        inputs = {}
        for name in {name for recipe in recipes for name in recipe.needs}:
            inputs[name] = self.read(name, positions)
            if self._spec.recipes[name].extractor.axis == "clip":
                inputs[name] = [array[0, ...] for array in inputs[name]]
        # `take` would first join all chunks of the column, whose cells may hold whole recordings.
        audio = [source_at(self._clips["audio"], at) for at in positions.tolist()]
        ids = self._clips["id"].take(positions).to_pylist()
        words: list[dict[str, Any]] = [{}] * len(ids)
        if self.texts is not None:
            words = words_of(self.texts).take(positions).to_pylist()
        return [
            ClipOrder(ids[n], audio[n], **words[n], extras={k: v[n] for k, v in inputs.items()})
            for n in range(len(ids))
        ]

    def _stays_here(self, recipe: ArrayRecipe) -> bool:
        """Whether an array is computed in this process.

        A speaker encoder need not pickle. A forked worker cannot use the GPU of its parent, and
        several would not fit on it.
        """
        is_on_device = str(recipe.extractor.device or "cpu") != "cpu"
        may_use_cuda = not is_ours(recipe.extractor) and bool(torch.cuda.is_initialized())
        is_local = self._options.executor == "local"
        return recipe.name == SPEAKER or (is_local and (is_on_device or may_use_cuda))


def _task_limits(stage: Sequence[ArrayRecipe], clips: int, workers: int) -> tuple[int, int]:
    """Return the fewest and the most clips of a task."""
    networks = [one.extractor for one in stage if isinstance(one.extractor, NetworkExtractor)]
    if networks:
        least = max(2, *(one.clips_at_once if workers == 1 else one.batch_size for one in networks))
        most = MOST_CLIPS if any(map(_is_on_gpu, stage)) else max(least, _SLOW_CLIPS)
        return least, min(most, MOST_CLIPS)
    least = max(8, *(recipe.extractor.batch_size for recipe in stage))
    if workers == 1:  # it waits for nobody, and every shard has its cost
        least = max(least, clips // 8)
    return least, MOST_CLIPS


def _names_of(stage: Sequence[ArrayRecipe]) -> str:
    names = [recipe.name.removeprefix(":") for recipe in stage if recipe.name != LENGTH]
    return ", ".join(names) or "lengths"


def _is_on_gpu(recipe: ArrayRecipe) -> bool:
    return str(recipe.extractor.device).startswith("cuda")
