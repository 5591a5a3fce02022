"""A second start: from a corpus whose features are cached to the data module's first batch."""

import io
import shutil
import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.layouts import CLIPS, WRITERS, entries
from benchmarks.measure import Bench, Row, seconds_of
from ttsdata import TTSDataModule, read_corpus

# One manifest, and a text file for every clip. `layouts` reads all the others.
LAYOUTS = ("ljspeech", "vctk")


def run(bench: Bench) -> Iterator[Row]:
    clips, wav = entries(min(CLIPS, bench.most_clips), bench.texts()), io.BytesIO()
    soundfile.write(wav, np.sin(np.arange(1024)) / 2, 16_000, format="WAV")
    for name in LAYOUTS:
        WRITERS[name](folder := bench.new_folder(), clips)
        for audio in read_corpus(folder).table["audio"].to_pylist():
            Path(audio["path"]).write_bytes(wav.getvalue())
        _first_batch(folder)
        works = {"to the first batch": _first_batch, "of which read_corpus": read_corpus}
        seconds = {
            work: statistics.median(seconds_of(partial(one, folder)) for _ in range(bench.rounds))
            for work, one in works.items()
        }
        yield Row(f"a second start on {len(clips):,} clips as {name}", "seconds", seconds)
        shutil.rmtree(folder)


def _first_batch(folder: Path) -> None:
    next(iter(TTSDataModule(folder).train_dataloader()))
