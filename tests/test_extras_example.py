"""The manual's first example of extras, from a module outside the package, by every way in."""

import importlib
import json
import re
import sys

import pytest
import soundfile
from torch.utils.data import DataLoader

from tests.clips import read_rows, write_corpus, write_rows
from tests.manual import ROOT, examples
from tests.tiny_models import TINY
from ttsdata import (
    BucketSampler,
    LogMel,
    SpeechT5TTS,
    TTSCollator,
    TTSDataModule,
    TTSDataset,
    prepare,
)
from ttsdata.cli.main import main

PAGE = ROOT / "docs/extending.md"


@pytest.fixture
def mine(tmp_path, monkeypatch):
    """The example as `mine.py`, which has run."""
    corpus = write_corpus(tmp_path / "my-corpus", 6)
    rows = read_rows(corpus)
    write_rows(corpus, [{**row, "emotion": f"glad {row['audio_filepath'][:4]}"} for row in rows])
    (tmp_path / "mine.py").write_text(examples(PAGE)[0])
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("mine")
    del sys.modules["mine"]


def shifts_in(batch):
    """Check the column and the extractor, and return what the transform added to each clip."""
    shifts = {}
    for row, id in enumerate(batch.utterance_ids):
        samples = soundfile.read(f"my-corpus/{id}.wav", dtype="float32")[0]
        assert batch.extras["emotion"][row] == f"glad {id}"
        assert batch.extras["peak"][row] == abs(samples).max()
        shift = batch["labels"][row, :10] - LogMel()(samples)[:10]
        assert shift.std() < 1e-5 < shift.abs().min()
        shifts[id] = float(shift.mean())
    return shifts


def same_shifts(batch, other):
    ours, theirs = shifts_in(batch), shifts_in(other)
    return len(ours) == 6 and all(abs(ours[id] - theirs[id]) < 1e-5 for id in theirs)


def test_from_a_store_and_on_the_fly(mine):
    assert len(examples(PAGE)[0].splitlines()) <= 15
    prepare("my-corpus", "store", **mine.mine)
    options = {"transforms": [mine.jitter], "val_size": 0}
    (stored,) = TTSDataModule("store", **options).train_dataloader()
    (fresh,) = TTSDataModule(
        "my-corpus", precompute=False, **mine.mine, **options
    ).train_dataloader()
    assert same_shifts(stored, mine.batch)
    assert same_shifts(fresh, mine.batch)


@pytest.mark.slow
def test_through_spawned_workers(mine):
    dataset = TTSDataset("my-corpus", **mine.mine, transforms=[mine.jitter])
    options = {"collate_fn": TTSCollator(), "num_workers": 1, "multiprocessing_context": "spawn"}
    (batch,) = DataLoader(dataset, batch_sampler=BucketSampler(dataset.frames), **options)
    assert same_shifts(batch, mine.batch)


@pytest.mark.slow
def test_from_a_yaml_config(mine, tmp_path, monkeypatch):
    seen, step = [], SpeechT5TTS.training_step
    monkeypatch.setattr(
        SpeechT5TTS, "training_step", lambda self, b, n: seen.append(b) or step(self, b, n)
    )
    (tmp_path / "mine.yaml").write_text(re.findall(r"(?s)```yaml\n(.*?)```", PAGE.read_text())[0])
    flags = ["--model.config", json.dumps(TINY), "--data.val_size", "0", "--trainer.max_steps", "1"]
    assert main(["fit", "--config", "mine.yaml", "--trainer.accelerator", "cpu", *flags]) == 0
    assert same_shifts(seen[0], mine.batch)
