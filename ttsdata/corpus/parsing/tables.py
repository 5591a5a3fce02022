"""Read a table whose audio is paths: row by row, and in bulk once it proves to be large."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ttsdata.corpus.arrays import STRING, Numbers, as_list, as_mask, masked, unzip
from ttsdata.corpus.finding.audio import AudioFinder
from ttsdata.corpus.parsing.delimited import (
    CELL_LINES,
    Cells,
    TableShape,
    below_header,
    kept_cells,
    quoted_cells,
    rows_by_role,
    unquoted,
)
from ttsdata.corpus.parsing.lines import NumberedLines, numbered
from ttsdata.corpus.rows.bulk import add_plain_rows, left_by, read_lines
from ttsdata.corpus.rows.interpreter import add_row
from ttsdata.corpus.rows.roles import IGNORED
from ttsdata.corpus.scan import Scan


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

        def add_many(numbers: Numbers, lines: pa.Array) -> Numbers:
            if self.repair or self.width == 0:
                return numbers[:0]
            quoting = '"' if self.is_quoted else f'^[^{self.separator}]*"|""|[{self.separator}] *"'
            bare = ~as_mask(pc.match_substring_regex(lines, quoting))
            numbers, lines = numbers[bare], masked(lines, bare)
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

        def add_many(numbers: Numbers, lines: pa.Array) -> Numbers:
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
                rest = (
                    left_by(add_many, first, block)
                    if was_closed and closed
                    else numbered(first, block)
                )
                yield from self.scan.usable(self.path, rest)
            # A cell that was open before this block has been closed or given up by now.
            was_closed = closed and len(block.split("\n", 2 * CELL_LINES)) > 2 * CELL_LINES

    def _add_each(self, cells: Cells) -> None:
        for row in rows_by_role(self.path, self.scan, cells, self.shape, self.separator):
            if self.durations:
                row.duration = self.durations.get((row.audio or "").strip(), row.duration)
            if self.speaker_of:
                row.speaker = self.speaker_of(row.audio.strip())
            add_row(self.scan.rows, row, self.finder.locate)

    def _add_columns(self, numbers: Numbers, columns: list[pa.Array]) -> Numbers:
        if kept_cells(self.scan, self.shape):
            return numbers[:0]
        if self.shape.header:  # files that were joined end to end repeat it
            first = pc.utf8_lower(pc.utf8_trim_whitespace(columns[0]))
            is_row = as_mask(pc.not_equal(first, self.shape.header[0]))
            numbers, columns = numbers[is_row], [masked(column, is_row) for column in columns]
        cells = dict(zip(self.shape.roles, columns, strict=False))
        cells.pop(IGNORED, None)
        if self.durations and "audio" in cells:
            names = as_list(pc.utf8_trim_whitespace(cells["audio"]))
            cells["duration"] = pa.array(list(map(self.durations.get, names)), pa.float64())
        place = self.scan.place(self.path)
        return add_plain_rows(self.scan.rows, self.finder, place, numbers, cells)
