"""Obey decisions: find the files that bear on a corpus or a store, and apply their lines."""

import glob
import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
import pyarrow.compute as pc

from ttsdata.common.arrays import STRING, with_column
from ttsdata.common.hashing import digest
from ttsdata.corpus.anchors import Anchor, Clip, same_clip
from ttsdata.corpus.corpus import Corpus
from ttsdata.corpus.decisions_file import FILE_NAME, Decision, DecisionsFile
from ttsdata.corpus.origin import places_of
from ttsdata.corpus.row import brief
from ttsdata.corpus.rows.schema import CorpusTables
from ttsdata.corpus.subsets import corpus_folder
from ttsdata.errors import (
    PathError,
    UsageError,
    UsageTypeError,
    warn,
    without_secrets,
)
from ttsdata.io.files import folder_of, is_dir, is_file
from ttsdata.io.urls import is_url

#: `decisions=`: a file, None for those in the corpus's folder, or False for none.
DecisionsOption = str | Path | bool | None
#: For each file that was obeyed, the number of its decisions and their hash.
Obeyed = dict[str, list[Any]]
_OBEYED_MARK = " obeying "
_OPTION_MARK = " and decisions="
_CUT_ANEW = "cut_anew"
_SHOWN = 5


@dataclass
class _Sheet:
    """One file's decisions, and what they have done so far.

    Attributes:
        folder: that holds the clips which they are about. None is any.
        others: the folders of the other corpora in a list.
        apart: a subfolder whose audio is another corpus's.
        held: how many of the first decisions are in a store already.
    """

    path: str
    decisions: list[Decision]
    folder: str | None = None
    others: Sequence[str] = ()
    apart: str | None = None
    held: int = 0
    is_used: bool = False
    matched: set[int] = field(default_factory=set)
    applied: list[Decision] = field(default_factory=list)

    def own_rows(self, table: pa.Table) -> pa.Table:
        if self.folder is None:
            return table
        is_named = pc.starts_with(table["where"], os.path.basename(self.folder) + "/")
        if "audio" not in table.column_names:
            return table.filter(is_named)
        paths = pc.struct_field(table["audio"], "path").fill_null("")
        if self.apart:
            is_below = pc.starts_with(paths, os.path.join(self.folder, ""))
            is_apart = pc.starts_with(paths, os.path.join(self.apart, ""))
            return table.filter(pc.and_not(is_below, is_apart))
        for other in self.others:
            is_named = pc.and_not(is_named, pc.starts_with(paths, os.path.join(other, "")))
        return table.filter(pc.or_(is_named, pc.starts_with(paths, os.path.join(self.folder, ""))))

    @property
    def pending(self) -> list[Decision]:
        return _last_of_each(self.decisions[self.held :])

    def unmatched(self) -> list[str]:
        """Return a message about the decisions that matched no clip, if there are any."""
        strangers = [one for one in self.pending if one.line not in self.matched]
        message = (
            f"{len(strangers):,} decision(s) in {self.path} match no clip of those that were read, "
            f"and do nothing: {_listed(strangers)}."
        )
        return [message] if strangers and self.is_used else []


@dataclass(frozen=True)
class Decided:
    """The parts of a corpus or a store, with the decision for each id applied."""

    whole: Iterable[CorpusTables]
    changes: Mapping[str, Decision]

    def __iter__(self) -> Iterator[CorpusTables]:
        dropped = [id for id, one in self.changes.items() if one.action == "drop"]
        is_kept = ~pc.field("id").isin(pa.array(dropped, STRING))
        columns = {name: corrections(self.changes, name) for name in ("text", "speaker")}

        def applied(table: pa.Table) -> pa.Table:
            table = table.filter(is_kept) if dropped else table
            for name in columns.keys() & table.column_names:
                table = with_column(table, name, corrected(table["id"], table[name], columns[name]))
            return table

        return (CorpusTables(*map(applied, tables)) for tables in self.whole)


