"""A transform's random numbers follow from the seed, the epoch and the clip's id alone."""

import warnings

import numpy as np
import pytest
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from torch.utils.data import DataLoader

from tests.tiny_models import quiet_trainer
from tests.training.test_resume import Recorder
from ttsdata import (
    BucketSampler,
    Extractor,
    TTSCollator,
    TTSDataError,
    TTSDataModule,
    TTSDataset,
    TTSDataWarning,
    prepare,
)


def hiss(samples, sample_rate, rng):
    return samples + rng.normal(0, 0.01, len(samples))


def draw(example, rng):
    example.extras["draw"] = int(rng.integers(2**62))
    return example


RANDOM = {"augment": [hiss], "transforms": [draw], "batch_size": 2}


def draws(batches):
    """Each clip's number, and its first frame, which the augmentation has changed."""
    return {
        id: (int(batch.extras["draw"][row]), batch["labels"][row, 0].tolist())
        for batch in batches
        for row, id in enumerate(batch.utterance_ids)
    }


class Keeper(Recorder):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.batches = folder, []

    def training_step(self, batch, batch_idx):
        self.batches.append((self.current_epoch, batch))
        return super().training_step(batch, batch_idx)

    def on_train_end(self):
        torch.save(self.batches, self.folder / f"rank-{self.global_rank}.pt")


def fit(corpus, folder, checkpoint=None, *, workers=0, **options):
    """The epochs and batches of all ranks."""
    folder.mkdir()
    saver = ModelCheckpoint(folder, "{step}", save_top_k=-1, every_n_train_steps=4)
    data = TTSDataModule(corpus, val_size=0, num_workers=workers, **RANDOM)
    trainer = quiet_trainer(max_epochs=2, callbacks=[saver], **options)
    trainer.fit(Keeper(folder), data, ckpt_path=checkpoint)
    return [one for path in folder.glob("rank-*") for one in torch.load(path, weights_only=False)]


@pytest.mark.slow
def test_a_resumed_run_gives_the_tensors_of_an_unbroken_one(corpus_folder, tmp_path):
    unbroken = fit(corpus_folder, tmp_path / "whole")
    for step, workers in ((4, 1), (8, 0)):
        checkpoint = tmp_path / f"whole/step={step}.ckpt"
        resumed = fit(corpus_folder, tmp_path / str(step), checkpoint, workers=workers)
        for (_, ours), (_, theirs) in zip(resumed, unbroken[step:], strict=True):
            assert torch.equal(ours["labels"], theirs["labels"])
            assert torch.equal(ours.extras["draw"], theirs.extras["draw"])


@pytest.mark.slow
def test_a_clip_gets_the_same_draw_on_one_rank_and_on_two(corpus_folder, tmp_path):
    one = fit(corpus_folder, tmp_path / "one")
    two = fit(corpus_folder, tmp_path / "two", devices=2, strategy="ddp_fork")
    for epoch in range(2):
        alone, shared = (draws(batch for at, batch in run if at == epoch) for run in (one, two))
        assert len(alone) == 12
        assert shared == alone


@pytest.mark.slow
@pytest.mark.parametrize("workers", [0, 1])
def test_a_plain_loop_moves_on_after_a_whole_pass(corpus_folder, workers):
    data = TTSDataModule(corpus_folder, val_size=2, num_workers=workers, **RANDOM)
    loader, validation = data.train_dataloader(), data.val_dataloader()
    next(iter(loader))
    epochs = [draws(loader) for _ in range(3)]
    assert len({number for epoch in epochs for number, _ in epoch.values()}) == 30
    for epoch in (1, 1, 0):
        loader.sampler.set_epoch(epoch)
        assert draws(loader) == epochs[epoch]
    assert draws(validation) == draws(validation)


def test_a_loader_that_is_asked_for_anew_moves_on_too(corpus_folder):
    data = TTSDataModule(corpus_folder, val_size=0, num_workers=0, **RANDOM)
    loader = TTSDataModule(corpus_folder, val_size=0, num_workers=0, **RANDOM).train_dataloader()
    for _ in range(3):
        assert draws(data.train_dataloader()) == draws(loader)


def test_validation_is_not_augmented_and_the_seed_counts(corpus_folder):
    options = {"val_size": 2, "num_workers": 0} | RANDOM
    clean = TTSDataModule(corpus_folder, **options | {"augment": None})
    data, other = (TTSDataModule(corpus_folder, seed=seed, **options) for seed in (0, 1))
    assert draws(data.val_dataloader()) == draws(clean.val_dataloader())
    found = [draws(one.train_dataloader()) for one in (data, other, clean)]
    for id, (number, frame) in found[0].items():
        assert found[1][id][0] != number == found[2][id][0]
        assert found[1][id][1] != frame != found[2][id][1]


@pytest.mark.parametrize("workers", [0, 1])
def test_another_sampler_gets_new_draws_in_every_pass(corpus_folder, workers):
    dataset, told = (TTSDataset(corpus_folder, transforms=[draw]) for _ in range(2))
    loader = DataLoader(dataset, 5, shuffle=True, collate_fn=TTSCollator(), num_workers=workers)
    passes = [draws(loader) for _ in range(3)]
    assert len({number for one in passes for number, _ in one.values()}) == 36
    for epoch, one in enumerate(passes):
        told.set_epoch(epoch)
        assert draws([TTSCollator()(told[:])]) == one


def test_set_epoch_reaches_persistent_workers(corpus_folder):
    dataset = TTSDataset(corpus_folder, transforms=[draw])
    options = {"collate_fn": TTSCollator(), "num_workers": 1, "persistent_workers": True}
    loader, sampler = DataLoader(dataset, 5, **options), BucketSampler(dataset.frames)
    for epoch in (1, 2):
        dataset.set_epoch(epoch)
        sampler.set_epoch(epoch)
        with warnings.catch_warnings(action="error", category=TTSDataWarning):
            assert draws(loader) == draws(TTSCollator()(dataset[batch]) for batch in sampler)


def test_an_augmentation_that_cannot_work_is_refused(corpus_folder, tmp_path):
    with pytest.raises(TTSDataError, match="waveforms"):
        TTSDataset(prepare(corpus_folder, tmp_path / "store"), augment=[hiss])
    with pytest.raises(TTSDataError, match="changes nothing"):
        TTSDataset(corpus_folder, augment=[hiss], features=False)
    options = {"extract": {"own": Extractor(lambda x: x[:5])}, "augment": [lambda x, *_: x[::2]]}
    with pytest.raises(TTSDataError, match=r"length.*'own'"):
        TTSDataset(corpus_folder, **options)[0]
    with pytest.raises(TTSDataError, match="'c000'"):
        TTSDataset(corpus_folder, augment=[lambda x, *_: x * np.nan])[0]
