"""Spoil a fifth of the voice benchmark's corpus, and train on it with and without `curate`."""

import shutil
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

from benchmarks import voice
from benchmarks.measure import Bench, Row, cores
from ttsdata import curate_corpus
from ttsdata.models.comparison import ErrorCounts, count_errors
from ttsdata.training.evaluation import evaluate_voice

FAULTS = ("wrong text", "noise", "another voice")
NOISE_DB = 10


def run(bench: Bench) -> Iterator[Row]:
    """`--size` scales the clips, the steps and the amounts that are scored."""
    scored, spare, trained = voice.amounts()
    trained = dict(list(trained.items())[: max(round(bench.size * len(trained)), 60)])
    scored = dict(list(scored.items())[: max(round(bench.size * len(scored)), 10)])
    steps = max(round(bench.size * voice.STEPS), 1)
    start = time.process_time()
    with cores(1):
        clean = voice.write_corpus(trained, bench.new_folder())
        spoiled = shutil.copytree(clean, bench.new_folder() / "spoiled")
        faults = spoil(spoiled, trained, list(spare))
        curated = shutil.copytree(spoiled, bench.new_folder() / "curated")
        added = curate_corpus(curated, num_workers=0).added
        dropped = [faults.get(one.id, "untouched") for one in added if one.action == "drop"]
        sizes = {fault: list(faults.values()).count(fault) for fault in FAULTS}
        sizes["untouched"] = len(trained) - len(faults)
        counts = {f"{name}, of {size}": dropped.count(name) for name, size in sizes.items()}
        yield Row("dropped by curate", "clips", dict(counts))
        rates = {}
        for name, corpus in {"clean": clean, "spoiled": spoiled, "curated": curated}.items():
            model = bench.new_folder()
            voice.train(corpus, model, steps)
            heard = [sentence.heard for sentence in evaluate_voice(model, scored).sentences]
            rates[name] = 100 * sum(map(count_errors, scored.values(), heard), ErrorCounts()).wer
    yield Row(f"{len(scored)} unseen amounts after {steps:,} steps", "% word errors", rates)
    yield Row("all of this", "minutes on one core", {"ttsdata": (time.process_time() - start) / 60})


def spoil(folder: Path, texts: voice.Amounts, other_texts: list[str]) -> dict[str, str]:
    """Give every fifth clip one of the faults in turn, and return them by id."""
    rng = np.random.default_rng(0)
    faults = {number: FAULTS[number // 5 % len(FAULTS)] for number in range(0, len(texts), 5)}
    pairs = list(texts.items())
    foreign = dict(pairs[number] for number, fault in faults.items() if fault == "another voice")
    other_voice = voice.said_by_piper(foreign, voice.OTHER_PIPER)
    for number, fault in faults.items():
        path = folder / f"{number:04}.wav"
        if fault == "wrong text":
            path.with_suffix(".txt").write_text(rng.choice(other_texts), encoding="utf-8")
        elif fault == "noise":
            samples, rate = soundfile.read(path)
            noise = rng.normal(0, samples.std() / 10 ** (NOISE_DB / 20), len(samples))
            soundfile.write(path, (samples + noise).clip(-1, 1), rate)
        else:
            clip = next(other_voice)
            soundfile.write(path, clip.samples, clip.rate)
    return {f"{number:04}": fault for number, fault in faults.items()}
