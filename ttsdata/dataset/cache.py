"""Cache: where a corpus's arrays and a bucket's files are kept between runs."""

import dataclasses
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ttsdata.common.arrays import Ints
from ttsdata.common.type_checks import OptionGroup
from ttsdata.corpus import Corpus
from ttsdata.corpus.skipped import report
from ttsdata.dataset.piece import Piece
from ttsdata.dataset.recordings import Recordings
from ttsdata.extract.array_spec import SPEAKER, ArraySpec
from ttsdata.extract.vectors import speaker_vectors
from ttsdata.io.files import cache_root
from ttsdata.store.cache import cached_store
from ttsdata.store.local_copies import as_bytes
from ttsdata.store.location import files_at
from ttsdata.store.remote import RemoteFiles
from ttsdata.store.store import Store
from ttsdata.store.write.writer import StoreWriter


@dataclass(frozen=True, kw_only=True)
class Cache(OptionGroup):
    """Without `precompute`, it gets only a corpus's lengths and extras."""

    cache_dir: str | os.PathLike | None = None  # type: ignore[type-arg]
    cache_limit: str | float | None = None
    precompute: bool

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.cache_limit is not None:
            as_bytes(self.cache_limit)

    @property
    def root(self) -> Path:
        return cache_root(self.cache_dir)

    def open_store(self, source: Any) -> Store:
        """Return the Store or the one at this path, keeping its copies of a bucket's files here."""
        if not isinstance(source, Store):
            return Store(source, cache_dir=self.cache_dir, cache_limit=self.cache_limit)
        files = source.files
        if not isinstance(files, RemoteFiles) or not (self.cache_dir or self.cache_limit):
            return source
        cache_dir = self.cache_dir or files.copies.folder.parent
        cache_limit = self.cache_limit or files.copies.limit
        return Store.at_snapshot(files_at(files.url, cache_dir, cache_limit), source.header)

    def prepare(self, corpus: Corpus, spec: ArraySpec, writer: StoreWriter) -> Piece:
        """Compute what the cache lacks of a corpus, and open it there."""
        if not self.precompute:
            spec = dataclasses.replace(spec, features=False, waveforms=False)
        store = cached_store(self.root, corpus, spec, writer)
        report(store.problems, store.notes, kept=len(store))
        audio = corpus.table["audio"]
        if len(corpus) != len(store):
            audio = audio.filter(pc.is_in(corpus.table["id"], store.index["id"]))
        piece = Piece(store, spec.used_mel, Recordings(store, spec, audio))
        return with_vectors(piece, spec.speaker_embeddings)


def with_vectors(piece: Piece, given: Any, left_out: Ints | None = None) -> Piece:
    """Return the piece with what `speaker_embeddings=` gives. An encoder's are stored already.

    The rows that are left out need no vector, and count in no speaker's mean.
    """
    if given is None:
        return piece
    rows = np.arange(len(piece))
    clips = pa.table({name: piece.column(name) for name in ("id", "speaker")})
    if left_out is not None and 0 < len(left_out) < len(piece):
        rows = np.delete(rows, left_out)
        clips = clips.take(rows)
    vectors = speaker_vectors(given, clips, lambda: piece.arrays(SPEAKER, rows))
    places = np.zeros(len(piece), np.int64)
    places[rows] = np.arange(len(rows))
    return dataclasses.replace(piece, own_vectors=vectors.take(places))
