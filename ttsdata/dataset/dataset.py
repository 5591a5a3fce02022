"""Examples by position, from a store or straight from the audio."""

import copy
import inspect
import operator
import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self, cast, overload

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray
from torch.utils.data import Dataset

from ttsdata.audio.clean import Cleaning
from ttsdata.audio.mel import LogMel
from ttsdata.batch.example import Example, ExampleList
from ttsdata.batch.target import Target, as_target
from ttsdata.common.arrays import Ints, Mask
from ttsdata.common.type_checks import check_type
from ttsdata.corpus import Problem
from ttsdata.corpus.decisions import DecisionsOption
from ttsdata.corpus.skipped import describe, enforce_share, report
from ttsdata.dataset.cache import Cache
from ttsdata.dataset.corpus_reader import CorpusReader
from ttsdata.dataset.limits import Fault, Limits, judge, pace_fault
from ttsdata.dataset.planner_choice import PlannerChoice
from ttsdata.dataset.sources import SourceOpener
from ttsdata.dataset.table import ClipTable
from ttsdata.dataset.transforms import Augmentation, EpochCounter, Transform, Transforms
from ttsdata.errors import DataError, UsageError, warn
from ttsdata.extract import Extractor
from ttsdata.extract.array_spec import ArraySpec
from ttsdata.extract.vectors import SpeakerVectors
from ttsdata.sampling.plan import BatchIndices
from ttsdata.sampling.sampler import BucketSampler, positive_or_none, rank_and_size
from ttsdata.store.write.writer import StoreWriter

# The parts of torch's loaders that ask for one clip at a time.
_READ_SINGLY = ("ConcatDataset.__getitem__", "_MapDatasetFetcher.fetch")


class _AskedFor(list[int]):
    """Positions that were given in brackets, and not by a loader."""


