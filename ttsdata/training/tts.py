"""Train SpeechT5 to speak, and show and play a sample at each validation."""

import os
from pathlib import Path
from typing import Any

import pyarrow as pa
import soundfile
import torch
import xxhash
from lightning.pytorch import Trainer
from lightning.pytorch.loggers import TensorBoardLogger
from matplotlib.figure import Figure
from torch import Tensor

from ttsdata.audio.decode import Samples
from ttsdata.audio.mel import LogMel
from ttsdata.batch.batch import Batch
from ttsdata.batch.plotting import draw_matrix, set_plain_title
from ttsdata.dataset.dataset import TTSDataset
from ttsdata.errors import UsageError
from ttsdata.io.urls import is_url
from ttsdata.training.data_module import DataModule, TTSDataModule
from ttsdata.training.recipe import Recipe
from ttsdata.training.voice import Voice, seeded, synthesise, vocoder_named


class SpeechT5TTS(Recipe):
    """Trains `SpeechT5ForTextToSpeech` on a TTSDataModule.

    SpeechT5 cannot speak without a speaker vector. If the data has none, each speaker gets a
    fixed one that follows from the name.

    Args:
        vocoder: to log audio at each validation: "griffin-lim", or the hub id or folder of a
            `SpeechT5HifiGan`.

    Attributes:
        speakers: a vector for each speaker: the fixed one, or the mean over the speaker's clips.
            They are in order of how much they speak, the most first.
    """

    _model_class = "SpeechT5ForTextToSpeech"
    _data_class = TTSDataModule

    def __init__(
        self,
        pretrained: str | Path | None = None,
        *,
        vocoder: str | Path | None = None,
        **options: Any,
    ) -> None:
        super().__init__(pretrained, **options)
        self.hparams["vocoder"] = vocoder and os.fspath(vocoder)
        self._vocoders: list[Any] = []  # in a list, to stay out of checkpoints and DDP

    def _adopt(self, data: DataModule) -> None:
        config = self.model.config
        spec = data.spec
        if not data.features:
            raise UsageError("SpeechT5 learns the spectrogram, which features=False leaves out.")
        if data.mel != LogMel():
            raise UsageError(
                f"SpeechT5 and its vocoder need their own spectrogram, LogMel(), and this data has "
                f"{data.mel!r}. Prepare it again with --mel speecht5."
            )
        if spec.reduction_factor % config.reduction_factor or spec.pad_value != -100:
            raise UsageError(
                f"The model needs spec=BatchSpec(reduction_factor={config.reduction_factor}, "
                f"pad_value=-100), not {spec.reduction_factor} and {spec.pad_value}."
            )
        dataset = data.train_dataset.sample()
        width = config.speaker_embedding_dim
        if dataset.vectors is None:
            self._conditioning["speaker vectors"] = "a fixed one for each name"
            vectors = {name: _fixed_vector(name, width) for name in data.speakers}
        else:
            self._conditioning["speaker vectors"] = "those of speaker_embeddings="
            dataset.vectors.check_width(width)
            means = dataset.vectors.mean_by(dataset.column("speaker").combine_chunks())
            vectors = dict(zip(means.names.to_pylist(), torch.tensor(means.matrix), strict=True))
        # Clips that name nobody may be of many voices, so they are no default beside a name.
        frames = _frames_by_speaker(dataset) | {None: -1}
        self.speakers = dict(sorted(vectors.items(), key=lambda item: -frames.get(item[0], 0)))
        if self.hparams["vocoder"] and not self._vocoders:
            self._vocoders.append(vocoder_named(self.hparams["vocoder"]))

    def _inputs(self, batch: Batch) -> dict[str, Tensor]:
        if "speaker_embeddings" in batch:
            return dict(batch)
        vectors = torch.stack([self.speakers[name] for name in batch.speakers])
        return {**batch, "speaker_embeddings": vectors.to(batch["labels"])}

    def _alone(self, batch: Batch, row: int) -> tuple[dict[str, Tensor], int]:
        inputs = {key: value[row : row + 1] for key, value in self._inputs(batch).items()}
        tokens = int(inputs["attention_mask"].sum())
        frames = int(inputs["decoder_attention_mask"].sum())
        lengths = dict.fromkeys(["input_ids", "attention_mask"], tokens)
        lengths |= dict.fromkeys(["labels", "decoder_attention_mask"], frames)
        return {key: value[:, : lengths.get(key)] for key, value in inputs.items()}, frames

    def validation_step(self, batch: Batch, batch_idx: int) -> None:
        super().validation_step(batch, batch_idx)
        trainer = self.trainer
        if batch_idx or not trainer.is_global_zero or trainer.sanity_checking or not self._log_dir:
            return
        inputs, frames = self._alone(batch, 0)
        with seeded(batch.utterance_ids[0], self.device):
            output = self.model(**inputs, output_attentions=True)
            audio = None
            for vocoder in self._vocoders:
                ids = inputs["input_ids"][0]
                vector = inputs["speaker_embeddings"][0]
                audio = synthesise(self.model, vocoder, ids, vector, max_frames=2 * frames).samples
        heads = torch.cat(output.cross_attentions, dim=1)[0]
        # The head that comes closest to every token: a sharp one may stare at a single token.
        alignment = heads[heads.amax(dim=1).mean(dim=1).argmax()]
        figure = _prediction_figure(
            batch.texts[0], inputs["labels"][0], output.spectrogram[0], alignment
        )
        _log_sample(trainer, self._log_dir, figure, audio)


