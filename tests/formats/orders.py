"""Runs over every kind of source, to hold one version of ttsdata against another.

`python -m tests.formats.orders FOLDER` prints the order of each run's clips, as `orders.json`
has them. With `--exact` it adds the tensors, the saved plans and the shards' names, which are
equal only on one machine.
"""

import contextlib
import hashlib
import json
import sys
import warnings
from pathlib import Path

import numpy as np
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from torch.utils.data import DataLoader

from tests.clips import voice
from tests.tiny_models import quiet_trainer
from tests.training.test_resume import Recorder
from ttsdata import (
    ASRDataModule,
    BucketSampler,
    Corpus,
    Energy,
    Mix,
    Reference,
    Speed,
    TTSCollator,
    TTSDataModule,
    TTSDataset,
    copy_store,
    prepare,
)

SMALL_SIZES = {"PART_CLIPS": 25, "SAMPLE_CLIPS": 40, "MOST_CLIPS_HELD": 200}


@contextlib.contextmanager
def small_parts():
    """So that 300 clips are a large store. The sizes are found by name, wherever they stand."""
    found = [
        (vars(module), name, value)
        for module in list(sys.modules.values())
        if module.__name__.startswith("ttsdata.")
        for name, value in vars(module).items()
        if name.lstrip("_") in SMALL_SIZES
    ]
    for names, name, _ in found:
        names[name] = SMALL_SIZES[name.lstrip("_")]
    try:
        yield
    finally:
        for names, name, value in found:
            names[name] = value


def corpus(name, count, seed):
    lengths = np.random.default_rng(seed).uniform(0.25, 0.7, count)
    rows = [
        {
            "id": f"{name}{number}",
            "audio": (np.round(voice(length, seed=1000 * seed + number), 3), 16_000),
            "text": ["Go.", "So do I.", "No 2."][number % 3],
            "speaker": f"s{number % 5}",
            "mood": "calm" if number % 4 else "glad",
        }
        for number, length in enumerate(lengths)
    ]
    return Corpus.from_records(rows, keep="mood")


def digest(value):
    if isinstance(value, torch.Tensor):
        value = [str(value.dtype), value.tolist()]
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:12]


def described(batches, exact):
    batches = list(batches)
    found = {"batches": len(batches), "order": digest([b.utterance_ids for b in batches])}
    if exact:
        labels = ("texts", "speakers", "speaker_ids", "sources", "frame_lengths")
        contents = [{**b, **b.extras, **{n: getattr(b, n) for n in labels}} for b in batches]
        found["contents"] = digest([{k: digest(c[k]) for k in sorted(c)} for c in contents])
    return found


def of_module(data, exact):
    loader = data.train_dataloader()
    found = {f"epoch {epoch}": described(loader, exact) for epoch in range(2)}
    found["validation"] = described(data.val_dataloader(), exact)
    return found | ({"plan": loader.sampler.state_dict()["plan"]} if exact else {})


def of_ranks(dataset, make_sampler, exact):
    found = {}
    for rank in range(2):
        sampler = make_sampler(max_batch_frames=300, rank=rank, world_size=2, seed=5)
        sampler.set_epoch(1)
        loader = DataLoader(dataset, batch_sampler=sampler, collate_fn=TTSCollator())
        found[f"rank {rank}"] = described(loader, exact)
        sampler.seek(2, 3)
        found[f"rank {rank}, resumed"] = described(loader, exact)
    return found | ({"plan": sampler.state_dict()["plan"]} if exact else {})


def of_resumed_fit(source, folder):
    def fit(checkpoint=None, **options):
        data = TTSDataModule(source, val_size=4, max_batch_seconds=6, num_workers=0)
        quiet_trainer(max_epochs=2, **options).fit(model := Recorder(), data, ckpt_path=checkpoint)
        return digest(model.seen)

    saver = ModelCheckpoint(folder, "{step}", save_top_k=-1, every_n_train_steps=5)
    return {"unbroken": fit(callbacks=[saver]), "resumed": fit(folder / "step=5.ckpt")}


def record(folder, *, exact=False):
    mine, other = corpus("m", 90, 1), corpus("o", 30, 2)
    vectors = {f"s{n}": np.full(512, n) for n in range(5)}
    store = prepare(mine, folder / "store", num_workers=0, waveforms=True)
    sharded = prepare(corpus("s", 600, 3), folder / "sharded", num_workers=0)
    bucket = str(copy_store(sharded, f"memory://{folder.name}/store").path)
    weighted = Mix({"a": store, "b": other}, weights={"a": 1, "b": 1})
    common = {"val_size": 4, "max_batch_seconds": 5, "num_workers": 0}
    rows = {"max_batch_seconds": None, "batch_size": 8, "drop_last": True}
    reference = {"transforms": [Reference(columns=["id"])], "max_batch_seconds": 12}
    runs = {
        "corpus": (mine, {"speaker_embeddings": vectors, "val_size": 0.1}),
        "on the fly": (mine, {"precompute": False, "largest_first": True, "language": "de"}),
        "store": (store, {"seed": 3, "waveforms": True}),
        "rows": (store, rows),
        "extras": (mine, {"extract": {"energy": Energy()}}),
        "transforms": (store, {"augment": [Speed(0.9, 1.1)], **reference}),
        "list": ([store, other], {}),
        "mix": (weighted, {}),
        "mix by rows": (weighted, rows),
        "mix by column": (Mix.by(mine, "mood"), {}),
        "windows": (sharded, {"shuffle_window": 1}),
        "bucket": (bucket, {"shuffle_window": 1}),
    }
    found = {n: of_module(TTSDataModule(s, **common | o), exact) for n, (s, o) in runs.items()}
    found["recognition"] = of_module(ASRDataModule(store, **common), exact)
    plain, mixed = TTSDataset(store), TTSDataset(weighted)
    found["two ranks"] = of_ranks(plain, lambda **o: BucketSampler(plain.frames, **o), exact)
    found["mix on two ranks"] = of_ranks(mixed, mixed.sampler, exact)
    found["fit"] = of_resumed_fit(weighted, folder / "fit")
    with small_parts():
        large = prepare(corpus("l", 300, 4), folder / "large", num_workers=0)
        both = Mix({"a": store, "b": large}, temperature=0.5)
        runs = {
            "many parts": (large, {}),
            "many parts by rows": (large, rows),
            "many parts with references": (large, reference),
            "many parts in a mix": (both, {}),
            "many parts by column": (Mix.by(large, "mood"), {}),
        }
        for name, (source, options) in runs.items():
            data = TTSDataModule(source, shuffle_window=3, **common | options)
            found[name] = of_module(data, exact)
        parted = TTSDataset(large)
        found["many parts on two ranks"] = of_ranks(parted, parted.sampler, exact)
        found["many parts in a fit"] = of_resumed_fit(large, folder / "large fit")
    if exact:
        for name in ("store", "sharded", "large"):
            found[f"shards of {name}"] = digest(
                sorted(p.name for p in folder.glob(f"{name}/shards/*"))
            )
    return found


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps(record(Path(sys.argv[1]), exact="--exact" in sys.argv), indent=1))
