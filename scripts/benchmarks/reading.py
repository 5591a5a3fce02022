"""A very long manifest, and a large corpus in each layout. Their audio files are empty."""

import json
import shutil
import statistics
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import layouts
from benchmarks.measure import Bench, Row, in_new_process, megabytes, seconds_of
from ttsdata import read_corpus

FILES_IN_A_FOLDER = 1000
CLIPS_IN_A_LAYOUT = 50_000


def run(bench: Bench) -> Iterator[Row]:
    yield from _long_manifest(bench)
    yield _each_layout(bench)


def _each_layout(bench: Bench) -> Row:
    clips, seconds = layouts.entries(min(CLIPS_IN_A_LAYOUT, bench.most_clips), bench.texts()), {}
    for name, write in layouts.WRITERS.items():
        write(folder := bench.new_folder(), clips)
        assert len(read_corpus(folder)) == len(clips), name
        read = partial(read_corpus, folder)
        seconds[name] = statistics.median(seconds_of(read) for _ in range(bench.rounds))
        shutil.rmtree(folder)
    return Row(f"reading {len(clips):,} clips again", "seconds", seconds)


def _long_manifest(bench: Bench) -> Iterator[Row]:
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
