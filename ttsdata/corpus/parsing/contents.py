"""Tell what the columns of a list without a header are, by their contents."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from unicodedata import normalize

from ttsdata.common.languages import base_language
from ttsdata.corpus.finding.names import is_audio
from ttsdata.corpus.rows.roles import IGNORED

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
    audio = [at for at, cells in enumerate(columns) if most(map(is_audio, cells))] or [
        next((at for at, cells in enumerate(columns) if most(map(is_clip, cells[:20]))), 0)
    ]
    if width == 2:
        return [TWO_TEXTS] if audio == [0] else [("text", "audio")] if audio == [1] else []
    if width == 3 and audio == [0] and not any(_is_measure(c, columns) for c in columns[1:]):
        return _of_three(columns[1], columns[2], is_ljspeech)
    return [roles for at in audio for roles in _of_many(columns, at, audio)]


def most(facts: Iterable[bool], share: float = 0.5) -> bool:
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


def _of_three(second: Column, third: Column, is_ljspeech: bool) -> list[Roles]:
    pairs = [pair for pair in zip(second, third, strict=True) if pair[0]]
    if not pairs or most(_words(b) == _words(c) for b, c in pairs):
        return [TWO_TEXTS]
    second, third = zip(*pairs, strict=True)
    are_names = _are_names(second, third), _are_names(third, second)
    if are_names == (True, True):
        return [_SPEAKER_FIRST, _SPEAKER_LAST, TWO_TEXTS]
    if any(are_names):
        return [_SPEAKER_FIRST if are_names[0] else _SPEAKER_LAST]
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
    """Two times may cut a slice, or tell where a clip was cut from. Only the user knows."""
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
    repeat = _repeats(cells, others)
    return most((_is_name(cell, repeat) for cell in cells), 0.8)


def _repeats(cells: Column, others: Column) -> bool:
    return 2 * len(set(cells)) <= len(set(others))


def _is_name(cell: str, repeats: bool) -> bool:
    words = len(cell.split())
    if words > 4 or _SENTENCE_END.search(cell):
        return False
    return repeats or cell.istitle() or (words == 1 and not _SCRIPT_WITHOUT_SPACES.search(cell))


def are_few_names(cells: Column) -> bool:
    return len(cells) > 3 and 2 * len(set(cells)) <= len(cells) and may_be_names(cells)


def may_be_names(cells: Column) -> bool:
    return bool(cells) and most((_is_name(cell, False) for cell in cells), 0.8)