class Decisions:
    """The decisions that bear on some clips. Apply them to each source, then `report`."""

    def __init__(self, sheets: Sequence[_Sheet] = ()) -> None:
        self._sheets = [sheet for sheet in sheets if sheet.decisions]

    @classmethod
    def find(cls, given: DecisionsOption, places: Sequence[Any] = ()) -> Self:
        """Read the file that is given, or else those of the corpora at these places."""
        if not isinstance(given, str | os.PathLike | bool | None) or given == "":
            raise UsageTypeError(f"decisions is a file's path, or False, not {brief(given)}.")
        if given is False:
            return cls()
        if given not in (None, True):
            file = DecisionsFile.of("", given)
            if not is_file(file.path):
                raise PathError(f"decisions: there is no file {file.path}. Give that of the lines.")
            return cls([_Sheet(file.path, file.read())])
        roots = [one if is_dir(one) else folder_of(one) for one in places if isinstance(one, str)]
        sheets: dict[str, _Sheet] = {}
        for root in dict.fromkeys(roots):
            scope = root if len(set(roots)) > 1 or len(roots) < len(places) else None
            others = [other for other in roots if other != root]
            subsets = [] if is_url(root) else glob.glob(f"{glob.escape(root)}/*/{FILE_NAME}")
            folders = {corpus_folder(root): scope, root: scope}
            folders |= {folder: folder for folder in sorted(map(os.path.dirname, subsets))}
            for folder, own in folders.items():
                path = os.path.join(folder, FILE_NAME)
                if path in sheets and sheets[path].folder != own:  # the parent of several roots
                    sheets[path].folder = folder
                else:
                    sheets[path] = _Sheet(path, DecisionsFile(path).read(), own, others)
        # A manifest may lie in a subfolder of the corpus, as `filelists/train.txt` does.
        above = {}
        for root in roots:
            parent = os.path.dirname(root)
            path = os.path.join(parent, FILE_NAME)
            if root not in places and path not in sheets and os.path.isfile(path):
                above[path] = _Sheet(path, DecisionsFile(path).read(), parent, apart=root)
        return cls([*above.values(), *sheets.values()])

    def __add__(self, later: "Decisions") -> "Decisions":
        return Decisions(list({one.path: one for one in self._sheets + later._sheets}.values()))

    def origin_after(self, origin: str | None) -> str | None:
        """Return the origin of a corpus that has obeyed these decisions."""
        if origin is None or not self._sheets:
            return origin
        obeyed = {without_secrets(one.path): _mark(one.decisions) for one in self._sheets}
        start = origin.partition(_OBEYED_MARK + "{")[0]
        return start + _OBEYED_MARK + json.dumps(obeyed_by(origin) | obeyed)

    def after(self, obeyed: Obeyed) -> list[str]:
        """Pass over what a store holds already, and return what only a new `prepare` can undo."""
        sheets = {sheet.path: sheet for sheet in self._sheets}
        stale = []
        for path, mark in obeyed.items():
            sheet = sheets.get(path)
            count = mark[0]
            if sheet is None:
                if os.path.isdir(os.path.dirname(path)):  # and so this is not another machine
                    stale.append(f"it holds the decisions of {path}, which do not apply now")
            elif _mark(sheet.decisions[:count]) != mark:
                stale.append(f"lines of {path} have been changed or taken back since")
            else:
                sheet.held = count
                before = {one.id: one for one in sheet.decisions[:count]}
                undone = [one for one in sheet.pending if _undoes(one, before.get(one.id))]
                sheet.matched |= {one.line for one in sheet.pending if one.id in before}
                if undone:
                    stale.append(f"{path} has taken back what it said of {_listed(undone)}")
        return stale

    def changes_for(
        self, whole: Iterable[CorpusTables], prefixes: Sequence[str] = ()
    ) -> dict[str, Decision]:
        """Return the decision that holds for each clip's id. `prefixes` are a source's names."""
        changes: dict[str, Decision] = {}
        for sheet in self._sheets:
            found = _resolved(sheet, whole, prefixes) if sheet.pending else {}
            sheet.matched |= {one.line for one in sheet.decisions[: sheet.held]}
            sheet.held = 0  # the next source of a Mix is another
            sheet.applied += found.values()
            changes |= found
        return changes

    def over(
        self, whole: Iterable[CorpusTables], prefixes: Sequence[str] = ()
    ) -> Iterable[CorpusTables]:
        """Return the parts of a corpus or a store as the decisions leave them."""
        return Decided(whole, self.changes_for(whole, prefixes)) if self._sheets else whole

    def applied_to(self, corpus: Corpus, prefixes: Sequence[str] = ()) -> Corpus:
        if not self._sheets:
            return corpus
        self.after(obeyed_by(corpus.origin))
        (tables,) = self.over([corpus.tables], prefixes)
        return Corpus(*tables, self.origin_after(corpus.origin), corpus.unkept_columns)

    def report(self) -> None:
        """Say what each file has done, and which of its lines match no clip."""
        for sheet in self._sheets:
            if not sheet.is_used:
                continue
            actions = [one.action for one in sheet.applied]
            message = (
                f"Obeying {sheet.path}: {actions.count('drop'):,} clip(s) dropped and "
                f"{actions.count('correct'):,} corrected. decisions=False (--no-decisions) "
                f"ignores it."
            )
            if unfit := [one for one in sheet.applied if one.reason == _CUT_ANEW]:
                message += (
                    f"\nA new cut has other clips in place of {_listed(unfit)}. The correction "
                    f"does not fit those, so they are among the dropped. Decide on them anew."
                )
            warn("\n".join([message, *sheet.unmatched()]))

    def unmatched(self) -> list[str]:
        return [message for sheet in self._sheets for message in sheet.unmatched()]


