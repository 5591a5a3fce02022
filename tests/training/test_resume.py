"""Each case interrupts a real Trainer, and compares the ids with those of an unbroken run."""

import pytest
import torch
from lightning.pytorch import Callback, LightningModule
from lightning.pytorch.callbacks import ModelCheckpoint, OnExceptionCheckpoint
from torch.utils.data import DataLoader

from tests.clips import write_corpus
from tests.tiny_models import quiet_trainer
from ttsdata import (
    BucketSampler,
    Crop,
    TTSCollator,
    TTSDataModule,
    TTSDataset,
    TTSDataWarning,
    prepare,
)

BATCHES = 6


class Recorder(LightningModule):
    def __init__(self, *, fail_at=None, estimates=False):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(1))
        self.fail_at, self.estimates = fail_at, estimates
        self.seen, self.epochs, self.validations = [], {}, 0

    def training_step(self, batch, batch_idx):
        if len(self.seen) == self.fail_at:
            raise MemoryError
        self.seen.append(batch.utterance_ids)
        self.epochs.setdefault(self.current_epoch, []).extend(batch.utterance_ids)
        return self.weight.sum()

    def validation_step(self, batch, batch_idx):
        self.validations += not self.trainer.sanity_checking

    def configure_optimizers(self):
        if self.estimates:
            assert self.trainer.estimated_stepping_batches > 0
        return torch.optim.SGD(self.parameters(), 0.1)


class SaveEverywhere(Callback):
    """Keeps a checkpoint from each hook, with the number of batches seen by then."""

    def __init__(self, folder):
        self.folder, self.saved = folder, []

    def save(self, trainer, module, hook):
        if not trainer.sanity_checking and len(module.seen) <= BATCHES + 2:
            path = self.folder / f"{len(self.saved)}-{hook}.ckpt"
            trainer.save_checkpoint(path)
            self.saved.append((path, len(module.seen)))

    def on_train_batch_end(self, trainer, module, *rest):
        if trainer.global_step * trainer.accumulate_grad_batches == len(module.seen):
            self.save(trainer, module, "batch")

    def on_validation_end(self, trainer, module):
        self.save(trainer, module, "validation")

    def on_train_epoch_end(self, trainer, module):
        self.save(trainer, module, "epoch")


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("resume")
    return prepare(write_corpus(folder / "corpus", 20, seconds=(0.2, 0.3)), folder / "store")


def fit(store, checkpoint=None, module=None, data=None, **options):
    module = module or Recorder()
    data = TTSDataModule(store, **{"val_size": 2, "batch_size": 3} | (data or {}))
    trainer = quiet_trainer(**{"max_epochs": 3} | options)
    trainer.fit(module, data, ckpt_path=checkpoint, weights_only=True)
    return module


@pytest.mark.slow
def test_every_epoch_has_every_clip_once_in_a_new_order(store):
    run = fit(store)
    assert (len(run.seen), run.validations) == (3 * BATCHES, 3)
    assert sorted(run.epochs[0]) == sorted(run.epochs[2]) == sorted(set(run.epochs[1]))
    assert len({tuple(ids) for ids in run.epochs.values()}) == 3


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"val_check_interval": 2},
        {"val_check_interval": 4, "check_val_every_n_epoch": None},
        {"limit_val_batches": 0},
        {"accumulate_grad_batches": 2},
        {"limit_train_batches": 4},
        {"reload_dataloaders_every_n_epochs": 1},
        {"data": {"num_workers": 1}},
        {"max_epochs": -1, "max_steps": 15},
    ],
    ids=str,
)
def test_a_run_carries_on_from_any_checkpoint(store, tmp_path, options):
    saver = SaveEverywhere(tmp_path)
    unbroken = fit(store, callbacks=[saver], **options).seen
    assert len(saver.saved) >= 5
    for number, (path, done) in enumerate(saver.saved):
        resumed = fit(store, path, Recorder(estimates=number % 2), **options).seen
        assert resumed == unbroken[done:], path.name


def test_limited_epochs_are_equally_long(store):
    assert [len(ids) for ids in fit(store, limit_train_batches=4).epochs.values()] == [12] * 3


@pytest.mark.slow
@pytest.mark.parametrize("steps", [2, BATCHES, BATCHES + 1])
@pytest.mark.parametrize("every", [None, 1])
def test_max_steps_can_be_raised(store, tmp_path, steps, every):
    saver = ModelCheckpoint(tmp_path, save_last=True, every_n_train_steps=every)
    first = fit(store, max_epochs=-1, max_steps=steps, callbacks=[saver])
    first.trainer.save_checkpoint(tmp_path / "after.ckpt")
    unbroken = fit(store, max_epochs=-1, max_steps=14).seen
    for path in tmp_path.glob("*.ckpt"):
        done = torch.load(path)["global_step"]
        assert fit(store, path, max_epochs=-1, max_steps=14).seen == unbroken[done:], path.name


