"""Put a corpus together from its rows, deciding at the end what takes all of them to decide.

That is which rows share an id, which names are labels, which sources name no speaker, which slices
lack an end, and the type of each kept column. Apart from the spool, memory holds eight bytes a
row, and the rows whose ids are not unique.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ttsdata.common.arrays import STRING, Ints, as_list, with_column
from ttsdata.corpus.hashes import NameHashes
from ttsdata.corpus.rows.clip_markup import ClipMarkup
from ttsdata.corpus.rows.kept import ColumnKeeper
from ttsdata.corpus.rows.schema import CorpusTables, Spool, in_memory, stacked

_LATE_KINDS = ("unusable_text", "missing_time", "duplicate_id")
# The fields of an AudioSource that tell one recording from another.
_RECORDING = ("path", "byte_offset", "row_group", "row", "channel")


class Source(NamedTuple):
    """One corpus of a list: its number there, from 1, and its folder's name if it has one."""

    number: int = 1
    name: str = ""


class _Subset(NamedTuple):
    name: str
    source: Source
    markup: ClipMarkup


class _Change(NamedTuple):
    """A row's final id and, if an earlier row has that, the place of the earlier one."""

    id: str
    first: str | None


class _Chunk(NamedTuple):
    subset: int
    clips: Callable[[], pa.Table]
    skipped: Callable[[], pa.Table]
    marked_rows: Ints


class CorpusAssembly:
    """Call `begin_subset` and `add` while reading, then `finish`, and then iterate."""

    def __init__(self, keeper: ColumnKeeper, spool: Spool = in_memory) -> None:
        self.keeper = keeper
        self.row_count = 0  # skipped ones too
        self.is_on_disk = spool is not in_memory
        self._spool = spool
        self._subsets: list[_Subset] = []
        self._made_up_speakers: dict[Source, str] = {}
        self.open_slices = OpenSlices()
        self._chunks: list[_Chunk] = []
        self._ids = NameHashes()
        self._changes: dict[int, dict[int, _Change]] = {}  # by chunk and row

    def begin_subset(self, name: str, source: Source, *, labels_win: bool = False) -> None:
        """Start a subset, whose `name` sets its ids apart from equal ones of earlier subsets.

        With `labels_win`, a label in a transcript takes the place of its row's speaker.
        """
        self._subsets.append(_Subset(name, source, ClipMarkup(labels_win=labels_win)))

    def add(self, tables: CorpusTables) -> None:
        clips = self._spool(tables.clips)
        skipped = self._spool(tables.skipped)
        subset = len(self._subsets) - 1
        marked_rows = self._subsets[subset].markup.study(tables.clips)
        self._chunks.append(_Chunk(subset, clips, skipped, marked_rows))
        self.open_slices.count(tables.clips)
        self._ids.update(as_list(tables.clips["id"]))
        self.keeper.count(tables)
        self.row_count += sum(map(len, tables))

    def finish(self) -> None:
        self.keeper.choose_types(has_clips=bool(self._ids))
        self.open_slices.settle(chunk.clips() for chunk in self._chunks)
        self._make_up_speakers()
        shared: set[int] = set()
        found = set(self._ids.repeated().tolist())
        while not found <= shared:
            shared |= found
            self._settle_ids(shared)
            # A new id may be one that another row has already.
            ids = (change.id for own in self._changes.values() for change in own.values())
            found = {hash(id) for id in ids if id in self._ids}
        self._ids = NameHashes()

    def __iter__(self) -> Iterator[CorpusTables]:
        """The finished chunks, of which there is at least one. All have the same columns."""
        for number, chunk in enumerate(self._chunks):
            subset = self._subsets[chunk.subset]
            clips, faults = subset.markup.cleaned(chunk.clips(), chunk.marked_rows)
            untimed = self.open_slices.faults(clips)
            clips, repeats = _with_settled_ids(clips, self._changes.get(number, {}))
            problems = {row: ("unusable_text", cause) for row, cause in faults.items()}
            problems |= {row: ("duplicate_id", cause) for row, cause in repeats.items()}
            problems |= {row: ("missing_time", cause) for row, cause in untimed.items()}
            tables = CorpusTables(clips, chunk.skipped()).skipping(problems)
            if speaker := self._made_up_speakers.get(subset.source):
                tables = CorpusTables(*(_spoken_by(speaker, table) for table in tables))
            yield self.keeper.typed(tables)

    def _make_up_speakers(self) -> None:
        """Name each of several sources that names no speaker, or they would count as one voice."""
        speakers: dict[Source, set[str]] = {subset.source: set() for subset in self._subsets}
        if len(speakers) < 2:
            return
        for chunk in self._chunks:
            subset = self._subsets[chunk.subset]
            clips, _ = subset.markup.cleaned(chunk.clips(), chunk.marked_rows)
            for table in (clips, chunk.skipped()):
                speakers[subset.source].update(as_list(table["speaker"].drop_null().unique()))
        taken = {""}.union(*speakers.values())
        for source, own in speakers.items():
            if not own:
                name = str(source.number) if source.name in taken else source.name
                while name in taken:
                    name += "~"
                taken.add(name)
                self._made_up_speakers[source] = name

    def _settle_ids(self, hashes: set[int]) -> None:
        """Find what changes among the rows whose ids have these hashes.

        The first row of an id is the clip. A later subset that gives the id to other audio gets
        its name in front.
        """
        self._changes = defaultdict(dict)
        written: dict[tuple[int, str], str] = {}  # the first place of each id in each subset
        owners: dict[str, tuple[int, int, str]] = {}  # the subset, audio and place of a final id
        for number, chunk in enumerate(self._chunks):
            name = self._subsets[chunk.subset].name
            clips = chunk.clips().select(["id", "where", "audio"])
            rows = [row for row, id in enumerate(as_list(clips["id"])) if hash(id) in hashes]
            for row, clip in zip(rows, clips.take(np.array(rows, int)).to_pylist(), strict=True):
                id = clip["id"]
                audio = hash(tuple(clip["audio"].values()))
                first = written.get((chunk.subset, id))
                if first is None:
                    written[chunk.subset, id] = clip["where"]
                    if id in owners and owners[id][0] < chunk.subset and owners[id][1] != audio:
                        is_free = name and f"{name}/{id}" not in owners
                        id = f"{name if is_free else chunk.subset + 1}/{id}"
                    first = owners[id][2] if id in owners else None
                    owners.setdefault(id, (chunk.subset, audio, clip["where"]))
                if first is not None or id != clip["id"]:
                    self._changes[number][row] = _Change(id, first)


