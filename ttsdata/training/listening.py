"""A callback that evaluates the voice while it trains."""

from pathlib import Path

from lightning.pytorch import Callback, LightningModule, Trainer

from ttsdata.audio.griffin_lim import GriffinLim
from ttsdata.errors import UsageError
from ttsdata.training.error_rates import log_error_rates
from ttsdata.training.evaluation import Evaluation, evaluate_voice, recognizer_for
from ttsdata.training.synthesis import Synthesizer
from ttsdata.training.text_files import read_sentences
from ttsdata.training.tts import SpeechT5TTS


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
        self._recognizer, self._speaker = recognizer, speaker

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
        result = Evaluation([], "")
        if own := self._sentences[trainer.global_rank :: trainer.world_size]:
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
