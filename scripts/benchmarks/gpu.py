"""How long the device waits for SpeechT5's batches, and how fast the other networks run on it.

On a GPU the networks have their released size. On the CPU they are tiny, as a test.
"""

import functools
import itertools
import statistics
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import huggingface_hub
import torch
import transformers

from benchmarks import random_networks
from benchmarks.measure import Bench, Row, seconds_of
from ttsdata import Codec, Corpus, Durations, TTSDataModule, check_corpus, prepare, read_corpus
from ttsdata.training.speecht5 import SMALL

ON_GPU = torch.cuda.is_available()
DEVICE = "cuda" if ON_GPU else "cpu"
BATCH_SIZE = 16 if ON_GPU else 2  # of the recipe. Ours get the room that its longest batch takes.
FRAME_RATE = 62.5
LETTERS_A_TOKEN = 4.5  # of English, in Whisper's vocabulary
# A network gets more and more clips until they take this many seconds longer than one clip.
LONG_ENOUGH = 4.0
RATE = "seconds of audio a second"


class Epoch(NamedTuple):
    """Timed from its first batch. `frames` are the real ones."""

    seconds: float
    waited: float
    until_first_batch: float
    steps: int
    frames: int
    padded_frames: int


def run(bench: Bench) -> Iterator[Row]:
    failed: list[str] = []
    whisper = functools.partial(
        random_networks.save_whisper,
        tokens=round(statistics.mean(len(clip.text) for clip in bench.clips) / LETTERS_A_TOKEN),
    )
    networks = (
        ("kyutai/mimi", "Codec", random_networks.save_mimi, _encode),
        ("facebook/wav2vec2-base-960h", "Durations", random_networks.save_wav2vec2, _align),
        ("openai/whisper-base", "check", whisper, _transcribe),
    )
    with _surviving("SpeechT5", failed):
        yield from _training(bench, failed)
    for name, user, save_random, work in networks:
        with _surviving(name, failed):
            model, weights = _weights(bench, name, save_random)
            yield from _speed(bench, f"{user} with {name} ({weights})", model, work)
    if failed:
        raise RuntimeError(f"Not measured, for the reasons above: {'; '.join(failed)}")


@contextmanager
def _surviving(name: str, failed: list[str]) -> Iterator[None]:
    """Note a failure and go on, since time on a GPU is dear."""
    try:
        yield
    except Exception:
        traceback.print_exc()
        failed.append(name)


def _training(bench: Bench, failed: list[str]) -> Iterator[Row]:
    """Train one model on each loader in turn. The first round loads kernels, and does not count."""
    budget = BATCH_SIZE * max(clip.seconds for clip in bench.clips)

    def ours(*, precompute: bool) -> Iterable[Any]:
        data = TTSDataModule(
            bench.folder, val_size=0, max_batch_seconds=budget, precompute=precompute
        )
        return data.train_dataloader()

    def recipe() -> Iterable[Any]:
        from benchmarks import recipe_peer

        process = recipe_peer.processor(bench.new_folder())
        mapped = recipe_peer.prepare(bench.clips, process, bench.new_folder())
        return recipe_peer.loader(mapped, process, batch_size=BATCH_SIZE, workers=4)

    contenders = {
        "ttsdata, from a store": lambda: ours(precompute=True),
        "ttsdata, on the fly": lambda: ours(precompute=False),
        "the limit: batches that are on the device": lambda: [
            batch.to(DEVICE) for batch in ours(precompute=True)
        ],
        "transformers recipe, 4 workers": recipe,
    }
    size = {} if ON_GPU else SMALL  # SpeechT5Config's defaults are the released size
    config = transformers.SpeechT5Config(
        **size, encoder_layerdrop=0.0, decoder_layerdrop=0.0, max_text_positions=600
    )
    model = transformers.SpeechT5ForTextToSpeech(config).to(DEVICE)
    optimizer = torch.optim.AdamW(model.parameters(), 1e-4)
    loaders = {}
    for name, make_loader in contenders.items():
        with _surviving(name, failed):
            loader = make_loader()
            _train(model, optimizer, loader)
            loaders[name] = loader
    rounds = [
        {name: _train(model, optimizer, loader) for name, loader in loaders.items()}
        for _ in range(bench.rounds)
    ]

    def each(figure: Callable[[Epoch], float]) -> dict[str, float]:
        return {name: statistics.median(figure(r[name]) for r in rounds) for name in loaders}

    rates = each(lambda epoch: epoch.frames / FRAME_RATE / epoch.seconds)
    first, *others = rates
    where = f"released size, {torch.cuda.get_device_name()}" if ON_GPU else "tiny, on the CPU"
    work = f"training SpeechT5 ({where}) on batches of at most {budget:.0f} s"
    yield Row(work, RATE, rates, {name: rates[first] / rates[name] for name in others})
    yield Row("the device waits", "% of a step", each(lambda e: 100 * e.waited / e.seconds))
    yield Row("a step", "ms", each(lambda e: 1000 * e.seconds / e.steps))
    yield Row("an epoch's first batch", "seconds", each(lambda e: e.until_first_batch))
    yield Row("padding", "% of the frames", each(lambda e: 100 - 100 * e.frames / e.padded_frames))
    yield Row("an epoch", "steps", each(lambda e: e.steps))


