"""Tables in text: find the header, split each row, and give each cell its role."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, repeat
from typing import Any

from ttsdata.corpus.finding.audio import AudioFinder
from ttsdata.corpus.finding.names import audio_stem, is_audio
from ttsdata.corpus.parsing.lines import NumberedLines
from ttsdata.corpus.parsing.scan import FileHead, Scan
from ttsdata.corpus.row import Row
from ttsdata.corpus.rows.kept import TextCell
from ttsdata.corpus.rows.plain import add_plain
from ttsdata.corpus.rows.roles import IGNORED, ROLES, ColumnRoles, has_clip_and_text
from ttsdata.errors import CorpusError

_HEADER_WITHIN = 10  # lines
CELL_LINES = 50  # that one quoted cell may span
_RUN = 256  # rows that are offered to the short cut together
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


def line_cells(lines: NumberedLines, separator: str, *, is_quoted: bool) -> Cells:
    """Undo the quoting of a spreadsheet, and leave alone the quotation marks of speech.

    Speech never doubles them. Only in a file that `is_quoted` may quoting hide a separator.
    """
    mark = re.escape(separator)
    quoted = re.compile(f'^"|{mark}"[^"{mark}]*(?:""|{mark})')
    for number, line in _with_line_breaks(lines, separator):
        row = line.split(separator)
        if '"' not in line:
            pass
        elif "\n" in line:
            row = split_quoted(line, separator) or row
        elif whole := _ONE_CELL.fullmatch(line):  # a spreadsheet that did not know the separator
            row = whole[1].replace('""', '"').split(separator)
        elif is_quoted and quoted.search(line):
            row = split_quoted(line, separator) or row
        elif '""' in line:
            row = [_DOUBLED.sub(lambda cell: cell[1].replace('""', '"'), cell) for cell in row]
        yield number, row


def _with_line_breaks(lines: NumberedLines, separator: str) -> NumberedLines:
    """Join the lines of a quoted cell.

    Speech leaves quotation marks open too, but then the next line starts with a clip's name.
    """
    held: list[tuple[int, str]] = []
    for number, line in lines:
        if not held and '"' not in line:
            yield number, line
            continue
        is_near = 0 < len(held) <= CELL_LINES and number == held[-1][0] + 1
        if is_near and _CLOSING.fullmatch(line.partition(separator)[0]):
            yield held[0][0], "\n".join([*(text for _, text in held), line])
            held = []
        elif is_near and separator not in line and not _ONE_CELL.fullmatch(line):
            held.append((number, line))
        else:
            yield from held
            held = [(number, line)] if _OPENING.fullmatch(line.rpartition(separator)[2]) else []
            if not held:
                yield number, line
    yield from held


def csv_cells(path: str, scan: Scan, separator: str) -> Cells:
    """Rows of CSV. A quotation mark left open spoils its own row and not those that follow."""
    held: list[tuple[int, str]] = []

    def give_up() -> Cells:
        cause = 'a quotation mark is not closed, or one inside a cell is not doubled ("").'
        scan.rows.malformed(f"{scan.place(path)}, line {held[0][0]}", cause)
        yield from ((number, line.split(separator)) for number, line in held[1:])
        held.clear()

    for number, line in scan.lines(path):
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


def read_cells(
    path: str,
    scan: Scan,
    cells: Cells,
    shape: TableShape,
    separator: str,
    finder: AudioFinder,
    **derived: Callable[[str], Any],
) -> None:
    """Add the rows below the header. For a role in `derived`, that is asked with the audio cell."""
    roles = shape.roles
    names = shape.as_written[: len(roles)]
    used = [name for at, name in enumerate(names) if roles[at] not in (IGNORED, "split")]
    kept = {name: names.index(key) for name, key in scan.keeper.choose(names, used).items()}
    # Spreadsheets separate with something else where they write 2,5 for two and a half.
    numbers = {at for at, role in enumerate(roles) if role in _TIMES and separator != ","}
    numbers.update(kept.values() if separator == ";" else ())
    place = scan.place(path)
    rows = _whole_rows(place, scan, cells, shape, separator)
    while run := dict(islice(rows, _RUN)):
        written: list[Sequence[str]] = list(zip(*run.values(), strict=True))
        for at in numbers:
            written[at] = list(map(_with_decimal_point, written[at]))
        columns: dict[str, Sequence[Any]] = dict(zip(roles, written, strict=True))
        columns.pop(IGNORED, None)
        for role, of_audio in derived.items():
            names_of_audio = map(str.strip, columns.get("audio") or columns["id"])
            columns[role] = list(map(of_audio, names_of_audio))
        if kept or not add_plain(scan.rows, place, run, columns, finder):
            places = (f"{place}, line {number}" for number in run)
            in_order = (columns.get(role, repeat(None)) for role in ROLES)
            for number, row in enumerate(map(Row, places, *in_order)):
                if kept:
                    row.kept = {name: TextCell(written[at][number]) for name, at in kept.items()}
                scan.rows.add(row, finder.locate)


def _with_decimal_point(cell: str) -> str:
    return cell.replace(",", ".") if "," in cell and _DECIMAL_COMMA.fullmatch(cell) else cell


def _whole_rows(place: str, scan: Scan, cells: Cells, shape: TableShape, separator: str) -> Cells:
    """The rows below the header, with a cell for each role. Those that cannot be are reported."""
    roles = shape.roles
    width = len(roles)
    needed = 1 + max(i for i, role in enumerate(roles) if role not in (IGNORED, "normalized_text"))
    header = shape.header
    if header:
        next((row for _, row in cells if _names(row) == header), None)
    for number, row in cells:
        first = row[0].strip()
        if not first and not "".join(row).strip():
            continue
        if header and first.lower() == header[0] and _names(row) == header:
            continue
        if number == 1 and first.startswith("sep=") and len(first) < 6:  # a hint for Excel
            continue
        if len(row) == width:
            yield number, row
        elif len(row) >= needed and not "".join(row[width:]).strip():
            yield number, (row + [""] * width)[:width]
        else:
            cause = f"expected {width} columns ({separator.join(roles)!r}) and found {len(row)}."
            if len(row) > width:
                cause += f" Is there a {separator!r} in the text?"
            scan.rows.malformed(f"{place}, line {number}", cause, id_in(row, roles))


def tabbed_cells(head: FileHead, scan: Scan) -> Cells:
    """The cells of a file with tabs, whose publisher quotes nothing."""
    return line_cells(scan.lines(head.path), "\t", is_quoted=is_all_quoted(head, "\t"))


def id_in(row: list[str], roles: tuple[str, ...]) -> str:
    """A broken row's id, as far as it can be told."""
    index = roles.index("id" if "id" in roles else "audio")
    name = row[index].strip() if index < len(row) else ""
    return audio_stem(name.replace("\\", "/").rpartition("/")[2]) if len(name) < 200 else ""
