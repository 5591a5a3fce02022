"""Tables in text: find the header, split each row, and give each cell its role."""

import csv
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ttsdata.common.arrays import Ints
from ttsdata.corpus.arrays import STRING, as_list, as_mask, masked, unzip
from ttsdata.corpus.finding.audio import AudioFinder
from ttsdata.corpus.finding.names import audio_stem, is_audio
from ttsdata.corpus.parsing.bulk import add_plain_rows, left_by, read_lines
from ttsdata.corpus.parsing.lines import NumberedLines, numbered
from ttsdata.corpus.parsing.scan import FileHead, Scan
from ttsdata.corpus.row import Row
from ttsdata.corpus.rows.kept import TextCell
from ttsdata.corpus.rows.roles import IGNORED, ROLES, ColumnRoles, has_clip_and_text
from ttsdata.errors import CorpusError

_HEADER_WITHIN = 10  # lines
CELL_LINES = 50  # that one quoted cell may span
_DOUBLED = re.compile(r'^ *"([^"]*(?:""[^"]*)+)" *$')
_TIMES = ("duration", "offset", "end")
_DECIMAL_COMMA = re.compile(r" *-?\d+,\d+ *")
_ONE_CELL = re.compile(r'"((?:[^"]|"")*+)" *')
_OPENING = re.compile(r' *"(?:[^"]|"")*+')
_CLOSING = re.compile(r'(?:[^"]|"")++" *')

Cells = Iterator[tuple[int, list[str]]]


@dataclass(frozen=True)
class TableShape:
    """Each column's role, and the header, if there is one. Lines above that are titles."""

    roles: tuple[str, ...]
    header: tuple[str, ...] = ()
    as_written: tuple[str, ...] = ()  # the names by which columns are kept


@dataclass(frozen=True)
class DelimitedFile:
    """A manifest of cells between separators.

    `repair` changes each line before it is split. `mend` is shown the rows before they are read,
    and may change or report them. It must leave alone those that are `width` cells wide and
    plain, as it may not see them; with a width of 0, it sees all. `is_quoted` says that quoting
    may hide a separator. `durations` and `speaker_of` go by the audio cell.
    """

    path: str
    scan: Scan
    finder: AudioFinder
    shape: TableShape
    separator: str
    mend: Callable[[Cells], Cells] = iter
    repair: Callable[[str], str] | None = None
    speaker_of: Callable[[str], str | None] | None = None
    width: int | None = None
    is_quoted: bool = False
    durations: Mapping[str, float] = field(default_factory=dict)

    def mended(self, mend: Callable[[Cells], Cells]) -> "DelimitedFile":
        return replace(self, mend=lambda cells: mend(self.mend(cells)))

    def read_cells(self, cells: Cells) -> None:
        """Read a file whose rows are split already."""
        self._add_each(below_header(self.mend(cells), self.shape))

    def read_lines(self) -> None:
        """Read a file in which each line is a row."""
        is_top = True

        def add_each(lines: NumberedLines) -> None:
            nonlocal is_top
            if self.repair:
                lines = ((number, self.repair(line)) for number, line in lines)
            split = ((number, line.split(self.separator)) for number, line in lines)
            cells = self.mend(unquoted(split, self.separator, whole_rows=self.is_quoted))
            self._add_each(below_header(cells, self.shape) if is_top else cells)
            is_top = False

        def add_many(numbers: Ints, lines: pa.Array) -> Ints:
            if self.repair or self.width == 0:
                return numbers[:0]
            quoting = '"' if self.is_quoted else f'^[^{self.separator}]*"|""|[{self.separator}] *"'
            bare = ~as_mask(pc.match_substring_regex(lines, quoting))
            numbers = numbers[bare]
            lines = masked(lines, bare)
            rows = pc.split_pattern(lines, self.separator)
            width = self.width or len(self.shape.roles)
            whole = as_mask(pc.equal(pc.list_value_length(rows), width))
            return self._add_columns(numbers[whole], unzip(masked(rows, whole), width))

        read_lines(self.path, self.scan, add_each, add_many)

    def read_csv(self) -> None:
        """Read a file with quoting, in which a row may span lines."""
        self.read_cells(quoted_cells(self._csv_lines(), self.path, self.scan, self.separator))

    def _csv_lines(self) -> NumberedLines:
        """The lines left after adding in bulk from blocks in which no cell spans lines."""
        cell = rf'(?:"(?:[^"\n]|"")*"| *(?:[^" \n{self.separator}][^\n{self.separator}]*)?)'
        width = len(self.shape.roles)
        names = list(map(str, range(width)))
        whole_row = rf"^{cell}(?:{self.separator}{cell}){{{width - 1}}}\n$"
        closed_rows = rf"^(?:{cell}[\n{self.separator}])*{cell}$"

        def add_many(numbers: Ints, lines: pa.Array) -> Ints:
            whole = as_mask(pc.match_substring_regex(lines, whole_row))
            if not whole.any():
                return numbers[:0]
            table = pyarrow.csv.read_csv(
                pa.BufferReader(masked(lines, whole).buffers()[2]),
                pyarrow.csv.ReadOptions(use_threads=False, column_names=names),
                pyarrow.csv.ParseOptions(delimiter=self.separator),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, STRING)),
            )
            return self._add_columns(numbers[whole], [c.combine_chunks() for c in table.columns])

        was_closed = False
        for first, block in self.scan.blocks(self.path):
            closed = pc.match_substring_regex(pa.scalar(block, STRING), closed_rows).as_py()
            with self.scan.rows.in_line_order():
                in_bulk = was_closed and closed
                rest = left_by(add_many, first, block) if in_bulk else numbered(first, block)
                yield from self.scan.usable(self.path, rest)
            # A cell that was open before this block has been closed or given up by now.
            was_closed = closed and len(block.split("\n", 2 * CELL_LINES)) > 2 * CELL_LINES

    def _add_each(self, cells: Cells) -> None:
        for row in rows_by_role(self.path, self.scan, cells, self.shape, self.separator):
            if self.durations:
                row.duration = self.durations.get((row.audio or "").strip(), row.duration)
            if self.speaker_of:
                row.speaker = self.speaker_of(row.audio.strip())
            self.scan.rows.add(row, self.finder.locate)

    def _add_columns(self, numbers: Ints, columns: list[pa.Array]) -> Ints:
        if kept_cells(self.scan, self.shape):
            return numbers[:0]
        if self.shape.header:  # files that were joined end to end repeat it
            first = pc.utf8_lower(pc.utf8_trim_whitespace(columns[0]))
            is_row = as_mask(pc.not_equal(first, self.shape.header[0]))
            numbers = numbers[is_row]
            columns = [masked(column, is_row) for column in columns]
        cells = dict(zip(self.shape.roles, columns, strict=False))
        cells.pop(IGNORED, None)
        if self.durations and "audio" in cells:
            names = as_list(pc.utf8_trim_whitespace(cells["audio"]))
            cells["duration"] = pa.array(list(map(self.durations.get, names)), pa.float64())
        place = self.scan.place(self.path)
        return add_plain_rows(self.scan.rows, self.finder, place, numbers, cells)


