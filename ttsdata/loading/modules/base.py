"""From a corpus to Lightning's three loaders: what synthesis and recognition share."""

import functools
import math
import numbers
import operator
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

from lightning.pytorch import LightningDataModule, Trainer
from lightning.pytorch.trainer.states import TrainerFn
from torch.utils.data import DataLoader

from ttsdata.audio.clean import Cleaning
from ttsdata.audio.mel import LogMel
from ttsdata.corpus import Problem
from ttsdata.errors import UsageError
from ttsdata.executors import check_executor
from ttsdata.frontend import TextFrontend
from ttsdata.frontend.reader import Normalizer
from ttsdata.hashing import digest
from ttsdata.loading.batch import TTSBatch
from ttsdata.loading.collators import Collator, as_frontend
from ttsdata.loading.dataset import TTSDataset
from ttsdata.loading.modules.loaders import FixedBatches, loader_options
from ttsdata.loading.modules.resume import Stream, TrainingLoader
from ttsdata.loading.modules.splits import Splits
from ttsdata.loading.modules.usable import Part, read_texts, within_limits
from ttsdata.loading.planning import Ints
from ttsdata.loading.sampler import BucketSampler, positive_or_none, rank_and_size
from ttsdata.spec import BatchSpec, as_spec
from ttsdata.store.encoders import SpeakerEncoder
from ttsdata.tokenizers import Tokenizer

DEFAULT_BATCH_SECONDS = 200.0


