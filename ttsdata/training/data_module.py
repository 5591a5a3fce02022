"""From a corpus to Lightning's three loaders: what synthesis and recognition share."""

import functools
import math
import sys
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lightning.pytorch import LightningDataModule, Trainer
from lightning.pytorch.trainer.states import TrainerFn
from torch.utils.data import DataLoader

from ttsdata.audio.clean import Cleaning
from ttsdata.audio.mel import LogMel
from ttsdata.batch.batch import TTSBatch
from ttsdata.batch.collators import Collator
from ttsdata.batch.spec import BatchSpec, as_spec
from ttsdata.common.executors import check_executor
from ttsdata.common.hashing import digest
from ttsdata.common.type_checks import OptionGroup
from ttsdata.corpus import Problem
from ttsdata.dataset.dataset import TTSDataset
from ttsdata.dataset.limits import Limits, Split
from ttsdata.dataset.mix import Mix
from ttsdata.dataset.options import SourceOptions
from ttsdata.dataset.planner_choice import DatasetSampler, sampler_for
from ttsdata.dataset.prefetch import is_remote
from ttsdata.dataset.splits import ExampleOptions, Splits
from ttsdata.dataset.transforms import Transforms
from ttsdata.errors import TTSDataWarning, UsageError, without_secrets
from ttsdata.extract import Extractor
from ttsdata.extract.array_spec import ContentOptions
from ttsdata.frontend import Normalizer, TextFrontend, as_frontend
from ttsdata.models.speaker_encoders import SpeakerEncoder
from ttsdata.sampling.buckets import Ints
from ttsdata.sampling.sampler import BucketSampler, positive_or_none, rank_and_size
from ttsdata.store.options import PrepareOptions
from ttsdata.tokenizers import Tokenizer
from ttsdata.training.handover import handed_over
from ttsdata.training.loaders import FixedBatches, LoopLoader, carry_on, loader_options
from ttsdata.training.resume import Stream, TrainingLoader, forget_loaders

DEFAULT_BATCH_SECONDS = 200.0


@dataclass(frozen=True, kw_only=True)
class _BatchOptions(OptionGroup):
    """Checked here, and then attributes of the data module, where Lightning's Tuner sets them."""

    max_batch_seconds: float | None
    batch_size: int | None
    largest_first: bool
    drop_last: bool
    seed: int
    num_workers: int | None
    features: bool
    waveforms: bool
    features_on_device: bool

    def __post_init__(self) -> None:
        super().__post_init__()
        check_executor("local", self.num_workers)
        if self.max_batch_seconds is not None and not 0 < self.max_batch_seconds < math.inf:
            raise UsageError(f"max_batch_seconds must be positive, not {self.max_batch_seconds!r}.")


