"""The columns that `keep=` asks for, each in the type of most of its cells in the whole corpus.

Until all rows are read, a kept column is held as one Arrow column for each type in it.
"""

import functools
import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ttsdata.common.arrays import STRING, as_mask
from ttsdata.common.type_checks import check_type
from ttsdata.corpus.row import listed
from ttsdata.corpus.rows.roles import plain_name
from ttsdata.corpus.rows.schema import CORPUS_SCHEMA, KEPT_PREFIX, SKIPPED_SCHEMA, CorpusTables
from ttsdata.errors import CorpusError, UsageError

Keep = str | Sequence[str] | None
# Goes before the name of a source's column that a standard column has too.
SOURCE_PREFIX = "source_"
_MAX_COLUMNS = 500
_SCALARS = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: pa.string()}
_WORDS = {"bool": "true or false", "double": "a number", "string": "text"}
# Beside Arrow's types: a cell of a text file, and the description of a value that has no type.
_UNREAD = "unread"
_UNFIT = "unfit"
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?", re.ASCII)
_CODE = r"^(0\d+|\d{19,})$"  # digits that would not survive as a number

ByType = dict[str, pa.Array]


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
            for name in _untyped_names(table):
                column(name).count(table)

    def choose_types(self, *, has_clips: bool) -> None:
        """Give each kept column its type, once every row has been counted."""
        for name in self._others if self.names is None else self.names:
            kind = self._of_clips(name).commonest_type() or self._of_skipped(name).commonest_type()
            if kind is None and self.names is not None and has_clips:
                raise absent_column(name, self._others)
            if kind is not None or self.names is not None:
                self._types[name] = kind or pa.string()

    def typed(self, tables: CorpusTables) -> CorpusTables:
        """The tables with typed kept columns. A clip whose cell does not fit is skipped."""
        clips, skipped = tables
        typed = clips.select(CORPUS_SCHEMA.names)
        bad = skipped.select(SKIPPED_SCHEMA.names)
        causes: dict[int, str] = {}
        for name, kind in self._types.items():
            column, misfits = self._of_clips(name).as_type(clips, kind)
            typed = typed.append_column(name, column)
            of_skipped, _ = self._of_skipped(name).as_type(skipped, kind)
            bad = bad.append_column(KEPT_PREFIX + name, of_skipped)
            usual = _WORDS.get(_family(str(kind)), "a list of that kind")
            for row, value in misfits.items():
                cause = f"is {value}, where most rows have {usual}. Correct the cell"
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
    problems = {
        row: ("malformed_row", f"for {clips['id'][row].as_py()!r}, the kept column {cause}")
        for row, cause in causes.items()
    }
    return CorpusTables(clips, skipped).skipping(problems)


class TextCell(str):
    """A cell of a text file, which may spell a number."""

    __slots__ = ()


def with_untyped_columns(table: pa.Table, kept: Sequence[Mapping[str, Any] | None]) -> pa.Table:
    for name in dict.fromkeys(name for cells in filter(None, kept) for name in cells):
        values = [cells.get(name) if cells else None for cells in kept]
        for kind, column in _by_type(values).items():
            table = table.append_column(f"{KEPT_PREFIX}{name}\0{kind}", column)
    return table


def _untyped_names(table: pa.Table) -> set[str]:
    kept = (key for key in table.column_names if key.startswith(KEPT_PREFIX))
    return {key.removeprefix(KEPT_PREFIX).partition("\0")[0] for key in kept}


