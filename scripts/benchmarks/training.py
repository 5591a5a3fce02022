"""One SpeechT5 and one memory budget, fed by the recipe's random batches and by ours."""

import itertools
import statistics
import time
from collections.abc import Iterable, Iterator
from typing import Any

import torch
import transformers

from benchmarks import recipe_peer
from benchmarks.measure import Bench, Row
from ttsdata import TTSCollator, TTSDataModule, TTSDataset, read_corpus
from ttsdata.training.speecht5 import SMALL

ON_GPU = torch.cuda.is_available()
DEVICE = "cuda" if ON_GPU else "cpu"
BATCH_SIZE = 16 if ON_GPU else 4
SEEDS = 3
FRAME_RATE = 62.5
THROUGHPUT = ("training", "seconds of real audio a second")

Figures = dict[tuple[str, str], float]


def run(bench: Bench) -> Iterator[Row]:
    # Every eighth recording is held out, with all its copies.
    clips = bench.clips
    corpus = read_corpus(bench.folder)
    trained = [n for n, clip in enumerate(clips) if clip.original % 8]
    held = {clip.original: n for n, clip in enumerate(clips) if not clip.original % 8}
    validation = [TTSCollator()([e]) for e in TTSDataset(corpus.take(list(held.values())))[:]]
    process = recipe_peer.processor(bench.new_folder())
    mapped = recipe_peer.prepare([clips[n] for n in trained], process, bench.new_folder())
    # The recipe must have room for a batch of its longest clips.
    budget = BATCH_SIZE * max(len(row["labels"]) for row in mapped) / FRAME_RATE

    def ours(seed: int, *, precompute: bool) -> Iterable[Any]:
        data = TTSDataModule(
            corpus.take(trained),
            val_size=0,
            max_batch_seconds=budget,
            seed=seed,
            precompute=precompute,
        )
        return data.train_dataloader()

    def theirs(workers: int) -> Iterable[Any]:
        return recipe_peer.loader(mapped, process, batch_size=BATCH_SIZE, workers=workers)

    contenders = {
        "ttsdata, from a store": lambda seed: ours(seed, precompute=True),
        "ttsdata, on the fly": lambda seed: ours(seed, precompute=False),
        "transformers recipe": lambda seed: theirs(workers=0),
        "transformers recipe, 4 workers": lambda seed: theirs(workers=4),
    }
    _train(validation, validation, seed=0)  # so that no contender pays for loading the kernels
    runs: dict[str, list[Figures]] = {name: [] for name in contenders}
    for seed in range(min(SEEDS, bench.rounds)):
        for name, loader in contenders.items():
            runs[name].append(_train(loader(seed), validation, seed))
            print(f"{name}, seed {seed}: {runs[name][-1][THROUGHPUT]:.0f} {THROUGHPUT[1]}")
    where = (
        f"released size on {torch.cuda.get_device_name()}" if ON_GPU else "small model on the CPU"
    )
    yield Row(f"the budget of a batch, {where}", "seconds", dict.fromkeys(runs, budget))
    first, *others = runs
    for key in runs[first][0]:
        row = Row(*key, {name: statistics.median(r[key] for r in runs[name]) for name in runs})
        if key == THROUGHPUT:
            row.ratios = {name: row.values[first] / row.values[name] for name in others}
        yield row


def _train(loader: Iterable[Any], validation: list[Any], seed: int) -> Figures:
    """One epoch, timed from its first batch. SpeechT5Config's defaults are the released size."""
    torch.manual_seed(seed)
    size = {} if ON_GPU else SMALL
    config = transformers.SpeechT5Config(
        **size, encoder_layerdrop=0.0, decoder_layerdrop=0.0, max_text_positions=600
    )
    model = transformers.SpeechT5ForTextToSpeech(config).to(DEVICE)
    optimizer = torch.optim.AdamW(model.parameters(), 1e-4 if ON_GPU else 1e-3)
    asked = time.perf_counter()
    batches = iter(loader)
    first = next(batches)
    start = ready = time.perf_counter()
    frames = padded = steps = 0
    waited = 0.0
    for batch in itertools.chain([first], batches):
        inputs = {key: value.to(DEVICE) for key, value in batch.items()}
        waited += time.perf_counter() - ready
        with torch.autocast(DEVICE, torch.bfloat16, enabled=ON_GPU):
            loss = model(**inputs).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        mask = inputs["decoder_attention_mask"]
        frames += int(mask.sum())
        padded += mask.numel()
        steps += 1
        ready = time.perf_counter()  # `int` has waited for the GPU
    elapsed = ready - start
    torch.manual_seed(0)
    with torch.no_grad():
        losses = [float(model.eval()(**batch.to(DEVICE)).loss) for batch in validation]
    return {
        THROUGHPUT: frames / FRAME_RATE / elapsed,
        ("a step", "ms"): 1000 * elapsed / steps,
        ("waiting for data, with its copy to the device", "% of a step"): 100 * waited / elapsed,
        ("waiting for the first batch", "seconds"): start - asked,
        ("padding", "% of the frames"): 100 * (1 - frames / padded),
        ("the epoch", "steps"): steps,
        ("validation after it", "loss"): statistics.mean(losses),
    }
