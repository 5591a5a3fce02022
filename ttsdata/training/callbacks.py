"""Callbacks that show whether the data keeps up, and how well the voice is understood."""

import time
from collections import deque
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning.pytorch import Callback, LightningModule, Trainer
from numpy.typing import NDArray

from ttsdata.audio.griffin_lim import GriffinLim
from ttsdata.batch.batch import Batch
from ttsdata.errors import UsageError
from ttsdata.training.evaluation import Evaluation, evaluate_voice, read_sentences, recognizer_for
from ttsdata.training.recipe import log_error_rates
from ttsdata.training.tts import SpeechT5TTS
from ttsdata.training.voice import Synthesizer


class Throughput(Callback):
    """Logs `audio_seconds_per_second`, `padding_share` and `data_wait_share` for one device.

    Waiting is the time from the end of a step until the next batch is on the device. Validation
    and checkpoints are left out. On a GPU it waits for each step to finish, to time it.

    Args:
        window: the steps that each logged value covers.
    """

    def __init__(self, window: int = 50) -> None:
        # Seconds of: audio, audio with padding, waiting, and the whole step.
        self._recent: deque[NDArray[np.float64]] = deque(maxlen=max(window, 1))
        self._total = np.zeros(4)
        self._ready_at: float | None = None
        self._began_at = 0.0
        self._waited = 0.0

    def summary(self) -> dict[str, float]:
        """The three values over all steps so far."""
        return _rates(self._total)

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._ready_at = time.perf_counter()

    on_train_epoch_start = on_validation_end = on_train_start

    def on_save_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: Any
    ) -> None:
        self._ready_at = None  # no hook marks the end of the writing

    def on_train_batch_start(
        self, trainer: Trainer, pl_module: LightningModule, batch: Any, batch_idx: int
    ) -> None:
        self._began_at = _now(pl_module)
        if self._ready_at is not None:  # else take it to be as long as the last wait
            self._waited = self._began_at - self._ready_at

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        if isinstance(batch, Batch):
            elapsed = self._waited + _now(pl_module) - self._began_at
            step = np.array([batch.seconds, batch.padded_seconds, self._waited, elapsed])
            self._recent.append(step)
            self._total += step
            pl_module.log_dict(_rates(np.sum(self._recent, axis=0)), batch_size=len(batch.texts))
        self._ready_at = time.perf_counter()


def _now(module: LightningModule) -> float:
    if module.device.type == "cuda":
        torch.cuda.synchronize(module.device)
    return time.perf_counter()


def _rates(sums: NDArray[np.float64]) -> dict[str, float]:
    audio, padded, waited, elapsed = sums.tolist()
    if not elapsed:
        return {}
    return {
        "audio_seconds_per_second": audio / elapsed,
        "padding_share": 1 - audio / padded,
        "data_wait_share": waited / elapsed,
    }


class EvaluateVoice(Callback):
    """Logs `val_wer`, `val_cer` and the count `val_never_stopped` at each validation.

    It is `evaluate_voice` through Griffin-Lim, for a `SpeechT5TTS`. The ranks share the sentences
    out, and training goes exactly as it would without it.

    Args:
        sentences: a list, or a UTF-8 file with one on each line.
        recognizer: a hub id or a folder. None is wav2vec 2.0 for English, and otherwise Whisper.
        speaker: None is the one with the most speech.
    """

    def __init__(
        self,
        sentences: str | Path | list[str],
        *,
        recognizer: str | Path | None = None,
        speaker: str | None = None,
    ) -> None:
        self._sentences = read_sentences(sentences)
        self._recognizer = recognizer
        self._speaker = speaker

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Find what would fail before the first step, not at the first validation."""
        if not trainer.enable_validation or not sum(trainer.num_val_batches or [1]):
            raise UsageError(
                "The voice is evaluated at each validation, and this run has none. "
                "Give it a val_size above 0, and do not set limit_val_batches to 0."
            )
        voice = _voice_of(pl_module)
        voice.speaker_vector(self._speaker)
        for text in self._sentences:
            voice.frontend.encode(text)
        recognizer_for(voice.frontend.language, self._recognizer, pl_module.device)

    def on_validation_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.sanity_checking:
            return
        own = self._sentences[trainer.global_rank :: trainer.world_size]
        result = Evaluation(sentences=[], recognizer="")
        if own:
            result = evaluate_voice(
                _voice_of(pl_module),
                own,
                recognizer=self._recognizer,
                speaker=self._speaker,
                progress=False,
            )
        log_error_rates(pl_module, result.errors)
        cut_off = float(len(result.never_stopped))
        pl_module.log("val_never_stopped", cut_off, reduce_fx="sum", sync_dist=True)


def _voice_of(module: LightningModule) -> Synthesizer:
    if not isinstance(module, SpeechT5TTS) or module.frontend is None:
        raise UsageError(
            f"Only a SpeechT5TTS has a voice to evaluate, not a {type(module).__name__}."
        )
    return Synthesizer(module.model, module.frontend, module.speakers, GriffinLim())
