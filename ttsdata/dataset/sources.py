"""From whatever a user gives as data to a ClipTable: a corpus, a store, a list, or a Mix."""

import itertools
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ttsdata.audio.clean import Cleaning
from ttsdata.common.arrays import concat_columns
from ttsdata.corpus import Corpus, Problem
from ttsdata.corpus.rows.kept import kept_names
from ttsdata.corpus.rows.schema import CorpusTables
from ttsdata.corpus.selection import Filter
from ttsdata.corpus.skipped import enforce_share, report
from ttsdata.dataset.cache import Cache
from ttsdata.dataset.corpus_reader import VECTOR_COLUMNS, CorpusReader, is_read
from ttsdata.dataset.given_store import open_given_store
from ttsdata.dataset.piece import prefixed
from ttsdata.dataset.selection import Member, filters_for
from ttsdata.dataset.shares import WeightedSources
from ttsdata.dataset.table import ClipTable
from ttsdata.errors import DataError, UsageError
from ttsdata.extract.array_spec import ArraySpec
from ttsdata.store.decisions import DecidedStore
from ttsdata.store.store import Store, is_stored
from ttsdata.store.write.writer import StoreWriter

_ONLY_SOURCE = ""  # the name of a source that is not one of a Mix's
_NO_VALUE = "unknown"  # the source of the clips that have no value in the column of `Mix.by`


@dataclass(frozen=True, kw_only=True)
class SourceOpener:
    """Opens every kind of source by the same steps: read, decide, select, compute, join.

    Attributes:
        spec: what the examples need.
        cleanings: for the sources of a Mix that have these names, in place of `spec`'s.
    """

    reader: CorpusReader
    cache: Cache
    spec: ArraySpec
    writer: StoreWriter
    cleanings: Mapping[str, Cleaning] = field(default_factory=dict)

    def like(self, train: ClipTable) -> Self:
        """Return the opener of validation and test data, which are made as `train` was."""
        pieces = train.pieces
        return replace(
            self,
            reader=self.reader.for_evaluation(),
            spec=replace(self.spec, mel=train.mel, cleaning=pieces[0].store.cleaning),
            cleanings={one.source: one.store.cleaning for one in reversed(pieces) if one.source},
        )

    def open(self, data: Any) -> ClipTable:
        if not isinstance(data, WeightedSources):
            return self._open_all({_ONLY_SOURCE: data})[_ONLY_SOURCE]
        if data.column:
            (source,) = data.sources.values()
            opener = replace(self, reader=self.reader.keeping(data.column, source))
            return _mixed_by_column(opener.open(source), data, data.column)
        tables = self._open_all(data.sources)
        named = {name: table.with_pieces(source=name) for name, table in tables.items()}
        whole = ClipTable.concat(named)
        return replace(
            whole, mix=data.without_sources(), sources=tuple(named), language=self.spec.language
        )

    def _open_all(self, sources: Mapping[str, Any]) -> dict[str, ClipTable]:
        """All are read before any is computed, since a selection looks for its names in all."""
        undecided = {}
        for name, source in sources.items():
            with _errors_naming(name):
                undecided[name] = self._read(source)
        read = self.reader.decided(undecided)
        members = {
            Member.among(own, name, source=source): one
            for source, own in read.items()
            for name, one in own.items()
        }
        filters = {}
        if self.reader.select:
            parts = {member: list(_parts_of(one)) for member, one in members.items()}
            filters = filters_for(self.reader.select, parts)
        spec = self._with_mel_of(list(members.values()))
        tables = {}
        for name, own in read.items():
            own_spec = replace(spec, cleaning=self.cleanings.get(name, spec.cleaning))
            with _errors_naming(name):
                table = self._open_list(name, own, filters, own_spec)
            tables[name] = replace(table, language=spec.language)
        return tables

    def _read(self, source: Any) -> dict[str, Corpus | Store]:
        """Return the corpora and stores of a source, by the names that set them apart."""
        is_list = isinstance(source, list | tuple)
        if is_list and any(isinstance(one, WeightedSources) for one in source):
            raise UsageError("A list cannot hold a Mix. Make all of them sources of one Mix.")
        # `read_corpus` makes one corpus of a list of paths.
        listed = source if is_list and any(map(is_read, source)) else [source]
        found: dict[str, Corpus | Store] = {}
        for number, one in enumerate(listed, 1):
            name = _name_of(one)
            if not name or name in found:
                name = str(number)
            found[name] = self.cache.open_store(one) if is_stored(one) else self.reader.read(one)
        return found

    def _with_mel_of(self, sources: list[Corpus | DecidedStore]) -> ArraySpec:
        """Corpora beside a store take its spectrogram, unless one was asked for."""
        stores = [source.store for source in sources if isinstance(source, DecidedStore)]
        are_alike = len({store.mel for store in stores}) == 1  # if not, `concat` refuses them
        if self.spec.mel is None and are_alike and not stores[0].header.mel_subclass:
            return replace(self.spec, mel=stores[0].mel)
        return self.spec

    def _open_list(
        self,
        name_in_mix: str,
        sources: Mapping[str, Corpus | DecidedStore],
        filters: Mapping[Member, Filter],
        spec: ArraySpec,
    ) -> ClipTable:
        tables: dict[str, ClipTable] = {}
        for number, (name, source) in enumerate(sources.items()):
            member = Member.among(sources, name, source=name_in_mix)
            table = self._open_one(source, filters.get(member), spec)
            if table is None:
                continue
            if len(sources) > 1 and table.speakers() == [None]:
                table = table.with_pieces(unnamed_speaker=name)
            if number:
                earlier = itertools.islice(sources.values(), number)
                taken = [part.clips["id"] for one in earlier for part in _parts_of(one)]
                table = _set_apart(table, name, concat_columns(taken), list(tables.values()))
            tables[name] = table
        if not tables:
            enforce_share([], kept=0, max_skipped=1)
        whole = ClipTable.concat(tables)
        enforce_share(whole.skipped, kept=len(whole), max_skipped=self.writer.max_skipped)
        report(whole.skipped, [], kept=len(whole))
        return whole

    def _open_one(
        self, source: Corpus | DecidedStore, select: Filter | None, spec: ArraySpec
    ) -> ClipTable | None:
        """Return None if the selection takes nothing of it."""
        if isinstance(source, DecidedStore):
            made_for = source.store.header.recorded.get("target")
            if made_for and self.spec.target is None and self.spec.mel is None:
                raise UsageError(
                    f"The store at {source.store.path} was made for the target {made_for!r}. "
                    "Give the same target= here, or for SpeechT5 run "
                    "`ttsdata prepare CORPUS NEW_STORE`."
                )
            left_out = source.rows_left_out(select)
            if len(left_out) == len(source.store):
                return None
            table = open_given_store(source, left_out, spec, self.cache, self.writer)
            return _keeping(table, self.reader.keep)
        corpus = source if select is None else source.filtered(select)
        if not len(corpus) and not corpus.problems:
            return None
        if spec.speaker_embeddings is None and self.reader.takes_vector_column:
            spec = replace(spec, speaker_embeddings=_vectors_in(corpus))
        return ClipTable.of(self.cache.prepare(corpus, spec, self.writer))


