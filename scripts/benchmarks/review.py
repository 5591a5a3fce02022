"""Opening `ttsdata review` on a large corpus in Chromium, while its check runs."""

import json
import shutil
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks.layouts import WRITERS, entries
from benchmarks.measure import Bench, Row
from tests.review.browser import Browser
from tests.review.serving import Server

CLIPS = 100_000
_DROPPED_SHARE = 0.15


def run(bench: Bench) -> Iterator[Row]:
    clips = entries(min(CLIPS, bench.most_clips), bench.texts())
    folder = bench.new_folder()
    WRITERS["ljspeech"](folder, clips)
    browser = Browser(shutil.which("chromium"), bench.new_folder())
    try:
        for count in (0, int(_DROPPED_SHARE * len(clips))):
            drops = (json.dumps({"id": clip.id, "action": "drop"}) for clip in clips[:count])
            (folder / "ttsdata-decisions.jsonl").write_text("\n".join(drops))
            rounds = [_timed(browser, folder) for _ in range(bench.rounds)]
            medians = {name: statistics.median(one[name] for one in rounds) for name in rounds[0]}
            yield Row(f"{len(clips):,} clips with {count:,} decisions", "seconds", medians)
    finally:
        browser.close()


def _timed(browser: Browser, folder: Path) -> dict[str, float]:
    seconds = {}
    browser.open("about:blank")
    start = time.perf_counter()
    used = 0.0

    def lap(name: str) -> None:
        nonlocal start, used
        total = sum(psutil.Process(server.process.pid).cpu_times()[:2])
        seconds[name] = time.perf_counter() - start
        seconds[f"{name}, server's processor"] = total - used
        used = total
        start = time.perf_counter()

    with Server(folder) as server:
        lap("command to address")
        browser.open(server.url)
        browser.wait_for("#position", "Clip 1 of")
        lap("address to list")
        browser.wait_until("!picture.hidden")
        lap("list to spectrogram")
        browser.press("k")
        browser.wait_for("#saved", "Saved")
        lap("key to saved")
    return seconds