def refuse_unread_decisions(given: DecisionsOption, folders: Iterable[str]) -> None:
    """Refuse to read past decisions in these folders, which lie deeper than `find` looks."""
    if given not in (None, True):
        return
    for folder in sorted(folders):
        path = os.path.join(folder, FILE_NAME)
        if DecisionsFile(path).read():
            raise UsageError(
                f"{path} would not be obeyed: it lies two or more folders below the path that was "
                f"given. Give {folder} itself, in a list if there are others, or pass "
                f"decisions=False (--no-decisions) to ignore it."
            )


def corrections(changes: Mapping[str, Decision], name: str) -> dict[str, str]:
    """Return the corrected "text" or "speaker" by id."""
    values = {id: getattr(one, name) for id, one in changes.items() if one.action == "correct"}
    return {id: value for id, value in values.items() if value is not None}


def corrected(ids: pa.ChunkedArray, column: pa.ChunkedArray, values: Mapping[str, str]) -> Any:
    """Return a column with these values for their ids."""
    if not values:
        return column
    places = pc.index_in(ids, pa.array(list(values), ids.type))
    return pc.coalesce(pa.array(list(values.values()), column.type).take(places), column)


def obeyed_by(origin: str | None) -> Obeyed:
    """Return the files that a corpus of this origin has obeyed."""
    _, _, rest = (origin or "").partition(_OBEYED_MARK + "{")
    return dict(json.loads("{" + rest)) if rest else {}


def origin_with(origin: str | None, given: DecisionsOption) -> str | None:
    """Return an origin that says so if `decisions=` took the place of the corpus's own file."""
    if origin is None or given in (None, True):
        return origin
    path = given and without_secrets(DecisionsFile.of("", given).path)
    return origin + _OPTION_MARK + json.dumps(path)


def decided(corpus: Corpus, given: DecisionsOption) -> Corpus:
    """Return a Corpus that was read earlier, after what was decided since and what is given."""
    obeyed = obeyed_by(corpus.origin)
    if given is False:
        if obeyed:
            raise UsageError(
                f"decisions=False comes too late: this Corpus has obeyed {next(iter(obeyed))}. "
                f"Give the option to read_corpus."
            )
        return corpus
    _, _, option = (corpus.origin or "").partition(_OBEYED_MARK + "{")[0].partition(_OPTION_MARK)
    named = [*obeyed, json.loads(option)] if option else obeyed
    files = [DecisionsFile(path) for path in named if path and not is_url(path)]
    decisions = Decisions([_Sheet(file.path, file.read()) for file in files])
    if not option:
        places = [place if os.path.exists(place) else None for place in places_of(corpus.origin)]
        decisions += Decisions.find(None, places)
    decisions += Decisions.find(given)
    if stale := decisions.after(obeyed):
        raise UsageError(
            f"This Corpus has the drops and corrections of the time when it was read, but "
            f"{', and '.join(stale)}. Call read_corpus again."
        )
    corpus = decisions.applied_to(corpus)
    decisions.report()
    return corpus


def _resolved(
    sheet: _Sheet, whole: Iterable[CorpusTables], prefixes: Sequence[str]
) -> dict[str, Decision]:
    """Return the decisions by the ids that their clips have now."""
    pending = sheet.pending
    names = {one.line: _names(one.id, prefixes) for one in pending}
    wanted = pa.array([name for own in names.values() for name in own], STRING)
    named: dict[str, Clip] = {}
    skipped = set()
    for tables in whole:
        clips, problems = map(sheet.own_rows, tables)
        sheet.is_used |= len(clips) > 0 or sheet.folder is None
        is_named = [pc.is_in(ids, wanted) for ids in (clips["id"], _own_ids(clips, sheet))]
        found = clips.filter(pc.or_(*is_named))
        for each, name in zip(_clips(found), _own_ids(found, sheet).to_pylist(), strict=True):
            named.setdefault(name, each)
            named[each.id] = each
        skipped |= set(problems["id"].filter(pc.is_in(problems["id"], wanted)).to_pylist())
    clip_of = {
        line: next((named[name] for name in own if name in named), None)
        for line, own in names.items()
    }
    anchors = {line: clip.anchor for line, clip in clip_of.items() if clip}
    moved = {one.was.file for one in pending if one.was and one.was != anchors.get(one.line)}
    by_file = _clips_by_file(sheet, whole, moved)

    changes: dict[str, Decision] = {}
    for one in pending:
        clip = clip_of[one.line]
        neighbours = by_file[one.was.file] if one.was else []
        if one.was:
            clip = same_clip(Clip(one.id, one.was), clip, neighbours)
        if clip and _is_outdated(one, clip):
            sheet.matched.add(one.line)
            continue
        if clip:
            own = {clip.id: one}
        elif rows := skipped.intersection(names[one.line]):
            own = dict.fromkeys(rows, one)
        else:
            own = _over_new_cut(one, neighbours)
        if own:
            sheet.matched.add(one.line)
        changes |= own
    return changes