def _fixed_vector(speaker: str | None, width: int) -> Tensor:
    """A unit vector from hashes alone, so that no library's random numbers can change it."""
    name = (speaker or "").encode()
    vector = torch.tensor(
        [xxhash.xxh32_intdigest(name, seed) / 2**31 - 1 for seed in range(width)],
        dtype=torch.float32,
    )
    return torch.nn.functional.normalize(vector, dim=0)


def _frames_by_speaker(dataset: TTSDataset) -> dict[str | None, int]:
    clips = pa.table({name: dataset.table.column(name) for name in ("speaker", "frames")})
    sums = clips.group_by("speaker").aggregate([("frames", "sum")]).to_pydict()
    return dict(zip(sums["speaker"], sums["frames_sum"], strict=True))


def _prediction_figure(text: str, target: Tensor, predicted: Tensor, alignment: Tensor) -> Figure:
    """Two spectrograms [T, bins] side by side, and the attention [steps, tokens]."""
    figure = Figure(figsize=(13, 3.4), layout="constrained")
    left, middle, right = figure.subplots(1, 3, width_ratios=[3, 3, 2])
    scale = {"cmap": "magma", "vmin": float(target.min()), "vmax": float(target.max())}
    for axes, name, values in ((left, "target", target), (middle, "predicted", predicted)):
        draw_matrix(axes, values.T, **scale)
        axes.set(xlabel=f"{name}: frames", ylabel="mel bins")
    draw_matrix(right, alignment.T)
    right.set(xlabel="alignment of the best head: steps", ylabel="tokens")
    set_plain_title(left, text)
    return figure


def _log_sample(trainer: Trainer, log_dir: str, figure: Figure, audio: Samples | None) -> None:
    """Save a validation's picture and speech under `samples`, and show them in TensorBoard."""
    step = trainer.global_step
    if not is_url(log_dir):
        stem = Path(log_dir, "samples", f"step-{step:07}")
        stem.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(stem.with_suffix(".png"))
        if audio is not None:
            soundfile.write(stem.with_suffix(".wav"), audio, Voice.sample_rate)
    for logger in trainer.loggers:
        if isinstance(logger, TensorBoardLogger):
            logger.experiment.add_figure("validation/spectrogram", figure, step, close=False)
            if audio is not None:
                logger.experiment.add_audio("validation/audio", audio, step, Voice.sample_rate)
