"""Spoil a fifth of the voice benchmark's corpus, and train on it with and without `curate`."""

import multiprocessing
import shutil
from collections.abc import Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from pathlib import Path

import numpy as np
import soundfile
import torch

from benchmarks import voice
from benchmarks.measure import Bench, Row
from ttsdata import curate_corpus
from ttsdata.models.comparison import ErrorCounts, count_errors
from ttsdata.training.evaluation import evaluate_voice

FAULTS = ("wrong text", "noise", "another voice")
NOISE_DB = 10


def run(bench: Bench) -> Iterator[Row]:
    """`--size` scales the steps. The three models train side by side, each on one thread."""
    scored, spare, trained = voice.amounts()
    steps = max(round(bench.size * voice.STEPS), 1)
    clean = voice.write_corpus(trained, bench.new_folder())
    spoiled = shutil.copytree(clean, bench.new_folder() / "spoiled")
    faults = spoil(spoiled, trained, list(spare))
    curated = shutil.copytree(spoiled, bench.new_folder() / "curated")
    with ProcessPoolExecutor(3, multiprocessing.get_context("spawn")) as pool:

        def start(corpus: Path) -> Future[float]:
            return pool.submit(word_errors, corpus, bench.new_folder(), steps, scored)

        runs = {"clean": start(clean), "spoiled": start(spoiled)}
        added = curate_corpus(curated, num_workers=0).added
        runs["curated"] = start(curated)
        dropped = [faults.get(one.id, "untouched") for one in added if one.action == "drop"]
        sizes = {fault: list(faults.values()).count(fault) for fault in FAULTS}
        sizes["untouched"] = len(trained) - len(faults)
        counts = {f"{name}, of {size}": dropped.count(name) for name, size in sizes.items()}
        yield Row("dropped by curate", "clips", dict(counts))
        rates = {name: run.result() for name, run in runs.items()}
    yield Row(f"{len(scored)} unseen amounts after {steps:,} steps", "% word errors", rates)


def word_errors(corpus: Path, model: Path, steps: int, scored: voice.Amounts) -> float:
    """Train on a corpus, and return the share of words that are then misheard, in percent."""
    torch.set_num_threads(1)
    voice.train(corpus, model, steps)
    heard = [sentence.heard for sentence in evaluate_voice(model, scored).sentences]
    rate = 100 * sum(map(count_errors, scored.values(), heard), ErrorCounts()).wer
    print(f"{corpus.name}: {rate:.1f}% word errors", flush=True)
    return rate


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
