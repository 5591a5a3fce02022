"""Train SpeechT5 to speak."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import torch
import xxhash
from torch import Tensor

from ttsdata.audio.mel import LogMel
from ttsdata.batch.batch import Batch
from ttsdata.dataset.dataset import TTSDataset
from ttsdata.errors import UsageError
from ttsdata.training.data_module import DataModule
from ttsdata.training.export import write_speakers
from ttsdata.training.pictures import prediction_figure
from ttsdata.training.recipe import Recipe
from ttsdata.training.samples import log_sample
from ttsdata.training.seeding import seeded
from ttsdata.training.synthesis import synthesise
from ttsdata.training.tasks import TTSDataModule
from ttsdata.training.vocoders import vocoder_named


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
        self.speakers: dict[str | None, Tensor] = {}
        self._vocoders: list[Any] = []  # in a list, to stay out of checkpoints and DDP

    def _adopt(self, data: DataModule) -> None:
        config, spec = self.model.config, data.spec
        if not data.features:
            raise UsageError("SpeechT5 learns the spectrogram, which features=False leaves out.")
        if data.mel != LogMel():
            raise UsageError(
                f"SpeechT5 and its vocoder need their own spectrogram, LogMel(), and this data has "
                f"{data.mel!r}. Prepare it again without mel= or --mel."
            )
        if spec.reduction_factor % config.reduction_factor or spec.pad_value != -100:
            raise UsageError(
                f"The model needs spec=BatchSpec(reduction_factor={config.reduction_factor}, "
                f"pad_value=-100), not {spec.reduction_factor} and {spec.pad_value}."
            )
        dataset, width = data.train_dataset._overview, config.speaker_embedding_dim
        if dataset.vectors is None:
            vectors = {name: _fixed_vector(name, width) for name in data.speakers}
        else:
            dataset.vectors.check_width(width)
            vectors = _mean_vectors(dataset)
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
                ids, vector = inputs["input_ids"][0], inputs["speaker_embeddings"][0]
                audio = synthesise(self.model, vocoder, ids, vector, max_frames=2 * frames).samples
        heads = torch.cat(output.cross_attentions, dim=1)[0]
        # The head that comes closest to every token: a sharp one may stare at a single token.
        alignment = heads[heads.amax(dim=1).mean(dim=1).argmax()]
        figure = prediction_figure(
            batch.texts[0], inputs["labels"][0], output.spectrogram[0], alignment
        )
        log_sample(trainer, self._log_dir, figure, audio)

    def _write_extras(self, folder: Path) -> None:
        write_speakers(folder, self.speakers)


def _fixed_vector(speaker: str | None, width: int) -> Tensor:
    """A unit vector from hashes alone, so that no library's random numbers can change it."""
    name = (speaker or "").encode()
    vector = torch.tensor(
        [xxhash.xxh32_intdigest(name, seed) / 2**31 - 1 for seed in range(width)],
        dtype=torch.float32,
    )
    return torch.nn.functional.normalize(vector, dim=0)


def _frames_by_speaker(dataset: TTSDataset) -> dict[str | None, int]:
    clips = pa.table({name: dataset.column(name) for name in ("speaker", "frames")})
    sums = clips.group_by("speaker").aggregate([("frames", "sum")]).to_pydict()
    return dict(zip(sums["speaker"], sums["frames_sum"], strict=True))


def _mean_vectors(dataset: TTSDataset) -> dict[str | None, Tensor]:
    assert dataset.vectors is not None
    speakers = dataset.column("speaker").combine_chunks()
    means = dataset.vectors.mean_by(speakers)
    return dict(zip(means.names.to_pylist(), torch.from_numpy(np.array(means.matrix)), strict=True))
