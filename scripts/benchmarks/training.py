"""One SpeechT5 and one memory budget, fed by the recipe's random batches and by ours."""

import statistics
import time
from collections.abc import Iterable, Iterator
from typing import Any

import torch
import transformers

from benchmarks import recipe_peer
from benchmarks.measure import Bench, Row
from ttsdata import TTSCollator, TTSDataModule, TTSDataset, read_corpus
from ttsdata.recipes.models import SMALL

ON_GPU = torch.cuda.is_available()
DEVICE = "cuda" if ON_GPU else "cpu"
BATCH_SIZE = 16 if ON_GPU else 4
SEEDS = 3


def run(bench: Bench) -> Iterator[Row]:
    # Every eighth recording is held out, with all its copies.
    clips, corpus = bench.clips, read_corpus(bench.folder)
    trained = [n for n, clip in enumerate(clips) if clip.original % 8]
    held = {clip.original: n for n, clip in enumerate(clips) if not clip.original % 8}
    validation = [TTSCollator()([e]) for e in TTSDataset(corpus.take(list(held.values())))[:]]
    process = recipe_peer.processor(bench.new_folder())
    mapped = recipe_peer.prepare([clips[n] for n in trained], process, bench.new_folder())
    # The recipe must have room for a batch of its longest clips.
    budget = BATCH_SIZE * max(len(row["labels"]) for row in mapped) / 62.5
    runs: dict[str, list[dict[tuple[str, str], float]]] = {"ttsdata": [], "transformers recipe": []}
    for seed in range(min(SEEDS, bench.rounds)):
        data = TTSDataModule(corpus.take(trained), val_size=0, max_batch_seconds=budget, seed=seed)
        loaders = (
            data.train_dataloader(),
            recipe_peer.loader(mapped, process, batch_size=BATCH_SIZE),
        )
        for results, loader in zip(runs.values(), loaders, strict=True):
            results.append(_train(loader, validation, seed))
    where = (
        f"released size on {torch.cuda.get_device_name()}" if ON_GPU else "small model on the CPU"
    )
    yield Row(f"the budget of a batch, {where}", "seconds", dict.fromkeys(runs, budget))
    for key in runs["ttsdata"][0]:
        row = Row(*key, {name: statistics.median(r[key] for r in runs[name]) for name in runs})
        if key[0] == "training":
            ours, theirs = row.values.values()
            row.ratios = {"transformers recipe": ours / theirs}
        yield row


def _train(loader: Iterable[Any], validation: list[Any], seed: int) -> dict[tuple[str, str], float]:
    """One epoch. SpeechT5Config's defaults are the released size."""
    torch.manual_seed(seed)
    size = {} if ON_GPU else SMALL
    config = transformers.SpeechT5Config(
        **size, encoder_layerdrop=0.0, decoder_layerdrop=0.0, max_text_positions=600
    )
    model = transformers.SpeechT5ForTextToSpeech(config).to(DEVICE)
    optimizer = torch.optim.AdamW(model.parameters(), 1e-4 if ON_GPU else 1e-3)
    frames = padded = steps = 0
    waited, start = 0.0, time.perf_counter()
    ready = start
    for batch in loader:
        inputs = {key: value.to(DEVICE) for key, value in batch.items()}
        waited += time.perf_counter() - ready
        with torch.autocast(DEVICE, torch.bfloat16, enabled=ON_GPU):
            loss = model(**inputs).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        mask = inputs["decoder_attention_mask"]
        frames, padded, steps = frames + int(mask.sum()), padded + mask.numel(), steps + 1
        ready = time.perf_counter()  # `int` has waited for the GPU
    elapsed = time.perf_counter() - start
    torch.manual_seed(0)
    with torch.no_grad():
        losses = [float(model.eval()(**batch.to(DEVICE)).loss) for batch in validation]
    return {
        ("training", "seconds of real audio a second"): frames / 62.5 / elapsed,
        ("waiting for data", "% of the time"): 100 * waited / elapsed,
        ("padding", "% of the frames"): 100 * (1 - frames / padded),
        ("the epoch", "steps"): steps,
        ("validation after it", "loss"): statistics.mean(losses),
    }
