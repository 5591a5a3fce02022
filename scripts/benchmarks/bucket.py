"""An epoch from a real S3 server on loopback, with an empty cache of a tenth of the store."""

import functools
import gc
import multiprocessing
import os
import shutil
import statistics
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import fsspec
import numpy as np
import soundfile

from benchmarks import litdata_peer
from benchmarks.measure import Bench, Row
from benchmarks.padding import simulated_seconds
from tests.buckets import Relay, S3Server
from ttsdata import Corpus, Store, TTSDataModule, copy_store, prepare
from ttsdata.store.cache import TEXTS

CLIPS, SPEAKERS = 24_000, 100
DELAY = 0.03  # seconds a request
WINDOW = 5  # shards. The cache holds two such windows.
# LitData's manual wants room for four chunks for each worker. With 64 MB, two workers stall.
CHUNK = "16MB"
OURS, THEIRS = "s3://test/store", "s3://test/chunks"

Loaders = Callable[[Path], list[Iterable[Any]]]


class Epoch(NamedTuple):
    """`clips` and the bytes count validation too. The rest is of the training batches."""

    seconds: float
    clips: int
    peak_bytes: int
    speakers: float
    padding: float
    fetched_bytes: int = 0


def run(bench: Bench) -> Iterator[Row]:
    if not (program := shutil.which("weed")):
        print("Skipped: bucket, which needs SeaweedFS's `weed` on the PATH", file=sys.stderr)
        return
    store = sorted_by_speaker(bench)
    chunks = litdata_peer.prepare(store, bench.new_folder(), CHUNK)
    server = S3Server(program, bench.new_folder())
    with mock.patch.dict(os.environ, server.environment):
        server.start()
        try:
            copy_store(store, OURS)
            fsspec.filesystem("s3").put(f"{chunks}/", f"{THEIRS}/", recursive=True, batch_size=2)
            with Relay(server.port, DELAY) as relay:
                os.environ["AWS_ENDPOINT_URL"] = relay.url
                yield from race(bench, store, relay)
        finally:
            server.kill()


def sorted_by_speaker(bench: Bench) -> Store:
    """Noise at 16 kHz, as long as the texts would take."""
    texts, random, clips = bench.texts(), np.random.default_rng(0), min(CLIPS, bench.most_clips)
    texts = [texts[number % len(texts)] for number in range(clips)]
    seconds = simulated_seconds(np.array(list(map(len, texts))), random)
    noise, folder, records = random.integers(-3000, 3000, 1 << 20, "int16"), bench.new_folder(), []
    for number, text in enumerate(texts):
        path, speaker = folder / f"{number:05}.wav", f"speaker-{number * SPEAKERS // clips}"
        soundfile.write(path, noise[number:][: int(seconds[number] * 16_000)], 16_000)
        records.append({"id": path.stem, "audio": path, "text": text, "speaker": speaker})
    store = prepare(Corpus.from_records(records), bench.new_folder())
    shutil.rmtree(folder)
    return store


def race(bench: Bench, store: Store, relay: Relay) -> Iterator[Row]:
    limit, workers = store.nbytes // 10, len(os.sched_getaffinity(0))
    ours = functools.partial(_ours, OURS, cache_limit=limit)
    contenders = {
        "ttsdata": functools.partial(ours, shuffle_window=WINDOW),
        "LitData, no workers": functools.partial(_theirs, limit, 0),
        f"LitData, {workers} workers": functools.partial(_theirs, limit, workers),
    }

    def afresh(loaders: Loaders) -> Epoch:
        """In a process of its own, so that nobody inherits a client or its threads."""
        cache, before = bench.new_folder(), relay.received
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
            epoch = pool.submit(_epoch, loaders, cache).result()
        shutil.rmtree(cache, ignore_errors=True)
        assert epoch.clips == len(store), f"an epoch had {epoch.clips} of {len(store)} clips"
        return epoch._replace(fetched_bytes=relay.received - before)

    rounds = [{name: afresh(one) for name, one in contenders.items()} for _ in range(bench.rounds)]

    def each(field: str, scale: float, summary: Any = statistics.median) -> dict[str, float]:
        return {
            name: scale * summary(getattr(r[name], field) for r in rounds) for name in rounds[0]
        }

    rates = {name: store.seconds / seconds for name, seconds in each("seconds", 1).items()}
    ratios = {
        name: statistics.median(r[name].seconds / r["ttsdata"].seconds for r in rounds)
        for name in list(contenders)[1:]
    }
    size = f"{len(store):,} clips in {store.nbytes / 1e6:,.0f} MB"
    yield Row(f"epoch from the bucket, {size}", "seconds of audio a second", rates, ratios)
    yield Row("the cache at its fullest", "% of its limit", each("peak_bytes", 100 / limit, max))
    yield Row("fetched", "% of the store", each("fetched_bytes", 100 / store.nbytes, max))
    full = afresh(functools.partial(_ours, store, shuffle_window=len(store)))
    name = "ttsdata from disk, shuffled as a whole"
    yield Row("a batch", "speakers", each("speakers", 1) | {name: full.speakers})
    yield Row("audio padding", "%", each("padding", 100) | {name: 100 * full.padding})


def _ours(source: Any, cache: Path, **options: Any) -> list[Iterable[Any]]:
    data = TTSDataModule(source, cache_dir=cache, **options)
    return [data.train_dataloader(), data.val_dataloader()]


def _theirs(limit: int, workers: int, cache: Path) -> list[Iterable[Any]]:
    """Every clip is a training clip, which spares it a second loader."""
    return [
        litdata_peer.loader(THEIRS, workers=workers, cache_dir=str(cache), max_cache_size=limit)
    ]


def _epoch(loaders: Loaders, cache: Path) -> Epoch:
    """From the URL to the last batch."""
    speakers, frames, padded, clips = [], 0, 0, 0
    gc.freeze()  # or the collector would copy every page of the process that this was forked from
    with _watched(cache) as sizes:
        start = time.perf_counter()
        training, *others = loaders(cache)
        for batch in training:
            mask = batch["decoder_attention_mask"].numpy()
            ids = batch["speaker_ids"] if isinstance(batch, dict) else batch.speaker_ids
            speakers.append(len(set(ids.tolist())))
            frames, padded, clips = frames + mask.sum(), padded + mask.size, clips + len(mask)
        clips += sum(len(batch["labels"]) for loader in others for batch in loader)
        seconds = time.perf_counter() - start
    return Epoch(seconds, clips, max(sizes), statistics.mean(speakers), float(1 - frames / padded))


@contextmanager
def _watched(folder: Path) -> Iterator[list[int]]:
    """The bytes below a folder, twenty times a second. Our spoken texts are not fetched files."""
    sizes, done, texts = [0], threading.Event(), str(folder / TEXTS)

    def watch() -> None:
        while not done.wait(0.05):
            with suppress(FileNotFoundError):  # it changed while it was being counted
                below = [(top, names) for top, _, names in os.walk(folder) if top != texts]
                paths = [f"{top}/{name}" for top, names in below for name in names]
                sizes.append(sum(map(os.path.getsize, paths)))

    (thread := threading.Thread(target=watch)).start()
    try:
        yield sizes
    finally:
        done.set()
        thread.join()