def find_header(head: FileHead, separator: str) -> TableShape | None:
    for line in head.lines[:_HEADER_WITHIN]:
        names = _names(line.split(separator))
        found = head.columns.match(names)
        if has_clip_and_text(found) and not any(map(is_audio, names)):
            if cause := head.columns.lacking(names):
                raise CorpusError(f"{head.path}: {cause}")
            role_at = {names.index(name): role for role, name in found.items()}
            roles = tuple(role_at.get(index, IGNORED) for index in range(len(names)))
            return TableShape(head.columns.order or roles, names, tuple(line.split(separator)))
    return None


def refuse_header(head: FileHead, separator: str) -> CorpusError:
    """The error for a table whose columns have no known roles."""
    first = max(head.lines[:_HEADER_WITHIN], key=lambda line: separator in line)
    cause = ColumnRoles(names=head.columns.names).lacking(_names(first.split(separator)))
    return CorpusError(f"{head.path}: {cause}")


def _names(cells: Iterable[str]) -> tuple[str, ...]:
    return tuple(cell.strip().strip('"').lower() for cell in cells)


def is_all_quoted(head: FileHead, separator: str) -> bool:
    mark = re.escape(separator)
    return any(re.match(f'"[^"{mark}]+"{mark}', line) for line in head.lines[:_HEADER_WITHIN])


def unquoted(cells: Cells, separator: str, *, whole_rows: bool) -> Cells:
    """Undo the quoting of a spreadsheet, and leave alone the quotation marks of speech.

    Speech never doubles them. Only with `whole_rows` may quoting hide a separator.
    """
    mark = re.escape(separator)
    quoted = re.compile(f'^"|{mark}"[^"{mark}]*(?:""|{mark})')
    for number, row in _with_line_breaks(cells, separator):
        line = separator.join(row)
        if '"' not in line:
            pass
        elif "\n" in line:
            row = split_quoted(line, separator) or row
        elif whole := _ONE_CELL.fullmatch(line):  # a spreadsheet that did not know the separator
            row = whole[1].replace('""', '"').split(separator)
        elif whole_rows and quoted.search(line):
            row = split_quoted(line, separator) or row
        elif '""' in line:
            row = [_DOUBLED.sub(lambda cell: cell[1].replace('""', '"'), cell) for cell in row]
        yield number, row


def _with_line_breaks(cells: Cells, separator: str) -> Cells:
    """Join the lines of a quoted cell.

    Speech leaves quotation marks open too, but then the next line starts with a clip's name.
    """
    held: list[tuple[int, list[str]]] = []
    for number, row in cells:
        if not held and '"' not in row[-1]:
            yield number, row
            continue
        is_near = 0 < len(held) <= CELL_LINES and number == held[-1][0] + 1
        if is_near and _CLOSING.fullmatch(row[0]):
            lines = [separator.join(part) for _, part in (*held, (number, row))]
            yield held[0][0], "\n".join(lines).split(separator)
            held = []
        elif is_near and len(row) == 1 and not _ONE_CELL.fullmatch(row[0]):
            held.append((number, row))
        else:
            yield from held
            held = [(number, row)] if _OPENING.fullmatch(row[-1]) else []
            if not held:
                yield number, row
    yield from held


