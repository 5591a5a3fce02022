"""`select=` across a list or a Mix, whose datasets show other names than the sources have."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence, Sized
from typing import Any, NamedTuple, Self
from unicodedata import normalize

import pyarrow as pa
import pyarrow.compute as pc

from ttsdata.common.arrays import STRING
from ttsdata.corpus.rows.schema import CorpusTables
from ttsdata.corpus.selection import Filter, Selection
from ttsdata.errors import UsageError

#: The conditions that take names, and their columns.
NAMED = {"speakers": "speaker", "exclude_ids": "id"}


class Member(NamedTuple):
    """A corpus or a store: its source's name in a Mix, and its own in a list. Either may be ""."""

    source: str
    name: str

    @classmethod
    def among(cls, listed: Sized, name: str, *, source: str) -> Self:
        """Return the member of this name in a list. One that is alone has no name."""
        return cls(source, name if len(listed) > 1 else "")

    def own_names(self, shown: str) -> list[str]:
        """Return what a dataset's id or speaker may be called here, the shortest first."""
        names = [shown]
        for prefix in filter(None, self):
            names.insert(0, names[0].removeprefix(f"{prefix}/"))
        return names


Members = Mapping[Member, Sequence[CorpusTables]]


def filters_for(select: Mapping[str, Any], members: Members) -> dict[Member, Filter]:
    """Return the selection of each member. A name need only be in one of them."""
    whole = list(itertools.chain(*members.values()))
    for source, _ in members:
        if source and f'"{source}/' in str(select.get("where")):
            raise UsageError(
                f"where= sees each source's own ids and speakers, without {source + '/'!r} before "
                f"them. Give such names as speakers= or exclude_ids=."
            )
    own: dict[Member, dict[str, Any]] = {member: {} for member in members}
    for key in NAMED:
        if select.get(key) is not None:
            names = [normalize("NFC", str(name)) for name in select[key]]
            found = _speakers(names, members) if key == "speakers" else _ids(names, members)
            strangers: Any = [name for name in names if not found[name]]
            Selection(**{key: strangers}).filter_for(whole)  # which refuses them, or warns
            for member in members:
                taken = [one[member] for one in found.values() if member in one]
                own[member][key] = None if None in taken else taken
    others = Selection(**{**select, **dict.fromkeys(NAMED)}).filter_for(whole)
    return {
        member: functools.partial(_both, Selection(**own[member]).filter_for(parts), others)
        for member, parts in members.items()
    }


def _both(first: Filter, second: Filter, tables: CorpusTables) -> CorpusTables:
    return second(first(tables))


def _speakers(names: list[str], members: Members) -> dict[str, dict[Member, str | None]]:
    """Return who is meant in each member. None is a member that names nobody, by its own name."""
    found: dict[str, dict[Member, str | None]] = {name: {} for name in names}
    for member, parts in members.items():
        columns = (table["speaker"].unique().to_pylist() for table in itertools.chain(*parts))
        held = set().union(*columns)
        for name in names:
            if own := next(filter(held.__contains__, member.own_names(name)), None):
                found[name][member] = own
            elif held == {None} and name and name in (member.name, "/".join(filter(None, member))):
                found[name][member] = None
    return found


def _ids(names: list[str], members: Members) -> dict[str, dict[Member, str | None]]:
    """Return the clip that is meant in each member.

    Where a list has an id twice, it is the first clip's, as in `read_corpus`. The second is meant
    by its member's name and the id, unless it is the same audio.
    """
    found: dict[str, dict[Member, str | None]] = defaultdict(dict)
    first_audio: dict[tuple[str, str], Any] = {}
    for member, parts in members.items():
        spellings = [member.own_names(name) for name in names]
        held = _audio_by_id(parts, pa.array(itertools.chain(*spellings), STRING))
        for name, own in zip(names, spellings, strict=True):
            id = next(filter(held.__contains__, own), None)
            if id is None:
                continue
            audio = held[id]
            if audio is None or audio == first_audio.setdefault((member.source, name), audio):
                found[name][member] = id
    return found


def _audio_by_id(parts: Sequence[CorpusTables], ids: pa.Array) -> dict[str, Any]:
    """Return those of the ids that are there. A skipped row has None."""
    found: dict[str, Any] = {}
    for clips, skipped in parts:
        for id in skipped["id"].filter(pc.is_in(skipped["id"], ids)).to_pylist():
            found.setdefault(id, None)
        own = clips.select(["id", "audio"]).filter(pc.is_in(clips["id"], ids))
        found.update(zip(*own.to_pydict().values(), strict=True))
    return found
