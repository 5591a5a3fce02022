"""Stores of very many tiny clips: `prepare`'s memory, and how fast training starts."""

import json
import math
import multiprocessing
import os
import resource
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import soundfile

from benchmarks.measure import Bench, Row, in_new_process, megabytes, seconds_of
from ttsdata.store.write.corpus_parts import PART_CLIPS

CLIPS_IN_A_FILE = 10_000
BATCH_SECONDS = 2.0  # about 32 clips
BATCHES_THROUGH_A_WORKER = 2000
Figures = dict[tuple[str, str], float]


def run(bench: Bench) -> Iterator[Row]:
    prepared, loaded, texts = {}, {}, bench.texts()
    for clips in (bench.most_clips, 3 * bench.most_clips):
        write_corpus(folder := bench.new_folder(), clips, texts)
        prepared[f"{clips:,} clips"] = in_new_process(prepare_figures, folder)
    write_corpus(folder := bench.new_folder(), min(PART_CLIPS, bench.most_clips), texts)
    for clips in (bench.most_clips, 10 * bench.most_clips):
        store, count = in_new_process(repeated_store, folder, clips)
        loaded[f"{count:,} clips"] = in_new_process(start_figures, store)
    for results in (prepared, loaded):
        for key in next(iter(results.values())):
            yield Row(*key, {size: figures[key] for size, figures in results.items()})


def write_corpus(folder: Path, clips: int, texts: list[str]) -> None:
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


def prepare_figures(folder: Path) -> Figures:
    """Without spectrograms, which pass through the workers alone and would double the time."""
    from ttsdata import prepare

    imported, began = megabytes("VmHWM"), _cpu_seconds()
    prepare(folder / "manifest.jsonl", folder / "store", features=False)
    return {
        ("prepare", "CPU seconds"): _cpu_seconds() - began,
        ("prepare's peak memory beyond its imports", "MB"): megabytes("VmHWM") - imported,
        ("the store's indexes", "MB"): sum(p.stat().st_size for p in folder.glob("store/tables/*"))
        / 2**20,
    }


def _cpu_seconds() -> float:
    return sum(os.times()[:4])


def repeated_store(folder: Path, clips: int) -> tuple[Path, int]:
    """The corpus's shards under many indexes, each with ids and speakers of its own."""
    from ttsdata import prepare
    from ttsdata.store.write.snapshot import SnapshotDraft, write_index

    store = prepare(folder / "manifest.jsonl", folder / "store")
    snapshot = SnapshotDraft(store.files, has_one_part=False)
    for copy in range(math.ceil(clips / len(store))):
        index = store.part(0).index
        for name in ("id", "speaker"):
            suffix, joint = (pa.scalar(text, pa.large_string()) for text in (str(copy), "-"))
            column = pc.binary_join_element_wise(index[name], suffix, joint)
            index = index.set_column(index.column_names.index(name), name, column)
        snapshot.add(write_index(store.files, index, store.part(0).sizes), store.header)
    return store.path, snapshot.commit().clips


def start_figures(store: Path) -> Figures:
    from ttsdata import TTSDataModule

    multiprocessing.set_start_method("fork", force=True)  # as in a user's process
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
    imported = megabytes("VmHWM")

    def start() -> TTSDataModule:
        data = TTSDataModule(store, max_batch_seconds=BATCH_SECONDS, num_workers=0)
        data.setup("fit")
        next(iter(data.train_dataloader()))
        return data

    began, began_cpu, data = time.perf_counter(), _cpu_seconds(), start()
    figures = {
        ("first start, to the first batch", "seconds"): time.perf_counter() - began,
        ("first start, to the first batch", "CPU seconds"): _cpu_seconds() - began_cpu,
        ("a rank's imports", "MB"): imported,
        ("its peak memory by then, with those and mapped files", "MB"): megabytes("VmHWM"),
    }
    loader = data.train_dataloader()
    loader.sampler.seek(3, len(loader) - 1)
    figures["resuming at the last batch", "seconds"] = seconds_of(lambda: next(iter(loader)))
    data.num_workers = 1
    batches = iter(data.train_dataloader())
    for _ in range(min(BATCHES_THROUGH_A_WORKER, len(loader))):
        next(batches)
    (worker,) = multiprocessing.active_children()
    return figures | {
        ("private memory after 2,000 batches", "MB"): megabytes("RssAnon"),
        ("their worker's", "MB"): megabytes("Private_Dirty", worker.pid, "smaps_rollup"),
        ("that worker's open files", "handles"): len(os.listdir(f"/proc/{worker.pid}/fd")),
    }
