"""A store of very many tiny clips, and one of a tenth as many."""

import json
import multiprocessing
import os
import resource
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.measure import Bench, Row, in_new_process, megabytes, seconds_of

CLIPS_IN_A_FILE = 10_000
BATCH_SECONDS = 2.0  # about 32 clips
Figures = dict[tuple[str, str], float]


def run(bench: Bench) -> Iterator[Row]:
    results = {}
    for clips in (bench.most_clips // 10, bench.most_clips):
        folder = bench.new_folder()
        _write_corpus(folder, clips, bench.texts())
        figures = in_new_process(_prepare, folder)
        figures[("first start, to the first batch", "seconds")] = in_new_process(_first, folder)
        results[f"{clips:,} clips"] = figures | in_new_process(_load, folder)
    for key in figures | next(iter(results.values())):
        yield Row(*key, {size: figures[key] for size, figures in results.items()})


def _write_corpus(folder: Path, clips: int, texts: list[str]) -> None:
    """Overlapping slices of noise, each of three to five frames."""
    random = np.random.default_rng(0)
    with (folder / "manifest.jsonl").open("w", encoding="utf-8") as file:
        for number in range(clips):
            name, place = divmod(number, CLIPS_IN_A_FILE)
            if not place:
                noise = random.uniform(-0.5, 0.5, 16 * CLIPS_IN_A_FILE + 2000)
                soundfile.write(folder / f"{name}.wav", noise, 16_000)
            row = {
                "id": f"clip-{number}",
                "audio_filepath": f"{name}.wav",
                "offset": place / 1000,
                "duration": int(random.integers(35, 80)) / 1000,
                "text": texts[number % len(texts)],
                "speaker": name,
            }
            file.write(json.dumps(row) + "\n")


def _prepare(folder: Path) -> Figures:
    from ttsdata import prepare

    imported = megabytes("VmHWM")
    seconds = seconds_of(lambda: prepare(folder / "manifest.jsonl", folder / "store"))
    return {
        ("prepare", "seconds"): seconds,
        ("the store", "shards"): len(os.listdir(folder / "store/shards")),
        ("the store's shards", "MB"): sum(p.stat().st_size for p in folder.glob("store/shards/*"))
        / 2**20,
        ("prepare's peak memory beyond its imports", "MB"): megabytes("VmHWM") - imported,
    }


def _first(folder: Path) -> float:
    from ttsdata import TTSDataModule

    data = TTSDataModule(folder / "store", max_batch_seconds=BATCH_SECONDS)
    return seconds_of(lambda: (data.setup("fit"), next(iter(data.train_dataloader()))))


def _load(folder: Path) -> Figures:
    from ttsdata import BucketSampler, TTSDataModule

    multiprocessing.set_start_method("fork", force=True)  # as in a user's process
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
    before = megabytes("RssAnon")
    figures = {("second start, to the first batch", "seconds"): _first(folder)}
    data = TTSDataModule(folder / "store", max_batch_seconds=BATCH_SECONDS)
    loader, frames = data.train_dataloader(), data.train_dataset.frames
    figures["the data module's private memory", "MB"] = megabytes("RssAnon") - before
    tokens = np.random.default_rng(0).integers(10, 190, len(frames))
    figures["planning an epoch", "seconds"] = seconds_of(
        lambda: list(BucketSampler(frames, tokens, batch_size=32))
    )
    for name, batch in (("second", 1), ("last", len(loader) - 1)):
        loader.sampler.seek(3, batch)
        seconds = seconds_of(lambda: next(iter(loader)))
        figures[f"resuming at the {name} batch", "seconds"] = seconds

    data.num_workers = 1
    loader = data.train_dataloader()
    batches = iter(loader)
    next(batches)
    (worker,) = multiprocessing.active_children()
    start, before = time.perf_counter(), megabytes("Private_Dirty", worker.pid, "smaps_rollup")
    for _ in batches:
        pass
    grown = megabytes("Private_Dirty", worker.pid, "smaps_rollup") - before
    return figures | {
        ("an epoch through one worker", "seconds"): time.perf_counter() - start,
        ("growth of that worker's private memory", "MB"): grown,
        ("that worker's open files", "handles"): len(os.listdir(f"/proc/{worker.pid}/fd")),
    }
