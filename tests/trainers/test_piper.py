"""Our batches beside Piper's own loader, and under its own model."""

import csv
import json

import pytest
import torch
from lightning.pytorch import Trainer, seed_everything
from lightning.pytorch.callbacks import LambdaCallback
from lightning.pytorch.loggers import TensorBoardLogger

from tests.trainers.speech import write_speech, written_texts
from ttsdata import Piper, TTSDataError, TTSDataModule, TTSDataset

TINY = {
    "inter_channels": 16,
    "hidden_channels": 16,
    "filter_channels": 16,
    "n_layers": 1,
    "upsample_initial_channel": 32,
    "gin_channels": 8,
    "segment_size": 1024,
}


@pytest.fixture(scope="module")
def speech(reference, tmp_path_factory):
    return write_speech(reference, tmp_path_factory.mktemp("speech"), sample_rate=22_050)


def their_ids(voice, text):
    from piper.phoneme_ids import phonemes_to_ids
    from piper.phonemize_espeak import EspeakPhonemizer

    return [i for one in EspeakPhonemizer().phonemize(voice, text) for i in phonemes_to_ids(one)]


def test_a_batch_is_that_of_pipers_own_loader(speech, tmp_path):
    from piper.train.vits.dataset import UtteranceCollate, VitsDataModule

    manifest, rows = speech
    with open(tmp_path / "metadata.csv", "w", newline="") as file:
        csv.writer(file, delimiter="|").writerows(
            (r["audio"], r["speaker"], r["text"]) for r in rows
        )
    voice = tmp_path / "voice.onnx.json"
    speakers = len({row["speaker"] for row in rows})
    theirs = VitsDataModule(
        tmp_path / "metadata.csv",
        tmp_path / "cache",
        "en-us",
        voice,
        "voice",
        num_speakers=speakers,
        trim_silence=False,
    )
    theirs.prepare_data()
    theirs.setup("fit")
    collate = UtteranceCollate(is_multispeaker=True, segment_size=8192)
    # Without vowel_clusters, the voice that Piper has just described is a new one.
    dataset = TTSDataset(manifest, target=Piper(voice))
    new = Piper().frontend
    assert len(dataset) == len(rows)
    for number, row in enumerate(rows):
        expected = collate([theirs.train_dataset.dataset[number]])
        batch = dataset.collator()([dataset[number]])
        assert batch.phoneme_ids.tolist() == expected.phoneme_ids.tolist()
        assert new.encode(row["text"]).tolist() == expected.phoneme_ids[0].tolist()
        assert batch.speaker_ids == expected.speaker_ids
        assert batch.spectrogram_lengths == expected.spectrogram_lengths
        torch.testing.assert_close(batch.spectrograms, expected.spectrograms, atol=1e-3, rtol=0)
        assert torch.equal(batch.audios, expected.audios[..., : batch.audio_lengths])


def test_nearly_all_of_ljspeechs_ids_are_pipers(reference):
    frontend = Piper().frontend
    texts = written_texts(reference, every=3)
    unlike = [text for text in texts if frontend.encode(text).tolist() != their_ids("en-us", text)]
    assert len(unlike) / len(texts) < 0.01  # the two releases of eSpeak differ in a few words


@pytest.mark.parametrize(
    ("language", "voice", "text"),
    [
        ("de", "de", "Der braune Fuchs springt. Ich möchte, dass er geht!"),
        ("fr", "fr", "Les enfants ont mangé ; c'était bon, n'est-ce pas ?"),
        ("en", "en-us", 'It has been "long"... Why? Ask him.'),
    ],
)
def test_with_pipers_phonemizer_the_ids_are_exactly_its_own(language, voice, text):
    from piper.phonemize_espeak import EspeakPhonemizer

    frontend = Piper(phonemizer=EspeakPhonemizer()).text_frontend(None, language=language)
    assert frontend.encode(text).tolist() == their_ids(voice, text)


def test_pipers_model_trains_and_its_voice_file_opens(speech, tmp_path):
    from piper import PiperConfig

    seed_everything(0)
    data = TTSDataModule(
        speech[0], target="piper", batch_size=2, val_size=2, select={"max_duration": 4.1}
    )
    model = Piper.model_for(data, learning_rate=2e-3, **TINY)
    losses = []
    record = LambdaCallback(
        on_train_batch_end=lambda run, *_: losses.append(float(run.callback_metrics["loss_g"]))
    )
    trainer = Trainer(
        max_epochs=2,
        check_val_every_n_epoch=2,
        num_sanity_val_steps=0,
        logger=TensorBoardLogger(tmp_path),  # with which the model says data.test_dataset
        callbacks=[record],
        enable_checkpointing=False,
        enable_progress_bar=False,
    )
    trainer.fit(model, datamodule=data)
    first, second = torch.tensor(losses).view(2, -1).mean(dim=1)
    assert second < 0.95 * first
    Piper.save_voice(data, tmp_path / "voice.onnx.json")
    config = PiperConfig.from_dict(json.loads((tmp_path / "voice.onnx.json").read_text()))
    assert sorted(config.speaker_id_map, key=config.speaker_id_map.get) == data.speakers
    assert (config.espeak_voice, config.sample_rate) == ("en-us", 22_050)

    for option, value in [("num_symbols", 100), ("num_speakers", 1), ("sample_rate", 16_000)]:
        trainer = Trainer(logger=False, enable_checkpointing=False, enable_model_summary=False)
        kept, model.hparams[option] = model.hparams[option], value
        with pytest.raises(TTSDataError, match=f"model has (sample_rate=)?{value}"):
            trainer.fit(model, datamodule=data)
        model.hparams[option] = kept
