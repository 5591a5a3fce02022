"""Two real gloo processes train the real SpeechT5."""

import json
import time
import warnings
from datetime import timedelta

import pytest
from lightning.pytorch import Callback
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.strategies import DDPStrategy

from tests.clips import write_corpus
from tests.tiny_models import TINY, quiet_trainer
from tests.training.test_resume import Recorder
from ttsdata import ASRDataModule, SpeechT5ASR, SpeechT5TTS, TTSDataModule, TTSDataWarning

IDS = [f"c{number:03}" for number in range(23)]


class Witness(Callback):
    def __init__(self, folder):
        self.folder, self.seen = folder, {"train": [], "validation": []}

    def on_train_batch_start(self, trainer, module, batch, *rest):
        self.seen["train"].append(batch.utterance_ids)

    def on_validation_batch_start(self, trainer, module, batch, *rest):
        self.seen["validation"].append(batch.utterance_ids)

    def teardown(self, trainer, module, stage):
        self.seen["loss"] = float(trainer.callback_metrics.get("val_loss", 0))
        (self.folder / f"rank-{trainer.global_rank}.json").write_text(json.dumps(self.seen))


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("corpus"), len(IDS), seconds=(0.25, 0.6))


def run(folder, module, data, *, checkpoint=None, timeout=120, **options):
    """What each of two ranks saw."""
    strategy = DDPStrategy(start_method="fork", timeout=timedelta(seconds=timeout))
    saver = ModelCheckpoint(folder, "{step}", save_top_k=-1, every_n_train_steps=1)
    options.update(devices=2, strategy=strategy, callbacks=[Witness(folder), saver])
    quiet_trainer(num_sanity_val_steps=0, **options).fit(module, data, ckpt_path=checkpoint)
    return [json.loads((folder / f"rank-{rank}.json").read_text()) for rank in range(2)]


def flat(*lists):
    return sorted(name for batches in lists for batch in batches for name in batch)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("recipe", "kind"), [(SpeechT5TTS, TTSDataModule), (SpeechT5ASR, ASRDataModule)]
)
def test_two_ranks_share_each_epoch_resume_and_validate_like_one(corpus, tmp_path, recipe, kind):
    def data():
        return kind(corpus, val_size=5, max_batch_seconds=1.8)

    first, second = run(tmp_path / "a", module := recipe(config=TINY), data(), max_epochs=2)
    steps = len(first["train"]) // 2
    assert len(second["train"]) == 2 * steps >= 6
    assert len(first["validation"]) == len(second["validation"])
    validation = flat(first["validation"], second["validation"])[::2]
    for epoch in (slice(steps), slice(steps, None)):
        assert sorted(flat(first["train"][epoch], second["train"][epoch]) + validation) == IDS

    alone = quiet_trainer().validate(module, data(), verbose=False)
    assert first["loss"] == second["loss"] == pytest.approx(alone[0]["val_loss"], rel=1e-5)

    checkpoint = tmp_path / "a/step=2.ckpt"
    resumed = run(tmp_path / "b", recipe(config=TINY), data(), checkpoint=checkpoint, max_epochs=2)
    assert [rank["train"] for rank in resumed] == [first["train"][2:], second["train"][2:]]
    with pytest.warns(TTSDataWarning, match=r"world size \(2 to 1\)"):
        quiet_trainer(max_steps=3).fit(recipe(config=TINY), data(), ckpt_path=checkpoint)


@pytest.mark.slow
def test_one_rank_prepares_and_the_groups_timeout_does_not_end_the_wait(corpus, tmp_path):
    log = tmp_path / "encoded"

    def slow_encoder(waveform):
        time.sleep(0.3)
        with log.open("a") as file:
            file.write("x")
        return waveform[:512]

    data = TTSDataModule(corpus, speaker_embeddings=slow_encoder)
    with warnings.catch_warnings(action="ignore"):
        ranks = run(tmp_path / "a", SpeechT5TTS(config=TINY), data, timeout=6, max_epochs=1)
    assert log.read_text() == "x" * (len(IDS) + 2)  # two show that the encoder is repeatable
    assert flat(*(rank[part] for rank in ranks for part in ("train", "validation"))) == IDS


@pytest.mark.slow
def test_a_loader_made_before_the_processes_is_shared_out_too(corpus, tmp_path):
    data = TTSDataModule(corpus, val_size=2, batch_size=4)
    module = Recorder()
    module.val_dataloader = data.val_dataloader
    ranks = run(tmp_path, module, data.train_dataloader(), max_epochs=1)
    assert flat(*(rank[part] for rank in ranks for part in ("train", "validation"))) == IDS
