"""A very long manifest, whose audio files are empty: opening one would fail."""

import json
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Bench, Row, in_new_process, megabytes
from ttsdata import read_corpus

FILES_IN_A_FOLDER = 1000


def run(bench: Bench) -> Iterator[Row]:
    folder, texts = bench.new_folder(), bench.texts()
    # Every folder is a link to the first, which spares the disk a million files.
    (folder / "0").mkdir()
    for number in range(FILES_IN_A_FOLDER):
        (folder / f"0/{number}.wav").touch()
    for number in range(1, -(-bench.most_clips // FILES_IN_A_FOLDER)):
        (folder / str(number)).symlink_to("0")
    with (folder / "manifest.jsonl").open("w", encoding="utf-8") as file:
        for number in range(bench.most_clips):
            speaker, name = divmod(number, FILES_IN_A_FOLDER)
            row = {"audio_filepath": f"{speaker}/{name}.wav", "text": texts[number % len(texts)]}
            file.write(json.dumps(row | {"speaker": speaker, "duration": 5.0}) + "\n")
    runs = [in_new_process(_read, folder / "manifest.jsonl") for _ in range(bench.rounds)]
    rows, seconds, peak = map(statistics.median, zip(*runs, strict=True))
    assert rows == bench.most_clips
    yield Row(f"reading {rows:,.0f} rows of JSON lines", "seconds", {"ttsdata": seconds})
    yield Row("its peak memory", "MB", {"ttsdata": peak})


def _read(path: Path) -> tuple[int, float, float]:
    start = time.perf_counter()
    return len(read_corpus(path)), time.perf_counter() - start, megabytes("VmHWM")
