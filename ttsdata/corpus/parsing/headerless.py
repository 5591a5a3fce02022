"""Lists without a header: how their lines are cut into cells, and what each column holds."""

import functools
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from unicodedata import normalize

from ttsdata.common.languages import base_language
from ttsdata.corpus.finding.names import is_audio
from ttsdata.corpus.parsing.delimited import CELL_LINES, Cells, split_quoted
from ttsdata.corpus.parsing.lines import NumberedLines
from ttsdata.corpus.rows.roles import IGNORED

_FIRST_MARK = re.compile(r'"[^"\t|]+"( +)"|(?:"[^"\t|]*"|[^\t|;,])+?([\t|;,])')
_INDIC_STOP = re.compile(r"(?<=[\u0900-\u0963\u0966-\u0d7f])( \||\|(?= |$))")
Roles = tuple[str, ...]
Column = Sequence[str]

# The third cell may be empty or absent.
TWO_TEXTS = ("audio", "text", "normalized_text")
_SPEAKER_FIRST = ("audio", "speaker", "text")
_SPEAKER_LAST = ("audio", "text", "speaker")

_NUMBER = re.compile(r"\d+([.,]\d+([eE][-+]?\d\d?)?)?")
_SENTENCE_END = re.compile(r"([.!?,;:…。！？，؟।]['\"”’)]*|\[[A-Z]{2}\])$")
_SCRIPT_WITHOUT_SPACES = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3040-\u9fff]{5}")
# Cells that are neither text nor speaker: numbers in a row, letters between bars, and genders.
_OTHER = re.compile(r"\d+( \d+)+|(\S+ )*\|( \S+)* \||(?i:male|female|other)|\d+[-/:]\d+[-/:]\d.*")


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
    matches = filter(None, map(_FIRST_MARK.match, lines))
    firsts = Counter(" " if match[1] else match[2] for match in matches)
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
        tight = (
            re.sub(padded, r"\1", line) if self.mark != " " and len(cells) < self.width else line
        )
        if tight != line:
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


def possible_roles(
    rows: Sequence[Sequence[str]], is_clip: Callable[[str], bool], *, is_ljspeech: bool
) -> list[Roles]:
    """Every reading of these rows that their cells allow. One means that it is certain.

    `is_clip` says whether an id has an audio file. In LJSpeech's file, two sentences of like
    length are a text and its normalised form.
    """
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return [TWO_TEXTS]
    width = max(widths, key=lambda width: (widths[width], -width))
    if width < 4 or widths[2] + widths[3] >= widths.total() / 2:
        width = 2 if widths[2] >= 0.66 * widths.total() or not widths[3] else 3
    columns = list(zip(*(row for row in rows if len(row) == width), strict=True))
    audio = [at for at, cells in enumerate(columns) if most(map(is_audio, cells))]
    if not audio and not all(most(" " in cell for cell in cells) for cells in columns[1:]):
        audio = [at for at, cells in enumerate(columns) if most(map(is_clip, cells[:20]))][:1]
    audio = audio or [0]
    if width == 2:
        return [TWO_TEXTS] if audio == [0] else [("text", "audio")] if audio == [1] else []
    if width == 3 and audio == [0] and not any(_is_measure(c, columns) for c in columns[1:]):
        return _of_three(columns[1], columns[2], is_ljspeech=is_ljspeech)
    return [roles for at in audio for roles in _of_many(columns, at, audio)]


def most(facts: Iterable[bool], share: float = 0.5) -> bool:
    """Whether at least this share of the facts are true."""
    told = list(facts)
    return sum(told) >= share * len(told)


def is_respelling(raw: str, spoken: str) -> bool:
    """Whether `spoken` keeps half of the words of `raw`, not counting numbers."""
    if _SCRIPT_WITHOUT_SPACES.search(raw):
        return most(letter in spoken for letter in raw if letter.isalpha())
    kept = set(_words(spoken))
    return most(word in kept for word in _words(raw) if word.isalpha())


