"""Examples by position, from a store or straight from the audio."""

import copy
import itertools
import operator
import os
from collections.abc import Mapping, Sequence
from typing import Any, Self, overload

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray
from torch.utils.data import Dataset

from ttsdata.audio.clean import Cleaning
from ttsdata.audio.mel import LogMel
from ttsdata.batch.example import Example, ExampleColumns, ExampleList
from ttsdata.common.hashing import digest
from ttsdata.common.type_checks import check_type
from ttsdata.corpus import Problem
from ttsdata.corpus.skipped import enforce_share, report
from ttsdata.dataset.options import SourceOptions
from ttsdata.dataset.pace import TOO_MUCH_TEXT, TOO_MUCH_TEXT_MESSAGE, has_too_much_text
from ttsdata.dataset.planner_choice import sampler_for
from ttsdata.dataset.positions import AllBut
from ttsdata.dataset.prefetch import fetch_now, is_remote
from ttsdata.dataset.sources import open_clips
from ttsdata.dataset.table import EXTRA, Clips, PartSummary, RelabelledClips
from ttsdata.dataset.transforms import Augmentation, Draw, EpochCounter, Transform, Transforms
from ttsdata.errors import UsageError
from ttsdata.extract import Extractor, ExtraLayout
from ttsdata.extract.array_spec import ContentOptions
from ttsdata.extract.vectors import SpeakerVectors
from ttsdata.frontend import as_frontend
from ttsdata.sampling.buckets import BatchIndices, Ints
from ttsdata.sampling.sampler import BucketSampler, rank_and_size
from ttsdata.store.options import PrepareOptions
from ttsdata.store.store import Store


class _AskedFor(list[int]):
    """Positions that were given in brackets, and not by a loader."""


