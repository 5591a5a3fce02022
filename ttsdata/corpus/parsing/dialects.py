"""How the lines of a list without a header are cut into cells."""

import functools
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ttsdata.corpus.finding.names import is_audio
from ttsdata.corpus.parsing.contents import most
from ttsdata.corpus.parsing.delimited import CELL_LINES, Cells, split_quoted
from ttsdata.corpus.parsing.lines import NumberedLines

_FIRST_MARK = re.compile(r'"[^"\t|]+"( +)"|(?:"[^"\t|]*"|[^\t|;,])+?([\t|;,])')
_INDIC_STOP = re.compile(r"(?<=[\u0900-\u0963\u0966-\u0d7f])( \||\|(?= |$))")


class LineRepair(NamedTuple):
    """Undoes what happened to every line of a file. `warning` tells the user so."""

    apply: Callable[[str], str]
    warning: str


def separator_of(lines: Sequence[str]) -> str | None:
    """The mark that sets a file's name apart in most lines or, for ids, the first one."""
    lines = lines[:200]
    for mark in "\t|;,":
        named = (mark in line and any(map(is_audio, _bare(line.split(mark)))) for line in lines)
        if lines and most(named):
            return mark
    firsts = Counter((m[1] and " ") or m[2] for line in lines if (m := _FIRST_MARK.match(line)))
    mark, count = firsts.most_common(1)[0] if firsts else ("", 0)
    is_usual = 2 * count >= len(lines) > 0
    has_colons = most(bool(re.match(r"[\w./-]+ *:(?![\\/])", line)) for line in lines)
    if lines and has_colons and not (is_usual and mark in "\t|"):
        return ":"
    return mark if is_usual else None


def repair_of(lines: Sequence[str], separator: str) -> LineRepair | None:
    """What a spreadsheet or a keyboard did to a list with bars or tabs."""
    for mark in ",;" if separator in "\t|" else "":
        odd = sum(bool(re.search(rf"[.!?{mark}]{mark}$", line.rstrip())) for line in lines)
        counts = {len(split_quoted(line, mark) or ()) for line in lines}
        if 4 * odd > len(lines) or (odd and len(counts) == 1):
            warning = (
                f"A spreadsheet seems to have filled up the rows with {mark!r}, so that mark is "
                "removed from their ends. Edit such a list in a text editor."
            )
            return LineRepair(functools.partial(_without_filling, mark), warning)
    if separator == "|" and not most(bool(re.match(r"[^|]*( \||\| )", line)) for line in lines):
        stops = (stop for line in lines for stop in _INDIC_STOP.finditer(line.rstrip()))
        if 4 * sum(s[0] != "|" or s.end() < len(s.string) for s in stops) > len(lines):
            warning = "A '|' after a word seems to be typed for a full stop, and is read as '।'."
            return LineRepair(functools.partial(_INDIC_STOP.sub, _as_danda), warning)
    return None


@dataclass(frozen=True)
class PunctuationSplitter:
    """Splits at a comma, semicolon, colon or space, which the text may hold too, quoted or not.

    The mark belongs to the text where a space follows it, unless the file `has_spaces` after
    its separators. Then the last of `width` cells takes the rest of the line. Some
    writers put the mark after the last cell too.
    """

    mark: str
    has_spaces: bool
    width: int
    ends_in_mark: bool = False

    @classmethod
    def for_lines(cls, lines: Sequence[str], mark: str, width: int = 0) -> "PunctuationSplitter":
        has_spaces = most(line.partition(mark)[2].startswith(" ") for line in lines)
        if not width:
            rows = map(cls(mark, has_spaces, 1000).split, (x.rstrip(f"{mark} ") for x in lines))
            widths = sorted(len(row) for row in rows if len(row) > 1) or [2]
            width = 2 if mark == ":" else widths[len(widths) // (20 if has_spaces else 2)]
        ends = (line.rstrip().endswith(mark) for line in lines)
        return cls(mark, has_spaces, width, len(lines) > 1 and most(ends, 0.8))

    def cells(self, lines: NumberedLines) -> Cells:
        return ((number, self.split(line)) for number, line in self._whole_rows(lines))

    def split(self, line: str) -> list[str]:
        cells = self._cells(line.strip().removesuffix(self.mark if self.ends_in_mark else ""))
        padded = rf"(?<={self.mark}) +([^\s{self.mark}]+) +(?={self.mark}|$)"
        if (
            self.mark != " "
            and len(cells) < self.width
            and (tight := re.sub(padded, r"\1", line)) != line
        ):
            return self.split(tight)  # a space on both sides of one word is no punctuation
        return cells

    def _cells(self, line: str) -> list[str]:
        cells: list[str] = []
        at = 0
        while at <= len(line):
            is_last = len(cells) == self.width - 1
            match = _cell(self.mark, self.has_spaces, is_last).match(line, at)
            assert match
            cells.append(match[2] if match[1] is None else match[1].replace('""', '"'))
            at = match.end() + 1
        return cells

    def _whole_rows(self, lines: NumberedLines) -> Iterator[tuple[int, str]]:
        """Join the lines of a quoted cell. One that starts like a row is not part of it."""
        held: list[tuple[int, str]] = []
        for number, line in lines:
            if held and (len(held) > CELL_LINES or any(map(is_audio, _bare(self.split(line))))):
                yield from held
                held = []
            if held and line.count('"') % 2 and f'{self.mark}"' not in line:
                yield held[0][0], "\n".join([*(text for _, text in held), line])
                held = []
            elif held or (line.count('"') % 2 and f'{self.mark}"' in line):
                held.append((number, line))
            else:
                yield number, line
        yield from held


@functools.cache
def _cell(mark: str, has_spaces: bool, is_last: bool) -> re.Pattern[str]:
    if is_last and (has_spaces or mark == ":"):
        end = "$"
    elif is_last:  # nor does it end within 1,000 or at one closing mark
        end = rf"{mark}(?! |$|(?<=\d,)\d)|$"
    else:
        end = f"{mark}|$" if has_spaces or mark in " :" else f"{mark}(?! )|$"
    quoted_end = end if mark == " " else f"{end}|{mark}+$"
    return re.compile(rf' *"((?:[^"]|"")*+)" *?(?={quoted_end})|(.*?)(?={end})', re.DOTALL)


def _bare(cells: Sequence[str]) -> list[str]:
    return [cell.strip(' "') for cell in cells]


def _without_filling(mark: str, line: str) -> str:
    """The spreadsheet cut the line at each mark, and quoted the pieces that needed it."""
    pieces = re.findall(rf'(?:^|{mark})(?:"((?:[^"]|"")*+)"(?={mark}|$)|([^{mark}]*))', line)
    joined = mark.join(plain or quoted.replace('""', '"') for quoted, plain in pieces)
    return joined.rstrip(f"{mark} ")


def _as_danda(stop: re.Match[str]) -> str:
    return stop[0].replace("|", "।")
