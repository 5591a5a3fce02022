import pickle

import numpy as np
import pytest
import soundfile
import torch

from tests.clips import voice
from ttsdata import Cleaning, Corpus, LogMel, TTSDataError, TTSDataset, TTSDataWarning, prepare


def test_a_store_and_the_audio_give_the_same_examples(corpus_folder, tmp_path):
    cleaning = Cleaning(trim=True, loudness=-23)
    stored = TTSDataset(prepare(corpus_folder, tmp_path / "s", cleaning=cleaning, waveforms=True))
    live = TTSDataset(corpus_folder, cleaning=cleaning, waveforms=True)
    assert stored.frames.tolist() == live.frames.tolist() == [len(e.features) for e in live[:]]
    for ours, theirs in zip(stored[:], live[:], strict=True):
        assert (ours.id, ours.text, ours.speaker) == (theirs.id, theirs.text, theirs.speaker)
        assert torch.equal(ours.features, theirs.features)
        assert torch.equal(ours.waveform, theirs.waveform)


def test_it_is_indexed_by_one_or_by_many(corpus_folder):
    dataset = TTSDataset(corpus_folder, precompute=True)
    assert [e.id for e in dataset[[3, 0]]] == ["c003", "c000"]
    assert (dataset[-1].id, dataset[np.int64(1)].speaker_id, dataset[[]]) == ("c011", 1, [])
    assert len(list(pickle.loads(pickle.dumps(dataset)))) == 12


def test_changing_an_example_leaves_the_store_alone(corpus_folder):
    dataset = TTSDataset(corpus_folder, precompute=True)
    dataset[0].features.zero_()
    assert dataset[0].features.any()


def test_on_the_fly_lengths_come_from_the_samples_and_broken_clips_are_left_out(corpus_folder):
    (corpus_folder / "c001.wav").write_bytes(b"not audio")
    data = bytearray((corpus_folder / "c000.wav").read_bytes())
    samples = (len(data) - 44) // 2
    data[40:44] = bytes(4)
    (corpus_folder / "c000.wav").write_bytes(data)
    with pytest.warns(TTSDataWarning, match="c00[01]"):
        dataset = TTSDataset(corpus_folder, max_skipped=0.1)
    assert dataset.frames[0] == len(dataset[0].features) == 1 + samples // 256
    assert (dataset[1].id, len(dataset[1].features)) == ("c002", dataset.frames[1])


def test_audio_that_vanishes_is_named(corpus_folder):
    dataset = TTSDataset(corpus_folder)
    (corpus_folder / "c002.wav").unlink()
    with pytest.raises(TTSDataError, match="'c002' has changed"):
        dataset[2]


def test_records_in_memory_need_no_files():
    rows = [{"audio": (voice(0.5, seed=n), 16_000), "text": "a"} for n in range(3)]
    features = TTSDataset(Corpus.from_records(rows))[2].features
    assert torch.equal(features, LogMel()(voice(0.5, seed=2)))


def test_a_store_refuses_other_settings(corpus_folder, tmp_path):
    prepare(corpus_folder, tmp_path / "s")
    with pytest.raises(TTSDataError, match="was prepared with"):
        TTSDataset(tmp_path / "s", mel=LogMel.hifigan())
    with pytest.raises(TTSDataError, match="--waveforms"):
        TTSDataset(tmp_path / "s", waveforms=True)


def test_the_cache_notices_a_changed_clip(corpus_folder):
    TTSDataset(corpus_folder, precompute=True)
    soundfile.write(corpus_folder / "c004.wav", voice(2), 16_000)
    dataset = TTSDataset(corpus_folder, precompute=True)
    assert (dataset.frames[4], dataset.table.stores[0].computed) == (126, 1)


def test_a_mask_selects_where_it_is_true(corpus_folder):
    dataset, mask = TTSDataset(corpus_folder, precompute=True), np.arange(12) >= 10
    assert [e.id for e in dataset.subset(mask)[:] + dataset[mask]] == ["c010", "c011"] * 2
