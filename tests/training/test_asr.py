import pytest
import torch
import transformers

from tests.clips import read_rows, write_rows
from tests.tiny_models import TINY, quiet_trainer, tiny_model
from ttsdata import ASRDataModule, NullTokenizer, SpeechT5ASR, read_corpus


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*in both the training")
def test_the_word_error_rate_is_that_of_what_the_model_writes(corpus_folder):
    rows, module, trainer = read_rows(corpus_folder), SpeechT5ASR(), quiet_trainer()
    module.model = tiny_model("SpeechT5ForSpeechToText")
    a, end = 7, 2
    module.model.generation_config.sequence_bias = [[[a], 50.0], [[a, end], 100.0]]

    # It writes "a" whatever it hears: 0, 1 and 2 errors in 1, 2 and 3 words.
    texts = ["a", "a c", "a cc d"]
    write_rows(
        corpus_folder, [row | {"text": text} for row, text in zip(rows, texts, strict=False)]
    )
    data = ASRDataModule(
        corpus_folder, val_data=corpus_folder, test_data=corpus_folder, batch_size=2
    )
    (validated,), (tested,) = trainer.validate(module, data), trainer.test(module, data)
    assert validated["val_wer"] == tested["test_wer"] == pytest.approx(3 / 6)
    assert validated["val_cer"] == pytest.approx(4 / 7)


@pytest.mark.slow
@pytest.mark.parametrize("is_pretrained", [False, True])
@pytest.mark.parametrize(
    ("tokenizer", "text", "end"), [("byte", "a b", 0), (NullTokenizer(90), "3 1 4 1 5", 90)]
)
def test_with_any_pad_id_the_saved_recogniser_is_the_trained_one_and_knows_positions(
    corpus_folder, tmp_path, is_pretrained, tokenizer, text, end
):
    write_rows(corpus_folder, [row | {"text": text} for row in read_rows(corpus_folder)])
    tiny_model("SpeechT5ForSpeechToText").save_pretrained(tmp_path / "start")
    start = {"pretrained": tmp_path / "start", "new_embedding": True} if is_pretrained else {}
    module = SpeechT5ASR(config=TINY, output_dir=tmp_path / "model", **start)
    data = ASRDataModule(corpus_folder, tokenizer=tokenizer, batch_size=2, val_size=0)
    quiet_trainer(max_steps=1).fit(module, data)
    saved = transformers.SpeechT5ForSpeechToText.from_pretrained(tmp_path / "model")
    batch = next(iter(data.train_dataloader()))
    with torch.no_grad():
        torch.testing.assert_close(saved(**batch).logits, module.model.eval()(**batch).logits)
        silence = saved.speecht5.encoder.prenet(torch.zeros(1, 32_000))[0][0]
    assert (silence[30] - silence[60]).abs().max() > 0.1
    assert saved.generation_config.eos_token_id == saved.config.eos_token_id == end
    assert saved.generation_config.pad_token_id == end

    # Writing the text id by id gives the scores that training saw.
    labels = batch["labels"][:1]
    written = saved.generate(
        batch["input_values"][:1],
        prefix_allowed_tokens_fn=lambda row, ids: [int(labels[0, len(ids) - 1])],
        max_new_tokens=labels.shape[1],
        output_logits=True,
        return_dict_in_generate=True,
    )
    with torch.no_grad():
        trained = saved(batch["input_values"][:1], labels=labels).logits
    torch.testing.assert_close(torch.stack(written.logits, dim=1), trained, atol=1e-5, rtol=0)