class KeptColumn:
    """One kept column: `count` is shown every chunk of rows, and then `as_type` converts each."""

    def __init__(self, name: str) -> None:
        self._start = f"{KEPT_PREFIX}{name}\0"
        self._types: dict[str, pa.DataType] = {"string": pa.string()}
        self._typed: Counter[str] = Counter()
        self._spelled: Counter[str] = Counter()  # what the cells of text files look like
        self._text_cells = 0
        self._has_codes = False

    def count(self, table: pa.Table) -> None:
        for kind, cells in self._columns(table):
            is_unread = kind == _UNREAD
            if is_unread:
                self._text_cells += len(cells) - cells.null_count
                self._has_codes |= bool(pc.match_substring_regex(cells, _CODE).true_count)
            counts = self._spelled if is_unread else self._typed
            parts = _read_cells(cells) if is_unread else {kind: cells}
            for name, part in parts.items():
                if part.null_count < len(part):
                    counts[name] += len(part) - part.null_count
                    self._types[name] = part.type

    def commonest_type(self) -> pa.DataType | None:
        """The type of most cells, or None. Whole numbers among fractions are fractions."""
        kinds = self._typed + (Counter(string=self._text_cells) if self._is_text else self._spelled)
        counts: Counter[str] = Counter()
        for kind in kinds.keys() - {_UNFIT}:
            # A list with nothing in it has no say, unless all are so.
            counts[_family(kind)] += 0 if "null" in kind else kinds[kind]
        if not counts:
            return None
        family = max(counts, key=lambda name: (counts[name], name))
        alike = [kind for kind in kinds if _family(kind) == family]
        return self._types[family if family in alike else alike[0]]

    def as_type(self, table: pa.Table, wanted: pa.DataType) -> tuple[pa.Array, dict[int, str]]:
        """The column, and for each row whose cell is of another type, what it holds."""
        parts: list[tuple[str, pa.Array]] = []
        for kind, cells in self._columns(table):
            if kind == _UNREAD and not self._is_text:
                parts += _read_cells(cells).items()
            else:
                parts.append(("string" if kind == _UNREAD else kind, cells))
        column = pa.nulls(len(table), wanted)
        misfits = {}
        for kind, cells in parts:
            is_empty_list = "null" in kind and str(wanted).startswith(kind.partition("null")[0])
            if kind == str(wanted) or _family(kind) == str(wanted) or is_empty_list:
                column = pc.coalesce(column, cells.cast(wanted, safe=False))
            else:
                for row in np.flatnonzero(as_mask(cells.is_valid())).tolist():
                    value = cells[row].as_py()
                    misfits[row] = value if kind == _UNFIT else f"{value!r:.60}"
        return column, misfits

    @property
    def _is_text(self) -> bool:
        """Cells of text files are numbers, truth values or lists only if most spell them."""
        return self._has_codes or 2 * self._spelled["string"] > self._spelled.total()

    def _columns(self, table: pa.Table) -> list[tuple[str, pa.Array]]:
        keys = [key for key in table.column_names if key.startswith(self._start)]
        return [(key.removeprefix(self._start), table[key].combine_chunks()) for key in keys]


def _family(kind: str) -> str:
    return kind.replace("int64", "double")


def _by_type(values: Sequence[Any]) -> ByType:
    cells: dict[str, list[Any]] = defaultdict(lambda: [None] * len(values))
    for row, value in enumerate(values):
        kind, plain = _typed(value)
        if plain is not None:
            cells[kind][row] = plain
    return {k: pa.array(c, STRING if k == _UNREAD else None) for k, c in cells.items()}


def _typed(value: Any) -> tuple[str, Any]:
    """The name of a value's type, and the value as Arrow takes it. An empty cell is None."""
    if isinstance(value, TextCell):
        return _UNREAD, value.strip() or None
    try:
        plain = _plain(value)
        if plain is None or plain != plain or plain == "":
            return "", None
        is_usual = type(plain) in (bool, float) or (type(plain) is str and plain.isascii())
        return str(_SCALARS[type(plain)] if is_usual else pa.array([plain]).type), plain
    except (pa.ArrowException, TypeError, ValueError, OverflowError, RecursionError):
        if isinstance(value, list | Mapping):
            return _UNFIT, f"a {type(value).__name__} of mixed values"
        return _UNFIT, f"{value!a:.60}"


def _plain(value: Any) -> Any:
    """Numbers, texts and lists stay. A date becomes its ISO text, and a mapping its JSON."""
    if value is None or type(value) in _SCALARS:
        return value
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, Mapping):
        return json.dumps(dict(value), ensure_ascii=False, default=_plain)
    if hasattr(value, "isoformat"):
        return value.isoformat()
    if isinstance(value, Decimal):
        return float(value)
    raise TypeError(type(value).__name__)


def _read_cells(cells: pa.Array) -> ByType:
    encoded = cells.dictionary_encode()
    values = [_spelled(cell) for cell in encoded.dictionary.to_pylist()]
    return {kind: part.take(encoded.indices) for kind, part in _by_type(values).items()}


def _spelled(cell: str) -> Any:
    if len(cell) < 40 and _NUMBER.fullmatch(cell):
        return int(cell) if cell.lstrip("+-").isdigit() else float(cell)
    if cell.startswith("["):
        try:
            return json.loads(cell)
        except (ValueError, RecursionError):
            return cell
    return {"true": True, "false": False, "nan": None}.get(cell.lower(), cell)
