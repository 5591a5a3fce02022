"""A second start: from a corpus whose features are cached to the data module's first batch."""

import shutil
import statistics
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.layouts import CLIPS, WRITERS, entries
from benchmarks.measure import Bench, Row, seconds_of
from ttsdata import TTSDataModule


def run(bench: Bench) -> Iterator[Row]:
    # The layouts hold the same recordings, so after the first they find their features cached.
    clips, by_clock, by_processor = entries(min(CLIPS, bench.most_clips), bench.texts()), {}, {}
    for name, write in WRITERS.items():
        write(folder := bench.new_folder(), clips)
        _first_batch(folder)
        start = partial(_first_batch, folder)
        for seconds, clock in ((by_clock, time.perf_counter), (by_processor, time.process_time)):
            times = (seconds_of(start, clock=clock) for _ in range(bench.rounds))
            seconds[name] = statistics.median(times)
        shutil.rmtree(folder)
    yield Row(f"a second start on {len(clips):,} clips", "seconds", by_clock)
    yield Row("the same", "seconds of processor time", by_processor)


def _first_batch(folder: Path) -> None:
    next(iter(TTSDataModule(folder).train_dataloader()))
