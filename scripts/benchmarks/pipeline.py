"""From a corpus to stored features, and from there or from the audio to batches."""

import multiprocessing
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import soxr
from torch.utils.data import DataLoader

from benchmarks import lhotse_peer, litdata_peer, recipe_peer
from benchmarks.measure import Bench, Clip, Row, cores
from ttsdata import (
    BucketSampler,
    Corpus,
    TTSCollator,
    TTSDataModule,
    TTSDataset,
    prepare,
    read_corpus,
)
from ttsdata.check import check_corpus

UNIT = "seconds of audio a second"


def run(bench: Bench) -> Iterator[Row]:
    yield from preparing(bench)
    yield from epochs(bench)


def afresh(bench: Bench, work: Callable[[Path], Any], count: int = 1) -> Callable[[], None]:
    """Return a function that does the work into a new folder, on so many cores."""

    def once() -> None:
        output = bench.new_folder()
        with cores(count):
            work(output)
        shutil.rmtree(output)

    return once


def epoch(loader: Iterable[Any], clips: list[Clip]) -> Callable[[], None]:
    def once() -> None:
        rows = sum(len(batch["labels"]) for batch in loader)
        assert rows == len(clips), f"an epoch had {rows} of {len(clips)} clips"

    next(iter(loader))  # starts the workers
    return once


def preparing(bench: Bench) -> Iterator[Row]:
    clips = bench.clips
    seconds = bench.seconds
    folder = bench.folder
    process = recipe_peer.processor(bench.new_folder())

    def decode_alone(_: Path) -> None:
        for clip in clips:
            samples, rate = soundfile.read(clip.path, dtype="int16")
            soxr.resample(samples * np.float32(2**-15), rate, 16_000)

    ours = afresh(bench, partial(prepare, folder))
    contenders = {
        "ttsdata": ours,
        "Lhotse": afresh(bench, partial(lhotse_peer.prepare, clips)),
        "transformers recipe": afresh(bench, partial(recipe_peer.prepare, clips, process)),
        "decoding and resampling alone": afresh(bench, decode_alone),
    }
    for contender in contenders.values():  # imports and the first reading are nobody's cost
        contender()
    yield bench.race("corpus to store, one core", UNIT, seconds, contenders)
    if len(os.sched_getaffinity(0)) > 1:
        yield on_two_cores(bench)
    contenders = {"check": afresh(bench, lambda _: check_corpus(folder)), "prepare": ours}
    yield bench.race("checking, one core", UNIT, seconds, contenders)


def on_two_cores(bench: Bench) -> Row:
    """The limit is two processes that are running already, and prepare half of the clips each."""
    ids = [clip.id for clip in bench.clips]
    halves = [read_corpus(bench.folder).select(exclude_ids=ids[first::2]) for first in (0, 1)]
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:

        def independently(output: Path) -> None:
            list(pool.map(_prepare_alone, halves, [output / "0", output / "1"]))

        contenders = {
            "two cores": afresh(bench, partial(prepare, bench.folder), 2),
            "one": afresh(bench, partial(prepare, bench.folder)),
            "two independent processes": afresh(bench, independently, 2),
        }
        for _ in range(2):  # starts both
            contenders["two independent processes"]()
        return bench.race("corpus to store", UNIT, bench.seconds, contenders, times=3)


def _prepare_alone(corpus: Corpus, output: Path) -> None:
    prepare(corpus, output, num_workers=1)


def epochs(bench: Bench) -> Iterator[Row]:
    clips = bench.clips
    seconds = bench.seconds
    folder = bench.folder
    process = recipe_peer.processor(bench.new_folder())
    store = prepare(folder, bench.new_folder())
    cuts = lhotse_peer.prepare(clips, bench.new_folder())
    chunks = litdata_peer.prepare(store, bench.new_folder())
    mapped = recipe_peer.prepare(clips, process, bench.new_folder())
    whole = partial(epoch, clips=clips)
    views = store.read("features", np.arange(len(store)))
    stored, live = plain_loader(TTSDataset(store)), plain_loader(TTSDataset(folder))
    batches = list(stored.batch_sampler)
    with cores(1):
        contenders = {
            "ttsdata": whole(stored),
            "Lhotse": whole(lhotse_peer.loader(cuts, stored=True)),
            "LitData": whole(litdata_peer.loader(chunks)),
            "transformers recipe": whole(recipe_peer.loader(mapped, process)),
            "a bare copy of the same bytes": lambda: [
                len(np.concatenate([views[row] for row in batch])) for batch in batches
            ],
        }
        yield bench.race("epoch from the store, one core", UNIT, seconds, contenders)
        theirs = lhotse_peer.loader(lhotse_peer.read(clips), stored=False)
        contenders = {"ttsdata": whole(live), "Lhotse": whole(theirs)}
        yield bench.race("epoch on the fly, one core", UNIT, seconds, contenders)

    def module(source: Any, **options: Any) -> Callable[[], None]:
        return whole(TTSDataModule(source, val_size=0, **options).train_dataloader())

    contenders = {
        "ttsdata, default settings": module(store),
        "ttsdata, 2 workers": module(store, num_workers=2),
        "Lhotse, 2 workers": whole(lhotse_peer.loader(cuts, stored=True, workers=2)),
        "LitData, 2 workers": whole(litdata_peer.loader(chunks, workers=2)),
        "transformers recipe, 2 workers": whole(recipe_peer.loader(mapped, process, workers=2)),
    }
    yield bench.race("epoch from the store, all cores", UNIT, seconds, contenders)
    theirs = lhotse_peer.loader(lhotse_peer.read(clips), stored=False, workers=2)
    contenders = {
        "ttsdata, default settings": module(folder, precompute=False),
        "ttsdata, no workers": module(folder, precompute=False, num_workers=0),
        "Lhotse, 2 workers": whole(theirs),
    }
    yield bench.race("epoch on the fly, all cores", UNIT, seconds, contenders)


def plain_loader(dataset: TTSDataset) -> DataLoader[Any]:
    """It normalises and tokenises every text in every epoch."""
    return DataLoader(
        dataset, batch_sampler=BucketSampler(dataset.frames), collate_fn=TTSCollator()
    )
