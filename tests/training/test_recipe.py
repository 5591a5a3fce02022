import json

import pytest
from lightning.pytorch import Callback
from lightning.pytorch.strategies import DDPStrategy

from tests.tiny_models import quiet_trainer, tiny_model
from ttsdata import SpeechT5TTS, TTSDataModule, read_corpus


class Witness(Callback):
    """Names each row's source, and writes down what the first rank logs."""

    def __init__(self, sources, path):
        self.sources, self.path = sources, path

    def on_validation_batch_start(self, trainer, module, batch, batch_idx):
        batch.sources = [self.sources.get(id) for id in batch.utterance_ids]

    def on_validation_end(self, trainer, module):
        if trainer.is_global_zero:
            metrics = {name: float(value) for name, value in trainer.callback_metrics.items()}
            self.path.write_text(json.dumps(metrics))


@pytest.mark.filterwarnings("ignore:.*in both the training")
@pytest.mark.parametrize("ranks", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_each_source_gets_the_loss_that_its_clips_have_alone(corpus_folder, tmp_path, ranks):
    tiny_model().save_pretrained(tmp_path / "model")
    corpus = read_corpus(corpus_folder)
    ids = [clip.id for clip in corpus]

    def logged(clips, sources, **options):
        witness = Witness(sources, tmp_path / "metrics.json")
        data = TTSDataModule(corpus, val_data=clips, batch_size=2)
        quiet_trainer(callbacks=[witness], **options).validate(
            SpeechT5TTS(tmp_path / "model"), data, verbose=False
        )
        return json.loads(witness.path.read_text())

    # Only one of two ranks can see the source "small".
    sources = {ids[0]: "small"} | dict.fromkeys(ids[1:5], "big")
    strategy = DDPStrategy(start_method="fork") if ranks > 1 else "auto"
    parts = {"val_loss": corpus[:5], "val_loss/small": corpus[:1], "val_loss/big": corpus[1:5]}
    assert logged(corpus[:5], sources, devices=ranks, strategy=strategy) == pytest.approx(
        {name: logged(clips, {})["val_loss"] for name, clips in parts.items()}, rel=1e-5
    )
