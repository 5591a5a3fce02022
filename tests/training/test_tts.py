import json
from string import ascii_letters

import numpy as np
import pytest
import soundfile
import torch
import transformers
from lightning.pytorch import Callback
from lightning.pytorch.loggers import TensorBoardLogger
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from tests.clips import read_rows, write_rows
from tests.tiny_models import TINY, quiet_trainer, tiny_model, tiny_vocoder
from ttsdata import (
    ASRDataModule,
    BatchSpec,
    ByteTokenizer,
    LogMel,
    PhonemeTokenizer,
    SpeechT5Tokenizer,
    SpeechT5TTS,
    TTSDataError,
    TTSDataModule,
    Voice,
    prepare,
)
from ttsdata.errors import TTSDataWarning


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A checkpoint with the released model's layerdrop, and a vocoder."""
    folder = tmp_path_factory.mktemp("saved")
    tiny_model(encoder_layerdrop=0.1, decoder_layerdrop=0.1).save_pretrained(folder / "model")
    tiny_vocoder().save_pretrained(folder / "vocoder")
    return folder


@pytest.mark.slow
def test_a_turkish_fine_tune_ends_in_a_folder_that_speaks(corpus_folder, saved, tmp_path):
    rows = [{**row, "text": "açık göz 3", "language": "tr"} for row in read_rows(corpus_folder)]
    write_rows(corpus_folder, rows)
    vectors = {f"s{number}": np.eye(512)[number] for number in range(3)}
    tokenizer = SpeechT5Tokenizer().extended("çıöü")
    data = TTSDataModule(corpus_folder, tokenizer=tokenizer, speaker_embeddings=vectors)
    module = SpeechT5TTS(saved / "model", vocoder=saved / "vocoder", learning_rate=1e-6)
    logger = TensorBoardLogger(tmp_path)
    quiet_trainer(max_epochs=2, logger=logger, precision="bf16-mixed").fit(module, data)

    events = EventAccumulator(logger.log_dir).Reload()
    assert (
        len(events.Images("validation/spectrogram")) == len(events.Audio("validation/audio")) == 2
    )
    assert soundfile.info(f"{logger.log_dir}/samples/step-0000002.wav").samplerate == 16_000

    folder = f"{logger.log_dir}/model"
    model = transformers.SpeechT5ForTextToSpeech.from_pretrained(folder)
    ids = transformers.SpeechT5Processor.from_pretrained(folder)(text="açık göz üç")["input_ids"]
    assert ids == next(iter(data.train_dataloader()))["input_ids"][0].tolist()
    old = transformers.SpeechT5ForTextToSpeech.from_pretrained(saved / "model")
    embedding = model.get_input_embeddings().weight
    assert len(embedding) == 85
    torch.testing.assert_close(embedding[:81], old.get_input_embeddings().weight, atol=1e-5, rtol=0)

    voice = Voice(folder, vocoder=saved / "vocoder", device="cpu")
    torch.manual_seed(0)
    ours = voice.speak("açık göz 3", speaker="s1")
    torch.manual_seed(0)
    theirs = model.generate_speech(torch.tensor([ids]), torch.eye(512)[1:2], vocoder=voice.vocoder)
    np.testing.assert_array_equal(ours, theirs)
    with pytest.raises(TTSDataError, match=r"has: 's.', 's.', 's.'"):
        voice.speak("a", speaker="nobody")
    with pytest.raises(TTSDataError, match="sentence at a time"):
        voice.speak("a" * 700)


class Fed(Callback):
    def on_train_start(self, trainer, module):
        self.vectors = []
        module.model.register_forward_pre_hook(
            lambda model, args, given: self.vectors.append(given["speaker_embeddings"]),
            with_kwargs=True,
        )

    def on_train_batch_end(self, trainer, module, outputs, batch, batch_idx):
        self.by_speaker = dict(zip(batch.speakers, self.vectors[-1], strict=True))


@pytest.mark.slow
def test_without_vectors_each_speaker_gets_a_fixed_one_that_is_saved(
    corpus_folder, saved, tmp_path
):
    fed, module = Fed(), SpeechT5TTS(config=TINY, output_dir=tmp_path / "voice")
    quiet_trainer(max_steps=1, callbacks=[fed]).fit(module, TTSDataModule(corpus_folder))
    speakers = Voice(tmp_path / "voice", vocoder=saved / "vocoder").speakers
    assert len({tuple(vector.tolist()) for vector in speakers.values()}) == 3
    for name, vector in speakers.items():
        assert torch.equal(vector, fed.by_speaker[name])


@pytest.mark.slow
def test_the_validation_loss_does_not_depend_on_the_batches(corpus_folder, saved):
    def loss(**options):
        data = TTSDataModule(corpus_folder, val_size=7, **options)
        return quiet_trainer().validate(SpeechT5TTS(saved / "model"), data, verbose=False)[0]

    assert loss(batch_size=2) == pytest.approx(loss(batch_size=7), rel=1e-6)


