"""CorpusReader: the options that say how a source is read, and which of its clips are taken."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from ttsdata.common.type_checks import OptionGroup, check_type
from ttsdata.corpus import Corpus, as_corpus
from ttsdata.corpus.decisions import Decisions
from ttsdata.corpus.rows.kept import kept_names
from ttsdata.corpus.rows.schema import CORPUS_SCHEMA
from ttsdata.corpus.selection import Selection
from ttsdata.dataset.selection import NAMED
from ttsdata.dataset.shares import WeightedSources
from ttsdata.errors import UsageError
from ttsdata.store.decisions import DecidedStore, StoreTables, decisions_of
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
    decisions: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        select = dict(self.select or {})
        if unknown := sorted(select.keys() - set(_CONDITIONS)):
            raise UsageError(f"select= has {unknown[0]!r}, and takes {', '.join(_CONDITIONS)}.")
        for key in NAMED:
            names = select.get(key)
            if names is not None:  # an iterator would serve only its first use
                select[key] = [names] if isinstance(names, str | int) else list(names)
        object.__setattr__(self, "select", select)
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
        keep = self.keep or None
        vectors = [name for name in VECTOR_COLUMNS if name in getattr(source, "column_names", ())]
        if vectors and self.takes_vector_column:
            keep = [*(kept_names(self.keep) or ()), vectors[0]]
        if not self.names_decisions:
            return as_corpus(source, keep=keep, decisions=self.decisions, **self._layout_options)
        own = None if isinstance(source, Corpus) else False  # `decided` applies the one file to all
        return as_corpus(source, keep=keep, decisions=own, **self._layout_options)

    @property
    def takes_vector_column(self) -> bool:
        """Whether a column of speaker vectors is used as such, and not asked for as an extra."""
        names = kept_names(self.keep)
        return names is not None and set(names).isdisjoint(VECTOR_COLUMNS)

    @property
    def names_decisions(self) -> bool:
        """Whether `decisions=` gives one file for all sources, in place of each one's own."""
        return not isinstance(self.decisions, bool | None)

    def decided(
        self, sources: Mapping[str, Mapping[str, Corpus | Store]]
    ) -> dict[str, dict[str, Corpus | DecidedStore]]:
        """Return the corpora and stores of each source as the decisions leave them."""
        shared = Decisions.find(self.decisions)
        found: dict[str, dict[str, Corpus | DecidedStore]] = {source: {} for source in sources}
        for source, members in sources.items():
            for name, one in members.items():
                if isinstance(one, Corpus):
                    found[source][name] = shared.applied_to(one, [source, name])
                    continue
                own = decisions_of(one, self.decisions, shared)
                changes = own.changes_for(StoreTables(one), [source, name])
                found[source][name] = DecidedStore(one, changes)
                if not self.names_decisions:
                    own.report()
        shared.report()
        return found


def is_read(source: Any) -> bool:
    return isinstance(source, Corpus) or is_stored(source)


def _is_all_read(source: Any) -> bool:
    if isinstance(source, WeightedSources):
        return all(map(_is_all_read, source.sources.values()))
    return all(map(is_read, source)) if isinstance(source, list | tuple) else is_read(source)
