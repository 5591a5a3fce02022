"""The data modules: from a corpus to Lightning's three loaders."""

import copy
import dataclasses
import functools
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lightning.pytorch import LightningDataModule, Trainer
from lightning.pytorch.trainer.states import TrainerFn
from torch.utils.data import DataLoader, Subset

from ttsdata.audio.clean import Cleaning
from ttsdata.audio.mel import LogMel
from ttsdata.batch.batch import TTSBatch
from ttsdata.batch.collators import Collator
from ttsdata.batch.spec import BatchSpec
from ttsdata.batch.target import Target, as_target
from ttsdata.common.executors import check_executor
from ttsdata.common.hashing import digest
from ttsdata.common.type_checks import OptionGroup, positive
from ttsdata.corpus import Problem
from ttsdata.dataset.cache import Cache
from ttsdata.dataset.corpus_reader import CorpusReader
from ttsdata.dataset.dataset import TTSDataset
from ttsdata.dataset.history import History
from ttsdata.dataset.limits import Limits
from ttsdata.dataset.mix import Mix
from ttsdata.dataset.planner_choice import PlannerChoice
from ttsdata.dataset.sources import SourceOpener
from ttsdata.dataset.splits import Splits
from ttsdata.dataset.table import ClipTable
from ttsdata.dataset.transforms import Transforms
from ttsdata.errors import UsageError, without_secrets
from ttsdata.extract import Extractor
from ttsdata.extract.array_spec import ArraySpec
from ttsdata.frontend import Normalizer, TextFrontend
from ttsdata.models.speaker_encoders import SpeakerEncoder
from ttsdata.sampling.sampler import BucketSampler, positive_or_none, rank_and_size
from ttsdata.store.write.writer import StoreWriter
from ttsdata.targets.speecht5 import Recognition
from ttsdata.tokenizers import Tokenizer
from ttsdata.training.processes import handed_over, loader_options
from ttsdata.training.resume import Stream, TrainingLoader, forget_loaders

DEFAULT_BATCH_SECONDS = 200.0
_CLIPS_CHECKED = 64


@dataclass(frozen=True, kw_only=True)
class Batching(OptionGroup):
    """The options that decide which clips share a batch, and in what order."""

    max_batch_seconds: float | None
    batch_size: int | None
    largest_first: bool
    drop_last: bool
    seed: int
    shuffle_window: int | None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.max_batch_seconds is not None:
            positive("max_batch_seconds", self.max_batch_seconds, float)
        positive_or_none(self.batch_size, "batch_size")
        positive_or_none(self.shuffle_window, "shuffle_window")


