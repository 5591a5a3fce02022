"""Examples by position, from a store or straight from the audio."""

import copy
import dataclasses
import operator
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, overload

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from numpy.typing import ArrayLike, NDArray
from torch.utils.data import Dataset

from ttsdata.audio.clean import Cleaning
from ttsdata.audio.clip import training_samples
from ttsdata.audio.decode import decode
from ttsdata.audio.mel import LogMel
from ttsdata.audio.source import AudioSource
from ttsdata.corpus import Corpus, as_corpus
from ttsdata.errors import AudioError, DataError, PathError, StoreError, UsageError
from ttsdata.hashing import digest
from ttsdata.loading.cache import cache_root, corpus_name
from ttsdata.loading.example import Example, examples_from
from ttsdata.progress import shows_progress
from ttsdata.store.build import build
from ttsdata.store.fill import Effort
from ttsdata.store.prepare import feature_job
from ttsdata.store.skipped import report
from ttsdata.store.speakers import speaker_vectors
from ttsdata.store.store import Store, is_stored
from ttsdata.store.vectors import SpeakerVectors


class TTSDataset(Dataset[Example]):
    """`dataset[i]` is an Example, and `dataset[[i, j]]` a list of them.

    Over a corpus, every clip is decoded once at the first start, to learn its true length and
    to leave out the broken ones. The lengths are cached.

    Args:
        source: a Store, a Corpus, a `datasets.Dataset`, or the path of a store or a corpus.
        mel: the spectrogram. None is the store's, or SpeechT5's.
        cleaning: trimming and loudness. None is the store's, or none.
        speaker_embeddings: a vector, a mapping, a folder of .npy files, or an encoder.
            None is the store's, if it has any.
        features: False leaves `Example.features` out.
        waveforms: whether to fill `Example.waveform`. None does if the given store has them.
        precompute: keep a corpus's features in the cache, instead of computing them on the fly.
        cache_dir: None is `$TTSDATA_CACHE`, or the user's cache folder.
        max_skipped: the share of unusable rows that is tolerated.

    Attributes:
        speakers: the sorted names that `Example.speaker_id` counts. None stands for no name.
        problems: the rows that were skipped.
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
    ) -> None:
        root, effort = cache_root(cache_dir), Effort(progress=shows_progress(None))
        self._corpus_audio: pa.ChunkedArray | None = None
        if is_stored(source):
            self.store = source if isinstance(source, Store) else Store(source)
            _check_settings(self.store, mel, cleaning, waveforms)
            waveforms = self.store.holds("waveform") if waveforms is None else waveforms
            name = digest(str(self.store.path))
        else:
            corpus = as_corpus(source)
            name = corpus_name(corpus)
            job = feature_job(mel, cleaning, features=precompute)
            folder = root / f"{name}-{job.products[0].prefix}"
            if precompute and (waveforms or _has_waveforms(folder)):
                job = feature_job(mel, cleaning, waveforms=True)
            # A Corpus may be a selection, and the clips that it leaves out may be wanted again.
            effort = dataclasses.replace(effort, keep_shards=corpus is source)
            self.store = build(corpus, folder, job, effort, max_skipped=max_skipped)
            report(self.store.problems, self.store.notes, kept=len(self.store))
            if not precompute or callable(speaker_embeddings):
                self._corpus_audio = _audio_of_kept(corpus, self.store)
        self.mel, self.problems = self.store.mel, self.store.problems
        self._features, self._waveforms = features, bool(waveforms)
        self._positions: NDArray[np.int64] = np.arange(len(self.store))
        self._spoken: dict[str, pa.Array] = {}
        self.cache_stem = root / name
        self.vectors = self._find_vectors(speaker_embeddings, effort)
        self.number_speakers(sort_speakers(self.store.index["speaker"].unique().to_pylist()))

    def _find_vectors(self, given: Any, effort: Effort) -> SpeakerVectors | None:
        clips, stem = self.store.index, self.cache_stem
        if given is None:
            table = self.store.side_table("speakers")
            if table is None:
                return None
            return SpeakerVectors.from_table(table, clips["speaker_row"].to_numpy())
        if self._corpus_audio is not None:
            clips = clips.drop_columns("audio").append_column("audio", self._corpus_audio)
        elif callable(given) and clips["audio"].flatten()[0].null_count:
            raise DataError(
                f"The store at {self.store.path} was made from audio in memory, which the encoder "
                f"cannot reach. Pass the encoder to prepare(..., speaker_embeddings=)."
            )
        return speaker_vectors(given, clips, lambda key: Path(f"{stem}-vector-{key}"), effort)

    def number_speakers(self, speakers: list[str | None]) -> None:
        """Count `speaker_id` in this list, so that several datasets agree."""
        self.speakers = speakers
        names = pa.array(speakers, pa.large_string())
        self._speaker_ids = pc.index_in(self.store.index["speaker"], names).to_numpy()

    def subset(self, indices: ArrayLike) -> Self:
        """The clips at these positions, or where this mask is true."""
        subset = copy.copy(self)
        subset._positions = self._positions[_as_index(indices)]
        return subset

    def with_spoken(self, spoken: pa.Array) -> Self:
        """The same clips with `Example.spoken`, from a text for each row of the store."""
        dataset = copy.copy(self)
        dataset._spoken = {"spoken": spoken}
        return dataset

    def column(self, name: str) -> pa.ChunkedArray:
        """A column of the store's index, such as "id" or "text", for this dataset's clips."""
        return self.store.index[name].take(self._positions)

    @property
    def frames(self) -> NDArray[np.int64]:
        """Each clip's frames."""
        return np.asarray(self.column("frames").to_numpy(), np.int64)

    def __len__(self) -> int:
        return len(self._positions)

    @overload
    def __getitem__(self, index: int) -> Example: ...
    @overload
    def __getitem__(self, index: Sequence[int] | slice) -> list[Example]: ...
    def __getitem__(self, index: Any) -> Example | list[Example]:
        if isinstance(index, slice):
            return self.__getitems__(range(len(self))[index])
        if isinstance(index, Sequence) or np.ndim(index):
            return self.__getitems__(index)
        return self.__getitems__([operator.index(index)])[0]

    def __getitems__(self, indices: Sequence[int]) -> list[Example]:
        positions = self._positions[_as_index(indices)]
        rows, labels = positions.tolist(), self.store.labels | self._spoken
        columns = {name: _strings(column, rows) for name, column in labels.items()}
        columns["speaker_id"] = self._speaker_ids[positions].tolist()
        columns["speaker"] = [self.speakers[number] for number in columns["speaker_id"]]
        columns["sample_rate"] = [self.mel.sample_rate] * len(rows)
        if self.vectors is not None:
            columns["speaker_embedding"] = list(self.vectors.matrix[self.vectors.rows[positions]])
        return examples_from(columns | self._audio_columns(positions, columns["id"]))

    def _audio_columns(self, positions: NDArray[np.int64], ids: list[str]) -> dict[str, list[Any]]:
        wanted = [
            n for n, on in (("features", self._features), ("waveform", self._waveforms)) if on
        ]
        if self.store.holds("features"):
            return {name: self.store.read(name, positions) for name in wanted}
        assert self._corpus_audio is not None
        columns: dict[str, list[Any]] = {name: [] for name in wanted}
        for position, name in zip(positions.tolist(), ids, strict=True):
            try:
                recording = decode(AudioSource(**self._corpus_audio[position].as_py()))
                samples = training_samples(recording, self.mel, self.store.cleaning)
            except AudioError as error:
                message = f"Clip {name!r} has changed since the start: {error}"
                raise AudioError(message, error.kind) from None
            waveform = torch.from_numpy(samples)
            for product, values in columns.items():
                values.append(self.mel(waveform) if product == "features" else waveform)
        return columns


