"""Find each clip in the shards that exist, and have the rest computed."""

import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch

from ttsdata.audio.source import sources
from ttsdata.common.executors import Executor, open_executor
from ttsdata.common.progress import progress_bar, shows_progress
from ttsdata.errors import AudioError, CorpusError
from ttsdata.extract.array_spec import LENGTH, Job, Product
from ttsdata.extract.extraction import Array, ClipOrder, Extraction, agree, disagrees_with_itself
from ttsdata.extract.texts import texts_of
from ttsdata.store.arrays import Ints
from ttsdata.store.catalog import Keys, ShardCatalog, as_column, as_keys, usual_type
from ttsdata.store.dealing import dealing_keys
from ttsdata.store.files import DamageError, StoreFiles
from ttsdata.store.inventory import Inventory
from ttsdata.store.options import PrepareOptions
from ttsdata.store.shards import MOST_CLIPS, ShardSummary, read_array
from ttsdata.store.worker import Assignment, ClipFailure, ShardWorker, Target

_FEW = 10  # failures, which the final report lists one by one


class Computation:
    """After `run`, the catalogs hold every product of every clip that is still in `is_kept`.

    `clips` has a corpus's columns, and each clip's `stamp`.
    """

    def __init__(self, files: StoreFiles, job: Job, clips: pa.Table, inventory: Inventory) -> None:
        self._files, self._job, self._clips = files, job, clips
        self._inventory, self._extraction = inventory, Extraction(job)
        self._catalogs = {name: inventory.catalog(p.prefix) for name, p in job.products.items()}
        self._generations = dict.fromkeys(job.products, "")
        self._fingerprints = np.zeros((len(clips), 2), np.uint64)  # until a clip has been read
        self._executors = ExitStack()  # so that one Ray cluster serves all stages
        self.texts = texts_of(clips, job)
        self.is_kept = np.ones(len(clips), bool)
        self.failures: dict[int, ClipFailure] = {}
        self.computed = {name: np.zeros(len(clips), bool) for name in job.products}

    def run(self, options: PrepareOptions) -> None:
        seen = self._inventory.stamps
        if not options.verify:
            seen = pa.concat_tables([seen, self._catalogs[LENGTH].rows.select(seen.schema.names)])
        found = pc.index_in(self._clips["stamp"], seen["stamp"])
        self._fingerprints = as_keys(seen["fingerprint"].take(found))
        with self._executors:
            self._run_stages(options)

    def _run_stages(self, options: PrepareOptions) -> None:
        pending = list(self._job.products.values())
        while pending and self.is_kept.any():
            stage = self._next_stage(pending, options)
            pending = [product for product in pending if product not in stage]
            unproven = [p for p in stage if not p.is_trusted and not self._keep_what_agrees(p)]
            for product in stage:
                self._forget_odd_shapes(product.name)
            self._compute(stage, options)
            lengths = self._catalogs[LENGTH]
            if sum(self._catalogs[p.name].forget_older_unlike(lengths) for p in stage):
                self._compute(stage, options)
            for product in unproven:
                self._agrees(product, self._catalogs[product.name], is_new=True)

    @property
    def fingerprints(self) -> pa.Array:
        return as_column(self._fingerprints[self.is_kept])

    def places(self, name: str) -> tuple[pa.Table, list[ShardSummary]]:
        """Where the kept clips' arrays of this product are."""
        return self._catalogs[name].places(self._keys(name, np.flatnonzero(self.is_kept)))

    def read(self, name: str, positions: Ints, catalog: ShardCatalog | None = None) -> list[Array]:
        places, shards = (catalog or self._catalogs[name]).places(self._keys(name, positions))
        numbers = places["shard"].chunk(0).indices.to_pylist() if len(places) else []
        rows = places.select(["offset", "length", "checksum"]).to_pylist()
        pairs = zip(numbers, rows, strict=True)
        return [read_array(self._files, shards[number], **row) for number, row in pairs]

    def _salts(self, name: str, positions: Ints) -> Keys:
        """What else an array depends on than the audio: the text, and other products."""
        product, salts = self._job.products[name], np.zeros(len(positions), np.uint64)
        if product.uses_text and self.texts is not None:
            salts += self.texts["salt"].to_numpy()[positions]
        for needed in product.needs:
            places, _ = self._catalogs[needed].places(self._keys(needed, positions))
            salts = salts * np.uint64(3) + places["checksum"].to_numpy()
        return salts

    def _keys(self, name: str, positions: Ints) -> Keys:
        keys = self._fingerprints[positions]
        keys[:, 0] ^= self._salts(name, positions)
        return keys

    def _next_stage(self, pending: list[Product], options: PrepareOptions) -> list[Product]:
        """The products that can be made from one decoding of each clip, in the same processes."""
        waiting = {product.name for product in pending}

        def is_ready(product: Product) -> bool:
            # Stored results of a user's code can only be checked once the clips are known.
            needs_check = not product.is_trusted and bool(self._catalogs[product.name].shards)
            return not waiting & {*product.needs, *([LENGTH] if needs_check else [])}

        ready = list(filter(is_ready, pending))
        places = [(_stays_here(product, options), _is_on_gpu(product)) for product in ready]
        return [one for one, place in zip(ready, places, strict=True) if place == min(places)]

    def _forget_odd_shapes(self, name: str) -> None:
        """They were refused last time, and the code may have been mended under the same key."""
        catalog = self._catalogs[name]
        if len({shard.array_type for shard in catalog.shards}) > 1:
            keys = self._keys(name, np.flatnonzero(self.is_kept))
            if len(keys := keys[catalog.holds(keys)]):
                usual = usual_type(*catalog.places(keys))
                self._catalogs[name] = catalog.only(lambda shard: shard.array_type == usual)

    def _keep_what_agrees(self, product: Product) -> bool:
        """Forget what other versions of a user's code stored. Returns whether anything is left."""
        catalog = self._catalogs[product.name]
        sound = [
            generation
            for generation in dict.fromkeys(shard.generation for shard in catalog.shards)
            if self._agrees(product, catalog.only(lambda s, g=generation: s.generation == g))  # type: ignore[misc]
        ]
        self._catalogs[product.name] = catalog.only(lambda shard: shard.generation in sound)
        self._generations[product.name] = sound[0] if sound else uuid.uuid4().hex[:16]
        return bool(sound)

    def _agrees(self, product: Product, catalog: ShardCatalog, *, is_new: bool = False) -> bool:
        """Compute the shortest and the longest of the stored clips again, and compare."""
        held = np.flatnonzero(self.is_kept)
        held = held[catalog.holds(self._keys(product.name, held))]
        if not len(held):
            return False
        samples = catalog.places(self._keys(product.name, held))[0]["samples"].to_numpy()
        probes = np.unique(held[[samples.argmin(), samples.argmax()]])
        try:
            stored = self.read(product.name, probes, catalog)
            for order, array in zip(self._orders(probes, [product]), stored, strict=True):
                if not agree(array, now := self._extraction.alone(product, order)):
                    if is_new or not agree(now, self._extraction.alone(product, order)):
                        raise disagrees_with_itself(product, order.id)
                    return False
        except (AudioError, DamageError):
            return False
        return True

    def _compute(self, stage: Sequence[Product], options: PrepareOptions) -> None:
        kept = np.flatnonzero(self.is_kept)
        lacks = [~self._catalogs[p.name].holds(self._keys(p.name, kept)) for p in stage]
        due = kept[np.any(lacks, axis=0)]
        if not len(due):
            return
        targets = [
            Target(product, self._generations[product.name], self._catalogs[product.name].known())
            for product in stage
        ]
        where = (
            ("local", 0)
            if _stays_here(stage[0], options) or not self._files.is_shared
            else (options.executor, options.num_workers)
        )
        on_gpu = any(_is_on_gpu(product) for product in stage)
        new: dict[str, list[ShardSummary]] = {product.name: [] for product in stage}
        executor = self._executors.enter_context(open_executor(*where, clips=len(due)))
        with (
            progress_bar("Preparing", len(due), shown=shows_progress(options.progress)) as advance,
            ThreadPoolExecutor(1) as syncing,  # a head start, so that the commit waits less
        ):
            worker = ShardWorker(self._files, self._job, targets)
            for result in executor.map(worker, self._tasks(due, stage, executor), on_gpu=on_gpu):
                for position, fingerprint in result.fingerprints.items():
                    self._fingerprints[position] = np.frombuffer(fingerprint, "<u8")
                self.failures |= result.failures
                self.is_kept[list(result.failures)] = False
                for name, positions in result.computed.items():
                    self.computed[name][positions] = True
                for name, shards in result.shards.items():
                    new[name] += shards
                    syncing.submit(self._files.sync, [shard.name for shard in shards])
                advance(len(result.fingerprints.keys() | result.failures.keys()))
                if result.failures:
                    self._give_up_on_failing_code(options.max_skipped)
        for name, shards in new.items():
            self._catalogs[name].add(sorted(shards, key=lambda shard: shard.name))

    def _give_up_on_failing_code(self, max_skipped: float) -> None:
        """A slip in a user's extractor must not take the whole corpus to show."""
        failed = [at for at, failure in self.failures.items() if failure.kind == "extractor"]
        if len(failed) > max(max_skipped * len(self._clips), _FEW):
            first = self._clips.select(["id", "where"]).slice(min(failed), 1).to_pylist()[0]
            raise CorpusError(
                f"{first['where']}: {first['id']!r}: {self.failures[min(failed)].message}.\n"
                f"Stopped after {len(failed)} such failures, more than max_skipped allows "
                f"({max_skipped * 100:g}%). Finished work is kept."
            )

    def _tasks(
        self, due: Ints, stage: Sequence[Product], executor: Executor
    ) -> Iterator[list[Assignment]]:
        """A task becomes a shard. They shrink towards the end, so that workers finish together."""
        due = due[np.argsort(dealing_keys(self._clips)[due], kind="stable")]
        salts = {product.name: self._salts(product.name, due) for product in stage}
        least = max(8, *(product.extractor.batch_size for product in stage))
        if executor.workers == 1:  # it waits for nobody, and every shard has its cost
            least = max(least, len(due) // 8)
        start = 0
        while start < len(due):
            size = (len(due) - start) // (4 * executor.workers)
            end = start + min(max(size, least), MOST_CLIPS)
            positions = due[start:end]
            stamps = self._clips["stamp"].take(positions).to_pylist()
            rows = zip(positions.tolist(), self._orders(positions, stage), stamps, strict=True)
            yield [
                Assignment(*row, {name: int(own[start + n]) for name, own in salts.items()})
                for n, row in enumerate(rows)
            ]
            start = end

    def _orders(self, positions: Ints, products: Sequence[Product]) -> list[ClipOrder]:
        inputs = {
            name: [
                array[0, ...] if self._job.products[name].extractor.axis == "clip" else array
                for array in self.read(name, positions)
            ]
            for name in {name for product in products for name in product.needs}
        }
        return orders_for(self._clips, self.texts, positions, inputs)


def orders_for(
    clips: pa.Table, texts: pa.Table | None, positions: Ints, inputs: dict[str, list[Array]]
) -> list[ClipOrder]:
    # `take` would first join all chunks of the column, whose cells may hold whole recordings.
    audio = [next(sources(clips["audio"].slice(position, 1))) for position in positions.tolist()]
    ids = clips["id"].take(positions).to_pylist()
    words: list[dict[str, str]] = [{}] * len(ids)
    if texts is not None:
        words = texts.select(["text", "language", "spoken"]).take(positions).to_pylist()
    return [
        ClipOrder(ids[n], audio[n], **words[n], extras={k: v[n] for k, v in inputs.items()})
        for n in range(len(ids))
    ]


def _is_on_gpu(product: Product) -> bool:
    return str(product.extractor.device).startswith("cuda")


def _stays_here(product: Product, options: PrepareOptions) -> bool:
    """A forked worker cannot use the GPU of its parent, and several would not fit on it."""
    extractor = product.extractor
    is_on_device = str(extractor.device or "cpu") != "cpu"
    may_use_cuda = not extractor._is_ours and bool(torch.cuda.is_initialized())
    is_local = options.executor == "local"
    return extractor._stays_in_caller or (is_local and (is_on_device or may_use_cuda))