@pytest.mark.slow
@pytest.mark.parametrize("fail_at", [0, 3, BATCHES - 1, BATCHES])
def test_the_batch_that_failed_comes_again(store, tmp_path, fail_at):
    with pytest.raises(MemoryError):
        fit(store, module=Recorder(fail_at=fail_at), callbacks=[OnExceptionCheckpoint(tmp_path)])
    assert fit(store, tmp_path / "on_exception.ckpt").seen == fit(store).seen[fail_at:]


@pytest.mark.slow
@pytest.mark.parametrize("steps", [2, BATCHES])
def test_a_second_fit_carries_on(store, steps):
    module = fit(store, max_epochs=-1, max_steps=steps)
    trainer = module.trainer
    trainer.validate(module, trainer.datamodule, verbose=False)
    trainer.fit_loop.epoch_loop.max_steps = 14
    trainer.fit(module, trainer.datamodule)
    assert module.seen == fit(store, max_epochs=-1, max_steps=14).seen


def test_a_new_trainer_starts_the_same_data_module_afresh(store):
    first, second = fit(store, max_steps=8), Recorder()
    quiet_trainer(max_steps=8).fit(second, first.trainer.datamodule)
    assert second.seen == first.seen


@pytest.mark.slow
def test_a_resumed_run_can_be_resumed(store, tmp_path):
    seen, checkpoint = [], None
    for steps in (2, 5, 6, 9, 16):
        saver = ModelCheckpoint(tmp_path / str(steps), every_n_train_steps=1)
        seen += fit(store, checkpoint, max_steps=steps, callbacks=[saver]).seen
        checkpoint = saver.best_model_path
    assert seen == fit(store, max_steps=16).seen


def test_skipped_batches_are_not_read(store, tmp_path):
    saver = ModelCheckpoint(tmp_path, every_n_train_steps=4)
    fit(store, max_steps=4, callbacks=[saver])
    reads = []

    class Counting(TTSDataset):
        def __getitems__(self, indices):
            reads.append(indices)
            return super().__getitems__(indices)

    data = TTSDataModule(store, val_size=2, batch_size=3)
    data.train_dataset.__class__ = Counting
    quiet_trainer(max_epochs=1).fit(Recorder(), data, ckpt_path=saver.best_model_path)
    assert len(reads) == BATCHES - 4


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "name"),
    [
        ({"seed": 1}, "seed"),
        ({"batch_size": 2}, "budget"),
        ({"batch_size": 9}, "budget"),
        ({"transforms": [Crop(8)]}, r"the transforms \(\[\] to .*Crop"),
    ],
)
def test_a_changed_plan_is_named_and_followed_from_the_next_epoch(store, tmp_path, change, name):
    saver = SaveEverywhere(tmp_path)
    fit(store, callbacks=[saver], max_epochs=1)
    fresh = fit(store, data=change)
    for path, _ in saver.saved[3:]:
        with pytest.warns(TTSDataWarning, match=name):
            resumed = fit(store, path, data=change)
        assert resumed.epochs[2] == fresh.epochs[2], path.name
        assert resumed.epochs.get(1) == fresh.epochs[1], path.name


@pytest.mark.filterwarnings("error::ttsdata.TTSDataWarning")
def test_validating_a_checkpoint_compares_no_plan(store, tmp_path):
    fit(store, max_steps=2).trainer.save_checkpoint(tmp_path / "a.ckpt")
    module = Recorder()
    quiet_trainer().validate(module, TTSDataModule(store, seed=5), tmp_path / "a.ckpt", False)
    assert module.validations == 1


def test_overfitting_repeats_the_same_batches(store):
    seen = fit(store, overfit_batches=2).seen
    assert seen == seen[:2] * 3
    assert seen[0] != seen[1]


def test_the_loader_resumes_inside_a_collection(store, tmp_path):
    class Wrapped(TTSDataModule):
        def train_dataloader(self):
            return {"speech": super().train_dataloader()}

        def on_before_batch_transfer(self, batch, dataloader_idx):
            return batch.get("speech", batch)

    def run(steps, checkpoint=None):
        trainer = quiet_trainer(
            max_steps=steps, callbacks=[ModelCheckpoint(tmp_path, "a", every_n_train_steps=3)]
        )
        trainer.fit(
            module := Recorder(), Wrapped(store, val_size=2, batch_size=3), ckpt_path=checkpoint
        )
        return module.seen

    assert run(3) + run(8, tmp_path / "a.ckpt") == fit(store, max_steps=8).seen


def test_a_plain_loader_is_reshuffled_by_lightning(store):
    dataset, module = TTSDataset(store), Recorder()
    sampler = BucketSampler(dataset.frames, batch_size=3)
    loader = DataLoader(dataset, batch_sampler=sampler, collate_fn=TTSCollator())
    quiet_trainer(max_epochs=2, limit_val_batches=0).fit(module, loader)
    assert module.epochs[0] != module.epochs[1]