def _as_index(indices: ArrayLike) -> NDArray[Any]:
    array = np.asarray(indices)
    return array if array.size else array.astype(np.int64)


def sort_speakers(names: Any) -> list[str | None]:
    return sorted(set(names), key=lambda name: (name is not None, name or ""))


def _check_settings(
    store: Store, mel: LogMel | None, cleaning: Cleaning | None, waveforms: bool | None
) -> None:
    for name, asked, held in (("mel", mel, store.mel), ("cleaning", cleaning, store.cleaning)):
        if asked is not None and getattr(asked, "settings", None) != held.settings:
            raise UsageError(
                f"The store at {store.path} was prepared with {held!r}, not {asked!r}. "
                f"Leave {name}= out, or prepare the corpus again with it."
            )
    if not store.holds("features") or (waveforms and not store.holds("waveform")):
        raise UsageError(
            f"The store at {store.path} holds no {'waveforms' if waveforms else 'features'}. Add "
            f"them with prepare(..., waveforms=True) or `ttsdata prepare --waveforms`."
        )


def _has_waveforms(folder: Path) -> bool:
    """A cached store keeps the waveforms that another data module asked for."""
    with suppress(StoreError, PathError):
        return Store(folder).holds("waveform")
    return False


def _audio_of_kept(corpus: Corpus, store: Store) -> pa.ChunkedArray:
    if len(corpus) == len(store):
        return corpus.table["audio"]
    return corpus.table["audio"].filter(pc.is_in(corpus.table["id"], store.index["id"]))


def _strings(column: pa.LargeStringArray, rows: list[int]) -> list[Any]:
    """`column.take(rows).to_pylist()`, which is several times as slow for a batch's few rows."""
    if column.null_count:
        is_empty = column.null_count == len(column)
        return [None] * len(rows) if is_empty else [column[row].as_py() for row in rows]
    _, offsets, data = column.buffers()
    ends, text = memoryview(offsets).cast("q")[column.offset :], memoryview(data)
    return [str(text[ends[row] : ends[row + 1]], "utf-8") for row in rows]