class TTSDataset(Dataset[Example]):
    """`dataset[i]` is an Example, and `dataset[[i, j]]` a list of them.

    Over a corpus, every clip is decoded once at the first start, to learn its true length and
    to leave out the broken ones. The lengths and the extras are cached.

    Args:
        source: a Store, a Corpus, a `datasets.Dataset`, the path of a store or a corpus, a list
            of these, or a Mix.
        mel: the spectrogram. None is the store's, or SpeechT5's.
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
        tokenizer: for extractors that use the text's ids. None is SpeechT5's.
        augment: functions of `(samples, sample_rate, rng)` that change the sound.
        transforms: functions of `(example, rng)` that return the example.
        train: False is for validation: no augmentation, and the same draws in every epoch.
        seed: of the draws, unless a BucketSampler gives its own.
        cache_limit: the most that local copies of a bucket's files take. None is "20GB".

    Attributes:
        speakers: the sorted names that `Example.speaker_id` counts. None stands for no name.
        layouts: the axis of each extracted extra.
    """

    def __init__(
        self,
        source: Any,
        *,
        mel: LogMel | None = None,
        cleaning: Cleaning | None = None,
        speaker_embeddings: Any = None,
        features: bool = True,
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
    ) -> None:
        check_type("seed", seed, int)
        check_type("features", features, bool)
        check_type("waveforms", waveforms, bool | None)
        steps = Transforms(augment=augment or (), transforms=transforms or (), train=train)
        steps = steps if train else steps.copied(train=False)
        content = ContentOptions(
            mel=mel,
            cleaning=cleaning,
            features=features and not steps.augment,
            waveforms=True if steps.augment else waveforms,
            extract=extract,
            speaker_embeddings=speaker_embeddings,
            frontend=None if tokenizer is None else as_frontend(tokenizer),
        )
        work = PrepareOptions(max_skipped=max_skipped)
        options = SourceOptions(
            content=content,
            work=work,
            precompute=precompute,
            keep=keep,
            cache_dir=cache_dir,
            cache_limit=cache_limit,
        )
        clips = open_clips(source, options)
        if waveforms is None:
            given = [s for s in clips.stores if not s.files.is_in_cache] or clips.stores[:1]
            waveforms = not steps.augment and all(store.holds("waveform") for store in given)
        self._start(clips, features=features, waveforms=waveforms, seed=int(seed))
        if not clips.is_large:
            self._leave_out_unsayable(max_skipped)
        self._set_up(steps)
        if clips.mixed is not None:
            source._dataset = self  # for `mix.sampler()`

    @classmethod
    def _of(cls, clips: Clips, *, features: bool, waveforms: bool) -> Self:
        dataset = cls.__new__(cls)
        dataset._start(clips, features=features, waveforms=waveforms, seed=0)
        return dataset

    def _start(self, clips: Clips, *, features: bool, waveforms: bool, seed: int) -> None:
        self._clips, self._features, self._waveforms, self._seed = clips, features, waveforms, seed
        self._positions: Ints | AllBut = AllBut(len(clips))
        self._language: str | None = None  # of every clip, whatever it names
        self._steps, self._is_plain = Transforms(), True
        self._epochs: EpochCounter | None = None
        self._checked_key: str | None = None
        self._unsayable: list[Problem] = []
        self.mel = clips.mel
        self.layouts: dict[str, ExtraLayout] = {k: v for k, v in clips.extras.items() if v}
        self.number_speakers(sort_speakers(clips.speakers))

    def _leave_out_unsayable(self, max_skipped: float) -> None:
        """Judge the written text, since only the collator knows the spoken one."""
        seconds = self.column("samples").to_numpy() / self.mel.sample_rate
        rows = np.flatnonzero(has_too_much_text(self.column("text"), seconds))
        ids, places = (self.column(name).take(rows).to_pylist() for name in ("id", "where"))
        self._unsayable = [
            Problem(id, TOO_MUCH_TEXT, where, TOO_MUCH_TEXT_MESSAGE.format(seconds=length))
            for id, where, length in zip(ids, places, seconds[rows], strict=True)
        ]
        self._positions = AllBut(len(self), rows)
        enforce_share(self._unsayable, kept=len(self), max_skipped=max_skipped)
        report(self._unsayable, [], kept=len(self))

    def _set_up(self, steps: Transforms) -> None:
        steps = steps.claimed()
        self._steps, self._is_plain = steps, True
        if steps.steps:
            steps.set_up(copy.copy(self), has_audio=self._features or self._waveforms)
            self._is_plain = False
            self._epochs = EpochCounter(len(self))

    @property
    def problems(self) -> list[Problem]:
        """The rows that were skipped."""
        return self._clips.problems + self._unsayable

    @property
    def augment(self) -> list[Augmentation]:
        """The functions that change this dataset's sound."""
        return list(self._steps.augment)

    @property
    def transforms(self) -> list[Transform]:
        """The dataset that a transform's `setup` gets lists these too, but applies none."""
        return list(self._steps.transforms)

    @property
    def extras(self) -> list[str]:
        """The names of the kept columns and the extracted arrays."""
        return list(self._clips.extras)

    @property
    def store(self) -> Store:
        """The store that was given, or the one in the cache. Of several, the first."""
        return self._clips.stores[0]

    @property
    def vectors(self) -> SpeakerVectors | None:
        """This dataset's speaker vectors, if it has any."""
        vectors = self._clips.vectors
        return vectors if vectors is None or self._has_all else vectors.take(self._all_positions)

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
        subset = self._take(indices)
        steps = self._steps.copied(train=self._steps.train if train is None else train)
        if not (self._is_plain and steps.steps):  # as in a transform's `setup`
            subset._set_up(steps)
        return subset

    def _take(self, indices: ArrayLike) -> Self:
        subset = copy.copy(self)
        subset._positions, subset._checked_key = self._positions_of(indices), None
        return subset

    def _without(self, positions: Ints) -> Self:
        """All of the source's clips but these, which are among those of its overview."""
        rest = copy.copy(self)
        rest._positions, rest._checked_key = AllBut(len(self._clips), positions), None
        return rest

    @property
    def _has_all(self) -> bool:
        return isinstance(self._positions, AllBut) and not len(self._positions.left_out)

    @property
    def _all_positions(self) -> Ints:
        return self._positions_of(np.arange(len(self)))

    def _positions_of(self, indices: ArrayLike) -> Ints:
        given = np.asarray(indices)
        drawn = indices if isinstance(indices, BatchIndices) and self._has_all else None
        if drawn and min(drawn) >= 0 and max(drawn) < len(self):
            return given
        return np.asarray(self._positions[given if given.size else given.astype(np.int64)])

    def with_spoken(self, spoken: pa.Array) -> Self:
        """The same clips with `Example.spoken`, from a text for each row of the store."""
        dataset = copy.copy(self)
        dataset._clips = RelabelledClips(self._clips, spoken=spoken)
        return dataset

    def column(self, name: str) -> pa.ChunkedArray:
        """A column such as "id", "text", "speaker" or a kept one, for this dataset's clips."""
        clips = self._clips
        return clips.column(name) if self._has_all else clips.take(name, self._all_positions)

    def read(self, name: str, indices: Sequence[int]) -> list[Any]:
        """These clips' "features", "waveform" or extra, untransformed. Arrays are read-only."""
        wanted = {"features": name == "features", "waveform": name == "waveform"}
        if not any(wanted.values()) and name not in self.extras:
            held = ", ".join(["features", "waveform", *self.extras])
            raise UsageError(f"The dataset has no {name!r}. It can give {held}.")
        lists = self._clips.rows(self._positions_of(indices), **wanted)
        return lists[name if name in wanted else EXTRA + name]

    @property
    def frames(self) -> NDArray[np.int64]:
        """Each clip's frames, or the most that its transforms can make of them."""
        return self._bounded(np.asarray(self.column("frames").to_numpy(), np.int64))

    def _bounded(self, frames: Ints) -> Ints:
        return frames if self._is_plain else self._steps.frames(frames)

    def sampler(self, *, shuffle_window: int | None = None, **options: Any) -> BucketSampler:
        """A BucketSampler that follows a Mix's shares, and fetches a bucket's shards ahead.

        Args:
            shuffle_window: how many shards are shuffled together. None follows from the store.
            options: BucketSampler's, such as `max_batch_frames`, `batch_size` and `tokens`.
        """
        return sampler_for(self, shuffle_window=shuffle_window, **options)

    @property
    def _products(self) -> list[str]:
        """What its examples read of a store's audio."""
        is_augmented = bool(self._steps.augment) and not self._is_plain
        reads = {"features": self._features and not is_augmented}
        reads["waveform"] = self._waveforms or is_augmented
        return [name for name, is_read in reads.items() if is_read]

    @property
    def _is_large(self) -> bool:
        return self._clips.is_large and isinstance(self._positions, AllBut)

    @property
    def _overview(self) -> Self:
        """This dataset, or if it is too large to look at every clip, a sample of it."""
        if not self._is_large:
            return self
        assert isinstance(self._positions, AllBut)
        sample, sampled = copy.copy(self), self._clips.overview_positions
        sample._clips = self._clips.overview
        sample._positions = np.flatnonzero(~np.isin(sampled, self._positions.left_out))
        return sample

    def _parts(self) -> list[PartSummary]:
        """Of a large dataset, those that have clips, without opening any."""
        assert isinstance(self._positions, AllBut)
        clips, left_out = self._clips, self._positions.left_out
        parts, rows = clips.parts(), clips.overview_positions.searchsorted(left_out)
        cuts = left_out.searchsorted(np.cumsum([part.clips for part in parts]))
        frames, samples = (
            np.split(clips.overview.take(name, rows).to_numpy(), cuts)
            for name in ("frames", "samples")
        )
        return [part for part in map(PartSummary.without, parts, frames, samples) if part.clips]

    def _lengths_key(self) -> str:
        """What a sampler's plan depends on."""
        if not self._is_large:
            return digest(self.frames)
        editions = [store.header.edition for store in self._clips.stores if store.is_large]
        parts = ((self._bounded(part.frames), part.counts) for part in self._parts())
        return digest(editions, *itertools.chain(*parts))

    def __len__(self) -> int:
        return len(self._positions)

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
            return list(self.__getitems__(_AskedFor(np.asarray(index).tolist())))
        return self.__getitems__(_AskedFor([operator.index(index)]))[0]

    def __getitems__(self, indices: Sequence[int]) -> Sequence[Example]:
        if not isinstance(indices, BatchIndices | _AskedFor) and self._steps.train:
            self._refuse_to_ignore_shares()
        products = self._products
        features, waveform = "features" in products, "waveform" in products
        if isinstance(indices, BatchIndices):
            self._receive(indices)
        examples = ExampleList(self._columns(indices, features=features, waveform=waveform))
        if self._is_plain:
            return examples
        draws, positions = self._draws(indices), AllBut(len(self))[indices]
        return self._steps.apply(
            examples, draws, positions, features=self._features, waveform=self._waveforms
        )

    def _receive(self, batch: BatchIndices) -> None:
        if batch.lengths_key is not None and batch.lengths_key != self._checked_key:
            if batch.lengths_key != self._lengths_key():
                raise UsageError(
                    "The sampler was made for other clips than this dataset's. Make it with "
                    "dataset.sampler()."
                )
            self._checked_key = batch.lengths_key
        if batch.wants_shards:
            if self._steps.train:
                self._refuse_to_ignore_shares()
            if is_remote(self._clips):
                fetch_now(self._clips, self._products, self._positions_of(batch))

    def _refuse_to_ignore_shares(self) -> None:
        if self._clips.mixed is not None and self._clips.mixed.has_shares:
            raise UsageError(
                "This loader would give every clip once, whatever the Mix's shares. Pass it "
                "batch_sampler=dataset.sampler(), or for validation give the dataset train=False."
            )

    def _columns(self, indices: Sequence[int], *, features: bool, waveform: bool) -> ExampleColumns:
        lists = self._clips.rows(self._positions_of(indices), features=features, waveform=waveform)
        lists["speaker_id"] = [self._speaker_ids.get(name) for name in lists.get("speaker", ())]
        if self._language:
            lists["language"] = [self._language] * len(indices)
        extras = {n[len(EXTRA) :]: lists.pop(n) for n in list(lists) if n.startswith(EXTRA)}
        return ExampleColumns(lists, extras, self.layouts, self.mel)

    def _draws(self, indices: Sequence[int]) -> list[Draw]:
        if isinstance(indices, BatchIndices):
            repeats = indices.repeats or [0] * len(indices)
            return [(indices.seed, indices.epoch, repeat) for repeat in repeats]
        assert self._epochs is not None
        rank = rank_and_size()[0] if self._steps.train else 0
        return self._epochs.draws(AllBut(len(self))[indices], seed=self._seed, rank=rank)

    def __repr__(self) -> str:
        sample = self._overview
        hours = sample.column("samples").to_numpy().sum() / self.mel.sample_rate / 3600
        hours *= len(self) / max(len(sample), 1)
        extras = f", with {', '.join(self.extras)}" if self.extras else ""
        speakers = len(self.column("speaker").unique()) if sample is self else len(self.speakers)
        return (
            f"<TTSDataset of {len(self)} clips, {hours:.2f} hours, {speakers} speaker(s){extras}>"
        )


def sort_speakers(names: Any) -> list[str | None]:
    return sorted(set(names), key=lambda name: (name is not None, name or ""))
