"""Whether packed batches learn as well: one tiny SpeechT5, from ours and from random ones."""

import itertools
import random
import statistics
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.optim.lr_scheduler import LambdaLR
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from torch.utils.data import BatchSampler, RandomSampler

from benchmarks.measure import Bench, Row, cores
from benchmarks.voice import write_corpus
from ttsdata import BatchSpec, BucketSampler, TTSCollator, TTSDataModule, TTSDataset, read_corpus
from ttsdata.training.speecht5 import new_model
from ttsdata.training.voice import seeded

OURS = "ttsdata"
CLIPS, BATCH_SIZE = 768, 8
STEPS, WARMUP_STEPS, TURN_STEPS, LEARNING_RATE = 1500, 50, 100, 2e-3
# Validation scores a moving average of the weights. The last step's noise would hide the rest.
AVERAGE_DECAY = 0.97
SPEC = BatchSpec(reduction_factor=4)
MODEL = {
    "hidden_size": 48,
    "encoder_layers": 1,
    "decoder_layers": 1,
    "encoder_ffn_dim": 96,
    "decoder_ffn_dim": 96,
    "encoder_max_relative_position": 8,
    "speech_decoder_postnet_units": 16,
    "speech_decoder_postnet_kernel": 3,
    "speech_decoder_postnet_dropout": 0.0,
    "positional_dropout": 0.0,
    "hidden_dropout": 0.0,
    "attention_dropout": 0.0,
    "activation_dropout": 0.0,
    # With weaker guidance, the loss lingers on plateaus for as long as the seed happens to decide.
    "guided_attention_loss_sigma": 0.25,
    "guided_attention_loss_scale": 20.0,
}
CPU = torch.device("cpu")
collate = TTSCollator(spec=SPEC)


class Point(NamedTuple):
    step: int
    seconds: float
    padding: float
    loss: float


Curve = list[Point]
Steps = Iterator[list[int]]


def run(bench: Bench) -> Iterator[Row]:
    texts = sorted(set(bench.texts()))
    texts = random.Random(0).sample(texts, min(CLIPS, len(texts)))
    with cores(1):
        corpus = write_corpus({text: text for text in texts}, bench.new_folder())
        dataset, held = opened(corpus)
        torch.set_flush_denormal(True)  # sharp attention is full of them, and they are slow
        races = [race(dataset, held, seed) for seed in range(bench.rounds)]
        torch.set_flush_denormal(False)
    yield from summary(races)


def race(dataset: TTSDataset, held: list[Any], seed: int) -> dict[str, Curve]:
    """The runs start from the same weights, and take turns because the machine's speed drifts."""
    plans = {OURS: packed_steps(dataset, seed), "random batches": random_steps(dataset, seed)}
    curves: dict[str, Curve] = {name: [] for name in plans}
    runs = [train(dataset, steps, seed) for steps in plans.values()]
    for turn, states in enumerate(zip(*runs, strict=True), 1):
        for curve, (model, seconds, padding) in zip(curves.values(), states, strict=True):
            curve.append(Point(turn * TURN_STEPS, seconds, padding, validate(model, held)))
    return curves


