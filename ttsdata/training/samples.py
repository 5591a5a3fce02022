"""Put a validation's picture and audio where the user will look for them."""

from pathlib import Path

import soundfile
from lightning.pytorch import Trainer
from lightning.pytorch.loggers import TensorBoardLogger
from matplotlib.figure import Figure

from ttsdata.audio.decode import Samples
from ttsdata.training.voice import Voice


def log_sample(trainer: Trainer, log_dir: Path, figure: Figure, audio: Samples | None) -> None:
    """As files under `samples`, whatever the logger, and in TensorBoard too."""
    step = trainer.global_step
    stem = log_dir / "samples" / f"step-{step:07}"
    stem.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(stem.with_suffix(".png"))
    if audio is not None:
        soundfile.write(stem.with_suffix(".wav"), audio, Voice.sample_rate)
    for logger in trainer.loggers:
        if isinstance(logger, TensorBoardLogger):
            logger.experiment.add_figure("validation/spectrogram", figure, step, close=False)
            if audio is not None:
                logger.experiment.add_audio("validation/audio", audio, step, Voice.sample_rate)
