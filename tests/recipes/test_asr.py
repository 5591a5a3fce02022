import transformers

from tests.models import TINY, quiet_trainer
from ttsdata import ASRDataModule, SpeechT5ASR, read_corpus


def test_the_loss_falls_on_real_clips_and_transformers_loads_the_result(reference, tmp_path):
    corpus = read_corpus(reference / "ljspeech").select(max_duration=6)
    data = ASRDataModule(corpus, val_size=2, max_batch_seconds=12)
    module = SpeechT5ASR(config=TINY, learning_rate=0.02, warmup_steps=5, output_dir=tmp_path)
    trainer = quiet_trainer(max_steps=20)
    before = trainer.validate(module, data, verbose=False)[0]["val_loss"]
    trainer.fit(module, data)
    assert trainer.validate(module, data, verbose=False)[0]["val_loss"] < 0.8 * before
    model = transformers.SpeechT5ForSpeechToText.from_pretrained(tmp_path)
    assert model(**next(iter(data.val_dataloader()))).loss < 0.8 * before
