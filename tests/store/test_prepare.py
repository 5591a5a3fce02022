import json
import os
import shutil

import numpy as np
import pyarrow as pa
import pytest
import soundfile
import torch

from tests.clips import assert_matches_audio, edit_row, read_rows, voice, write_corpus, write_rows
from ttsdata import (
    Cleaning,
    LogMel,
    Store,
    TTSDataError,
    TTSDataModule,
    TTSDataset,
    TTSDataWarning,
    load_audio,
    prepare,
)


def counts(store):
    return store.computed, store.reused, len(store.problems)


@pytest.mark.parametrize("workers", [0, 1, 2])
def test_each_clip_gets_its_own_features(tmp_path, workers):
    folder = write_corpus(tmp_path / "corpus", 40, rate=22_050, seconds=(0.1, 0.3))
    store = prepare(folder, tmp_path / "store", num_workers=workers)
    assert store.index["id"].to_pylist() == [f"c{number:03}" for number in range(40)]
    assert_matches_audio(store, folder)


def test_float16_halves_the_size_within_two_thousandths(corpus_folder, tmp_path):
    full, half = (prepare(corpus_folder, tmp_path / t, dtype=t) for t in ("float32", "float16"))
    assert half.nbytes < 0.6 * full.nbytes
    for ours, theirs in zip(TTSDataset(half)[:], TTSDataset(full)[:], strict=True):
        torch.testing.assert_close(ours.features, theirs.features, atol=0.002, rtol=0)


def test_only_what_changed_is_computed(corpus_folder, tmp_path):
    def again(folder=corpus_folder, **options):
        return counts(prepare(folder, tmp_path / "store", **options))

    assert again() == (12, 0, 0)
    assert again() == (0, 12, 0)
    edit_row(corpus_folder, 0, text="another text")
    os.utime(corpus_folder / "c001.wav")
    assert again() == (0, 12, 0)
    assert TTSDataset(tmp_path / "store")[0].text == "another text"
    soundfile.write(corpus_folder / "c002.wav", voice(0.5, seed=50), 16_000)
    soundfile.write(corpus_folder / "new.wav", voice(0.5, seed=51), 16_000)
    rows = [{"audio_filepath": "new.wav", "text": "new"}, *read_rows(corpus_folder)[:-2]]
    write_rows(corpus_folder, rows)
    assert again() == (2, 9, 0)
    moved = shutil.copytree(corpus_folder, tmp_path / "moved", copy_function=shutil.copyfile)
    assert again(moved) == again(moved, waveforms=True) == (0, 11, 0)
    assert_matches_audio(Store(tmp_path / "store"), moved)
    assert again(moved, mel=LogMel.hifigan()) == (11, 0, 0)
    assert again(moved, mel=LogMel.hifigan(), cleaning=Cleaning(loudness=-20)) == (11, 0, 0)


def test_slices_of_one_recording_are_different_clips(tmp_path):
    samples = voice(2) * np.linspace(0.1, 1, 32_000, dtype=np.float32)
    soundfile.write(tmp_path / "long.wav", samples, 16_000, subtype="FLOAT")
    row = {"audio_filepath": "long.wav", "text": "a", "duration": 0.5}
    write_rows(tmp_path, [row | {"offset": 0}, row | {"offset": 1}])
    second = TTSDataset(prepare(tmp_path / "manifest.jsonl", tmp_path / "store"))[1]
    assert torch.equal(second.features, LogMel()(samples[16_000:24_000]))


def test_bad_rows_are_skipped_with_id_place_and_reason(corpus_folder, tmp_path):
    (corpus_folder / "c000.wav").unlink()
    (corpus_folder / "c001.wav").write_bytes(b"RIFF but no more")
    soundfile.write(corpus_folder / "c002.wav", voice(1)[:220], 16_000)
    soundfile.write(corpus_folder / "c003.wav", voice(1) * np.nan, 16_000, subtype="FLOAT")
    soundfile.write(corpus_folder / "c004.wav", voice(1) * 1e-5, 16_000, subtype="FLOAT")
    edit_row(corpus_folder, 5, text=" ")
    options = {"cleaning": Cleaning(trim=True), "output": tmp_path / "store"}
    with pytest.raises(TTSDataError, match="max_skipped"):
        prepare(corpus_folder, max_skipped=0.4, **options)
    for _ in range(2):
        with pytest.warns(TTSDataWarning, match="Skipped 6 of 12"):
            assert prepare(corpus_folder, max_skipped=0.5, **options).computed == 0
    assert sorted((p.id, p.kind, p.where[-6:]) for p in Store(tmp_path / "store").problems) == [
        ("c000", "missing_audio", "line 1"),
        ("c001", "unreadable_audio", "line 2"),
        ("c002", "too_short", "line 3"),
        ("c003", "unreadable_audio", "line 4"),
        ("c004", "silent", "line 5"),
        ("c005", "empty_text", "line 6"),
    ]
    with pytest.raises(TTSDataError, match="max_skipped"):
        prepare(corpus_folder, max_skipped=0.4, **options)


def test_a_copy_trains_without_the_audio(corpus_folder, tmp_path):
    (expected,) = TTSDataModule(prepare(corpus_folder, tmp_path / "store")).train_dataloader()
    shutil.copytree(tmp_path / "store", tmp_path / "copy")
    shutil.rmtree(corpus_folder)
    shutil.rmtree(tmp_path / "store")
    (batch,) = TTSDataModule(tmp_path / "copy").train_dataloader()
    assert torch.equal(batch["labels"], expected["labels"])


def test_plain_arrow_reads_a_store(corpus_folder, tmp_path):
    folder = prepare(corpus_folder, tmp_path / "store").path
    name = json.loads((folder / "store.json").read_text())["edition"]
    (part,) = pa.ipc.open_file(folder / "tables" / name).read_all().to_pylist()
    clip = pa.ipc.open_file(folder / part["index"]).read_all().to_pylist()[7]
    shard = pa.ipc.open_file(folder / "shards" / clip["features.shard"]).read_all()
    expected = LogMel()(load_audio(corpus_folder / "c007.wav"))
    assert shard["values"][clip["features.row"]].as_py() == expected.tolist()


@pytest.mark.parametrize(
    "options",
    [
        {"dtype": "int8"},
        {"executor": "slurm"},
        {"num_workers": -1},
        {"max_skipped": 5},
        {"mel": 80},
    ],
)
def test_a_wrong_option_is_named(corpus_folder, tmp_path, options):
    with pytest.raises(TTSDataError, match=next(iter(options))):
        prepare(corpus_folder, tmp_path / "store", **options)
    assert not (tmp_path / "store").exists()
