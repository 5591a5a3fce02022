import pytest
from lightning.pytorch import Callback

from tests.tiny_models import TINY, quiet_trainer
from ttsdata import SpeechT5TTS, Throughput, TTSDataModule
from ttsdata.training import callbacks


class Clock(Callback):
    """Loading a batch takes 1 s, a step 3 s, and validation 100 s."""

    def __init__(self):
        self.now, self.masks = 0.0, []

    def perf_counter(self):
        return self.now

    def load(self, batch, dataloader_idx):
        self.now += 1
        return batch

    def on_before_backward(self, trainer, module, loss):
        self.now += 3

    def on_train_batch_start(self, trainer, module, batch, batch_idx):
        self.masks.append(batch["decoder_attention_mask"])

    def on_validation_start(self, trainer, module):
        self.now += 100


def test_it_logs_audio_padding_and_waiting(corpus_folder, monkeypatch):
    clock, meter = Clock(), Throughput()
    monkeypatch.setattr(callbacks, "time", clock)
    module = SpeechT5TTS(config=TINY)
    module.on_before_batch_transfer = clock.load
    trainer = quiet_trainer(max_epochs=2, callbacks=[clock, meter])
    trainer.fit(module, TTSDataModule(corpus_folder, batch_size=4))
    frames = sum(int(mask.sum()) for mask in clock.masks)
    expected = {
        "audio_seconds_per_second": frames / 62.5 / (4 * len(clock.masks)),
        "padding_share": 1 - frames / sum(mask.numel() for mask in clock.masks),
        "data_wait_share": 0.25,
    }
    assert meter.summary() == pytest.approx(expected)
    assert {key: float(trainer.callback_metrics[key]) for key in expected} == pytest.approx(
        expected
    )