@pytest.mark.slow
def test_a_checkpoint_loads_without_the_data(corpus_folder, tmp_path):
    module, trainer = SpeechT5TTS(config=TINY), quiet_trainer(max_steps=1)
    trainer.fit(module, TTSDataModule(corpus_folder, tokenizer=ByteTokenizer()))
    trainer.save_checkpoint(tmp_path / "a.ckpt")
    loaded = SpeechT5TTS.load_from_checkpoint(tmp_path / "a.ckpt", weights_only=True)
    torch.testing.assert_close(loaded.model.state_dict(), module.model.state_dict())


@pytest.mark.slow
def test_the_learning_rate_warms_up(corpus_folder):
    trainer = quiet_trainer(max_steps=3, limit_val_batches=0)
    module = SpeechT5TTS(config=TINY, learning_rate=0.01, warmup_steps=10)
    trainer.fit(module, TTSDataModule(corpus_folder))
    assert trainer.optimizers[0].param_groups[0]["lr"] == pytest.approx(0.004)


@pytest.mark.slow
@pytest.mark.parametrize("precision", ["32-true", "bf16-mixed", "bf16-true"])
def test_it_trains_on_features_from_the_device(corpus_folder, device, precision):
    trainer = quiet_trainer(max_epochs=1, accelerator=device, precision=precision)
    trainer.fit(SpeechT5TTS(config=TINY), TTSDataModule(corpus_folder, features_on_device=True))
    assert 1 < trainer.callback_metrics["val_loss"] < 20


@pytest.mark.slow
def test_one_step_runs_at_the_released_size(reference, corpus_folder, device):
    config = json.loads((reference / "speecht5_tts/config.json").read_text())
    sizes = {k: v for k, v in config.items() if k.startswith(("hidden", "enc", "dec", "speech_"))}
    module = SpeechT5TTS(config={k: v for k, v in sizes.items() if "layerdrop" not in k})
    trainer = quiet_trainer(max_steps=1, limit_val_batches=0, accelerator=device)
    trainer.fit(module, TTSDataModule(corpus_folder, batch_size=1))
    assert 144e6 < sum(parameter.numel() for parameter in module.parameters()) < 145e6
    assert 1 < trainer.callback_metrics["train_loss"] < 20


@pytest.mark.slow
def test_another_tokenizer_can_get_a_new_embedding(corpus_folder, saved):
    module = SpeechT5TTS(saved / "model", new_embedding=True)
    quiet_trainer(max_steps=1).fit(module, TTSDataModule(corpus_folder, tokenizer=ByteTokenizer()))
    embedding = module.model.get_input_embeddings()
    assert (embedding.num_embeddings, embedding.padding_idx) == (257, 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("recipe", "data", "message"),
    [
        ({}, {"tokenizer": ByteTokenizer()}, "ByteTokenizer has 257 ids.*81 rows"),
        (
            {},
            {"tokenizer": PhonemeTokenizer(list(ascii_letters + " .,"))},
            "not those of.*new_embedding",
        ),
        ({"config": {"eos_token_id": 7}}, {}, "eos_token_id=7.*must be 2"),
        ({}, {"mel": LogMel.hifigan()}, "own spectrogram"),
        ({}, {"spec": BatchSpec(reduction_factor=1)}, "reduction_factor=2"),
        ({}, {"spec": BatchSpec(speaker_width=3), "speaker_embeddings": [1, 2, 3]}, "3 wide"),
        ({"config": {"hiden_size": 8}}, {}, "'hiden_size'"),
        ({"config": {"hidden_size": "big"}}, {}, "makes no SpeechT5"),
        ({"pretrained": "./nowhere"}, {}, "no model folder"),
        ({"output_dir": "corpus"}, {}, "not a model from ttsdata"),
    ],
)
def test_a_mismatch_is_named_before_the_first_step(
    corpus_folder, saved, monkeypatch, recipe, data, message
):
    monkeypatch.chdir(corpus_folder.parent)
    module, trainer = (
        SpeechT5TTS(**{"pretrained": saved / "model"} | recipe),
        quiet_trainer(max_steps=1),
    )
    with pytest.raises(TTSDataError, match=message):
        trainer.fit(module, TTSDataModule(corpus_folder, **data))
    assert trainer.global_step == 0


@pytest.mark.slow
def test_the_wrong_data_is_refused(corpus_folder, tmp_path):
    store = prepare(corpus_folder, tmp_path / "store", mel=LogMel.hifigan())
    for data, message in (
        (TTSDataModule(store), "--mel"),
        (ASRDataModule(corpus_folder), "TTSData"),
    ):
        with pytest.raises(TTSDataError, match=message):
            quiet_trainer(max_steps=1).fit(SpeechT5TTS(config=TINY), data)


@pytest.mark.slow
def test_a_model_is_no_vocoder(corpus_folder, saved):
    module = SpeechT5TTS(config=TINY, vocoder=saved / "model")
    with pytest.raises(TTSDataError, match="SpeechT5HifiGan"):
        quiet_trainer(max_steps=1).fit(module, TTSDataModule(corpus_folder))


