"""Padding at 200 s a batch, on real text lengths with simulated durations."""

import itertools
import statistics
from collections.abc import Iterator

import numpy as np
from lhotse import CutSet, MonoCut

from benchmarks import lhotse_peer
from benchmarks.measure import Bench, Row
from ttsdata import BucketSampler

LEAST_CLIPS = 6000
Batches = list[list[int]]


def run(bench: Bench) -> Iterator[Row]:
    lengths = [len(text) for text in bench.texts()]
    characters = np.tile(lengths, -(-LEAST_CLIPS // len(lengths)))
    random = np.random.default_rng(0)
    seconds = simulated_seconds(characters, random)
    frames, tokens = 1 + (seconds * 62.5).astype(int), characters + 2
    cuts = CutSet.from_cuts(MonoCut(str(n), 0, f / 62.5, 0) for n, f in enumerate(frames.tolist()))
    ours, theirs = BucketSampler(frames, tokens), lhotse_peer.sampler(cuts)
    epochs: dict[str, list[Batches]] = {"ttsdata": [], "Lhotse, 30 buckets": [], "random 32": []}
    for epoch in range(1 + bench.rounds):
        ours.set_epoch(epoch)
        theirs.set_epoch(epoch)
        order = random.permutation(len(frames)).tolist()
        plans = [
            list(ours),
            [[int(cut.id) for cut in batch] for batch in theirs],
            [order[start : start + 32] for start in range(0, len(order), 32)],
        ]
        for kept, plan in zip(epochs.values(), plans, strict=True):
            kept.append(plan)

    measures = {
        ("audio padding", "%"): lambda plan, _: _padding(frames, plan),
        ("text padding", "%"): lambda plan, _: _padding(tokens, plan),
        ("an epoch", "batches"): lambda plan, _: len(plan),
        ("the largest batch", "seconds"): lambda plan, _: max(
            len(rows) * frames[rows].max() / 62.5 for rows in plan
        ),
        ("batch mates that meet again in the next epoch", "%"): _meeting_again,
    }
    for (work, unit), measure in measures.items():
        values = {
            name: float(statistics.median(itertools.starmap(measure, itertools.pairwise(plans))))
            for name, plans in epochs.items()
        }
        yield Row(f"{work}, {len(frames):,} clips", unit, values)


def simulated_seconds(characters: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """How long LJSpeech's reader would take over texts of these lengths."""
    return np.clip(characters / 15.2 * random.normal(1, 0.09, len(characters)), 1.1, 10.1)


def _padding(lengths: np.ndarray, plan: Batches) -> float:
    return 100 * (1 - lengths.sum() / sum(len(rows) * lengths[rows].max() for rows in plan))


def _meeting_again(first: Batches, second: Batches) -> float:
    before, after = (
        {pair for rows in plan for pair in itertools.combinations(sorted(rows), 2)}
        for plan in (first, second)
    )
    return 100 * len(before & after) / len(before)
