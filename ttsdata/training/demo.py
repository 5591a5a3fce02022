"""A minute of training that shows the whole path at work."""

import logging
import statistics
import time
import warnings
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import Any

import soundfile
from lightning.pytorch import Callback, LightningModule, Trainer, seed_everything

from ttsdata.audio.griffin_lim import GriffinLim
from ttsdata.store.store import Store
from ttsdata.training.data_module import TTSDataModule
from ttsdata.training.tts import SpeechT5TTS

_BATCH_SECONDS = 30.0  # a step takes a fraction of a second on a CPU
_SECONDS_BETWEEN_LINES = 5.0
_SUMMARY = """\
clips          {utterances:,} by {speakers} speaker(s)
hours          {hours:.3f}
skipped rows   {skipped:,}
padding share  {padding_share:.1%}
one batch      {picture}
its first clip {audio}, played back from the spectrogram"""


def run_demo(
    store: Store, output: Path, *, seconds: float, steps: int | None, say: Callable[[str], None]
) -> dict[str, Any]:
    """Draw and play one batch into `output`, and train. Return what `--json` prints."""
    longest = int(store.index["frames"].to_numpy().max()) / store.mel.frame_rate
    data = TTSDataModule(store, val_size=0, max_batch_seconds=max(_BATCH_SECONDS, min(longest, 61)))
    frames = data.spec.kept_frames(data.train_dataset.frames)
    padded = sum(len(rows) * frames[rows].max() for rows in data.train_dataloader().sampler)
    batch = next(iter(data.train_dataloader()))
    result: dict[str, Any] = {
        "utterances": len(frames),
        "hours": store.seconds / 3600,
        "skipped": len(data.problems),
        "padding_share": float(1 - frames.sum() / padded),
        "picture": str(output / "batch.png"),
        "audio": str(output / "clip.wav"),
        "audio_text": batch.texts[0],
    }
    batch.plot().savefig(result["picture"])
    spectrogram = batch["labels"][0, : batch.frame_lengths[0]]
    soundfile.write(result["audio"], GriffinLim(data.mel)(spectrogram), data.mel.sample_rate)
    say(_SUMMARY.format(**result, speakers=len(data.speakers)))
    losses = _train(data, seconds=seconds, steps=steps, say=say)
    last = statistics.mean(losses[-5:])
    say(f"The loss went from {losses[0]:.2f} to {last:.2f} in {len(losses)} steps.")
    return result | {"steps": len(losses), "first_loss": losses[0], "last_loss": last}


def _train(
    data: TTSDataModule, *, seconds: float, steps: int | None, say: Callable[[str], None]
) -> list[float]:
    """Train the small model for `steps`, or else for `seconds`. Returns each step's loss."""
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    warnings.filterwarnings("ignore", ".*LeafSpec.* is deprecated")  # between Lightning and torch
    seed_everything(0, verbose=False)
    losses = _Losses(say)
    trainer = Trainer(
        devices=1,
        max_epochs=-1,
        max_steps=steps or -1,
        max_time=None if steps else timedelta(seconds=seconds),
        limit_val_batches=0,
        gradient_clip_val=1.0,
        callbacks=[losses],
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    say(f"Training a small SpeechT5 on {trainer.strategy.root_device}")
    trainer.fit(SpeechT5TTS(learning_rate=2e-3, warmup_steps=20), datamodule=data)
    return losses.values


class _Losses(Callback):
    def __init__(self, say: Callable[[str], None]) -> None:
        self.values: list[float] = []
        self._say = say
        self._steps_said = 0
        self._due_at = 0.0

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        self.values.append(float(outputs["loss"]))
        if time.monotonic() >= self._due_at:
            new = self.values[self._steps_said :]
            self._say(f"  step {len(self.values):>5}  loss {sum(new) / len(new):.3f}")
            self._steps_said = len(self.values)
            self._due_at = time.monotonic() + _SECONDS_BETWEEN_LINES
