"""Which of a source's other columns `keep=` asks for, and the rows that lack one."""

import functools
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from ttsdata.common.type_checks import check_type
from ttsdata.corpus.arrays import STRING, as_mask
from ttsdata.corpus.finding.subsets import listed
from ttsdata.corpus.rows.kept_types import KeptColumn, in_words, untyped_names
from ttsdata.corpus.rows.roles import plain_name
from ttsdata.corpus.rows.schema import (
    CORPUS_SCHEMA,
    KEPT_PREFIX,
    SKIPPED_SCHEMA,
    CorpusTables,
    as_skipped,
    stacked,
)
from ttsdata.errors import CorpusError, UsageError

Keep = str | Sequence[str] | None
# Goes before the name of a source's column that a standard column has too.
SOURCE_PREFIX = "source_"
_MAX_COLUMNS = 500


def kept_names(keep: Keep) -> tuple[str, ...] | None:
    """The names in `keep=`, or None for all."""
    check_type("keep", keep, Keep)
    asked = keep.split(",") if isinstance(keep, str) else keep or ()
    names = tuple(dict.fromkeys(name.strip() for name in asked if name.strip()))
    for name in names:
        if name in CORPUS_SCHEMA.names:
            raise UsageError(
                f"keep: every corpus has a column {name!r} of its own. Leave it out, or keep "
                f"{SOURCE_PREFIX + name!r} to get the source's column as it is written."
            )
    return None if names == ("all",) else names


class ColumnKeeper:
    """Is shown each header while a corpus is read, and at the end gives the columns their types."""

    def __init__(self, keep: Keep) -> None:
        self.names = kept_names(keep)
        self._others: dict[str, None] = {}  # the columns without a role, in order
        self._of_clips = functools.cache(KeptColumn)
        self._of_skipped = functools.cache(KeptColumn)
        self._types: dict[str, pa.DataType] = {}

    def choose(self, header: Iterable[Any], used: Collection[Any]) -> dict[str, Any]:
        """For each name to keep, its key in this header. `used` are the keys that have a role."""
        keys = {_kept_name(key): key for key in header if _kept_name(key)}
        others = {name: key for name, key in keys.items() if key not in used}
        self._others.update(dict.fromkeys(others))
        if self.names is None:
            if len(self._others) > _MAX_COLUMNS:
                raise CorpusError(
                    f'keep="all" finds more than the limit of {_MAX_COLUMNS} columns. Name them.'
                )
            return others
        alike = {plain_name(name): key for name, key in keys.items()}
        found = {name: keys.get(name, alike.get(plain_name(name))) for name in self.names}
        return {name: key for name, key in found.items() if key is not None}

    def count(self, tables: CorpusTables) -> None:
        for table, column in zip(tables, (self._of_clips, self._of_skipped), strict=True):
            for name in untyped_names(table):
                column(name).count(table)

    def choose_types(self, *, has_clips: bool) -> None:
        """Once every row has been counted."""
        for name in self._others if self.names is None else self.names:
            kind = self._of_clips(name).commonest_type() or self._of_skipped(name).commonest_type()
            if kind is None and self.names is not None and has_clips:
                raise absent_column(name, self._others)
            if kind is not None or self.names is not None:
                self._types[name] = kind or pa.string()

    def typed(self, tables: CorpusTables) -> CorpusTables:
        """With the kept columns in their types. A clip whose cell does not fit is skipped."""
        clips, skipped = tables
        typed, bad = clips.select(CORPUS_SCHEMA.names), skipped.select(SKIPPED_SCHEMA.names)
        causes: dict[int, str] = {}
        for name, kind in self._types.items():
            column, misfits = self._of_clips(name).as_type(clips, kind)
            typed = typed.append_column(name, column)
            of_skipped, _ = self._of_skipped(name).as_type(skipped, kind)
            bad = bad.append_column(KEPT_PREFIX + name, of_skipped)
            for row, value in misfits.items():
                cause = f"is {value}, where most rows have {in_words(kind)}. Correct the cell"
                causes.setdefault(row, f"{name!r} {cause}, or do not keep the column.")
            if self.names is not None:
                causes = _empty_cells(column, name) | causes
        return _without(typed, bad, causes)

    @property
    def unkept(self) -> tuple[str, ...]:
        """The columns of the source that have no role and are not in the table."""
        kept = set(map(plain_name, self._types))
        return tuple(name for name in self._others if plain_name(name) not in kept)


def only_kept(clips: pa.Table, skipped: pa.Table, names: Sequence[str]) -> CorpusTables:
    """Narrow tables that were read already to these kept columns, as reading would have."""
    causes: dict[int, str] = {}
    for name in names:
        causes = _empty_cells(clips[name].combine_chunks(), name) | causes
    return _without(clips.select([*CORPUS_SCHEMA.names, *names]), skipped, causes)


def absent_column(name: str, others: Collection[str]) -> UsageError:
    if plain_name(name) in map(plain_name, others):
        return UsageError(f"keep: the column {name!r} has no text, number or list in any row.")
    return UsageError(
        f"keep: no row has a column {name!r}. "
        + (f"The other columns are: {listed(others)}." if others else "There are no other columns.")
    )


@functools.lru_cache(maxsize=4096, typed=True)
def _kept_name(key: Any) -> str:
    name = str(key).strip().strip('"').replace("\0", "").encode(errors="replace").decode()
    return SOURCE_PREFIX + name if plain_name(name) in CORPUS_SCHEMA.names else name


def _empty_cells(column: pa.Array, name: str) -> dict[int, str]:
    cause = f'{name!r} is missing. Fill it in, or pass keep="all", which allows empty cells.'
    return dict.fromkeys(np.flatnonzero(as_mask(column.is_null())).tolist(), cause)


def _without(clips: pa.Table, skipped: pa.Table, causes: dict[int, str]) -> CorpusTables:
    if not causes:
        return CorpusTables(clips, skipped)
    rows = sorted(causes)
    lost = clips.take(rows)
    messages = [
        f"for {id!r}, the kept column {causes[row]}"
        for id, row in zip(lost["id"].to_pylist(), rows, strict=True)
    ]
    problems = as_skipped(lost, "malformed_row", pa.array(messages, STRING))
    return CorpusTables(
        clips.filter(~np.isin(np.arange(len(clips)), rows)), stacked([skipped, problems])
    )
