"""Lines of cells between `|`, as VITS, Piper, StyleTTS 2, Coqui and F5 write them.

Without a header, three columns are audio|text|normalised, audio|speaker|text or
audio|text|speaker. The cells decide which, or the user does.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ttsdata.corpus.finding.files import folder_of
from ttsdata.corpus.parsing.delimited import (
    Cells,
    TableShape,
    find_header,
    is_all_quoted,
    refuse_header,
)
from ttsdata.corpus.parsing.tables import DelimitedFile
from ttsdata.corpus.rows.roles import role_of
from ttsdata.corpus.rows.values import brief
from ttsdata.corpus.scan import FileHead, Scan
from ttsdata.errors import CorpusError

TWO_TEXTS = ("audio", "text", "normalized_text")
_SPEAKER_FIRST = ("audio", "speaker", "text")
_SPEAKER_LAST = ("audio", "text", "speaker")
_ANY: tuple[tuple[str, ...], ...] = (_SPEAKER_FIRST, _SPEAKER_LAST, TWO_TEXTS)

_SENTENCE_END = re.compile(r"[.!?,;:…。！？，؟।]['\"”’)]*$")
_SCRIPT_WITHOUT_SPACES = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3040-\u9fff]{5}")
_NOTES = re.compile(r"readme|^(speakers|chapters|books|licen[cs]e|notes?)\.txt$")


def fits_file(head: FileHead) -> bool:
    if not head.name.endswith((".csv", ".txt", ".list", ".lst", ".psv")):
        return False
    # LibriSpeech's SPEAKERS.TXT and Markdown tables have bars too, but no clips.
    if _NOTES.search(head.name):
        return False
    rows = sum(bool(re.match(r"[^|,;\t]+\|", line)) for line in head.lines)
    return rows > 0 and (2 * rows >= len(head.lines) or find_header(head, "|") is not None)


def read(path: str, scan: Scan, roles: tuple[str, ...] | None = None) -> None:
    """`roles` are those of a file with no header, where `columns=` gives none."""
    head = scan.head(path)
    shape = find_header(head, "|")
    if shape is None and head.lines and (head.columns.names or _starts_with_roles(head)):
        raise refuse_header(head, "|")
    shape = shape or TableShape(head.columns.order or roles or _infer_roles(head))
    table = DelimitedFile(path, scan, scan.finder(folder_of(path)), shape, "|")
    if shape.header or is_all_quoted(head, "|"):
        table = replace(table, is_quoted=True)
    elif shape.roles == TWO_TEXTS and _has_two_columns(head):
        table = replace(table, mend=lambda rows: _without_stray_bars(rows, path, scan), width=2)
    table.read_lines()


def readings(head: FileHead) -> list[tuple[str, ...]]:
    """What the columns of a file with no header can mean. Four or more can mean anything."""
    rows = [[cell.strip(' \t"') for cell in line.rstrip("| ").split("|")] for line in head.lines]
    widths = Counter(len(row) for row in rows)
    if sum(count for width, count in widths.items() if width > 3) > widths[2] + widths[3]:
        return []
    pairs = [(row[1], row[2]) for row in rows if len(row) == 3 and row[1]]
    if _has_two_columns(head):
        return [TWO_TEXTS]
    if not pairs:
        # One column is empty throughout. It may be the text's, if the other could hold speakers.
        filled = [row[-1] for row in rows if len(row) > 1 and row[-1]]
        is_doubtful = filled and _most((_is_name(cell, False) for cell in filled), 0.8)
        return list(_ANY) if is_doubtful else [TWO_TEXTS]
    if _most(_words(b) == _words(c) for b, c in pairs):
        return [TWO_TEXTS]
    second, third = zip(*pairs, strict=True)
    match _are_names(second, third), _are_names(third, second):
        case True, False:
            return [_SPEAKER_FIRST]
        case False, True:
            return [_SPEAKER_LAST]
        case False, False if _most(_is_respelling(b, c) for b, c in pairs):
            return [TWO_TEXTS]
        case False, False if (
            head.name == "metadata.csv"
            and not (_repeats(second, third) or _repeats(third, second))
            and _most(len(b) < 2 * len(c) < 4 * len(b) for b, c in pairs)
        ):
            return [TWO_TEXTS]
    return list(_ANY)


def _infer_roles(head: FileHead) -> tuple[str, ...]:
    possible = readings(head)
    if len(possible) == 1:
        return possible[0]
    if not possible:
        row = next(line for line in head.lines if line.count("|") > 2)
        raise CorpusError(
            f"{head.path} has more than three columns and no header, as in {brief(row)}. Give "
            "their roles with columns=, such as audio,speaker,language,text (_ ignores one)."
        )
    row = next(line for line in head.lines if line.count("|") >= 2)
    second, third = (cell.strip() for cell in row.split("|")[1:3])
    texts = dict(zip(_ANY, (third, second, third or second), strict=True))
    options = "".join(
        f"\n  columns={','.join(roles)} if the text is "
        + (brief(texts[roles]) if texts[roles] else "missing")
        for roles in possible
    )
    raise CorpusError(
        f"{head.path} has three columns that can be read in more than one way, as in "
        f"{brief(row)}. Pass one of:{options}"
    )


def _starts_with_roles(head: FileHead) -> bool:
    """Whether the first line is a header, though it lacks the audio or the text."""
    return "|" in head.lines[0] and all(map(role_of, head.lines[0].split("|")))


def _most(facts: Iterable[bool], share: float = 0.5) -> bool:
    listed = list(facts)
    return sum(listed) >= share * len(listed)


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def _are_names(cells: Sequence[str], others: Sequence[str]) -> bool:
    """Whether a column holds speakers: its cells look like names, or are short and repeat."""
    repeat = _repeats(cells, others)
    return _most((_is_name(cell, repeat) for cell in cells), 0.8)


def _repeats(cells: Sequence[str], others: Sequence[str]) -> bool:
    return 2 * len(set(cells)) <= len(set(others))


def _is_name(cell: str, repeats: bool) -> bool:
    words = len(cell.split())
    if words > 4 or _SENTENCE_END.search(cell):
        return False
    return repeats or cell.istitle() or (words == 1 and not _SCRIPT_WITHOUT_SPACES.search(cell))


def _is_respelling(raw: str, spoken: str) -> bool:
    """Whether `spoken` keeps half of the words of `raw`, not counting numbers."""
    kept = set(_words(spoken))
    return _most(word in kept for word in _words(raw) if word.isalpha())


def _has_two_columns(head: FileHead) -> bool:
    bars = [line.count("|") for line in head.lines if "|" in line.strip("| ")]
    return _most((count == 1 for count in bars), 0.66)


def _without_stray_bars(cells: Cells, path: str, scan: Scan) -> Cells:
    """In a file of two columns, a third is most likely the rest of a text with a bar in it."""
    for number, row in cells:
        if len(row) == 3 and row[2].strip() and not _is_respelling(row[1], row[2]):
            cause = "this row has three columns where most have two. Is there a '|' in the text?"
            scan.rows.malformed(f"{scan.place(path)}, line {number}", cause, row[0].strip())
        else:
            yield number, row
