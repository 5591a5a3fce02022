"""What cutting a long recording by its text costs beyond the recogniser, and what it keeps."""

import os
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.measure import Bench, Row, cores, in_new_process, megabytes
from ttsdata import load_audio, segment_recordings
from ttsdata.models.recognizers import load_recognizer

RATE, PAUSE_SECONDS = 22_050, 0.5


def run(bench: Bench) -> Iterator[Row]:
    folder = bench.new_folder()
    with soundfile.SoundFile(folder / "book.flac", "w", RATE, 1) as file:
        for clip in bench.clips:
            file.write(load_audio(clip.path, RATE))
            file.write(np.zeros(round(PAUSE_SECONDS * RATE)))
        minutes = file.frames / RATE / 60
    (folder / "book.txt").write_text(" ".join(clip.text for clip in bench.clips), "utf-8")
    yield from in_new_process(_segment, folder, f"a recording of {minutes:.0f} minutes")


def _segment(folder: Path, work: str) -> list[Row]:
    """The model's own time is taken within the same run, so the machine's drift cancels out."""
    warnings.simplefilter("ignore")
    os.environ["CUDA_VISIBLE_DEVICES"] = ""  # processor time would miss the work of a GPU
    model, marks = load_recognizer()._model, []
    for register in (model.register_forward_pre_hook, model.register_forward_hook):
        register(lambda *_: marks.append(time.process_time()))
    loaded = megabytes("VmRSS")
    with cores(1):
        start = time.process_time()
        corpus = segment_recordings(folder / "book.flac", folder / "out", text=folder / "book.txt")
        total = time.process_time() - start
    own = sum(marks[1::2]) - sum(marks[::2])
    kept = sum(len(clip.text.split()) for clip in corpus)
    written = len((folder / "book.txt").read_text("utf-8").split())
    times = {"the recogniser's forward passes": own, "segment": total}
    return [
        Row(work, "seconds on one core", times, {"segment": total / own}),
        Row("peak memory beyond the loaded model", "MB", {"segment": megabytes("VmHWM") - loaded}),
        Row("words that are in a clip", "%", {"segment": 100 * kept / written}),
    ]