def summary(races: list[dict[str, Curve]]) -> Iterator[Row]:
    """Means over the seeds. Runs are paired, so each difference is taken within a seed."""

    def row(work: str, unit: str, pairs: list[list[float]]) -> Row:
        return Row(work, unit, dict(zip(races[0], np.mean(pairs, axis=0).tolist(), strict=True)))

    def losses(curves: dict[str, Curve], axis: str, step: int) -> list[float]:
        """Of each run, at the steps or the seconds that ours had reached at this step."""
        place = getattr(curves[OURS][step // TURN_STEPS - 1], axis)
        known = [([getattr(p, axis) for p in c], [p.loss for p in c]) for c in curves.values()]
        return [float(np.interp(place, *curve)) for curve in known]

    ends = [[curve[-1] for curve in curves.values()] for curves in races]
    yield row("padding", "% of the frames", [[100 * p.padding for p in end] for end in ends])
    yield row(f"{STEPS} steps", "CPU seconds", [[p.seconds for p in end] for end in ends])
    for axis, words in (("step", "after"), ("seconds", "in the time of our")):
        for step in range(STEPS // 5, STEPS + 1, STEPS // 5):
            pairs = [losses(curves, axis, step) for curves in races]
            leads, means = np.diff(pairs)[:, 0], row(f"{words} {step} steps", "loss", pairs)
            means.values["our lead"] = float(leads.mean())
            if len(leads) > 1:
                means.values["its standard error"] = statistics.stdev(leads) / len(leads) ** 0.5
            means.values["seeds in which ours leads"] = int((leads > 0).sum())
            yield means


def opened(corpus: Path) -> tuple[TTSDataset, list[Any]]:
    """The clips to train on, and a sixteenth held out, each as a batch of its own."""
    held = max(len(read_corpus(corpus)) // 16, 1)
    data = TTSDataModule(corpus, val_size=held, spec=SPEC, num_workers=0)
    assert data.val_dataset is not None
    return data.train_dataset, [collate([example]) for example in data.val_dataset[:]]


def random_steps(dataset: TTSDataset, seed: int) -> Steps:
    order = RandomSampler(dataset, generator=torch.Generator().manual_seed(seed))
    while True:
        yield from BatchSampler(order, BATCH_SIZE, drop_last=False)


def packed_steps(dataset: TTSDataset, seed: int) -> Steps:
    """With the least budget that gives an epoch as many steps as random batches do."""
    frames = SPEC.padded_frames(dataset.frames)
    tokens = collate(dataset[:]).text_lengths.numpy()

    def sampler_of(budget: int) -> BucketSampler:
        return BucketSampler(frames, tokens, max_batch_frames=budget, seed=seed)

    budgets, steps = itertools.count(int(frames.max()), 8), -(-len(dataset) // BATCH_SIZE)
    sampler = next(s for s in map(sampler_of, budgets) if len(s) <= steps)
    for epoch in itertools.count():
        sampler.set_epoch(epoch)
        yield from sampler


def train(dataset: TTSDataset, steps: Steps, seed: int) -> Iterator[tuple[Any, float, float]]:
    """After each turn: the averaged model, its CPU seconds so far, and the share of padding so far.

    The rate does not depend on where training ends, so runs can be compared at any moment.
    """
    torch.manual_seed(seed)
    model = new_model("SpeechT5ForTextToSpeech", MODEL, collate.tokenizer, SPEC)
    optimizer = torch.optim.Adam(model.parameters(), LEARNING_RATE, (0.9, 0.98), fused=True)
    schedule = LambdaLR(optimizer, lambda step: min((step + 1) / WARMUP_STEPS, 1))
    average = AveragedModel(
        model, multi_avg_fn=get_ema_multi_avg_fn(AVERAGE_DECAY), use_buffers=True
    )
    seconds = audio = padded = 0.0
    for turn in range(STEPS // TURN_STEPS):
        planned = list(itertools.islice(steps, TURN_STEPS))
        start = time.process_time()
        with seeded(f"{seed} {turn}", CPU):
            for batch in (collate(dataset[indices]) for indices in planned):
                model.train()(**batch).loss.backward()
                audio, padded = audio + batch.seconds, padded + batch.padded_seconds
                torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
                optimizer.step()
                optimizer.zero_grad()
                schedule.step()
                average.update_parameters(model)
        seconds += time.process_time() - start
        yield average.module, seconds, 1 - audio / padded


@torch.no_grad()
def validate(model: Any, clips: list[Any]) -> float:
    """As the recipe does: each clip alone with its own fixed dropout, weighted by its length."""
    losses = []
    for clip in clips:
        with seeded(clip.texts[0], CPU):
            losses.append(float(model.eval()(**clip).loss))
    return statistics.fmean(losses, [clip.seconds for clip in clips])