def are_languages(cells: Column) -> bool:
    """Codes of two letters, with a region or not, of languages that CLDR knows."""
    from babel.localedata import exists

    def is_code(cell: str) -> bool:
        is_like_one = re.fullmatch(r"([a-z]{2}|[A-Z]{2}|yue|YUE|cmn)([-_][A-Za-z]+)*", cell)
        return bool(is_like_one) and exists(base_language(cell))

    return most((is_code(cell) for cell in set(cells) if cell), 0.7) and any(cells)


def _of_three(second: Column, third: Column, *, is_ljspeech: bool) -> list[Roles]:
    pairs = [pair for pair in zip(second, third, strict=True) if pair[0]]
    if not pairs or most(_words(b) == _words(c) for b, c in pairs):
        return [TWO_TEXTS]
    second, third = zip(*pairs, strict=True)
    second_names = _are_names(second, third)
    third_names = _are_names(third, second)
    if second_names and third_names:
        return [_SPEAKER_FIRST, _SPEAKER_LAST, TWO_TEXTS]
    if second_names or third_names:
        return [_SPEAKER_FIRST if second_names else _SPEAKER_LAST]
    if most(is_respelling(b, c) for b, c in pairs):
        return [TWO_TEXTS]
    repeated = {_SPEAKER_FIRST: _repeats(second, third), _SPEAKER_LAST: _repeats(third, second)}
    is_alike = most(len(b) < 2 * len(c) < 4 * len(b) for b, c in pairs)
    if is_ljspeech and is_alike and not any(repeated.values()):
        return [TWO_TEXTS]
    return [
        _SPEAKER_LAST if repeated[_SPEAKER_LAST] else ("audio", "text", IGNORED),
        _SPEAKER_FIRST if repeated[_SPEAKER_FIRST] else ("audio", IGNORED, "text"),
    ]


def _of_many(columns: Sequence[Column], audio: int, not_text: Sequence[int]) -> list[Roles]:
    """Take out the columns that their form gives away, and choose among the rest."""
    rest = {
        at: cells
        for at, cells in enumerate(columns)
        if at not in not_text and any(cells) and not most(map(bool, map(_OTHER.fullmatch, cells)))
    }
    times = [at for at, cells in rest.items() if _are_seconds(cells)]
    rest = {at: cells for at, cells in rest.items() if not _is_measure(cells, columns)}
    numbers = [at for at, cells in rest.items() if _are_whole_numbers(cells)]
    words = [at for at in rest if at not in numbers]
    known = {audio: "audio"}
    if codes := [at for at in words if are_languages(rest[at]) and len(words) > 1]:
        known[codes[-1]] = "language"
        words.remove(codes[-1])
    names = [at for at in words if _are_names(rest[at], columns[audio])]
    sentences = [at for at in words if at not in names]
    found = []
    for texts in _texts(columns, sentences) if sentences else [{at: "text"} for at in names]:
        near = (audio - 1, audio + 1, min(texts) - 1, max(texts) + 1)
        speakers = [
            at
            for at in sorted([*names, *(at for at in numbers if at in near)])
            if at not in texts and (at > audio or _may_lead(columns[at], len(columns)))
        ]
        for speaker in [{at: "speaker"} for at in speakers] or [{}]:
            for timing in _timings(columns, times, numbers, audio):
                roles = known | texts | speaker | timing
                found.append(tuple(roles.get(at, IGNORED) for at in range(len(columns))))
    return list(dict.fromkeys(found))


def _texts(columns: Sequence[Column], sentences: list[int]) -> list[dict[int, str]]:
    """The text and perhaps its normalised form. Translations and plainer copies may follow."""
    first, *others = sentences
    raw = columns[first]
    if not others or (
        most(map(_is_bare, columns[others[0]]), 0.8) and not most(map(_is_bare, raw))
    ):
        return [{first: "text"}]
    if most(map(_is_romanized, columns[others[0]])) and not most(map(str.isascii, raw)):
        return [{first: "text"}]
    if most(map(is_respelling, raw, columns[others[0]])):
        return [{first: "text", others[0]: "normalized_text"}]
    return [{at: "text"} for at in sentences]


