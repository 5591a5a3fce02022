"""Cutting one recording of `--hours` by its text, with the default options and on all cores.

With TTSDATA_BASELINE set to the folder of another checkout, that cuts the same recording too.
Each does so once, in a new process. Loading the models counts, so download them beforehand.
"""

import json
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

import ttsdata
from benchmarks.measure import Bench, Row

RATE = 22_050
PAUSE_SECONDS = 0.5
SEGMENT = """
import json, sys, time
from ttsdata import segment_recordings
recording, text, output = sys.argv[1:]
clock, processor = time.perf_counter(), time.process_time()
corpus = segment_recordings(recording, output, text=text)
clock, processor = time.perf_counter() - clock, time.process_time() - processor
peak = next(int(line.split()[1]) for line in open("/proc/self/status") if "VmHWM" in line) / 1024
words = [word for clip in corpus for word in clip.text.split()]
print(json.dumps({"clock": clock, "processor": processor, "peak": peak, "words": words}))
"""


def run(bench: Bench) -> Iterator[Row]:
    checkouts = {"ttsdata": Path(ttsdata.__file__).parents[1]}
    if baseline := os.environ.get("TTSDATA_BASELINE"):
        if not Path(baseline, "ttsdata").is_dir():
            raise SystemExit(f"TTSDATA_BASELINE is {baseline}, which holds no ttsdata package.")
        checkouts["baseline"] = Path(baseline)
    folder = bench.new_folder()
    with soundfile.SoundFile(folder / "book.flac", "w", RATE, 1) as file:
        for clip in bench.clips:
            file.write(ttsdata.load_audio(clip.path, RATE))
            file.write(np.zeros(round(PAUSE_SECONDS * RATE)))
        minutes = file.frames / RATE / 60
    text = " ".join(clip.text for clip in bench.clips)
    (folder / "book.txt").write_text(text, "utf-8")

    results = {name: _segment(path, folder, folder / name) for name, path in checkouts.items()}
    for work, unit, key in (
        (f"a recording of {minutes:.1f} minutes", "seconds", "clock"),
        ("the same", "seconds of CPU", "processor"),
        ("the process's peak memory", "MB", "peak"),
    ):
        values = {name: result[key] for name, result in results.items()}
        ratios = {"baseline": values["baseline"] / values["ttsdata"]} if baseline else {}
        yield Row(work, unit, values, ratios)
    kept = {name: Counter(result["words"]) for name, result in results.items()}
    if baseline:
        kept["only the baseline"] = kept["baseline"] - kept["ttsdata"]
    counts = {name: words.total() for name, words in kept.items()}
    yield Row(f"kept of a text of {len(text.split()):,}", "words", counts)


def _segment(checkout: Path, folder: Path, output: Path) -> dict[str, Any]:
    # A command given with -c imports from its working folder first.
    command = [sys.executable, "-c", SEGMENT, folder / "book.flac", folder / "book.txt", output]
    return json.loads(subprocess.check_output(command, cwd=checkout))