@pytest.mark.slow
def test_a_run_that_diverged_writes_no_model(corpus_folder, tmp_path):
    module = SpeechT5TTS(config=TINY, learning_rate=1e20, output_dir=tmp_path / "model")
    with pytest.raises(TTSDataError, match="diverged"):
        quiet_trainer(max_steps=3, limit_val_batches=0).fit(module, TTSDataModule(corpus_folder))
    assert not list((tmp_path / "model").iterdir())


def train(data, *callbacks, **options):
    module = SpeechT5TTS(**{"config": TINY} | options)
    quiet_trainer(max_steps=1, limit_val_batches=0, callbacks=list(callbacks)).fit(module, data)
    return module


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.mark.slow
def test_a_new_run_keeps_the_earlier_model_whole(corpus_folder, tmp_path):
    folder = tmp_path / "voice"
    train(TTSDataModule(corpus_folder), output_dir=folder)
    first = contents(folder)
    (folder / "notes.txt").write_text("mine")
    with pytest.warns(TTSDataWarning, match="now in .*earlier.1"):
        module = train(TTSDataModule(corpus_folder, tokenizer="byte"), output_dir=folder)
    assert contents(folder / "earlier/1") == first
    second = contents(folder)
    assert second.pop("notes.txt") == b"mine"
    assert "spm_char.model" not in second
    module.save_pretrained(folder)  # the same again, so there is nothing to keep
    with pytest.warns(TTSDataWarning, match="now in .*earlier.2"):
        train(TTSDataModule(corpus_folder), output_dir=folder)
    assert contents(folder / "earlier/2") == second


@pytest.mark.slow
def test_a_file_that_appears_during_training_costs_neither_it_nor_the_model(
    corpus_folder, tmp_path
):
    class Writes(Callback):
        def on_train_end(self, trainer, module):
            (module.output_dir / "config.json").write_text("mine")

    with pytest.warns(TTSDataWarning, match="earlier.1"):
        train(TTSDataModule(corpus_folder), Writes(), output_dir=tmp_path / "voice")
    assert contents(tmp_path / "voice/earlier/1") == {"config.json": b"mine"}
    assert len(Voice(tmp_path / "voice", vocoder="griffin-lim").speakers) == 3


@pytest.mark.slow
@pytest.mark.parametrize("has_vectors", [False, True])
def test_the_default_speaker_has_the_most_speech_and_not_the_most_clips(tmp_path, has_vectors):
    corpus, rows = tmp_path / "corpus", []
    corpus.mkdir()
    for n, (speaker, seconds) in enumerate([("al", 0.5)] * 3 + [("zoe", 2), (None, 3)]):
        noise = np.random.default_rng(n).uniform(-0.3, 0.3, int(seconds * 16_000))
        soundfile.write(corpus / f"{n}.wav", noise, 16_000)
        rows.append({"id": f"c{n}", "audio": f"{n}.wav", "text": "Hi.", "speaker": speaker})
    write_rows(corpus, rows)
    vectors = {f"c{n}": np.eye(512)[n] for n in range(5)} if has_vectors else None
    data = TTSDataModule(corpus, val_size=0, speaker_embeddings=vectors)
    train(data, output_dir=tmp_path / "voice")
    voice = Voice(tmp_path / "voice", vocoder="griffin-lim")
    assert torch.equal(voice.speaker_vector(), voice.speakers["zoe"])
    assert torch.equal(voice.speaker_vector(""), voice.speakers[None])


@pytest.mark.slow
def test_a_model_of_ours_is_refused_a_vocabulary_whose_ids_mean_other_letters(
    corpus_folder, tmp_path
):
    turkish, french = (SpeechT5Tokenizer().extended(letters) for letters in ("ğış", "àùç"))
    train(TTSDataModule(corpus_folder, tokenizer=turkish), output_dir=tmp_path / "voice")
    with pytest.raises(TTSDataError, match="not those of"):
        train(TTSDataModule(corpus_folder, tokenizer=french), pretrained=tmp_path / "voice")
    both = turkish.extended("àùç")
    module = train(TTSDataModule(corpus_folder, tokenizer=both), pretrained=tmp_path / "voice")
    assert module.model.config.vocab_size == 87


@pytest.mark.slow
def test_a_checkpoint_is_refused_another_vocabulary_of_its_size(corpus_folder, tmp_path):
    def fit(letters, checkpoint=None):
        data = TTSDataModule(corpus_folder, tokenizer=SpeechT5Tokenizer().extended(letters))
        trainer = quiet_trainer(max_steps=1, limit_val_batches=0)
        module = SpeechT5TTS(config=TINY, output_dir=tmp_path / "voice")
        trainer.fit(module, data, ckpt_path=checkpoint)
        return trainer

    fit("ğış").save_checkpoint(tmp_path / "a.ckpt")
    with pytest.raises(TTSDataError, match="other token ids: a vocabulary"):
        fit("àùç", tmp_path / "a.ckpt")