class TTSDataset(Dataset[Example]):
    """`dataset[i]` is an Example, and `dataset[[i, j]]` a list of them.

    Over a corpus, every clip is decoded once at the first start, to learn its true length and
    to leave out the broken ones. The lengths and the extras are cached.

    Args:
        source: a Store, a Corpus, a `datasets.Dataset`, the path of a store or a corpus, a list
            of these, or a Mix.
        target: the trainer that the examples are for, as for TTSDataModule. With one, the clips
            that it cannot take are left out, and lost characters are reported at once.
        mel: the spectrogram. None is the target's, the store's, or SpeechT5's.
        cleaning: trimming and loudness. None is the store's, or none.
        speaker_embeddings: a vector, a mapping, a folder of .npy files, or an encoder.
            None is the store's, if it has any.
        features: False leaves `Example.features` out.
        waveforms: whether to fill `Example.waveform`. None does if the given store has them.
        precompute: keep a corpus's features in the cache, instead of computing them on the fly.
        cache_dir: None is `$TTSDATA_CACHE`, or the user's cache folder.
        max_skipped: the share of unusable rows that is tolerated.
        keep: the manifest's other columns to keep as `extras`, or "all".
        extract: Extractors by name, whose results become `extras`.
        tokenizer: for `collator()`, and for extractors that use the text's ids. None is the
            target's, or SpeechT5's.
        augment: functions of `(samples, sample_rate, rng)` that change the sound. Spectrograms
            are then computed in training, so a store must hold waveforms.
        transforms: functions of `(example, rng)` that return the example. An array that one adds
            to `example.extras` is padded and gets a mask, unless `example.layouts` gives its axis.
        train: False is for validation: no augmentation, and the same draws in every epoch.
        seed: of the draws, unless a BucketSampler gives its own.
        cache_limit: the most that local copies of a bucket's files take. None is "20GB".
        select: the arguments of `Corpus.select`.
        language: of every clip. None is each clip's own.
        decisions: as for `read_corpus`, of a corpus or a store.

    Attributes:
        speakers: the sorted names that `Example.speaker_id` counts. None stands for no name.
        layouts: the axis of each extracted extra.
    """

    def __init__(
        self,
        source: Any,
        *,
        target: Target | str | None = None,
        mel: LogMel | None = None,
        cleaning: Cleaning | None = None,
        speaker_embeddings: Any = None,
        features: bool | None = None,
        waveforms: bool | None = None,
        precompute: bool = False,
        cache_dir: str | os.PathLike[str] | None = None,
        max_skipped: float = 0.05,
        keep: str | Sequence[str] | None = None,
        extract: Mapping[str, Extractor] | None = None,
        tokenizer: Any = None,
        augment: Sequence[Augmentation] | None = None,
        transforms: Sequence[Transform] | None = None,
        train: bool = True,
        seed: int = 0,
        cache_limit: str | float | None = None,
        select: Mapping[str, Any] | None = None,
        language: str | None = None,
        decisions: DecisionsOption = None,
    ) -> None:
        check_type("seed", seed, int)
        wanted = as_target(target).with_options(
            text={"tokenizer": tokenizer, "language": None if target is None else language},
            mel=mel,
            features=features,
            waveforms=waveforms,
            extract=extract,
            transforms=transforms,
            speaker_embeddings=speaker_embeddings is not None,
        )
        steps = Transforms(augment=augment or (), transforms=wanted.transforms, train=train)
        if not train:
            steps = steps.copied(train=False)
        opener = SourceOpener(
            reader=CorpusReader(keep=keep, select=select, decisions=decisions),
            cache=Cache(cache_dir=cache_dir, cache_limit=cache_limit, precompute=precompute),
            spec=ArraySpec(
                mel=wanted.mel,
                cleaning=cleaning,
                features=wanted.features and not steps.augment,
                waveforms=wanted.waveforms or bool(steps.augment),
                extract=dict(wanted.extract),
                speaker_embeddings=speaker_embeddings,
                frontend=None if tokenizer is None and target is None else wanted.frontend,
                language=language,
                target=None if target is None else wanted.name,
            ),
            writer=StoreWriter(max_skipped=max_skipped),
        )
        table = opener.open(source)
        if waveforms is None and target is None:
            wanted.waveforms = not steps.augment and _holds_waveforms(table)
        speakers = wanted.number_speakers(sort_speakers(table.speakers()))
        self._start(table, wanted, speakers, seed=int(seed))
        if target is None:
            sample = table.sample()
            self._count(self._leave_out(sample, self._faults(sample)), max_skipped)
            self.set_up(steps)
        else:
            self._fit_to_target(steps, opener.cache.root, max_skipped)
        if table.mix is not None:
            source.last_dataset = self

    @classmethod
    def over(cls, table: ClipTable, target: Target, speakers: list[str | None]) -> Self:
        """Internal: the examples of an open table, whose clips fit the target."""
        dataset: TTSDataset = cls.__new__(cls)
        dataset._start(table, target, speakers, seed=0)
        if target.name != Target.name:
            dataset._limits = Limits(target, None)
        return cast(Self, dataset)

    def _start(
        self, table: ClipTable, target: Target, speakers: list[str | None], *, seed: int
    ) -> None:
        self.table = table
        self.target = target
        self.audio = target.audio
        self.mel = table.mel
        self.layouts = table.layouts
        self.number_speakers(speakers)
        self.steps = Transforms()
        self._seed = seed
        self._epochs: EpochCounter | None = None  # None while the steps are not applied
        self._limits: Limits | None = None  # None while the collator may be any
        self._unfit: dict[Problem, None] = {}
        self.unpaired: list[Problem] = []
        self._checked: tuple[ClipTable, str] | None = None

    def _fit_to_target(self, steps: Transforms, cache: Path, max_skipped: float) -> None:
        """Keep the clips that the target can take, and set the steps up for those."""
        self._limits = limits = Limits(self.target, None)
        sample, faults = limits.examine(self.table.sample(), steps, cache)
        self._count(self._leave_out(sample, faults), max_skipped)
        self.set_up(steps)
        if steps.changes_lengths:
            self._count(self.leave_out_too_long(limits), max_skipped)

    def _faults(self, table: ClipTable) -> list[Fault]:
        """Without a target, judge the written text, since only the collator knows the spoken."""
        if self._limits is None:
            return [pace_fault(table, table.column("text"))]
        return self._limits.faults(table, self._limits.read_texts(table), self.steps)

    def _leave_out(self, sample: ClipTable, faults: list[Fault]) -> list[Problem]:
        """Leave out the clips of the table's sample that have a fault, and return why."""
        is_fit, problems = judge(sample, faults)
        self.table = self.table.narrowed_to(sample.without(np.flatnonzero(~is_fit)))
        return problems

    def _count(self, problems: list[Problem], max_skipped: float) -> None:
        self._report(problems, kept=len(self.table.sample()), max_skipped=max_skipped)

    def _report(self, problems: list[Problem], *, kept: int, max_skipped: float = 1) -> None:
        enforce_share(problems, kept=kept, max_skipped=max_skipped)
        report([problem for problem in problems if problem not in self._unfit], [], kept=kept)
        self._unfit.update(dict.fromkeys(problems))

    def leave_out_too_long(self, limits: Limits) -> list[Problem]:
        """Internal: leave out the clips that do not fit after the steps, which are set up."""
        # A clip that is too long both as it is stored and after the steps goes first, and the
        # steps are set up again: as another clip's reference, it would have made all too long.
        sample = self.table.sample()
        is_fit, _ = judge(sample, limits.audio_faults(sample, self.steps))
        as_stored = limits.audio_faults(sample, Transforms())
        lasting = [fault._replace(found=fault.found & ~is_fit) for fault in as_stored]
        is_hopeless = np.any([fault.found for fault in lasting], axis=0)
        problems = []
        if is_hopeless.any() and not is_hopeless.all():
            problems = self._leave_out(sample, lasting)
            self.set_up(self.steps)
            sample = self.table.sample()
        return problems + self._leave_out(sample, limits.audio_faults(sample, self.steps))

    def set_up(self, steps: Transforms) -> None:
        """Internal: apply these from now on. Their `setup` sees the clips as they are stored."""
        self.steps = steps.claimed()
        self._epochs = None
        if self.steps.steps:
            self._leave_out_unpaired()
            self.steps.set_up(copy.copy(self))
            self._epochs = EpochCounter(len(self))

    def _leave_out_unpaired(self) -> None:
        """However many they are: most corpora have sentences that only one speaker says."""
        groups = self.steps.partner_groups(self.table)
        if groups is None or (groups >= 0).all():
            return
        message = "no other named speaker of its split says the same, so Pair has no source for it"
        is_paired, problems = judge(
            self.table, [Fault(groups < 0, "no_partner", lambda _: message)]
        )
        enforce_share(problems, kept=int(is_paired.sum()), max_skipped=1)
        report(problems, [], kept=int(is_paired.sum()))
        self.unpaired = [*self.unpaired, *problems]
        self.table = self.table.take(is_paired)

    def with_table(self, table: ClipTable) -> Self:
        """Internal: the same dataset over some of its clips, without a new `setup`."""
        dataset = copy.copy(self)
        dataset.table = table
        return dataset

    def sample(self) -> Self:
        """Internal: this dataset, or if it is too large to look at every clip, a sample of it."""
        return self.with_table(self.table.sample())

    @property
    def problems(self) -> list[Problem]:
        """The rows that were skipped."""
        return [*self.table.problems, *self._unfit, *self.unpaired]

    @property
    def augment(self) -> list[Augmentation]:
        """The functions that change this dataset's sound."""
        return list(self.steps.augment)

    @property
    def transforms(self) -> list[Transform]:
        """The dataset that a transform's `setup` gets lists these too, but applies none."""
        return list(self.steps.transforms)

    @property
    def extras(self) -> list[str]:
        """The names of the kept columns and the extracted arrays."""
        return list(self.table.extras)

    @property
    def vectors(self) -> SpeakerVectors | None:
        """This dataset's speaker vectors, if it has any."""
        return self.table.vectors()

    def number_speakers(self, speakers: list[str | None]) -> None:
        """Count `speaker_id` in this list, so that several datasets agree."""
        self.speakers = speakers
        self._speaker_ids = {name: number for number, name in enumerate(speakers)}

    def set_epoch(self, epoch: int) -> None:
        """Fix the draws of `augment` and `transforms`. Without it, each read of a clip is new."""
        check_type("epoch", epoch, int)
        if epoch < 0:
            raise UsageError(f"Epochs count from 0, not {epoch}.")
        if self._epochs is not None:
            self._epochs.set_epoch(epoch)

    def subset(self, indices: ArrayLike, *, train: bool | None = None) -> Self:
        """The clips at these positions, or where this mask is true.

        Transforms are set up for it, as copies. `train=False` makes it a validation set.
        """
        subset = self.with_table(self.table.take(indices))
        is_in_setup = self.steps.steps and self._epochs is None
        if not is_in_setup:
            subset.set_up(self.steps.copied(train=self.steps.train if train is None else train))
        return subset

    def column(self, name: str) -> pa.ChunkedArray:
        """A column such as "id", "text", "speaker" or a kept one, for this dataset's clips."""
        return self.table.column(self.table.full_name(name))

    def read(self, name: str, indices: Sequence[int]) -> list[Any]:
        """These clips' "features", "waveform" or extra, untransformed. Arrays are read-only."""
        if name in ("features", "waveform"):
            return self.table.read(indices, audio=[name], extras=[]).fields[name]
        if name not in self.extras:
            held = ", ".join(["features", "waveform", *self.extras])
            raise UsageError(f"The dataset has no {name!r}. It can give {held}.")
        return self.table.read(indices, audio=[], extras=[name]).extras[name]

    @property
    def frames(self) -> NDArray[np.int64]:
        """Each clip's frames, or the most that its transforms can make of them."""
        return self.bounded(self.table.numbers("frames"))

    def bounded(self, frames: Ints) -> Ints:
        """Internal: the most frames that the transforms make of these stored ones."""
        return frames if self._epochs is None else self.steps.frames(frames)

    @property
    def arrays(self) -> Collection[str]:
        """Internal: what is read for the examples. Augmentation starts from the samples."""
        return ["waveform"] if self._epochs is not None and self.steps.augment else self.audio

    def sampler(self, *, shuffle_window: int | None = None, **options: Any) -> BucketSampler:
        """A BucketSampler that follows a Mix's shares, and fetches a bucket's shards ahead.

        Args:
            shuffle_window: how many shards are shuffled together. None is all, or 64 in a store
                of over 8 GB or a million clips. Padding grows if it has fewer than 25 batches.
            options: BucketSampler's, such as `max_batch_frames`, `batch_size` and `tokens`.
        """
        table = self.table
        tokens = options.pop("tokens", None)
        if self._limits is not None and tokens is None and table.has_column("tokens"):
            tokens = table.numbers("tokens")
        choice = PlannerChoice(
            table=table,
            arrays=self.arrays,
            bounded=self.bounded,
            steps=self.steps,
            limits=self._limits,
            tokens=tokens,
            screen=self._screen,
        )
        shuffle = options.get("shuffle", True)
        shuffle_window = positive_or_none(shuffle_window, "shuffle_window")
        return BucketSampler(choice.schedule(shuffle=shuffle, window=shuffle_window), **options)

    def _screen(self, indices: Ints) -> tuple[Mask, None]:
        table = self.table.take(indices)
        is_fit, problems = judge(table, self._faults(table))
        self._report(problems, kept=int(is_fit.sum()))
        return is_fit, None

    def collator(self) -> Callable[[Sequence[Any]], Any]:
        """The `collate_fn` that makes the target's batches of these examples."""
        return self.target.collator(self.mel, train=self.steps.train)

    def __len__(self) -> int:
        return len(self.table)

    @overload
    def __getitem__(self, index: int) -> Example: ...
    @overload
    def __getitem__(self, index: Sequence[int] | slice) -> list[Example]: ...
    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, BatchIndices):
            return self.__getitems__(index)
        if isinstance(index, slice):
            return list(self.__getitems__(_AskedFor(range(len(self))[index])))
        if isinstance(index, Sequence) or np.ndim(index):
            indices = np.asarray(index)
            if indices.dtype == bool:
                indices = np.arange(len(self))[indices]
            return list(self.__getitems__(_AskedFor(indices.tolist())))
        alone = _AskedFor([operator.index(index)])
        caller = inspect.currentframe().f_back  # type: ignore[union-attr]
        if caller is not None and caller.f_code.co_qualname in _READ_SINGLY:
            self._check_sampler(list(alone))
        return self.__getitems__(alone)[0]

    def __getitems__(self, indices: Sequence[int]) -> Sequence[Example]:
        self._check_sampler(indices)
        if not (isinstance(indices, _AskedFor) or getattr(indices, "is_screened", False)):
            indices = self._without_unfit(indices)
        columns = self.table.read(indices, audio=self.arrays, extras=self.table.extras)
        columns.fields["speaker_id"] = list(map(self._speaker_ids.get, columns.fields["speaker"]))
        examples = ExampleList(columns)
        if self._epochs is None:
            return examples
        rows = np.asarray(indices, np.int64) % max(len(self), 1)
        if isinstance(indices, BatchIndices):
            repeats = indices.repeats or [0] * len(indices)
            draws = [(indices.seed, indices.epoch, repeat) for repeat in repeats]
        else:
            rank = rank_and_size()[0] if self.steps.train else 0
            draws = self._epochs.draws(rows, seed=self._seed, rank=rank)
        parts = self.table.part_starts.searchsorted(rows, "right") - 1
        return self.steps.apply(examples, draws, parts, audio=self.audio)

    def _without_unfit(self, indices: Sequence[int]) -> Sequence[int]:
        """Examine the clips that the start has not, for a sampler that does not do so itself."""
        unseen = self.table.unsampled(indices)
        if not len(unseen):
            return indices
        unfit = unseen[~self._screen(unseen)[0]]
        kept = copy.copy(indices) if isinstance(indices, BatchIndices) else []
        kept[:] = [index for index in indices if index not in unfit]
        if not kept:
            raise DataError(
                f"No clip of a batch can be used, such as {describe(list(self._unfit)[-1])}. Give "
                f"the loader batch_sampler=dataset.sampler(), which puts others in their place."
            )
        return kept

    def _check_sampler(self, indices: Sequence[int]) -> None:
        """Refuse a sampler that is for other clips, or that knows nothing of a Mix's shares."""
        table = self.table
        if isinstance(indices, BatchIndices):
            key = indices.lengths_key
            if key and self._checked != (table, key):
                if key != table.lengths_key(self.bounded):
                    raise UsageError(
                        "The sampler was made for other clips than this dataset's. Make it with "
                        "dataset.sampler()."
                    )
                self._checked = table, key
            if not indices.is_from_lengths:
                return
        if isinstance(indices, _AskedFor) or not self.steps.train:
            return
        if table.mix is not None and table.mix.has_shares:
            raise UsageError(
                "This loader would give every clip once, whatever the Mix's shares: shuffle=True "
                "and other samplers know none. Pass it batch_sampler=dataset.sampler(), or for "
                "validation give the dataset train=False."
            )
        if table.is_remote:
            warn(
                "This loader fetches each clip from the bucket by itself, in every epoch, which is "
                "slow. Pass it batch_sampler=dataset.sampler(), which fetches whole shards ahead."
            )

    def __repr__(self) -> str:
        extras = f", with {', '.join(self.extras)}" if self.extras else ""
        return f"<TTSDataset of {self.table}{extras}>"


def _holds_waveforms(table: ClipTable) -> bool:
    """Whether the stores that the user gave hold them. The cache's do only when asked to."""
    given = [store for store in table.stores if not store.files.is_in_cache]
    return bool(given) and all(store.holds("waveform") for store in given)


def sort_speakers(names: Iterable[str | None]) -> list[str | None]:
    return sorted(set(names), key=lambda name: (name is not None, name or ""))


def sort_by_number(names: Iterable[str | None]) -> list[str | None]:
    """Return the speakers in a trainer's order, where 9 is before 10 if all names are numbers."""
    speakers = sort_speakers(names)
    if all(name and name.isdecimal() for name in speakers):
        speakers.sort(key=lambda name: int(name or 0))
    return speakers