def _with_settled_ids(
    clips: pa.Table, changes: Mapping[int, _Change]
) -> tuple[pa.Table, dict[int, str]]:
    """The clips under their final ids, and what to say of each row that repeats one."""
    if not changes:
        return clips, {}
    ids = as_list(clips["id"])
    repeats = {}
    for row, (id, first) in changes.items():
        ids[row] = id
        if first is not None:
            repeats[row] = f"the id '{id}' is already used at {first}."
    return with_column(clips, "id", pa.array(ids, STRING)), repeats


def _spoken_by(speaker: str, table: pa.Table) -> pa.Table:
    return with_column(table, "speaker", pa.repeat(pa.scalar(speaker, STRING), len(table)))


def whole(chunks: Iterable[CorpusTables]) -> CorpusTables:
    """Join chunks. The problems that are found at the end come last, wherever the chunks end."""
    parts = list(chunks)
    clips = stacked([part.clips for part in parts])
    skipped = stacked([part.skipped for part in parts])
    rank = pc.index_in(skipped["kind"], pa.array(_LATE_KINDS, STRING))
    if rank.null_count < len(rank):
        skipped = skipped.take(pc.sort_indices(rank.fill_null(-1)))
    return CorpusTables(clips, skipped)


def regrouped(chunks: Iterable[CorpusTables], size: int) -> Iterator[CorpusTables]:
    """Parts of `size` clips, and a last one of the rest. Only a sole part can have none."""
    held: list[CorpusTables] = []
    count = 0
    for tables in chunks:
        held.append(tables)
        count += len(tables.clips)
        while count > size:
            clips, skipped = whole(held)
            held = [CorpusTables(clips[size:], skipped[:0])]
            count = count - size
            yield CorpusTables(clips[:size], skipped)
            del clips, skipped
    yield whole(held)


class OpenSlices:
    """`count` each table of clips, `settle` with all of them, and then ask for each's `faults`."""

    def __init__(self) -> None:
        self._has_open = False
        self._has_later = False
        self._last_times: dict[tuple[object, ...], float] = {}

    def note(self, audio: Mapping[str, Any], time: float) -> None:
        """Remember that a row has a slice of this recording at this time, in seconds."""
        recording = tuple(map(audio.get, _RECORDING))
        if audio["path"] and time > self._last_times.get(recording, 0):
            self._last_times[recording] = time

    def count(self, clips: pa.Table) -> None:
        self._has_open |= pc.struct_field(clips["audio"], "duration").null_count > 0
        self._has_later |= bool(pc.max(pc.struct_field(clips["audio"], "start")).as_py())

    def settle(self, tables: Iterable[pa.Table]) -> None:
        if self._has_open and self._has_later:
            for clips in tables:
                for audio in _sources(clips):
                    self.note(audio, audio["start"] or 0)

    def faults(self, clips: pa.Table) -> dict[int, str]:
        """Why each such row cannot be used. A recording's last slice may run to its end."""
        if not (self._has_open and self._last_times):
            return {}
        found = {}
        declared = clips["duration"].to_pylist()
        for row, audio in enumerate(_sources(clips)):
            last = self._last_times.get(tuple(map(audio.get, _RECORDING)))
            if last is None or audio["duration"] is not None:
                continue
            if audio["start"] is not None and audio["start"] < last:
                lacking = "an end or a duration"
            elif audio["start"] is None and declared[row] and declared[row] <= last:
                lacking = "an offset"
            else:
                continue
            found[row] = (
                f"the clip lacks {lacking}, so it would run to the end of its recording, over "
                f"the slice at {last:g} s. Fill in its times."
            )
        return found


def _sources(clips: pa.Table) -> list[dict[str, Any]]:
    """Each clip's AudioSource, without the bytes that it may hold."""
    fields = (*_RECORDING, "start", "duration")
    table = pa.table({name: pc.struct_field(clips["audio"], name) for name in fields})
    return list(table.to_pylist())
