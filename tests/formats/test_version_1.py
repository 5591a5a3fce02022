"""What version 1 of each format wrote. These files are never regenerated."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from tests.clips import voice
from tests.training.test_resume import fit
from ttsdata import BatchSpec, BucketSampler, Corpus, LogMel, Store, TTSDataset, prepare
from ttsdata.training.speecht5 import read_speakers

HERE = Path(__file__).parent
RECORDS = [
    {
        "id": f"clip-{n}",
        "audio": (voice(0.04 + 0.01 * n if n < 6 else 0.001, seed=n), 16_000),
        "text": f"{n} Äpfel" if n == 0 else "word " * n + "end",
        "speaker": ("ana", "ben")[n % 2],
        "language": "de" if n == 0 else None,
    }
    for n in range(7)
]
VECTORS = {"ana": [1.0, 0.0], "ben": [0.0, 1.0]}
OPTIONS = {"val_size": 0, "batch_size": 2, "fold_letters": True, "spec": BatchSpec(speaker_width=2)}
# What the run that wrote the checkpoint went on to see.
SEEN = [
    ["clip-0", "clip-3"],
    ["clip-1", "clip-2"],
    ["clip-4", "clip-5"],
    ["clip-2", "clip-3"],
    ["clip-1", "clip-0"],
]
# A sampler's saved position, and the rest of its epoch.
STATE = {
    "version": 1,
    "epoch": 2,
    "batch": 5,
    "plan": {
        "corpus": "e38d778175e0f4c1",
        "seed": 3,
        "budget": [700, None],
        "world size": 1,
        "shuffle": True,
        "largest_first": False,
    },
}
BATCHES = [[34, 33, 32, 31, 30], [3, 2, 1, 0], [14, 13, 12, 11, 10]]

pytestmark = pytest.mark.filterwarnings("ignore:Skipped", "error:Changed since")


def test_the_store_opens_whole():
    store = Store(HERE / "store_1")
    assert [(problem.id, problem.kind) for problem in store.problems] == [("clip-6", "too_short")]
    for example, row in zip(TTSDataset(store)[:], RECORDS[:6], strict=True):
        for name in ("id", "text", "speaker", "language"):
            assert getattr(example, name) == row[name]
        np.testing.assert_allclose(example.waveform, row["audio"][0], atol=1e-6)
        torch.testing.assert_close(example.features, LogMel()(row["audio"][0]), atol=1e-3, rtol=0)
        assert example.speaker_embedding.tolist() == VECTORS[row["speaker"]]


def test_its_features_are_reused(tmp_path):
    folder = shutil.copytree(HERE / "store_1", tmp_path / "store")
    examples = TTSDataset(folder)[:]
    rows = [{"id": e.id, "text": "new", "audio": (e.waveform, 16_000)} for e in examples]
    assert prepare(Corpus.from_records(rows), folder).reused == 6


def test_a_checkpoint_resumes_at_the_same_batch():
    resumed = fit(Store(HERE / "store_1"), HERE / "checkpoint_1.ckpt", data=OPTIONS)
    assert resumed.seen == SEEN


def test_a_samplers_position_gives_the_same_batches():
    sampler = BucketSampler(range(100, 140), range(40, 0, -1), max_batch_frames=700, seed=3)
    sampler.load_state_dict(STATE)
    assert list(sampler) == BATCHES


def test_a_models_speakers_open():
    speakers = read_speakers(HERE / "voice_1")
    assert {name: v.tolist() for name, v in speakers.items()} == {None: [1, 0], "ana": [0, 1]}