@contextmanager
def _errors_naming(source: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if source != _ONLY_SOURCE:
            error.add_note(f"In the source {source!r} of the mix.")
        raise


def _name_of(source: Any) -> str:
    path = source.path if isinstance(source, Store) else source
    return os.path.basename(str(path).rstrip("/")) if isinstance(path, str | os.PathLike) else ""


def _parts_of(source: Corpus | DecidedStore) -> Iterable[CorpusTables]:
    return [source.tables] if isinstance(source, Corpus) else source.parts


def _vectors_in(corpus: Corpus) -> dict[str, Any] | None:
    """Return the speaker vectors by id, of a dataset that brings a column of them."""
    for name in VECTOR_COLUMNS:
        if name in corpus.kept_columns:
            vectors = corpus.table[name].to_numpy(zero_copy_only=False)
            return dict(zip(corpus.table["id"].to_pylist(), vectors, strict=True))
    return None


def _keeping(table: ClipTable, keep: Any) -> ClipTable:
    """Return a store's table with the kept columns that `keep=` names, as a Corpus would be."""
    names = kept_names(keep)
    if not names:
        return table
    if absent := [name for name in names if name not in table.extras]:
        path = table.stores[0].path
        raise UsageError(
            f"The store at {path} has not kept the column {absent[0]!r}. Add it with `ttsdata "
            f"prepare CORPUS {path} --verify --keep {absent[0]}`, which computes nothing."
        )
    extras = {name: layout for name, layout in table.extras.items() if layout or name in names}
    return replace(table, extras=extras)


def _set_apart(
    table: ClipTable, name: str, taken: pa.ChunkedArray, earlier: list[ClipTable]
) -> ClipTable:
    """Settle the ids that earlier sources have `taken`, selected or not, as `read_corpus` does.

    A clip of the `earlier` tables is skipped, and another gets its source's name before its id.
    """
    ids = table.column("id")
    is_taken = pc.is_in(ids, taken)
    if not pc.any(is_taken).as_py():
        return table
    is_same = np.zeros(len(table), bool)
    for other in earlier:
        twins = other.column("fingerprint").take(pc.index_in(ids, other.column("id")))
        is_same |= np.asarray(pc.equal(table.column("fingerprint"), twins).fill_null(False))
    repeats = np.flatnonzero(is_same)
    places = table.column("where", repeats).to_pylist()
    problems = tuple(
        Problem(id, "duplicate_id", where, f"{name} repeats this clip of an earlier source.")
        for id, where in zip(ids.take(repeats).to_pylist(), places, strict=True)
    )
    renamed = table.with_columns(id=pc.if_else(is_taken, prefixed(name, ids), ids))
    return replace(renamed.without(repeats), skipped=problems)


def _mixed_by_column(table: ClipTable, mix: WeightedSources, column: str) -> ClipTable:
    # `language=` says how the texts are read, and the clips stay in their own groups.
    values = replace(table, language=None).column(table.full_name(column))
    is_opaque = pa.types.is_nested(values.type) or "binary" in str(values.type)
    if is_opaque or values.null_count == len(values):
        raise DataError(f"Mix.by needs a name or a number in the column {column!r}.")
    values = values.cast(pa.large_string()).fill_null(_NO_VALUE)
    names = sorted(values.unique().to_pylist())
    mix.check_names(names)
    return replace(
        table.with_columns(source=values), mix=mix.without_sources(), sources=tuple(names)
    )