class DataModule(LightningDataModule, ABC):
    """A corpus as batches under any Trainer: DDP and resuming need no flag.

    Args:
        data: a path, a list of paths, a Corpus, a Store or a `datasets.Dataset`.
        val_data: the same, to validate on. It overrides `val_size`.
        test_data: the same, to test on.
        val_size: a share or a count of `data` to hold out, by a hash of the ids. 0 for none.
        tokenizer: a Tokenizer, a name, a saved folder or a TextFrontend. None is SpeechT5's.
        normalizer: "auto" spells out and folds what the tokenizer would lose. None does nothing.
        language: of every clip. None is each clip's own, or else English.
        fold_letters: fold lost letters (ö to o) in any language and any number.
        mel: the spectrogram. None is the store's, or SpeechT5's.
        spec: what the model expects. None is SpeechT5's.
        speaker_embeddings: a vector, a mapping, a folder of .npy files, or an encoder.
        cleaning: trimming and loudness.
        max_batch_seconds: of audio and padding in a batch on one device. 200 without `batch_size`.
        batch_size: the most clips in a batch.
        largest_first: start with the batches that need the most memory.
        cache_dir: None is `$TTSDATA_CACHE`, or the user's cache folder.
        precompute: False computes the features in every epoch, and stores only the lengths.
        features_on_device: deliver samples, and compute the spectrogram after the transfer.
        num_workers: of each loader. None starts them only where they help.
        seed: decides the order of training.
        max_skipped: the share of unusable rows that is tolerated.
        format: as for `read_corpus`.
        columns: as for `read_corpus`.
        audio_root: as for `read_corpus`.
        encoding: as for `read_corpus`.
        subsets: as for `read_corpus`, of `data` alone.
        select: the arguments of `Corpus.select`, for `data` alone.
    """

    # Paths are not `os.PathLike` here, for which jsonargparse reads the flag `null` as "None".
    def __init__(
        self,
        data: Any,
        *,
        val_data: Any = None,
        test_data: Any = None,
        val_size: int | float = 0.02,
        tokenizer: Tokenizer | TextFrontend | str | Path | None = None,
        normalizer: Normalizer = "auto",
        language: str | None = None,
        fold_letters: bool = False,
        mel: LogMel | None = None,
        spec: BatchSpec | None = None,
        speaker_embeddings: SpeakerEncoder | Any = None,
        cleaning: Cleaning | None = None,
        max_batch_seconds: float | None = None,
        batch_size: int | None = None,
        largest_first: bool = False,
        cache_dir: str | Path | None = None,
        precompute: bool = True,
        features_on_device: bool = False,
        num_workers: int | None = None,
        seed: int = 0,
        max_skipped: float = 0.05,
        format: str | None = None,
        columns: str | list[str] | dict[str, str] | None = None,
        audio_root: str | Path | None = None,
        encoding: str | None = None,
        subsets: str | list[str] | None = None,
        select: dict[str, Any] | None = None,
    ) -> None:
        super().__init__()
        check_executor("local", num_workers)
        if max_batch_seconds is None and batch_size is None:
            max_batch_seconds = DEFAULT_BATCH_SECONDS
        is_time = isinstance(max_batch_seconds, numbers.Real) and 0 < max_batch_seconds < math.inf
        if max_batch_seconds is not None and not is_time:
            raise UsageError(f"max_batch_seconds must be positive, not {max_batch_seconds!r}.")
        self.frontend = as_frontend(tokenizer, normalizer, language, fold_letters)
        self.tokenizer, self.language = self.frontend.tokenizer, language
        self.spec, self.seed = as_spec(spec), operator.index(seed)
        self.max_batch_seconds, self.largest_first = max_batch_seconds, largest_first
        self.batch_size = positive_or_none(batch_size, "batch_size")
        self.features_on_device, self.num_workers = features_on_device, num_workers
        self._splits = Splits(
            {"train": data, "validation": val_data, "test": test_data},
            val_size=val_size,
            read_options=dict(  # noqa: C408
                format=format, columns=columns, audio_root=audio_root, encoding=encoding
            ),
            subsets=subsets,
            select=select,
            dataset_options={
                "mel": mel,
                "cleaning": cleaning,
                "speaker_embeddings": speaker_embeddings,
                "precompute": precompute,
                "max_skipped": max_skipped,
                "features": not self._needs_waveforms,
                "waveforms": self._needs_waveforms,
            },
            cache_dir=cache_dir,
        )
        self._stream, self._streamed_to = Stream(), self.trainer
        if features_on_device:  # only then, since it replaces the LightningModule's own hook
            self.on_after_batch_transfer = self._add_features  # type: ignore[method-assign]

    @property
    def train_dataset(self) -> TTSDataset:
        return self._parts()["train"].dataset

    @property
    def val_dataset(self) -> TTSDataset | None:
        return part.dataset if (part := self._parts().get("validation")) else None

    @property
    def test_dataset(self) -> TTSDataset | None:
        return part.dataset if (part := self._parts().get("test")) else None

    @property
    def mel(self) -> LogMel:
        return self.train_dataset.mel

    @property
    def speakers(self) -> list[str | None]:
        """The names that a batch's `speaker_ids` count."""
        return self.train_dataset.speakers

    @property
    def problems(self) -> list[Problem]:
        """The rows that were skipped, of all three sources."""
        self._parts()
        return self._splits.problems

    def prepare_data(self) -> None:
        """Fill the cache, under a lock. Lightning keeps the other ranks waiting without a limit."""
        self._parts()

    def setup(self, stage: str | None = None) -> None:
        self._parts()
        if self._streamed_to not in (None, self.trainer):
            self._stream = Stream()
        self._streamed_to = self.trainer

    def train_dataloader(self) -> DataLoader[Any]:
        return self._loader("train")

    def val_dataloader(self) -> Any:
        """An empty list without validation clips, which Lightning takes for no validation."""
        return self._loader("validation") if "validation" in self._parts() else []

    def test_dataloader(self) -> DataLoader[Any]:
        if "test" not in self._parts():
            raise UsageError("There is nothing to test on. Pass test_data= to the data module.")
        return self._loader("test")

    predict_dataloader = test_dataloader

    def state_dict(self) -> dict[str, Any]:
        return self._stream.state_dict(self.trainer)

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if self.trainer is None or self.trainer.state.fn == TrainerFn.FITTING:
            self._stream, self._streamed_to = Stream(state_dict), self.trainer

    def _ranks(self) -> tuple[int, int]:
        if self.trainer is None:
            return rank_and_size()
        place = self.trainer.distributed_sampler_kwargs
        return (place["rank"], place["num_replicas"]) if place else (0, 1)

    def _parts(self) -> dict[str, Part]:
        rank, size = self._ranks()
        return self._splits.parts(self._usable, ranks=size, quiet=rank > 0)

    def _usable(self, dataset: TTSDataset) -> tuple[Part, list[Problem]]:
        if dataset.vectors is not None:
            dataset.vectors.check_width(self.spec.speaker_width)
        texts = read_texts(dataset, self.frontend, self.language)
        budget = self._budget(dataset.mel)
        return within_limits(dataset, texts, self._widths(dataset), spec=self.spec, budget=budget)

    def _loader(self, name: str) -> DataLoader[Any]:
        part, trainer, is_training = self._parts()[name], self.trainer, name == "train"
        overfits = getattr(trainer, "overfit_batches", 0) > 0
        rank, size = (0, 1) if overfits else self._ranks()
        sampler = BucketSampler(
            part.widths,
            part.tokens,
            max_batch_frames=self._budget(part.dataset.mel),
            batch_size=self.batch_size,
            seed=self.seed,
            shuffle=is_training,
            # Without a Trainer, the process group may be yet to start: the sampler asks it late.
            rank=None if trainer is None else rank,
            world_size=None if trainer is None else size,
            largest_first=self.largest_first and is_training,
        )
        options = loader_options(part.dataset, self.num_workers, trainer)
        options["collate_fn"] = self._collator(
            mel=part.dataset.mel, spec=self.spec, sample_subwords=is_training
        )
        if overfits:
            return DataLoader(FixedBatches(part.dataset, list(sampler)), **options)
        if not is_training or trainer is None:
            return DataLoader(part.dataset, sampler=sampler, **options)
        plan = sampler.state_dict()["plan"]
        plan["corpus"] = digest(plan["corpus"], part.dataset.column("id"))
        plan["budget"] = [self.max_batch_seconds and float(self.max_batch_seconds), self.batch_size]
        loader = TrainingLoader(part.dataset, sampler=sampler, **options)
        loader.follow(trainer, functools.partial(self._position, trainer, plan))
        return loader

    def _position(self, trainer: Trainer, plan: dict[str, Any]) -> tuple[int, int] | None:
        return self._stream.position(trainer, plan)

    def _add_features(self, batch: Any, dataloader_idx: int) -> Any:
        if not isinstance(batch, TTSBatch):
            return batch
        batch = batch.with_features()
        return batch if self.trainer is None else self.trainer.precision_plugin.convert_input(batch)

    def _budget(self, mel: LogMel) -> int | None:
        """In the unit of `_widths`."""
        if self.max_batch_seconds is None:
            return None
        return max(int(self.max_batch_seconds * self._widths_a_second(mel) + 1e-6), 1)

    @property
    @abstractmethod
    def _needs_waveforms(self) -> bool: ...

    @abstractmethod
    def _widths(self, dataset: TTSDataset) -> Ints:
        """How wide a batch each clip needs."""

    @abstractmethod
    def _widths_a_second(self, mel: LogMel) -> float: ...

    @abstractmethod
    def _collator(self, **options: Any) -> Collator: ...
