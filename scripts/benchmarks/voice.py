"""Train a small SpeechT5 from random weights to say amounts, and listen to unseen ones."""

import json
import random
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import soundfile
import torch
from huggingface_hub import hf_hub_download
from lightning.pytorch import Callback, Trainer, seed_everything
from piper import PiperConfig, PiperVoice, SynthesisConfig
from unicode_rbnf import RbnfEngine

from benchmarks.measure import Bench, Row, cores
from ttsdata import BatchSpec, Cleaning, SpeechT5TTS, TTSDataModule
from ttsdata.audio.decode import Recording
from ttsdata.models.comparison import ErrorCounts, count_errors
from ttsdata.models.recognizers import load_recognizer
from ttsdata.training.evaluation import evaluate_voice

PIPER = "en/en_US/ljspeech/medium/en_US-ljspeech-medium"
OTHER_PIPER = "en/en_US/john/medium/en_US-john-medium"
# No euros: the recogniser cannot spell them, even when Piper says them.
UNITS = {"£{}.": "pounds", "${}.": "dollars", "{}%.": "percent"}
SCORED, SPARE, TRAINED = 50, 50, 600
STEPS, WARMUP_STEPS, BATCH_SECONDS = 16_000, 300, 16
SPEC = BatchSpec(reduction_factor=4, speaker_width=16)
MODEL = {
    "positional_dropout": 0.0,
    "hidden_dropout": 0.0,
    "attention_dropout": 0.0,
    "activation_dropout": 0.0,
    "speech_decoder_postnet_dropout": 0.0,
    "speech_decoder_prenet_units": 128,
    "encoder_max_relative_position": 16,
    "guided_attention_loss_sigma": 0.25,
    "guided_attention_loss_scale": 20.0,
}

Amounts = dict[str, str]


def run(bench: Bench) -> Iterator[Row]:
    (scored, _, trained), model = amounts(), bench.new_folder()
    with cores(1):
        corpus = write_corpus(trained, bench.new_folder())
        start = time.process_time()
        train(corpus, model, STEPS)
        minutes = (time.process_time() - start) / 60
    yield Row(
        f"training on {TRAINED} clips for {STEPS:,} steps",
        "minutes on one core",
        {"ttsdata": minutes},
    )
    yield from score(model, scored)


def score(model: Path, texts: Amounts) -> Iterator[Row]:
    """Piper's own speech shows how many of the errors are the recogniser's."""
    result, listen = evaluate_voice(model, texts), load_recognizer().transcribe
    print(result)
    heard = {
        "the voice, through Griffin-Lim": [sentence.heard for sentence in result.sentences],
        "Piper itself": [listen(clip) for clip in said_by_piper(texts)],
    }
    errors = {
        name: sum(map(count_errors, texts.values(), guesses), ErrorCounts())
        for name, guesses in heard.items()
    }
    work = f"{len(texts)} unseen amounts"
    yield Row(work, "% word errors", {name: 100 * e.wer for name, e in errors.items()})
    yield Row(work, "% character errors", {name: 100 * e.cer for name, e in errors.items()})
    yield Row(work, "amounts that never stopped", {"the voice": len(result.never_stopped)})


def amounts() -> tuple[Amounts, Amounts, Amounts]:
    """Those to score, to choose settings by, and to train on, each as digits and as words.

    No number comes twice. The words are not the normaliser's,
    so a number that it misreads counts as an error.
    """
    rng, speller, texts = random.Random(0), RbnfEngine.for_language("en"), []
    for number in rng.sample(range(2, 1000), SCORED + SPARE + TRAINED):
        form, unit = rng.choice(list(UNITS.items()))
        texts.append((form.format(number), f"{speller.format_number(number).text} {unit}."))
    held = SCORED + SPARE
    return dict(texts[:SCORED]), dict(texts[SCORED:held]), dict(texts[held:])


def said_by_piper(texts: Amounts, voice: str = PIPER) -> Iterator[Recording]:
    """Without Piper's random variation, so that every run has the same clips."""
    model, config = (
        hf_hub_download("rhasspy/piper-voices", voice + e) for e in (".onnx", ".onnx.json")
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    piper = PiperVoice(
        session=onnxruntime.InferenceSession(model, options),
        config=PiperConfig.from_dict(json.loads(Path(config).read_bytes())),
    )
    for words in texts.values():
        chunks = piper.synthesize(words, SynthesisConfig(noise_scale=0.0, noise_w_scale=0.0))
        samples = np.concatenate([chunk.audio_float_array for chunk in chunks])
        yield Recording(0.7 * samples, piper.config.sample_rate)


def write_corpus(texts: Amounts, folder: Path) -> Path:
    """Piper says the words, and the transcripts have the digits."""
    for number, (digits, clip) in enumerate(zip(texts, said_by_piper(texts), strict=True)):
        soundfile.write(folder / f"{number:04}.wav", clip.samples, clip.rate)
        (folder / f"{number:04}.txt").write_text(digits, encoding="utf-8")
    return folder


class _ToZero(SpeechT5TTS):
    """The recipe, with a rate that falls in a straight line to nothing at the last step."""

    def configure_optimizers(self) -> Any:
        optimizer = torch.optim.Adam(
            self.model.parameters(), self.hparams["learning_rate"], (0.9, 0.98), fused=True
        )
        steps = self.trainer.max_steps
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda step: min((step + 1) / WARMUP_STEPS, 1 - step / steps)
        )
        return [optimizer], [{"scheduler": schedule, "interval": "step"}]


def train(corpus: Path, output: Path, steps: int, callbacks: Sequence[Callback] = ()) -> None:
    seed_everything(0, verbose=False)
    torch.set_flush_denormal(True)  # sharp attention is full of them, and they are slow
    data = TTSDataModule(
        corpus,
        val_size=0,
        spec=SPEC,
        cleaning=Cleaning(trim=True),
        max_batch_seconds=BATCH_SECONDS,
        num_workers=0,
    )
    Trainer(
        accelerator="cpu",
        max_steps=steps,
        max_epochs=-1,
        limit_val_batches=0,
        gradient_clip_val=1.0,
        callbacks=list(callbacks),
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    ).fit(_ToZero(config=MODEL, learning_rate=2e-3, output_dir=output), datamodule=data)
    torch.set_flush_denormal(False)