def _timings(
    columns: Sequence[Column], times: list[int], numbers: list[int], audio: int
) -> list[dict[int, str]]:
    """Each reading of the times. Two may cut a slice, or tell where a clip was cut from."""
    is_shared = len(set(columns[audio])) < len(columns[audio])
    times = sorted(times + numbers) if is_shared and len(times) < 2 else times
    if len(times) < 2:
        return [{at: "duration" for at in times if at not in numbers}]
    start, second = times[:2]
    found = [{start: "offset", second: "duration"}]
    spans = zip(columns[start], columns[second], strict=True)
    if most((_number(a) < _number(b) for a, b in spans), 0.9):
        found.append({start: "offset", second: "end"})
    elif is_shared:
        return found if start not in numbers else [{}]
    return found if is_shared else [*found, {}]


def _may_lead(cells: Column, width: int) -> bool:
    """Whether a column before the audio is the speaker's, and not an id or a row's number."""
    if _are_whole_numbers(cells):
        return width < 5 and 2 * len(set(cells)) <= len(cells)
    return 2 * len(set(cells)) <= len(cells) or not re.search(r"\d", "".join(cells))


def _is_measure(cells: Column, columns: Sequence[Column]) -> bool:
    """Seconds, or the length of another column's text."""
    return _are_seconds(cells) or (
        _are_whole_numbers(cells)
        and any(
            most((abs(_number(n) - len(text)) <= len(text) // 12 for n, text in pairs), 0.8)
            for pairs in (zip(cells, texts, strict=True) for texts in columns)
        )
        and max(map(_number, cells)) > 5
    )


def _are_seconds(cells: Column) -> bool:
    """Numbers with a fraction. Those that all end in .0 are whole ones that went through pandas."""
    filled = [normalize("NFKC", cell) for cell in cells if cell]
    fractions = (
        _NUMBER.fullmatch(cell) and not re.fullmatch(r"\d+([.,]0)?", cell) for cell in filled
    )
    return most((bool(_NUMBER.fullmatch(cell)) for cell in filled), 0.6) and any(fractions)


def _are_whole_numbers(cells: Column) -> bool:
    return most((cell.removesuffix(".0").isdecimal() for cell in cells), 0.9)


def _number(cell: str) -> float:
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else math.nan


def _is_bare(text: str) -> bool:
    return text == text.lower() and not _SENTENCE_END.search(text)


def _is_romanized(text: str) -> bool:
    """Latin letters with Chinese or Japanese punctuation, which no translation has."""
    letters = "".join(_words(text))
    return bool(re.search("[。、，！？]", text)) and max(letters, default="") < "\u0370"


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", normalize("NFC", text).casefold())


def _are_names(cells: Column, others: Column) -> bool:
    """Whether a column holds speakers: its cells look like names, or are short and repeat."""
    repeats = _repeats(cells, others)
    return most((_is_name(cell, repeats=repeats) for cell in cells), 0.8)


def _repeats(cells: Column, others: Column) -> bool:
    return 2 * len(set(cells)) <= len(set(others))


def _is_name(cell: str, *, repeats: bool) -> bool:
    words = len(cell.split())
    if words > 4 or _SENTENCE_END.search(cell):
        return False
    return repeats or cell.istitle() or (words == 1 and not _SCRIPT_WITHOUT_SPACES.search(cell))


def are_few_names(cells: Column) -> bool:
    return len(cells) > 3 and 2 * len(set(cells)) <= len(cells) and may_be_names(cells)


def may_be_names(cells: Column) -> bool:
    return bool(cells) and most((_is_name(cell, repeats=False) for cell in cells), 0.8)
