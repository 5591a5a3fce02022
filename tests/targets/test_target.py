"""The extension point, through a target such as a user would write."""

import dataclasses
import pickle

import jsonargparse
import pytest
import torch
from lightning.pytorch import Trainer
from lightning.pytorch.utilities import move_data_to_device
from torch.utils.data import DataLoader

from ttsdata import (
    ASRDataModule,
    BatchSpec,
    ByteTokenizer,
    LogMel,
    SpeechT5TTS,
    Speed,
    Target,
    TTSDataError,
    TTSDataModule,
    TTSDataset,
    TTSDataWarning,
    prepare,
    read_corpus,
)
from ttsdata.cli.demo import SAMPLE
from ttsdata.cli.main import main


class Mine(Target):
    mel = LogMel(n_mels=20)
    spec = BatchSpec(reduction_factor=1, pad_value=0.0, frame_multiple=16)
    fixed = ("features", "speaker_embeddings")

    def text_frontend(self, tokenizer, **options):
        return super().text_frontend(tokenizer or ByteTokenizer(), **options)

    def collate(self, batch):
        return batch.holding(text=batch["input_ids"], mel=batch["labels"].mT, nothing=None)


@pytest.fixture(scope="module")
def corpus():
    return read_corpus(SAMPLE).take(range(8))


def test_a_targets_batch_survives_workers_and_the_transfer(corpus):
    dataset = TTSDataset(corpus, target=Mine())
    sampler = dataset.sampler(max_batch_frames=900)
    loader = DataLoader(
        dataset, batch_sampler=sampler, collate_fn=dataset.collator(), num_workers=1
    )
    batches = [move_data_to_device(batch, "meta") for batch in loader]
    assert sum(len(batch.utterance_ids) for batch in batches) == 8
    for batch in batches:
        rows, bins, width = batch["mel"].shape
        assert (bins, width % 16, batch["nothing"]) == (20, 0, None)
        assert rows * width <= 900
        assert batch["text"].is_meta


def test_the_users_options_beat_the_targets(corpus):
    data = TTSDataModule(
        corpus, target=Mine(), mel=LogMel(n_mels=30), spec=BatchSpec(frame_multiple=50), val_size=0
    )
    batch = next(iter(data.train_dataloader()))
    assert batch["mel"].shape[1] == 30
    assert batch["mel"].shape[2] % 50 == 0
    shortest = batch.frame_lengths.argmin()
    assert torch.equal(batch["mel"][shortest, :, -1], torch.zeros(30))


def test_a_spec_beats_the_targets_with_speecht5s_values_too(corpus):
    spec = pickle.loads(pickle.dumps(BatchSpec(frame_multiple=1)))
    data = TTSDataModule(corpus, target=Mine(), spec=spec)
    assert data.spec == BatchSpec(reduction_factor=1, pad_value=0.0)


def test_a_config_changes_only_what_it_sets_of_the_targets_spec(corpus):
    parser = jsonargparse.ArgumentParser()
    parser.add_argument("--spec", type=BatchSpec | None)
    spec = parser.instantiate(parser.parse_args(["--spec.max_tokens=99"])).spec
    data = TTSDataModule(corpus, target=Mine(), spec=spec)
    assert data.spec == dataclasses.replace(Mine.spec, max_tokens=99)


@pytest.mark.parametrize(
    "option", [{"features": False}, {"features_on_device": True}, {"speaker_embeddings": "x.npy"}]
)
def test_an_option_that_the_trainer_cannot_use_is_named(corpus, option):
    (name,) = option
    with pytest.raises(TTSDataError, match=f"'Mine' cannot work with the given {name}="):
        TTSDataModule(corpus, target=Mine(), **option)


@pytest.mark.parametrize("augment", [None, [Speed()]])
def test_a_dataset_leaves_out_what_its_target_cannot_take(corpus, augment):
    frames = TTSDataset(corpus, augment=augment).frames
    target = Mine()
    target.spec = BatchSpec(reduction_factor=1, max_frames=int(frames.max()) - 1)
    with pytest.warns(TTSDataWarning, match="too_long"):
        dataset = TTSDataset(corpus, target=target, augment=augment, max_skipped=0.5)
    assert [problem.id for problem in dataset.problems] == [corpus[int(frames.argmax())].id]
    assert len(dataset) == 7


def test_a_store_serves_only_the_target_that_it_was_made_for(corpus, tmp_path):
    plain = prepare(corpus, tmp_path / "plain", num_workers=0)
    with pytest.raises(TTSDataError, match=r"target 'Mine'.*ttsdata prepare"):
        TTSDataset(plain, target=Mine())
    flags = ["--target", f"{__name__}:Mine", "--num-workers", "0"]
    assert main(["prepare", str(SAMPLE), str(tmp_path / "mine"), *flags]) == 0
    assert TTSDataset(tmp_path / "mine", target=Mine())[0].features.shape[1] == 20
    with pytest.raises(TTSDataError, match="--target speecht5"):
        TTSDataset(tmp_path / "mine", target="speecht5")


def test_a_users_extractor_need_not_pickle_to_reach_a_spawned_worker(corpus):
    dataset = TTSDataset(corpus, target=Mine(), extract={"start": lambda samples, *_: samples[:3]})
    copied, collate = pickle.loads(pickle.dumps((dataset, dataset.collator())))
    assert collate(copied[:2]).extras["start"].shape == (2, 3)


def test_recognition_refuses_a_foreign_target(corpus):
    with pytest.raises(TTSDataError, match="not the target 'Mine'"):
        ASRDataModule(corpus, target=Mine())


def test_speecht5s_recipe_refuses_a_foreign_target(corpus):
    trainer = Trainer(logger=False, enable_checkpointing=False)
    with pytest.raises(TTSDataError, match="cannot train on the batches of the target 'Mine'"):
        trainer.fit(SpeechT5TTS(), datamodule=TTSDataModule(corpus, target=Mine(), val_size=0))


def test_an_unknown_name_gets_the_known_ones(corpus):
    with pytest.raises(TTSDataError, match=r"no target 'pyper'.*piper, matcha"):
        TTSDataModule(corpus, target="pyper")