class DataModule(LightningDataModule, ABC):
    """A corpus as batches under any Trainer: DDP and resuming need no flag.

    Args:
        data: a path, a Corpus, a Store, a `datasets.Dataset`, a list of these, or a Mix.
        val_data: the same, to validate on. It overrides `val_size`.
        test_data: the same, to test on.
        val_size: a share or a count of `data` to hold out, with its copies. 0 for none.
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
        seed: decides the order of training, and the draws of `augment` and `transforms`.
        max_skipped: the share of unusable rows that is tolerated.
        format: as for `read_corpus`.
        columns: as for `read_corpus`.
        audio_root: as for `read_corpus`.
        encoding: as for `read_corpus`.
        subsets: as for `read_corpus`, of `data` alone.
        select: the arguments of `Corpus.select`, for `data` alone.
        lowercase: put the text in lower case. None is a saved tokenizer's setting, or False.
        keep: the manifest's other columns to keep in `batch.extras`, or "all".
        extract: Extractors by name, whose results are cached and come in `batch.extras`.
        augment: functions of `(samples, sample_rate, rng)` that change the sound in training.
        transforms: functions of `(example, rng)` that change the examples of every split.
        features: False leaves the spectrogram out, and does not compute it.
        waveforms: add `extras["waveform"]` and its mask.
        drop_last: give every training batch exactly `batch_size` rows.
        shuffle_window: how many shards are shuffled together. None follows from the store.
        cache_limit: the most that local copies of a bucket's files take. None is "20GB".
    """

    # Paths are not `os.PathLike` here, for which jsonargparse reads the flag `null` as "None".
    def __init__(
        self,
        data: Mix | Any,
        *,
        val_data: Mix | Any = None,
        test_data: Mix | Any = None,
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
        lowercase: bool | None = None,
        keep: str | list[str] | None = None,
        extract: dict[str, Extractor] | None = None,
        augment: list[Callable[..., Any] | Any] | None = None,
        transforms: list[Callable[..., Any] | Any] | None = None,
        features: bool = True,
        waveforms: bool = False,
        drop_last: bool = False,
        shuffle_window: int | None = None,
        cache_limit: int | str | None = None,
    ) -> None:
        super().__init__()
        if max_batch_seconds is None and batch_size is None:
            max_batch_seconds = DEFAULT_BATCH_SECONDS
        _BatchOptions(
            max_batch_seconds=max_batch_seconds,
            batch_size=batch_size,
            largest_first=largest_first,
            drop_last=drop_last,
            seed=seed,
            num_workers=num_workers,
            features=features,
            waveforms=waveforms,
            features_on_device=features_on_device,
        )
        self.frontend = as_frontend(tokenizer, normalizer, language, fold_letters, lowercase)
        self.tokenizer, self.language = self.frontend.tokenizer, language
        self.spec, self.seed, self.drop_last = as_spec(spec), int(seed), drop_last
        self.max_batch_seconds, self.largest_first = max_batch_seconds, largest_first
        self.batch_size = positive_or_none(batch_size, "batch_size")
        self.shuffle_window = positive_or_none(shuffle_window, "shuffle_window")
        self.features_on_device, self.num_workers = features_on_device, num_workers
        self.features, self.waveforms = features, waveforms
        self._wants_vectors = speaker_embeddings is not None
        steps = Transforms(augment=augment or (), transforms=transforms or ())
        self.augment, self.transforms = list(steps.augment), list(steps.transforms)
        needs_features, needs_waveforms = self._examples_need()
        content = ContentOptions(
            mel=mel,
            cleaning=cleaning,
            features=needs_features,
            waveforms=needs_waveforms or bool(augment),
            extract=extract,
            speaker_embeddings=speaker_embeddings,
            frontend=self.frontend,
            language=language,
        )
        reading = {"format": format, "columns": columns, "audio_root": audio_root}
        reading |= {"encoding": encoding, "subsets": subsets or None}
        options = SourceOptions(
            content=content,
            work=PrepareOptions(max_skipped=max_skipped),
            precompute=precompute,
            keep=keep,
            cache_dir=cache_dir,
            cache_limit=cache_limit,
            reading={name: value for name, value in reading.items() if value is not None},
            select=select,
        )
        examples = ExampleOptions(
            features=needs_features, waveforms=needs_waveforms, transforms=steps
        )
        sources = {"train": data, "validation": val_data, "test": test_data}
        self._splits = Splits(sources, val_size, options, examples)
        self._stream, self._streamed_to = Stream(), self.trainer
        self._last_in_loop: dict[str, BucketSampler] = {}
        if features_on_device:  # only then, since it replaces the LightningModule's own hook
            self.on_after_batch_transfer = self._add_features  # type: ignore[method-assign]

    @property
    def train_dataset(self) -> TTSDataset:
        """The clips to train on, without those that were held out or skipped."""
        return self._opened()["train"].dataset

    @property
    def val_dataset(self) -> TTSDataset | None:
        """The validation clips, or None if there are none."""
        return split.dataset if (split := self._opened().get("validation")) else None

    @property
    def test_dataset(self) -> TTSDataset | None:
        """The clips of `test_data`, or None without it."""
        return split.dataset if (split := self._opened().get("test")) else None

    @property
    def mel(self) -> LogMel:
        """The spectrogram in use: the given one, the store's, or SpeechT5's."""
        return self.train_dataset.mel

    @property
    def speakers(self) -> list[str | None]:
        """The names that a batch's `speaker_ids` count."""
        return self.train_dataset.speakers

    @property
    def problems(self) -> list[Problem]:
        """The rows that were skipped, of all three sources."""
        self._opened()
        return self._splits.problems

    def prepare_data(self) -> None:
        """Fill the cache, under a lock. Lightning keeps the other ranks waiting without a limit."""
        self._opened()

    def setup(self, stage: str | None = None) -> None:
        if self.trainer is not None and isinstance(stage, TrainerFn):  # so every rank is here
            self._splits.opened = handed_over(self._splits.opened, self.trainer)
        for split in self._opened().values():
            if any(layout.axis == "tokens" for layout in split.dataset.layouts.values()):
                self._check_tokens(split.dataset._overview)
        if is_remote(self.train_dataset._clips) and stage in (None, "fit"):
            self._sampler("train")  # refuses a cache that is too small
        if self._streamed_to not in (None, self.trainer):
            self._stream = Stream()
        self._streamed_to = self.trainer

    def train_dataloader(self) -> DataLoader[Any]:
        return self._loader("train")

    def val_dataloader(self) -> Any:
        """An empty list without validation clips, which Lightning takes for no validation."""
        return self._loader("validation") if "validation" in self._opened() else []

    def test_dataloader(self) -> DataLoader[Any]:
        if "test" not in self._opened():
            raise UsageError("There is nothing to test on. Pass test_data= to the data module.")
        return self._loader("test")

    predict_dataloader = test_dataloader

    def state_dict(self) -> dict[str, Any]:
        state = self._stream.state_dict(self.trainer)
        state["split"] = self._splits.split_state(self._ranks()[1])
        if learnt := self._splits.transforms_state():
            state["transforms"] = learnt
        return state

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Lightning calls this after `setup`, so the clips may have to be divided again."""
        stream = Stream({k: v for k, v in state_dict.items() if k not in ("split", "transforms")})
        rank, size = self._ranks()
        has_moved = self._splits.resume(state_dict, self._limits(), ranks=size, quiet=rank > 0)
        if has_moved and self.trainer is not None:
            forget_loaders(self.trainer)
        self._splits.load_transforms_state(state_dict.get("transforms", {}))
        if "split" not in state_dict and state_dict["plan"] and self._splits.val_size >= 1:
            self._warn_of_unknown_split(state_dict["plan"]["corpus"])
        if self.trainer is None or self.trainer.state.fn == TrainerFn.FITTING:
            self._stream, self._streamed_to = stream, self.trainer

    def _warn_of_unknown_split(self, corpus: str) -> None:
        """Which clips a count held out is known only as long as the corpus is the same."""
        if self._ranks()[0] == 0 and corpus != self._plan(self._sampler("train"))["corpus"]:
            warnings.warn(
                "This checkpoint does not keep its split, and the clips or their texts have "
                "changed. If any were dropped, it has trained on some of the validation clips. "
                "Resume once with the data that it had, or pass val_data=.",
                TTSDataWarning,
                stacklevel=3,
            )

    def _ranks(self) -> tuple[int, int]:
        if self.trainer is None:
            return rank_and_size()
        place = self.trainer.distributed_sampler_kwargs
        return (place["rank"], place["num_replicas"]) if place else (0, 1)

    def _opened(self) -> dict[str, Split]:
        rank, size = self._ranks()
        return self._splits.get(self._limits(), ranks=size, quiet=rank > 0)

    def _limits(self) -> Limits:
        return Limits(self.frontend, self.language, self.spec, self._widths, self._budget)

    def _check_tokens(self, dataset: TTSDataset) -> None:
        """Refuse another frontend now, as the collator would at the first batch."""
        rows = range(0, len(dataset), len(dataset) // 64 + 1)
        columns = dataset._columns(rows, features=False, waveform=False)
        self._collator(mel=dataset.mel, spec=self.spec)._text(columns)

    def _sampler(self, name: str) -> DatasetSampler:
        split, trainer, is_training = self._opened()[name], self.trainer, name == "train"
        dataset, overfits = split.dataset, getattr(trainer, "overfit_batches", 0) > 0
        rank, size = (0, 1) if overfits else self._ranks()
        screen = functools.partial(
            self._splits.screen, dataset, self._limits(), ranks=self._ranks()[1], quiet=rank > 0
        )
        return sampler_for(
            dataset,
            tokens=None if split.is_large else split.tokens,
            widths=functools.partial(self._widths, dataset),
            screen=screen if split.is_large else None,
            shuffle_window=self.shuffle_window,
            max_batch_frames=self._budget(dataset.mel),
            batch_size=self.batch_size,
            seed=self.seed,
            shuffle=is_training,
            # Without a Trainer, the process group may be yet to start: the sampler asks it late.
            rank=None if trainer is None else rank,
            world_size=None if trainer is None else size,
            largest_first=self.largest_first and is_training,
            drop_last=self.drop_last and is_training,
        )

    def _loader(self, name: str) -> DataLoader[Any]:
        split, trainer, is_training = self._opened()[name], self.trainer, name == "train"
        dataset, sampler = split.dataset, self._sampler(name)
        if sampler._mixing is not None and self._ranks()[0] == 0:
            print(sampler._mixing, file=sys.stderr)
        options = loader_options(dataset, self.num_workers, trainer)
        sampler._may_have_workers = options["num_workers"] > 0
        options["collate_fn"] = self._collator(
            mel=dataset.mel, spec=self.spec, sample_subwords=is_training
        )
        if trainer is None:
            self._last_in_loop[name] = carry_on(sampler, self._last_in_loop.get(name))
            return LoopLoader.over(dataset, sampler, **options)
        options["batch_size"] = None  # the sampler yields whole batches
        if getattr(trainer, "overfit_batches", 0) > 0:
            return DataLoader(FixedBatches(dataset, list(sampler)), **options)
        if not is_training:
            return DataLoader(dataset, sampler=sampler, **options)
        loader = TrainingLoader(dataset, sampler=sampler, **options)
        loader.follow(trainer, functools.partial(self._position, trainer, self._plan(sampler)))
        return loader

    def _plan(self, sampler: DatasetSampler) -> dict[str, Any]:
        """What training follows from, and so what a resumed run compares."""
        plan: dict[str, Any] = sampler.state_dict()["plan"]
        plan["corpus"] = digest(plan["corpus"], self.train_dataset._overview.column("id"))
        plan["budget"] = [self.max_batch_seconds and float(self.max_batch_seconds), self.batch_size]
        return plan | self._splits.steps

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

    def __repr__(self) -> str:
        if (splits := self._splits.ready) is None:
            source = self._splits.sources["train"]
            shown = repr(without_secrets(source)) if isinstance(source, str) else repr(source)
            return f"<{type(self).__name__} of {without_secrets(shown):.80}, not set up>"
        sizes = ", ".join(f"{len(split.dataset)} {name}" for name, split in splits.items())
        return f"<{type(self).__name__} of {sizes} clips; {len(self._splits.problems)} skipped>"

    __str__ = __repr__  # Lightning's would set everything up

    @abstractmethod
    def _examples_need(self) -> tuple[bool, bool]:
        """Whether the collator needs features, and whether waveforms."""

    @abstractmethod
    def _widths(self, dataset: TTSDataset, frames: Ints, samples: Ints | None) -> Ints:
        """How wide a batch clips of these stored lengths need."""

    @abstractmethod
    def _widths_a_second(self, mel: LogMel) -> float: ...

    @abstractmethod
    def _collator(self, **options: Any) -> Collator: ...