def quoted_cells(lines: NumberedLines, path: str, scan: Scan, separator: str) -> Cells:
    """Rows of CSV. A quotation mark left open spoils its own row and not those that follow."""
    held: list[tuple[int, str]] = []

    def give_up() -> Cells:
        cause = 'a quotation mark is not closed, or one inside a cell is not doubled ("").'
        scan.rows.malformed(f"{scan.place(path)}, line {held[0][0]}", cause)
        yield from ((number, line.split(separator)) for number, line in held[1:])
        held.clear()

    for number, line in lines:
        if held and (number - held[0][0] > CELL_LINES or _names_audio(line, held, separator)):
            yield from give_up()
        if not held and '"' not in line:
            yield number, line.split(separator)
        elif not held and (cells := split_quoted(line, separator)):
            yield number, cells
        else:
            held.append((number, line))
            by_number = dict(held)
            text = "\n".join(by_number.get(n, "") for n in range(held[0][0], number + 1))
            if cells := split_quoted(text, separator):
                yield held[0][0], cells
                held.clear()
    if held:
        yield from give_up()


def _names_audio(line: str, held: list[tuple[int, str]], separator: str) -> bool:
    """Whether a line is a row of its own, and not the rest of the cell that is still open."""
    outside = line
    if not any(map(is_audio, _names(held[0][1].split(separator)))) and line.count('"') % 2:
        outside = line.partition('"')[0]  # the open row's own file name may be yet to come
    return any(map(is_audio, _names(outside.split(separator))))


def split_quoted(text: str, separator: str) -> list[str] | None:
    """The cells of one CSV row, or None if its quotation marks do not pair."""
    try:
        return next(csv.reader((text,), delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        tight = re.sub(f'" +(?={re.escape(separator)}|$)', '"', text)
        return None if tight == text else split_quoted(tight, separator)


def below_header(cells: Cells, shape: TableShape) -> Cells:
    if shape.header:
        next((row for _, row in cells if _names(row) == shape.header), None)
    return cells


def kept_cells(scan: Scan, shape: TableShape) -> dict[str, int]:
    """For each column to keep, where it is in a row."""
    names = shape.as_written
    columns = zip(names, shape.roles, strict=False)
    used = [name for name, role in columns if role not in (IGNORED, "split")]
    chosen = scan.keeper.choose(names[: len(shape.roles)], used)
    return {name: names.index(key) for name, key in chosen.items()}


def rows_by_role(
    path: str, scan: Scan, cells: Cells, shape: TableShape, separator: str
) -> Iterator[Row]:
    """The rows that have the right number of cells. The others are reported."""
    roles = shape.roles
    width = len(shape.roles)
    place = scan.place(path)
    pick = operator.itemgetter(*(roles.index(role) if role in roles else -1 for role in ROLES))
    needed = 1 + max(i for i, role in enumerate(roles) if role not in (IGNORED, "normalized_text"))
    kept = kept_cells(scan, shape)
    # Spreadsheets separate with something else where they write 2,5 for two and a half.
    times = {at for at, role in enumerate(roles) if role in _TIMES and separator != ","}
    numbers = times.union(kept.values() if separator == ";" else ())
    first_name = shape.header[0] if shape.header else None
    for number, row in cells:
        first = row[0].strip()
        if not first and not "".join(row).strip():
            continue
        if first_name and first.lower() == first_name and _names(row) == shape.header:
            continue
        if number == 1 and first.startswith("sep=") and len(first) < 6:  # a hint for Excel
            continue
        where = f"{place}, line {number}"
        if len(row) != width:
            if len(row) < needed or "".join(row[width:]).strip():
                cause = (
                    f"expected {width} columns ({separator.join(roles)!r}) and found {len(row)}. "
                    + (f"Is there a {separator!r} in the text?" if len(row) > width else "")
                )
                scan.rows.malformed(where, cause.strip(), id_in(row, roles))
                continue
            row = (row + [""] * width)[:width]
        for at in numbers:
            if "," in row[at] and _DECIMAL_COMMA.fullmatch(row[at]):
                row[at] = row[at].replace(",", ".")
        others = {name: TextCell(row[at]) for name, at in kept.items()} if kept else None
        yield Row(where, *pick([*row, None]), others)  # type: ignore[call-arg]


def id_in(row: list[str], roles: tuple[str, ...]) -> str:
    """A broken row's id, as far as it can be told."""
    index = roles.index("id" if "id" in roles else "audio")
    name = row[index].strip() if index < len(row) else ""
    return audio_stem(name.replace("\\", "/").rpartition("/")[2]) if len(name) < 200 else ""
