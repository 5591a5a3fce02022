"""CorpusReader: the options that say how a source is read, and which of its clips are taken."""

import dataclasses
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ttsdata.common.arrays import Ints
from ttsdata.common.type_checks import OptionGroup, check_type
from ttsdata.corpus import Corpus, as_corpus
from ttsdata.corpus.rows.kept import kept_names
from ttsdata.corpus.rows.schema import CORPUS_SCHEMA, SKIPPED_SCHEMA, CorpusTables
from ttsdata.corpus.selection import Filter, Selection
from ttsdata.dataset.shares import WeightedSources
from ttsdata.errors import UsageError
from ttsdata.store.part import KEPT
from ttsdata.store.store import Store, is_stored

#: What datasets call their column of speaker vectors.
VECTOR_COLUMNS = ("speaker_embeddings", "speaker_embedding")
_LAYOUT_OPTIONS = ("format", "columns", "audio_root", "encoding", "subsets")
_CONDITIONS = [field.name for field in dataclasses.fields(Selection)]


@dataclass(frozen=True, kw_only=True)
class CorpusReader(OptionGroup):
    """The options of `read_corpus`, which checks them, and in `select` those of `Corpus.select`."""

    format: Any = None
    columns: Any = None
    audio_root: Any = None
    encoding: Any = None
    subsets: Any = None
    keep: str | Sequence[str] | None = None
    select: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        select = self.select or {}
        if unknown := sorted(select.keys() - set(_CONDITIONS)):
            raise UsageError(f"select= has {unknown[0]!r}, and takes {', '.join(_CONDITIONS)}.")
        for name in ("min_duration", "max_duration"):
            check_type(f"{name} in select=, in seconds,", select.get(name), float | None)

    @property
    def _layout_options(self) -> dict[str, Any]:
        given = {name: getattr(self, name) for name in _LAYOUT_OPTIONS}
        return {name: value for name, value in given.items() if value is not None}

    def check_takes_effect(self, data: Any, others: Iterable[Any] = ()) -> None:
        """Refuse an option for reading if nothing is left to read. `subsets` is for `data`."""
        for name in self._layout_options:
            sources = [data] if name == "subsets" else [data, *others]
            if all(map(_is_all_read, sources)):
                raise UsageError(f"{name}= is for a corpus that is yet to be read: give a path.")

    def for_evaluation(self) -> Self:
        """Return the reader of `val_data` and `test_data`, which are taken whole."""
        return dataclasses.replace(self, subsets=None, select=None)

    def keeping(self, column: str, source: Any) -> Self:
        """Return a reader that keeps this column of `source` too."""
        names = kept_names(self.keep)
        keeps_it_anyway = names is None or (not names and _is_all_read(source))
        if column in CORPUS_SCHEMA.names or keeps_it_anyway:
            return self
        return dataclasses.replace(self, keep=list(dict.fromkeys([*(names or ()), column])))

    def read(self, source: Any) -> Corpus:
        vectors = [name for name in VECTOR_COLUMNS if name in getattr(source, "column_names", ())]
        return as_corpus(source, keep=self.keep or vectors[:1] or None, **self._layout_options)

    def filters(self, sources: Mapping[str, Sequence[Corpus | Store]]) -> dict[str, Filter]:
        """Return the selection for each source. A name need only be in one of them.

        An id or a speaker may be a source's own, or have the source's name in a Mix before it.
        """
        assert self.select
        whole = [tables for own in sources.values() for one in own for tables in _tables_of(one)]
        by_names: dict[str, Filter] = {}
        filters = {}
        for source in sources:
            names = {
                key: _own_names(self.select[key], source, sources)
                for key in ("speakers", "exclude_ids")
                if self.select.get(key) is not None
            }
            if repr(names) not in by_names:
                by_names[repr(names)] = Selection(**{**self.select, **names}).filter_for(whole)
            filters[source] = by_names[repr(names)]
        return filters


def is_read(source: Any) -> bool:
    return isinstance(source, Corpus) or is_stored(source)


def _is_all_read(source: Any) -> bool:
    if isinstance(source, WeightedSources):
        return all(map(_is_all_read, source.sources.values()))
    return all(map(is_read, source)) if isinstance(source, list | tuple) else is_read(source)


def _own_names(names: Any, source: str, sources: Collection[str]) -> list[str]:
    """Return the names without this source's prefix, and without those that have another's."""
    listed = [str(name) for name in ([names] if isinstance(names, str | int) else names)]
    others = tuple(f"{other}/" for other in sources if other != source)
    return [name.removeprefix(f"{source}/") for name in listed if not name.startswith(others)]


def _tables_of(source: Corpus | Store) -> list[CorpusTables]:
    """Return a corpus's tables, or such as it would have for each part of a store."""
    if isinstance(source, Corpus):
        return [source.tables]
    found = []
    for part in source.parts():
        index = part.index
        seconds = pa.array(index["samples"].to_numpy() / source.mel.sample_rate)
        columns = {n: seconds if n == "duration" else index[n] for n in CORPUS_SCHEMA.names}
        columns |= {name: index[KEPT + name] for name in source.header.kept}
        found.append(CorpusTables(pa.table(columns), SKIPPED_SCHEMA.empty_table()))
    return found


def rows_left_out(store: Store, select: Filter) -> Ints:
    """Return the rows of a store that a selection does not take."""
    is_taken = [pc.is_in(own.clips["id"], select(own).clips["id"]) for own in _tables_of(store)]
    return np.flatnonzero(~np.concatenate([np.asarray(mask) for mask in is_taken]))
