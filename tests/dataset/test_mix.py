import json
import pickle
import warnings
from collections import Counter

import numpy as np
import pytest
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from torch.utils.data import DataLoader

from tests.clips import read_rows, records, write_corpus, write_rows
from tests.tiny_models import TINY, quiet_trainer
from tests.training.test_ddp import flat, run
from tests.training.test_resume import Recorder, fit
from ttsdata import (
    BucketSampler,
    Cleaning,
    Corpus,
    LogMel,
    Mix,
    SpeechT5TTS,
    TTSCollator,
    TTSDataError,
    TTSDataModule,
    TTSDataset,
    TTSDataWarning,
    prepare,
)
from ttsdata.cli.main import main

WEIGHTS = {"big": 3, "mine": 2}


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    big = prepare(Corpus.from_records(records(150)), tmp_path_factory.mktemp("big"))
    return {"big": big, "mine": Corpus.from_records(records(40, speakers=0, seed=1))}


@pytest.mark.slow
def test_each_source_gets_its_share_and_its_own_validation_clips(sources, capsys):
    data = TTSDataModule(Mix(sources, weights=WEIGHTS), val_size=4, max_batch_seconds=2)
    alone = {name: TTSDataModule(one, val_size=4).val_dataset for name, one in sources.items()}
    expected = [f"{name}/{e.id}" for name, dataset in alone.items() for e in dataset[:]]
    assert flat([b.utterance_ids for b in data.val_dataloader()]) == sorted(expected)
    frames, loader = Counter(), data.train_dataloader()
    for batch in loader:
        assert not set(batch.utterance_ids) & set(expected)
        assert batch.sources == [id.partition("/")[0] for id in batch.utterance_ids]
        for source, length in zip(batch.sources, batch.frame_lengths.tolist(), strict=True):
            frames[source] += length
    assert frames["mine"] / frames.total() == pytest.approx(0.4, abs=0.01)
    assert data.speakers == ["big/s0", "big/s1", "big/s2", "mine"]
    assert "mine" in (printed := capsys.readouterr().err)
    assert "40.0%" in printed


def test_without_weights_every_clip_comes_once(sources):
    mix = Mix(sources)
    dataset = TTSDataset(mix)
    loader = DataLoader(dataset, batch_sampler=mix.sampler(batch_size=8), collate_fn=TTSCollator())
    assert flat([b.utterance_ids for b in loader]) == sorted(dataset.column("id").to_pylist())
    assert len(pickle.loads(pickle.dumps(dataset))[[0, 189]]) == 2


def test_epoch_hours_sets_the_length(sources):
    data = TTSDataModule(Mix(sources, temperature=0, epoch_hours=100 / 3600), val_size=0)
    assert sum(batch.seconds for batch in data.train_dataloader()) == pytest.approx(100, rel=0.03)


def test_a_repeat_gets_another_draw_and_vectors_go_by_the_sources_own_speakers(sources):
    def draw(example, rng):
        example.extras["draw"] = rng.random()
        return example

    vectors = {f"s{n}": np.full(512, n) for n in range(3)}
    mix = Mix({"a": sources["big"], "b": sources["big"]}, weights={"a": 1, "b": 9})
    options = {"val_size": 0, "speaker_embeddings": vectors, "transforms": [draw]}
    epoch = list(TTSDataModule(mix, **options).train_dataloader())
    draws = torch.cat([batch.extras["draw"] for batch in epoch])
    assert len(draws.unique()) == len(draws) > len(set(flat([b.utterance_ids for b in epoch])))
    assert epoch[0]["speaker_embeddings"][:, 0].tolist() == [int(s[-1]) for s in epoch[0].speakers]


def test_mixing_by_a_column_keeps_ids_and_speakers(tmp_path):
    folder = write_corpus(tmp_path, 30, seconds=(0.2, 0.21))
    moods = ["calm"] * 24 + ["angry"] * 5 + ["shy"]
    write_rows(folder, [r | {"mood": m} for r, m in zip(read_rows(folder), moods, strict=True)])
    data = TTSDataModule(Mix.by(folder, "mood"), val_size=3, batch_size=2)
    rows = [r for b in data.train_dataloader() for r in zip(b.sources, b.speakers, strict=True)]
    assert Counter(source for source, _ in rows) == {"calm": 8, "angry": 8, "shy": 8}
    assert {speaker for _, speaker in rows} == {"s0", "s1", "s2"}
    assert Counter(e.source for e in data.val_dataset[:]) == {"calm": 3, "angry": 2}


@pytest.mark.slow
def test_a_run_resumes_exactly_and_other_weights_are_named(sources, tmp_path):
    mix, data = Mix(sources, weights=WEIGHTS), {"batch_size": 20}
    saver = ModelCheckpoint(tmp_path, "{step}", save_top_k=-1, every_n_train_steps=13)
    unbroken = fit(mix, data=data, callbacks=[saver], max_epochs=2).seen
    assert fit(mix, tmp_path / "step=13.ckpt", data=data, max_epochs=2).seen == unbroken[13:]
    with pytest.warns(TTSDataWarning, match="the mix's sources or shares"):
        fit(Mix(sources), tmp_path / "step=13.ckpt", data=data, max_epochs=2)


@pytest.mark.slow
def test_two_ranks_together_see_what_one_sees(sources, tmp_path):
    def data():
        return TTSDataModule(Mix(sources, weights=WEIGHTS), val_size=2, max_batch_seconds=3)

    first, second = run(tmp_path, Recorder(), data(), max_epochs=1)
    assert len(first["train"]) == len(second["train"])
    alone = [batch.utterance_ids for batch in data().train_dataloader()]
    assert flat(first["train"], second["train"]) == flat(alone)


