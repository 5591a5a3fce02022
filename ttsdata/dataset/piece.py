"""Clips whose arrays come from a store, or from their audio where the store lacks them."""

import dataclasses
import functools
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch

from ttsdata.audio.mel import LogMel
from ttsdata.corpus import Corpus, Problem
from ttsdata.corpus.skipped import report
from ttsdata.dataset.options import SourceOptions
from ttsdata.dataset.recordings import Recordings
from ttsdata.dataset.strings import Strings
from ttsdata.dataset.table import EXTRA, Clips, Lists, StoredRows
from ttsdata.errors import TTSDataWarning, UsageError
from ttsdata.extract.array_spec import LENGTH, SPEAKER, make_job
from ttsdata.extract.speakers import speaker_vectors
from ttsdata.extract.vectors import SpeakerVectors
from ttsdata.store.arrays import Ints
from ttsdata.store.cache import cached_store
from ttsdata.store.files import DamageError
from ttsdata.store.part import KEPT
from ttsdata.store.store import Store, split_positions

# Columns that read as zeros where a store lacks them.
_CHECKSUMS = [f"{name}.checksum" for name in (LENGTH, "features", "waveform", "data")]
_NUMBERS = {"int64": "int64", "double": "float32", "bool": "bool"}


class StoredClips(Clips):
    """`recordings` stand in for what a store in the cache lacks or has lost."""

    def __init__(self, store: Store, mel: LogMel, recordings: Recordings | None = None) -> None:
        self.store, self.mel, self._recordings = store, mel, recordings
        self.stores = [store]
        products, kept = store.header.products, store.header.kept
        self.extras = {n: None if n in kept else products[n].layout for n in store.extras}

    def __len__(self) -> int:
        return len(self.store)

    @property
    def problems(self) -> list[Problem]:  # type: ignore[override]
        return self.store.problems

    @functools.cached_property
    def vectors(self) -> SpeakerVectors | None:  # type: ignore[override]
        return self.store.vectors()

    def stored_rows(self, positions: Ints) -> Iterator[StoredRows]:
        return (StoredRows(self.store, *s) for s in split_positions(self.store.starts, positions))

    def column(self, name: str) -> pa.ChunkedArray:
        index = self.store.index
        if name in _CHECKSUMS:
            if name in index.column_names:
                return index[name].fill_null(0)
            return pa.chunked_array([np.zeros(len(index), np.uint64)])
        for found in (name, KEPT + name):
            if found in index.column_names:
                return index[found]
        kept = ", ".join(self.store.header.kept) or "none"
        raise UsageError(f"There is no column {name!r}. Keep it with keep= (kept now: {kept}).")

    @functools.cached_property
    def _labels(self) -> dict[str, Strings]:
        names = ("id", "text", "language", "speaker")
        return {name: Strings(self.store.index[name]) for name in names}

    @functools.cached_property
    def _numbers(self) -> dict[str, Any]:
        names = ["frames"]
        if any(layout and layout.axis == "tokens" for layout in self.extras.values()):
            names.append("ids_hash")
        return {name: self.store.index[name].to_numpy().data for name in names}

    def rows(self, positions: Ints, *, features: bool, waveform: bool) -> Lists:
        rows, store = positions.tolist(), self.store
        lists = {name: column.at(rows) for name, column in self._labels.items()}
        lists |= {name: [column[row] for row in rows] for name, column in self._numbers.items()}
        if self.vectors is not None:
            lists["speaker_embedding"] = list(self.vectors.matrix[self.vectors.rows[positions]])
        if waveform or (features and not store.holds("features")):
            samples = self.read("waveform", positions)
            lists |= {"waveform": samples} if waveform else {}
        if features and store.holds("features"):
            lists["features"] = self.read("features", positions)
        elif features:
            lists["features"] = [spectrogram(self.mel, one) for one in samples]
        for name, layout in self.extras.items():
            if layout is None:
                lists[EXTRA + name] = _kept_values(store.index[KEPT + name], positions)
            else:
                lists[EXTRA + name] = self.read(name, positions)
        return lists

    def read(self, product: str, positions: Ints) -> list[Any]:
        if self._recordings is not None and not self.store.holds(product):
            return [self._recordings.samples(position) for position in positions.tolist()]
        try:
            return self.store.read(product, positions)
        except DamageError as error:
            if self._recordings is None:
                raise
            if len(positions) > 1:
                return [self.read(product, one)[0] for one in positions[:, None]]
            self.store.files.suspect(error.name)
            array = self._recordings.compute(product, int(positions[0]), self.read)
            if array is None:
                raise
            message = (
                f"{self.store.files.root / error.name} is damaged. Its clips are computed again."
            )
            warnings.warn(message, TTSDataWarning, stacklevel=2)
            return [array]

    @property
    def can_travel(self) -> bool:
        return self._recordings is None or self._recordings.can_travel

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k not in ("_labels", "_numbers")}


def spectrogram(mel: LogMel, samples: Any) -> Any:
    with torch.no_grad():
        return mel(torch.from_numpy(np.require(samples, np.float32, "W"))).numpy()


def _kept_values(column: pa.ChunkedArray, positions: Ints) -> list[Any]:
    """A column has one type in every batch: where numbers can be missing, all are floats."""
    kind, values = column.type, column.take(positions).to_pylist()
    if pa.types.is_list(kind) and (dtype := _NUMBERS.get(str(kind.value_type))):
        return [np.array(value or [], dtype) for value in values]
    if column.null_count and str(kind) in _NUMBERS:
        return [float("nan") if value is None else float(value) for value in values]
    return list(values)


def clips_in_cache(corpus: Corpus, options: SourceOptions) -> StoredClips:
    """Without `precompute`, the cache gets only the lengths and the extras."""
    content = options.content
    if not options.precompute:
        content = dataclasses.replace(content, features=False, waveforms=False)
    job = make_job(content)
    store = cached_store(options.root, corpus, job, options.work)
    report(store.problems, store.notes, kept=len(store))
    audio = corpus.table["audio"]
    if len(corpus) != len(store):
        audio = audio.filter(pc.is_in(corpus.table["id"], store.index["id"]))
    clips = StoredClips(store, job.mel, Recordings(store, job, audio))
    if content.speaker_embeddings is not None:
        everyone = np.arange(len(store))
        clips.vectors = speaker_vectors(
            content.speaker_embeddings, store.index, lambda: clips.read(SPEAKER, everyone)
        )
    return clips