def _train(model: Any, optimizer: torch.optim.Optimizer, loader: Iterable[Any]) -> Epoch:
    """Train for an epoch. A wait lasts from a step's end until the next batch is on the device.

    Each step is finished before the next batch is asked for, so none of the wait is hidden.
    """
    asked = time.perf_counter()
    batches = iter(loader)
    first = next(batches)
    start = finished = time.perf_counter()
    frames = padded_frames = steps = 0
    waited = 0.0
    for batch in itertools.chain([first], batches):
        inputs = {key: value.to(DEVICE) for key, value in batch.items()}
        waited += time.perf_counter() - finished
        with torch.autocast(DEVICE, torch.bfloat16, enabled=ON_GPU):
            loss = model(**inputs).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        mask = inputs["decoder_attention_mask"]
        frames += int(mask.sum())  # which waits for the GPU
        padded_frames += mask.numel()
        steps += 1
        finished = time.perf_counter()
    return Epoch(finished - start, waited, start - asked, steps, frames, padded_frames)


def _weights(bench: Bench, name: str, save_random: Callable[..., None]) -> tuple[str, str]:
    """Return a model's folder, and what its row must say of it."""
    if ON_GPU:
        try:
            files = ["*.json", "*.safetensors", "*.txt"]
            return huggingface_hub.snapshot_download(name, allow_patterns=files), "its own weights"
        except OSError as error:
            print(f"{name} gets random weights, as it cannot be fetched: {error}")
    folder = bench.new_folder()
    save_random(folder, is_tiny=not ON_GPU)
    return str(folder), f"{'released size' if ON_GPU else 'tiny'}, random weights"


def _speed(
    bench: Bench, title: str, model: str, work: Callable[[Corpus, str, Path], None]
) -> Iterator[Row]:
    """Time whole calls, from files to results, with the loading of the model."""
    corpus = read_corpus(bench.folder)

    def seconds_for(count: int) -> float:
        return seconds_of(lambda: work(corpus.take(range(count)), model, bench.new_folder()))

    seconds_for(1)  # loads the libraries and the kernels
    seconds = least = seconds_for(1)
    count = 1
    while count < len(corpus) and seconds - least < LONG_ENOUGH:
        count = min(max(4 * count, 64), len(corpus))
        seconds = seconds_for(count)
    audio = sum(clip.seconds for clip in bench.clips[:count])
    yield Row(title, RATE, {f"{count:,} clips": audio / seconds})
    yield Row("the whole call", "seconds", {"1 clip": least, f"{count:,} clips": seconds})


def _encode(corpus: Corpus, model: str, folder: Path) -> None:
    prepare(corpus, folder, features=False, extract={"codes": Codec(model)}, max_skipped=0)


def _align(corpus: Corpus, model: str, folder: Path) -> None:
    durations = Durations(model, min_confidence=0)  # random weights are sure of no text
    prepare(corpus, folder, features=False, extract={"durations": durations}, max_skipped=0)


def _transcribe(corpus: Corpus, model: str, folder: Path) -> None:
    check_corpus(corpus, asr=model, cache_dir=folder)