class DataModule(LightningDataModule):
    """A corpus as batches under any Trainer: DDP and resuming need no flag.

    To resume in mid-epoch, give the Trainer the data module, and not a loader taken out of it.

    Args:
        data: a path, a Corpus, a Store, a `datasets.Dataset`, a list of these, or a Mix.
        target: the trainer that the batches are for: "speecht5", "piper", "matcha", "f5", or a
            Target. It brings its own defaults for the text, `mel`, `spec` and `features`.
        val_data: the same, to validate on. It overrides `val_size`. Speech that it shares with
            `data` is named in a warning, and stays on both sides.
        test_data: the same, to test on.
        val_size: a share or a count of `data` to hold out, with its copies. 0 for none.
            It is for each source of a Mix. Lossy copies are not known as such: `check` finds them.
        tokenizer: a Tokenizer, a name, a saved folder or a TextFrontend. None is SpeechT5's.
        normalizer: "auto" spells out and folds what the tokenizer would lose. None does nothing.
        language: of every clip. None is each clip's own, or else English.
        fold_letters: fold lost letters (ö to o) in any language and any number.
        mel: the spectrogram. None is the store's, or SpeechT5's.
        spec: what the model expects. None is SpeechT5's.
        speaker_embeddings: a vector, a mapping, a folder of .npy files, or an encoder.
        cleaning: trimming and loudness.
        max_batch_seconds: of audio and padding in a batch on one device. 200 without `batch_size`.
        batch_size: the most clips in a batch, or if the target packs them, the most rows.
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
        decisions: as for `read_corpus`, of corpora and stores alike.
    """

    # Paths are not `os.PathLike` here, for which jsonargparse reads the flag `null` as "None".
    def __init__(
        self,
        data: Mix | Any,
        *,
        target: Target | str | None = None,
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
        features: bool | None = None,
        waveforms: bool | None = None,
        drop_last: bool = False,
        shuffle_window: int | None = None,
        cache_limit: int | str | None = None,
        decisions: bool | str | Path | None = None,
    ) -> None:
        super().__init__()
        wanted = self._target_for(target)
        if max_batch_seconds is None and batch_size is None:
            packed_row = (wanted.pack or 0) / wanted.widths_a_second(LogMel())
            max_batch_seconds = max(DEFAULT_BATCH_SECONDS, packed_row)
        batching = Batching(
            max_batch_seconds=max_batch_seconds,
            batch_size=batch_size,
            largest_first=largest_first,
            drop_last=drop_last,
            seed=seed,
            shuffle_window=shuffle_window,
        )
        vars(self).update(vars(batching))  # where Lightning's Tuner looks for them
        check_executor("local", num_workers)
        self.num_workers = num_workers
        self.target = wanted.with_options(
            text={
                "tokenizer": tokenizer,
                "normalizer": normalizer,
                "language": language,
                "fold_letters": fold_letters,
                "lowercase": lowercase,
            },
            mel=mel,
            extract=extract,
            transforms=transforms,
            spec=spec,
            features=features,
            waveforms=waveforms,
            features_on_device=features_on_device,
            speaker_embeddings=speaker_embeddings is not None,
        )
        self.frontend = self.target.frontend
        self.tokenizer = self.frontend.tokenizer
        self.language = language
        self.spec = self.target.spec
        self.features = self.target.features
        steps = Transforms(augment=augment or (), transforms=self.target.transforms)
        self.augment = list(steps.augment)
        self.transforms = list(steps.transforms)
        opener = SourceOpener(
            reader=CorpusReader(
                format=format,
                columns=columns,
                audio_root=audio_root,
                encoding=encoding,
                subsets=subsets or None,
                keep=keep,
                select=select,
                decisions=decisions,
            ),
            cache=Cache(cache_dir=cache_dir, cache_limit=cache_limit, precompute=precompute),
            spec=ArraySpec(
                mel=self.target.mel,
                cleaning=cleaning,
                features="features" in self.target.audio,
                waveforms="waveform" in self.target.audio or bool(augment),
                extract=dict(self.target.extract),
                speaker_embeddings=speaker_embeddings,
                frontend=self.frontend,
                language=language,
                target=None if target is None else self.target.name,
            ),
            writer=StoreWriter(max_skipped=max_skipped),
        )
        sources = {"train": data, "validation": val_data, "test": test_data}
        self._splits = Splits(sources, val_size, opener, steps)
        self._stream = Stream()
        self._streamed_to = self.trainer
        self._last_in_loop: dict[str, BucketSampler] = {}
        if features_on_device:  # only then, since it replaces the LightningModule's own hook
            self.on_after_batch_transfer = self._add_features  # type: ignore[method-assign]

    def _target_for(self, given: Target | str | None) -> Target:
        return as_target(given)

    @property
    def train_dataset(self) -> TTSDataset:
        """The clips to train on, without those that were held out or skipped."""
        return self._opened()["train"]

    @property
    def val_dataset(self) -> TTSDataset | None:
        """The validation clips, or None if there are none."""
        return self._opened().get("validation")

    @property
    def test_dataset(self) -> TTSDataset | None:
        """The clips of `test_data`, or None without it. Piper's model gets its own kind."""
        dataset: TTSDataset | None = self.target.test_dataset(
            self._opened().get("test"), self.val_dataset
        )
        return dataset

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
        for dataset in self._opened().values():
            self._check_ids(dataset.table.sample())
        if self.train_dataset.table.is_remote and stage in (None, "fit"):
            self._sampler(self.train_dataset, train=True)  # refuses a cache that is too small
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
        state = self._stream.state_dict(self.trainer) | self._splits.state_dict(self._ranks()[1])
        if self._splits.ready:
            state["speakers"] = list(self.speakers)
        return state

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Lightning calls this after `setup`, so the clips may have to be divided again."""
        others = ("split", "transforms", "speakers")
        stream = Stream({k: v for k, v in state_dict.items() if k not in others})
        rank, size = self._ranks()
        has_moved = self._splits.resume(
            state_dict, self._limits(), self._plan, ranks=size, quiet=rank > 0
        )
        self._keep_numbers(state_dict.get("speakers", []))
        if has_moved and self.trainer is not None:
            forget_loaders(self.trainer)
        if self.trainer is None or self.trainer.state.fn == TrainerFn.FITTING:
            self._stream, self._streamed_to = stream, self.trainer

    def history(self) -> History:
        """Internal: what a model that was fitted here has trained on, and what was held out."""
        return self._splits.history(self._ranks()[1])

    def inherit(self, history: History) -> None:
        """Internal: hold out no clip that the pretrained model has trained on."""
        rank, size = self._ranks()
        self._splits.inherit(history, self._limits(), ranks=size, quiet=rank > 0)

    def _keep_numbers(self, earlier: list[str | None]) -> None:
        """Give a checkpoint's speakers their `speaker_ids` again, unless a target numbers them."""
        if self.target.name == Target.name:
            speakers = list(dict.fromkeys([*earlier, *self.speakers]))
            for dataset in self._opened().values():
                dataset.number_speakers(speakers)
        now = {name: number for number, name in enumerate(self.speakers)}
        for number, name in enumerate(earlier):
            if now.get(name, number) != number:
                raise UsageError(
                    f"The speaker {name!r} was number {number} in the checkpoint, and is now "
                    f"{now[name]}. Resume with the speakers that it had, or give the target their "
                    f"numbers as speakers=."
                )

    def _ranks(self) -> tuple[int, int]:
        if self.trainer is None:
            return rank_and_size()
        place = self.trainer.distributed_sampler_kwargs
        return (place["rank"], place["num_replicas"]) if place else (0, 1)

    def _opened(self) -> dict[str, TTSDataset]:
        rank, size = self._ranks()
        return self._splits.get(self._limits(), ranks=size, quiet=rank > 0)

    @property
    def _batching(self) -> Batching:
        return Batching(**{one.name: vars(self)[one.name] for one in dataclasses.fields(Batching)})

    def _limits(self) -> Limits:
        return Limits(self.target, self._batching.max_batch_seconds)

    def _check_ids(self, table: ClipTable) -> None:
        """Refuse extras that were made for other ids now, and not at the first batch."""
        along_tokens = [name for name, layout in table.layouts.items() if layout.axis == "tokens"]
        if along_tokens:
            indices = range(0, len(table), len(table) // _CLIPS_CHECKED + 1)
            clips = table.read(indices, audio=[], extras=along_tokens)
            Collator(self.frontend, spec=self.spec).encode(clips)

    def _sampler(
        self, dataset: TTSDataset, *, train: bool, has_workers: bool = True
    ) -> BucketSampler:
        table = dataset.table
        limits = self._limits()
        rank, size = self._ranks()
        choice = PlannerChoice(
            table=table,
            arrays=dataset.arrays,
            bounded=dataset.bounded,
            steps=dataset.steps,
            limits=limits,
            tokens=table.numbers("tokens") if table.has_column("tokens") else None,
            screen=functools.partial(self._splits.screen, limits, ranks=size, quiet=rank > 0),
            widest=limits.budget(table.mel),
            has_workers=has_workers,
        )
        place: dict[str, Any] = {}  # the sampler asks the process group, which may start later
        if self.trainer is not None:
            is_alone = _overfits(self.trainer)
            place = {"rank": 0 if is_alone else rank, "world_size": 1 if is_alone else size}
        batching = self._batching
        return BucketSampler(
            choice.schedule(shuffle=train, window=batching.shuffle_window),
            max_batch_frames=choice.widest,
            batch_size=batching.batch_size,
            seed=batching.seed,
            shuffle=train,
            largest_first=batching.largest_first and train,
            drop_last=batching.drop_last and train,
            **place,
        )

    def _loader(self, name: str) -> DataLoader[Any]:
        dataset = self._opened()[name]
        trainer = self.trainer
        is_training = name == "train"
        options = loader_options(dataset, self.num_workers, trainer)
        options["collate_fn"] = self.target.collator(dataset.mel, train=is_training)
        sampler = self._sampler(dataset, train=is_training, has_workers=options["num_workers"] > 0)
        if sampler.schedule.summary and self._ranks()[0] == 0:
            print(sampler.schedule.summary, file=sys.stderr)
        if trainer is not None and trainer.lightning_module is not None:
            batches = _looked_at(dataset, sampler)
            self.target.meet_model(trainer.lightning_module, dataset, batches)
        if trainer is None:
            if name in self._last_in_loop:  # a loop may ask for a loader in every epoch
                sampler.set_epoch(self._last_in_loop[name].next_epoch)
            self._last_in_loop[name] = sampler
            plain = DataLoader(dataset, batch_sampler=sampler, **options)
            vars(plain)["sampler"] = sampler  # where Fabric and Lightning look for it
            return plain
        options["batch_size"] = None  # the sampler yields whole batches
        if _overfits(trainer):  # which accepts no sampler of ours
            batches_by_number: Any = list(sampler)
            return DataLoader(Subset(dataset, batches_by_number), **options)
        if not is_training:
            return DataLoader(dataset, sampler=sampler, **options)
        loader = TrainingLoader(dataset, sampler=sampler, **options)
        loader.follow(
            trainer, functools.partial(self._position, trainer, self._plan(dataset, sampler))
        )
        return loader

    def _plan(self, dataset: TTSDataset, sampler: BucketSampler | None = None) -> dict[str, Any]:
        """What training follows from, and so what a resumed run compares."""
        if sampler is None:
            sampler = self._sampler(dataset, train=True)
        plan: dict[str, Any] = sampler.state_dict()["plan"]
        plan["corpus"] = digest(plan["corpus"], dataset.table.sample().column("id"))
        seconds = self._batching.max_batch_seconds
        plan["budget"] = [seconds and float(seconds), sampler.batch_size]
        return plan | self._splits.described

    def _position(self, trainer: Trainer, plan: dict[str, Any]) -> tuple[int, int] | None:
        return self._stream.position(trainer, plan)

    def _add_features(self, batch: Any, dataloader_idx: int) -> Any:
        if not isinstance(batch, TTSBatch):
            return batch
        batch = batch.with_features()
        return batch if self.trainer is None else self.trainer.precision_plugin.convert_input(batch)

    def __repr__(self) -> str:
        if (splits := self._splits.ready) is None:
            source = self._splits.sources["train"]
            shown = repr(without_secrets(source)) if isinstance(source, str) else repr(source)
            return f"<{type(self).__name__} of {without_secrets(shown):.80}, not set up>"
        sizes = ", ".join(f"{len(dataset)} {name}" for name, dataset in splits.items())
        return f"<{type(self).__name__} of {sizes} clips; {len(self._splits.problems)} skipped>"

    __str__ = __repr__  # Lightning's would set everything up


def _looked_at(dataset: TTSDataset, sampler: BucketSampler) -> Iterator[Any]:
    """Yield the batches without workers, and without moving the sampler."""
    for indices in copy.copy(sampler):
        yield dataset.collator()(dataset[indices])


def _overfits(trainer: Trainer) -> bool:
    return bool(trainer.overfit_batches)  # type: ignore[attr-defined]


class TTSDataModule(DataModule):
    """Batches of ids, spectrograms, masks and speaker vectors, for SpeechT5 or a `target`."""


class ASRDataModule(DataModule):
    """Batches for `SpeechT5ForSpeechToText`: samples, their mask, and ids as labels.

    What `waveforms=` and `speaker_embeddings=` ask for comes in `batch.extras`. There is no
    spectrogram, whatever `features=` says, and Crop is refused.
    """

    def _target_for(self, given: Target | str | None) -> Target:
        if (name := as_target(given).name) != Recognition.name:
            raise UsageError(
                f"ASRDataModule feeds SpeechT5's recogniser, not the target {name!r}. Leave "
                f"target= out, or use TTSDataModule."
            )
        return Recognition()