def test_the_recipe_logs_each_sources_loss(sources):
    trainer, data = quiet_trainer(), TTSDataModule(Mix(sources), val_size=2)
    (losses,) = trainer.validate(SpeechT5TTS(config=TINY), data, verbose=False)
    own = sorted([losses["val_loss/big"], losses["val_loss/mine"]])
    assert own[0] < losses["val_loss"] < own[1]


@pytest.mark.slow
def test_a_mix_comes_from_a_config(sources, corpus_folder, tmp_path, monkeypatch, capsys):
    paths = {"big": str(sources["big"].path), "mine": str(corpus_folder)}
    mix = {"class_path": "ttsdata.Mix", "init_args": {"sources": paths, "weights": WEIGHTS}}
    (tmp_path / "mix.yaml").write_text(json.dumps({"data": {"data": mix, "val_size": 1}}))
    monkeypatch.chdir(tmp_path)
    flags = ["--config", "tiny", "--config", "mix.yaml", "--trainer.max_steps", "1", "--json"]
    assert main(["fit", *flags]) == 0
    assert "40.0%" in capsys.readouterr().err


def test_a_sampler_for_other_clips_is_refused(sources):
    mix = Mix(sources)
    sampler = mix.sampler(batch_size=4)
    with pytest.raises(TTSDataError, match="made for other clips"):
        next(iter(DataLoader(TTSDataset(mix).subset(range(100)), batch_sampler=sampler)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": {"big": 1, "mine": 0}}, "weight of 'mine' must be above zero"),
        ({"weights": {"big": 1, "mine": float("nan")}}, "weight of 'mine'"),
        ({"weights": {"big": 1, "nine": 1}}, "'nine', which is no source.*mine"),
        ({"weights": {"big": 1}}, "lacks the source 'mine'"),
        ({"temperature": -1}, "temperature"),
        ({"epoch_hours": 0}, "epoch_hours"),
        ({"epoch_hours": 1e9}, "Lower epoch_hours"),
    ],
)
def test_bad_shares_are_refused(sources, options, message):
    with pytest.raises(TTSDataError, match=message):
        Mix(sources, **options).sampler()


def test_a_mix_in_a_list_is_refused_since_it_would_lose_its_shares(sources):
    with pytest.raises(TTSDataError, match="cannot hold a Mix"):
        TTSDataset([Mix(sources), sources["big"]])


def test_sources_with_different_spectrograms_are_refused(sources, tmp_path):
    other = prepare(sources["mine"], tmp_path, mel=LogMel(n_mels=40))
    with pytest.raises(TTSDataError, match=r"other has the spectrogram .*n_mels=40.* and big has"):
        TTSDataModule(Mix({"big": sources["big"], "other": other})).setup()


def test_each_validation_source_is_cleaned_like_its_namesake(tmp_path):
    def mix(seed):
        clips = [Corpus.from_records(records(3, seconds=(0.5, 0.6), seed=seed + n)) for n in (0, 1)]
        quiet = prepare(clips[0], tmp_path / str(seed), cleaning=Cleaning(loudness=-40))
        return Mix({"quiet": quiet, "plain": clips[1]})

    held = mix(3)
    data = TTSDataModule(mix(1), val_data=held)
    assert torch.equal(data.val_dataset[3].features, TTSDataset(held.sources["plain"])[0].features)


def test_validation_speakers_that_training_knows_by_other_names_are_refused(sources):
    rows = records(3, seed=9)
    with pytest.raises(TTSDataError, match="Mix with the same names"):
        TTSDataModule(Mix(sources), val_data=Corpus.from_records(rows)).setup()
    strangers = Corpus.from_records([row | {"speaker": "new"} for row in rows])
    assert len(TTSDataModule(Mix(sources), val_data=strangers).val_dataset) == 3


def test_many_small_sources_say_how_much_validation_takes():
    with pytest.warns(TTSDataWarning, match="12 of the 36 clips are not trained on"):
        TTSDataModule(Mix.by(Corpus.from_records(records(36, speakers=12)))).setup()


def test_a_sampler_that_ignores_the_shares_is_refused(sources):
    dataset = TTSDataset(Mix(sources, weights=WEIGHTS))
    with pytest.raises(TTSDataError, match="whatever the Mix's shares"):
        dataset[next(iter(BucketSampler(dataset.frames)))]
    with pytest.raises(TTSDataError, match="whatever the Mix's shares"):
        next(iter(DataLoader(dataset, 4, shuffle=True, collate_fn=list)))
    with warnings.catch_warnings(action="error"):
        next(iter(DataLoader(dataset.subset(range(9), train=False), 4, collate_fn=list)))


def test_an_epoch_without_a_step_and_names_that_could_clash_are_refused(sources):
    with pytest.raises(TTSDataError, match="each of 4 ranks"):
        Mix(sources, epoch_hours=1e-9).sampler(rank=0, world_size=4)
    with pytest.raises(TTSDataError, match="no clip left"):
        TTSDataset(Mix.by(sources["big"])).subset([]).sampler()
    with pytest.raises(TTSDataError, match="name or a number"):
        TTSDataset(Mix.by(sources["big"], "fingerprint"))
    with pytest.raises(TTSDataError, match="could share ids"):
        Mix({"a": "one", "a/b": "other"})
