import json

import numpy as np
import pytest
import torch
from lightning.pytorch import Callback
from lightning.pytorch.strategies import DDPStrategy

from tests.models.hub import WAV2VEC2, downloaded
from tests.tiny_models import TINY, quiet_trainer
from tests.voices import save_recognizer, save_voice
from ttsdata import (
    ASRDataModule,
    LogMel,
    SpeechT5ASR,
    SpeechT5TTS,
    TTSDataError,
    TTSDataModule,
    Voice,
    load_audio,
    read_corpus,
)
from ttsdata.cli.demo import SAMPLE
from ttsdata.training.callbacks import EvaluateVoice
from ttsdata.training.evaluation import evaluate_voice
from ttsdata.training.voice import Speech

# Heard as "A", these have 0, 1 and 3 word errors in 1, 2 and 3 words.
SENTENCES = ["A.", "A boat!", "£21"]


@pytest.fixture(scope="module")
def recognizer(tmp_path_factory):
    return save_recognizer(tmp_path_factory.mktemp("saved") / "recognizer")


@pytest.mark.filterwarnings("error::ttsdata.TTSDataWarning")
def test_errors_are_summed_over_words_and_the_worst_come_first(tmp_path, recognizer):
    result = evaluate_voice(save_voice(tmp_path), SENTENCES, recognizer=recognizer)
    assert (result.wer, result.never_stopped) == (4 / 6, [])
    assert result.cer == (4 + 15) / (1 + 5 + 15)
    assert [(worst.text, worst.heard) for worst in result.worst] == [("£21", "A"), ("A boat!", "A")]


def test_a_sentence_that_never_stopped_is_named(tmp_path, recognizer):
    result = evaluate_voice(save_voice(tmp_path, stops=False), ["A."], recognizer=recognizer)
    assert result.never_stopped == ["A."]


@pytest.mark.parametrize(("change", "said_again"), [(None, 2), ("weights", 34), ("speaker", 34)])
def test_a_stopped_evaluation_goes_on_unless_the_voice_has_changed(
    tmp_path, monkeypatch, recognizer, change, said_again
):
    monkeypatch.setenv("TTSDATA_CACHE", str(tmp_path / "cache"))
    said = []

    class Interrupted(Voice):
        def speech(self, text, **options):
            said.append(text)
            if len(said) == 34:
                raise KeyboardInterrupt
            return Speech(np.zeros(4000, np.float32), stopped=text != "A boat!")

    voice = Interrupted(save_voice(tmp_path / "voice"), vocoder="griffin-lim")
    sentences = ["A.", "A boat!"] * 17
    with pytest.raises(KeyboardInterrupt):
        evaluate_voice(voice, sentences, recognizer=recognizer)
    if change == "weights":
        next(voice.model.parameters()).data += 1
    speaker = "7" if change == "speaker" else None
    result = evaluate_voice(voice, sentences, recognizer=recognizer, speaker=speaker)
    assert len(said) - 34 == said_again
    assert (result.wer, result.never_stopped) == (1 / 3, ["A boat!"] * 17)
    unfinished = list((tmp_path / "cache").glob("evaluation-*"))
    assert len(unfinished) == (1 if change else 0)


@pytest.mark.slow
def test_real_speech_is_understood_through_griffin_lim_and_only_for_its_own_text(tmp_path):
    clip, other = read_corpus(SAMPLE)[0], read_corpus(SAMPLE)[1]
    voice = Voice(save_voice(tmp_path), vocoder="griffin-lim")
    voice.model.generate_speech = lambda *_, **__: LogMel()(load_audio(clip.audio))
    result = evaluate_voice(voice, [clip.text, other.text], recognizer=downloaded(WAV2VEC2))
    right, wrong = (sentence.errors.wer for sentence in result.sentences)
    assert right < 0.15 < 0.7 < wrong


def test_evaluating_at_each_validation_leaves_the_training_as_it_was(corpus_folder, recognizer):
    def train(*callbacks):
        torch.manual_seed(0)
        module, trainer = (
            SpeechT5TTS(config=TINY),
            quiet_trainer(max_epochs=2, callbacks=[*callbacks]),
        )
        trainer.fit(module, TTSDataModule(corpus_folder))
        return module.model.state_dict(), trainer.callback_metrics

    weights, metrics = train(EvaluateVoice(SENTENCES, recognizer=recognizer))
    assert metrics["val_wer"] == pytest.approx(4 / 6)
    torch.testing.assert_close(weights, train()[0], rtol=0, atol=0)


class Witness(Callback):
    def __init__(self, path):
        self.path = path

    def on_train_end(self, trainer, module):
        if trainer.is_global_zero:
            self.path.write_text(
                json.dumps({k: float(v) for k, v in trainer.callback_metrics.items()})
            )


@pytest.mark.slow
@pytest.mark.parametrize(("sentences", "wer"), [(["A.", "A b", "A"], 1 / 4), (["A b"], 1 / 2)])
def test_two_ranks_count_each_sentence_once(corpus_folder, recognizer, tmp_path, sentences, wer):
    witness = Witness(tmp_path / "metrics.json")
    quiet_trainer(
        max_epochs=1,
        devices=2,
        strategy=DDPStrategy(start_method="fork"),
        callbacks=[EvaluateVoice(sentences, recognizer=recognizer), witness],
    ).fit(SpeechT5TTS(save_voice(tmp_path / "voice", stops=False)), TTSDataModule(corpus_folder))
    metrics = json.loads(witness.path.read_text())
    assert (metrics["val_wer"], metrics["val_never_stopped"]) == (wer, len(sentences))


@pytest.mark.parametrize(
    ("options", "val_size", "message"),
    [
        ({"speaker": "nobody"}, 2, "no speaker 'nobody'"),
        ({"recognizer": "./nowhere"}, 2, "Cannot load the recogniser"),
        ({}, 0, "this run has none"),
    ],
)
def test_what_would_fail_at_a_validation_fails_before_the_first_step(
    corpus_folder, recognizer, options, val_size, message
):
    callback = EvaluateVoice(SENTENCES, **{"recognizer": recognizer} | options)
    trainer = quiet_trainer(max_epochs=1, callbacks=[callback], num_sanity_val_steps=0)
    with pytest.raises(TTSDataError, match=message):
        trainer.fit(SpeechT5TTS(config=TINY), TTSDataModule(corpus_folder, val_size=val_size))
    assert trainer.global_step == 0


def test_a_recogniser_has_no_voice_to_evaluate(corpus_folder):
    trainer = quiet_trainer(max_epochs=1, callbacks=[EvaluateVoice(SENTENCES)])
    with pytest.raises(TTSDataError, match="Only a SpeechT5TTS"):
        trainer.fit(SpeechT5ASR(config=TINY), ASRDataModule(corpus_folder))
