"""What checking each clip against its checksum adds to an epoch from a store."""

import gc
import os
import statistics
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from unittest import mock

from benchmarks.measure import Bench, Row, seconds_of
from ttsdata import TTSDataModule, prepare
from ttsdata.store.part import ArrayReader

WAYS = {
    "checked": nullcontext,
    "unchecked": lambda: mock.patch.object(ArrayReader, "_check", _skip),
}


def run(bench: Bench) -> Iterator[Row]:
    """A ratio is unchecked time over checked time. The second epoch's shows the noise."""
    amount = bench.seconds
    folder = Path(prepare(bench.folder, bench.new_folder()).path)
    orders = [sorted(WAYS, reverse=bool(number % 2)) for number in range(14 * bench.rounds)]
    rounds = [{way: _two_epochs(folder, way) for way in order} for order in orders]
    for epoch, work in enumerate(("a first epoch from a cold disk", "the second epoch")):
        rates = {way: amount / statistics.median(r[way][epoch] for r in rounds) for way in WAYS}
        ratio = statistics.median(r["unchecked"][epoch] / r["checked"][epoch] for r in rounds)
        yield Row(work, "x real time", rates, {"unchecked": ratio})


def _two_epochs(folder: Path, way: str) -> list[float]:
    gc.collect()  # the kernel keeps the pages that an earlier dataset has mapped
    loader = TTSDataModule(folder, val_size=0, num_workers=0).train_dataloader()
    for path in folder.glob("shards/*"):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    with WAYS[way]():
        return [seconds_of(lambda: sum(1 for _ in loader)) for _ in range(2)]


def _skip(*arguments: object) -> None:
    pass
