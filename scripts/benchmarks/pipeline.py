"""From a corpus to stored features, and from there or from the audio to batches."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import soxr
from torch.utils.data import DataLoader

from benchmarks import lhotse_peer, litdata_peer, recipe_peer
from benchmarks.measure import Bench, Row, cores
from ttsdata import BucketSampler, TTSCollator, TTSDataModule, TTSDataset, prepare
from ttsdata.check import check_corpus

UNIT = "seconds of audio a second"


def run(bench: Bench) -> Iterator[Row]:
    clips, seconds, folder = bench.clips, bench.seconds, bench.folder
    process = recipe_peer.processor(bench.new_folder())

    def afresh(work: Callable[[Path], Any], count: int = 1) -> Callable[[], None]:
        def once() -> None:
            with cores(count):
                work(output := bench.new_folder())
            shutil.rmtree(output)

        return once

    def decode_alone(_: Path) -> None:
        for clip in clips:
            samples, rate = soundfile.read(clip.path, dtype="int16")
            soxr.resample(samples * np.float32(2**-15), rate, 16_000)

    def epoch(loader: Iterable[Any]) -> Callable[[], None]:
        def once() -> None:
            rows = sum(len(batch["labels"]) for batch in loader)
            assert rows == len(clips), f"an epoch had {rows} of {len(clips)} clips"

        next(iter(loader))  # starts the workers
        return once

    # Imports and the first reading of the files are nobody's cost.
    store = prepare(folder, bench.new_folder())
    cuts = lhotse_peer.prepare(clips, bench.new_folder())
    chunks = litdata_peer.prepare(store, bench.new_folder())
    mapped = recipe_peer.prepare(clips, process, bench.new_folder())

    ours = afresh(lambda output: prepare(folder, output))
    contenders = {
        "ttsdata": ours,
        "Lhotse": afresh(lambda output: lhotse_peer.prepare(clips, output)),
        "transformers recipe": afresh(lambda output: recipe_peer.prepare(clips, process, output)),
        "decoding and resampling alone": afresh(decode_alone),
    }
    yield bench.race("corpus to store, one core", UNIT, seconds, contenders)
    if len(os.sched_getaffinity(0)) > 1:
        contenders = {"two cores": afresh(lambda output: prepare(folder, output), 2), "one": ours}
        yield bench.race("corpus to store", UNIT, seconds, contenders, times=3)
    contenders = {"check": afresh(lambda _: check_corpus(folder)), "prepare": ours}
    yield bench.race("checking, one core", UNIT, seconds, contenders)

    views = store.read("features", np.arange(len(store)))
    stored, live = _plain_loader(TTSDataset(store)), _plain_loader(TTSDataset(folder))
    batches = list(stored.batch_sampler)
    with cores(1):
        contenders = {
            "ttsdata": epoch(stored),
            "Lhotse": epoch(lhotse_peer.loader(cuts, stored=True)),
            "LitData": epoch(litdata_peer.loader(chunks)),
            "transformers recipe": epoch(recipe_peer.loader(mapped, process)),
            "a bare copy of the same bytes": lambda: [
                len(np.concatenate([views[row] for row in batch])) for batch in batches
            ],
        }
        yield bench.race("epoch from the store, one core", UNIT, seconds, contenders)
        theirs = lhotse_peer.loader(lhotse_peer.read(clips), stored=False)
        contenders = {"ttsdata": epoch(live), "Lhotse": epoch(theirs)}
        yield bench.race("epoch on the fly, one core", UNIT, seconds, contenders)

    def module(source: Any, **options: Any) -> Callable[[], None]:
        return epoch(TTSDataModule(source, val_size=0, **options).train_dataloader())

    contenders = {
        "ttsdata, default settings": module(store),
        "ttsdata, 2 workers": module(store, num_workers=2),
        "Lhotse, 2 workers": epoch(lhotse_peer.loader(cuts, stored=True, workers=2)),
        "LitData, 2 workers": epoch(litdata_peer.loader(chunks, workers=2)),
        "transformers recipe, 2 workers": epoch(recipe_peer.loader(mapped, process, workers=2)),
    }
    yield bench.race("epoch from the store, all cores", UNIT, seconds, contenders)
    theirs = lhotse_peer.loader(lhotse_peer.read(clips), stored=False, workers=2)
    contenders = {
        "ttsdata, default settings": module(folder, precompute=False),
        "ttsdata, no workers": module(folder, precompute=False, num_workers=0),
        "Lhotse, 2 workers": epoch(theirs),
    }
    yield bench.race("epoch on the fly, all cores", UNIT, seconds, contenders)


def _plain_loader(dataset: TTSDataset) -> DataLoader[Any]:
    """It normalises and tokenises every text in every epoch."""
    return DataLoader(
        dataset, batch_sampler=BucketSampler(dataset.frames), collate_fn=TTSCollator()
    )
