"""What version 2 of the store wrote, in two parts. These files are never regenerated."""

import shutil

import numpy as np
import pytest
import torch

from tests.formats.test_version_1 import HERE, RECORDS, VECTORS
from ttsdata import Corpus, Extractor, LogMel, Store, TTSDataset, prepare

ROWS = [row | {"mood": f"mood {number}"} for number, row in enumerate(RECORDS)]


def first_samples(samples):
    return samples[:3]


EXTRACT = {"start": Extractor(first_samples, version=1)}

pytestmark = pytest.mark.filterwarnings("ignore:Skipped")


def test_the_store_opens_whole():
    store = Store(HERE / "store_2")
    assert [(problem.id, problem.kind) for problem in store.problems] == [("clip-6", "too_short")]
    for whole in (store, Store.at_snapshot(store.files, store.header, is_sample=True)):
        for example, row in zip(TTSDataset(whole)[:], ROWS[:6], strict=True):
            for name in ("id", "text", "speaker", "language"):
                assert getattr(example, name) == row[name]
            samples = row["audio"][0]
            np.testing.assert_allclose(example.waveform, samples, atol=1e-6)
            np.testing.assert_allclose(example.extras["start"], samples[:3], atol=1e-6)
            torch.testing.assert_close(example.features, LogMel()(samples), atol=1e-3, rtol=0)
            assert example.speaker_embedding.tolist() == VECTORS[row["speaker"]]
            assert example.extras["mood"] == row["mood"]


def test_its_features_are_reused(tmp_path):
    folder = shutil.copytree(HERE / "store_2", tmp_path / "store")
    examples = TTSDataset(folder)[:]
    rows = [{"id": e.id, "text": "new", "audio": (e.waveform, 16_000)} for e in examples]
    assert prepare(Corpus.from_records(rows), folder).reused == 6