def _is_outdated(decision: Decision, clip: Clip) -> bool:
    """Whether `curate` corrected a text that a person has changed in the corpus since."""
    if decision.is_by_person or decision.action != "correct" or decision.was is None:
        return False
    return clip.anchor.text not in (decision.was.text, decision.text)


def _names(id: str, prefixes: Sequence[str]) -> list[str]:
    """Return an id as it is written, and without the names of its source in a Mix or a list."""
    names = [id]
    for prefix in prefixes:
        names.append(names[-1].removeprefix(f"{prefix}/"))
    return names


def _own_ids(clips: pa.Table, sheet: _Sheet) -> pa.ChunkedArray:
    """Return the ids without the folder's name or the number that sets them apart in a list."""
    if sheet.folder is None:
        return clips["id"]
    name = os.path.basename(sheet.folder).replace("\\E", "")
    return pc.replace_substring_regex(clips["id"], rf"^(\Q{name}\E|\d+)/", "", max_replacements=1)


def _clips(table: pa.Table) -> list[Clip]:
    audio = [pc.struct_field(table["audio"], name) for name in ("path", "start", "duration")]
    columns = [column.to_pylist() for column in (table["id"], table["text"], *audio)]
    return [Clip(id, Anchor.of(*facts)) for id, *facts in zip(*columns, strict=True)]


def _clips_by_file(
    sheet: _Sheet, whole: Iterable[CorpusTables], files: set[str]
) -> dict[str, list[Clip]]:
    by_file = defaultdict(list)
    wanted = pa.array([file.rpartition("/")[2] for file in files], STRING)
    for tables in whole if files else ():
        clips = sheet.own_rows(tables.clips)
        names = pc.replace_substring_regex(pc.struct_field(clips["audio"], "path"), r".*[/\\]", "")
        for clip in _clips(clips.filter(pc.is_in(names, wanted))):
            by_file[clip.anchor.file].append(clip)
    return by_file


def _over_new_cut(decision: Decision, neighbours: Sequence[Clip]) -> dict[str, Decision]:
    """Return the decisions for the clips that hold some of a slice which is no longer there."""
    was = decision.was
    if was is None or decision.action == "keep":
        return {}
    changes = {}
    for id, anchor in neighbours:
        if anchor.shares_speech_with(was):
            fits = decision.text is None and anchor.letters in was.letters
            holds = decision.action == "drop" or fits
            changes[id] = decision if holds else replace(decision, action="drop", reason=_CUT_ANEW)
    return changes


def _last_of_each(decisions: Sequence[Decision]) -> list[Decision]:
    """Return the last line for each id, or for each of the clips that have had that id."""
    by_id: dict[str, list[Decision]] = defaultdict(list)
    for one in decisions:
        others = [old for old in by_id[one.id] if one.was and old.was not in (None, one.was)]
        by_id[one.id] = [*others, one]
    return sorted((one for own in by_id.values() for one in own), key=lambda one: one.line)


def _undoes(new: Decision, old: Decision | None) -> bool:
    if old is None or new.action == "drop":
        return False
    loses_text = old.text is not None and new.text is None
    return old.action == "drop" or loses_text or (old.speaker is not None and new.speaker is None)


def _mark(decisions: Sequence[Decision]) -> list[Any]:
    said = [[one.id, one.action, one.text, one.speaker] for one in decisions]
    return [len(decisions), digest(said)]


def _listed(decisions: Sequence[Decision]) -> str:
    lines = {one.line: one for one in decisions}
    shown = [f"{brief(one.id)} (line {line})" for line, one in list(lines.items())[:_SHOWN]]
    return ", ".join(shown) + (", ..." if len(lines) > _SHOWN else "")
