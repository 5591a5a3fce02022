"""Whisper beside faster-whisper, and Codec and Durations on one core and on two.

With TTSDATA_BASELINE set to the folder of another checkout, its extractors are timed too, and
their results compared. Each runs once, the extractors on the CPU. `--size` scales the audio.
"""

import dataclasses
import functools
import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import networks_peer
from benchmarks.measure import Bench, Row, cores, seconds_of
from ttsdata import check_corpus
from ttsdata.common.executors import available_cores
from ttsdata.models.comparison import ErrorCounts, count_errors
from ttsdata.models.recognizers import load_recognizer

WHISPER = "openai/whisper-base"
AUDIO_SECONDS = 100
UNIT = "times real time"


def run(bench: Bench) -> Iterator[Row]:
    hours = bench.size * AUDIO_SECONDS / 3600
    bench = dataclasses.replace(bench, scratch=bench.new_folder(), hours=hours)
    for extractor in ("Codec", "Durations"):
        yield from extracting(bench, extractor)
    yield from transcribing(bench)


def extracting(bench: Bench, extractor: str) -> Iterator[Row]:
    audio = bench.seconds
    with cores(1):
        seconds, results = networks_peer.prepared(extractor, str(bench.folder), workers=1)
        baseline = os.environ.get("TTSDATA_BASELINE")
        if baseline:
            old_seconds, old_results = in_checkout(baseline, bench, extractor)
    if baseline:
        yield compared(f"{extractor}, one core", audio, ttsdata=seconds, baseline=old_seconds)
        same = sum(np.array_equal(results.get(id), old) for id, old in old_results.items())
        counts = {"with the baseline's result": same, "in all": len(results | old_results)}
        yield Row(f"{extractor}'s results", "clips", counts)
    with cores(2):
        on_two, _ = networks_peer.prepared(extractor, str(bench.folder), workers=2)
    yield compared(extractor, audio, **{"two cores": on_two, "one core": seconds})


def in_checkout(folder: str, bench: Bench, extractor: str) -> Any:
    if not Path(folder, "ttsdata").is_dir():
        raise SystemExit(f"TTSDATA_BASELINE is {folder}, which holds no ttsdata package.")
    output = bench.new_folder() / "results"
    command = [sys.executable, "-P", networks_peer.__file__, extractor, bench.folder, output]
    environment = os.environ | {"PYTHONPATH": folder, "OMP_NUM_THREADS": "1"}
    subprocess.run(command, env=environment, stdout=sys.stderr, check=True)
    return pickle.loads(output.read_bytes())


def transcribing(bench: Bench) -> Iterator[Row]:
    """Both decode greedily and are told the language. Ours is the whole of `check --asr`."""
    from ctranslate2.converters import TransformersConverter
    from faster_whisper import WhisperModel

    converter = TransformersConverter(WHISPER, copy_files=["tokenizer.json"])
    converted = converter.convert(str(bench.new_folder() / "model"))
    peers = {
        "faster-whisper": WhisperModel(converted),
        # Its default is four threads, which on fewer cores get in each other's way.
        "faster-whisper, a thread a core": WhisperModel(converted, cpu_threads=available_cores()),
    }
    load_recognizer(WHISPER)
    heard = {}

    def ours() -> None:
        report = check_corpus(bench.folder, asr=WHISPER, cache_dir=bench.new_folder())
        heard["ttsdata"] = report.clips["heard"].fill_null("").to_pylist()

    def theirs(name: str) -> None:
        paths = (str(clip.path) for clip in bench.clips)
        runs = (peers[name].transcribe(path, language="en", beam_size=1) for path in paths)
        heard[name] = ["".join(part.text for part in parts) for parts, _ in runs]

    seconds = {"ttsdata": seconds_of(ours)}
    seconds |= {name: seconds_of(functools.partial(theirs, name)) for name in peers}
    yield compared(f"transcribing {len(bench.clips)} clips, all cores", bench.seconds, **seconds)
    rates = {}
    for name, guesses in heard.items():
        pairs = zip(bench.clips, guesses, strict=True)
        errors = (count_errors(clip.text, guess, "en") for clip, guess in pairs)
        rates[name] = 100 * sum(errors, ErrorCounts()).wer
    yield Row("word errors", "percent", rates)


def compared(work: str, audio: float, **seconds: float) -> Row:
    first, *others = seconds
    rates = {name: audio / own for name, own in seconds.items()}
    return Row(work, UNIT, rates, {name: rates[first] / rates[name] for name in others})
