"""The decisions that bear on a store: its corpus's, and those in its own folder."""

import glob
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ttsdata.audio.identity import fingerprint
from ttsdata.audio.source import sources
from ttsdata.common.arrays import Ints
from ttsdata.corpus.decisions import Decided, Decisions, DecisionsOption
from ttsdata.corpus.decisions_file import FILE_NAME, Decision, DecisionsFile
from ttsdata.corpus.rows.schema import CORPUS_SCHEMA, SKIPPED_SCHEMA, CorpusTables
from ttsdata.corpus.selection import Filter
from ttsdata.errors import AudioError, CorpusError, UsageError, warn
from ttsdata.store.part import KEPT
from ttsdata.store.store import Store

_COMPARED_CLIPS = 16


class StoreTables:
    """The tables that a corpus would have, for each part of a store in turn."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def __iter__(self) -> Iterator[CorpusTables]:
        store = self._store
        skipped = pa.Table.from_pylist([{"id": one.id} for one in store.problems], SKIPPED_SCHEMA)
        for number in range(len(store.snapshot)):
            index = store.part(number).index
            seconds = pa.array(index["samples"].to_numpy() / store.mel.sample_rate)
            columns = {n: seconds if n == "duration" else index[n] for n in CORPUS_SCHEMA.names}
            columns |= {name: index[KEPT + name] for name in store.header.kept}
            yield CorpusTables(pa.table(columns), skipped if number == 0 else skipped[:0])


@dataclass(frozen=True)
class DecidedStore:
    """A store, and the decision that holds for each id."""

    store: Store
    changes: Mapping[str, Decision]

    @property
    def parts(self) -> Iterable[CorpusTables]:
        return Decided(StoreTables(self.store), self.changes)

    def rows_left_out(self, select: Filter | None = None) -> Ints:
        """Return the rows that are dropped, or that a selection does not take."""
        if select is None and not self.changes:
            return np.arange(0)
        taken = self.parts if select is None else map(select, self.parts)
        pairs = zip(StoreTables(self.store), taken, self.store.starts, strict=False)
        masks = ((start, pc.is_in(own.clips["id"], left.clips["id"])) for own, left, start in pairs)
        return np.concatenate([start + np.flatnonzero(~np.asarray(mask)) for start, mask in masks])


def decisions_file_of(store: Store) -> DecisionsFile:
    """Return the file to write to: its corpus's if it has just one here, or else its own."""
    places = _local_places(store)
    is_alone = len(places) == len(store.header.places) == 1
    return DecisionsFile.of(places[0] if is_alone else store.path, _named_file(store))


def decisions_of(store: Store, given: DecisionsOption, decisions: Decisions) -> Decisions:
    """Return the decisions that it does not hold yet. Say how to undo those that it holds.

    `decisions` is what `Decisions.find` has read of `given`.
    """
    if given is None or given is True:
        places = store.header.places
        local = _local_places(store)
        named = _named_file(store)
        decisions = Decisions.find(named, [place if place in local else None for place in places])
        if not store.files.is_remote:
            decisions += Decisions.find(None, [str(store.path)])
            for place in set(places) - set(local) if named is None else ():
                _refuse_moved(store, place)
    if stale := decisions.after(store.header.recorded.get("obeyed", {})):
        flag = " --no-decisions" if given is False else f" --decisions {given}" if given else ""
        warn(
            f"The store at {store.path} lacks the clips that were dropped when it was prepared, "
            f"and has the corrections of that time, but {', and '.join(stale)}. To bring those "
            f"clips back as they were, run `ttsdata prepare CORPUS {store.path}{flag}` again, "
            f"which computes only what is missing."
        )
    return decisions


def _refuse_moved(store: Store, place: str) -> None:
    """Stop at a file nearby that has new decisions about the clips of a corpus which is gone.

    It is not obeyed unasked, because another corpus may have the same ids.
    """
    folder = os.path.dirname(place) if os.path.splitext(place)[1] else place
    beside = glob.escape(os.path.dirname(os.path.abspath(store.path)))
    name = glob.escape(os.path.basename(folder))
    parent = os.path.dirname(folder)
    patterns = [f"{beside}/*", f"{beside}/*/{name}", f"{glob.escape(parent)}/*"]
    if not os.path.exists(parent):  # a whole project may have moved
        patterns.append(f"{os.path.dirname(beside)}/*/{name}")
    paths = {path for pattern in patterns for path in glob.glob(f"{pattern}/{FILE_NAME}")}
    obeyed = [os.path.abspath(store.path), *_local_places(store)]
    for path in sorted(paths - {DecisionsFile.of(one).path for one in obeyed}):
        with suppress(CorpusError):  # of a file that may be another corpus's
            nearby = Decisions.find(path)
            for mark in store.header.recorded.get("obeyed", {}).values():
                nearby.after({path: mark})
            is_moved = _has_audio(store, old=folder, new=os.path.dirname(path))
            if is_moved and nearby.changes_for(StoreTables(store)):
                raise UsageError(
                    f"The store at {store.path} does not obey {path}, since its corpus was at "
                    f"{place}. If the corpus has moved there, give that file as decisions= "
                    f"(--decisions), or run `ttsdata prepare` on it again. If the file is another "
                    f"corpus's, pass decisions=False (--no-decisions)."
                )


def _has_audio(store: Store, *, old: str, new: str) -> bool:
    """Whether the folder `new` may have the audio that `old` had, by the store's first clips."""
    clips = store.part(0).index[:_COMPARED_CLIPS]
    for source, stored in zip(sources(clips["audio"]), clips["fingerprint"], strict=True):
        if source.path is None or not Path(source.path).is_relative_to(old):
            return True
        moved = replace(source, path=str(new / Path(source.path).relative_to(old)))
        with suppress(AudioError):
            if fingerprint(moved)[0] == stored.as_py():
                return True
    return False


def _local_places(store: Store) -> list[str]:
    return [place for place in store.header.places if os.path.exists(place)]


def _named_file(store: Store) -> str | None:
    """Return the file that `prepare` was given, if it is on this machine."""
    path = store.header.recorded.get("reading", {}).get("decisions")
    return path if isinstance(path, str) and os.path.isfile(path) else None
