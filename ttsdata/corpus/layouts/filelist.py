"""A list of clips, one a line, as VITS, Piper, StyleTTS 2, Coqui, MLS and FLEURS write them.

Bars may have a header. Without one, the cells say which column is which, or the user does.
"""

import copy
import functools
import itertools
import os
import re

from ttsdata.corpus.finding.audio import AudioFinder
from ttsdata.corpus.finding.names import AUDIO_FOLDERS, is_audio
from ttsdata.corpus.parsing import delimited, headerless
from ttsdata.corpus.parsing.delimited import Cells, TableShape, find_header
from ttsdata.corpus.parsing.headerless import TWO_TEXTS, PunctuationSplitter, Roles, most
from ttsdata.corpus.parsing.lines import NumberedLines
from ttsdata.corpus.parsing.scan import FileHead, Scan
from ttsdata.corpus.row import brief
from ttsdata.corpus.rows.roles import IGNORED, role_of
from ttsdata.errors import CorpusError
from ttsdata.io.files import file_name, folder_of

_EXTENSIONS = (".csv", ".txt", ".list", ".lst", ".psv")
# What lies beside the lists of well-known corpora and has columns too.
_NOTES = re.compile(
    r"readme|^(speakers|chapters|books|licen[cs]e|notes?|metainfo|segments|label_\w+-set"
    r"|recording_info|phonetic-transcr?ipt)\.txt$"
)
# What corpora of single words hold.
_COMMAND = re.compile(
    r"(?i:zero|one|two|three|four|five|six|seven|eight|nine|ten|yes|no|up|down|left|right|on|off"
    r"|stop|go|hello|hi)"
)
_WITH_PINYIN = re.compile(r"([\u3400-\u9fff]+ [a-z]+\d( +|$))+")


def fits_file(head: FileHead) -> bool:
    if not head.name.endswith(_EXTENSIONS) or _NOTES.search(head.name):
        return False
    rows = sum(bool(re.match(r"[^|,;\t]+\|", line)) for line in head.lines)
    return rows > 0 and (2 * rows >= len(head.lines) or find_header(head, "|") is not None)


def may_fit_file(head: FileHead) -> bool:
    """Whether a file with tabs or commas names clips and holds texts."""
    if not head.name.endswith((*_EXTENSIONS, ".tsv")) or _NOTES.search(head.name):
        return False
    if not headerless.separator_of(head.lines):
        return False
    sample = ListSample(head)
    names_clips = (any(is_audio(c) or sample.is_clip(c) for c in row) for row in sample.rows[:20])
    has_words = (any((c and not c[0].isdigit()) or " " in c for c in r[1:]) for r in sample.rows)
    return most(names_clips) and most(has_words) and not sample.has_unknown_header


def read(path: str, scan: Scan, roles: Roles | None = None) -> None:
    """`roles` are those of a file with no header, where `columns=` gives none."""
    if not scan.has_text(path):
        return
    sample = ListSample(scan.head(path), scan.finder(folder_of(path), file_name(path)))
    head = sample.head
    separator = sample.separator
    shape = find_header(head, separator)
    if shape is None and (head.columns.names or sample.has_unknown_header):
        raise delimited.refuse_header(head, separator)
    lines = scan.lines(path)
    if repair := sample.repair:
        scan.rows.warn(repair.warning, scan.place(path))
        lines = ((number, repair.apply(line)) for number, line in lines)
    cells = sample.cells(lines, has_header=shape is not None)
    if shape:
        delimited.read_cells(path, scan, cells, shape, separator, sample.finder)
    else:
        _read_without_header(cells, scan, sample, head.columns.order or roles or _certain(sample))


def fits_ljspeech(head: FileHead) -> bool:
    """Piper uses the same file name for id|speaker|text, which is a filelist."""
    if head.name != "metadata.csv" or not fits_file(head):
        return False
    sample = ListSample(head)
    return sample.readings == [TWO_TEXTS] and not sample.may_lack_text


def read_ljspeech(path: str, scan: Scan) -> None:
    """`metadata.csv` with id|raw|normalised and no quoting, and `wavs/{id}.wav`."""
    read(path, scan, TWO_TEXTS)


class ListSample:
    """The first rows of a list, as cells."""

    def __init__(self, head: FileHead, finder: AudioFinder | None = None) -> None:
        folder = folder_of(head.path)
        self.finder = finder or AudioFinder(folder, head.options.audio_root, folder, head.name)
        mark = "|" if fits_file(head) else headerless.separator_of(head.lines) or "|"
        self.separator = mark
        self.repair = headerless.repair_of(head.lines[:200], mark)
        self.head = copy.copy(head)
        if self.repair:
            self.head.lines = list(map(self.repair.apply, head.lines))
        cells = self.cells(enumerate(self.head.lines[:500]))
        self.rows = [[cell.strip(' \t"') for cell in row] for _, row in cells]
        self.rows = [row for row in self.rows if any(row)] or [[""]]

    def cells(self, lines: NumberedLines, *, has_header: bool = False) -> Cells:
        """Split lines of the file in the way that suits its first ones."""
        mark = self.separator
        first = self.head.lines[:500]
        if mark not in "\t|":
            width = len(self.head.columns.order)
            return PunctuationSplitter.for_lines(first, mark, width).cells(lines)
        # Speech has quotation marks too, but not around a separator in most rows.
        rows = [line for line in first if mark in line]  # and not the rest of a quoted cell
        widths = {len(delimited.split_quoted(row, mark) or row.split(mark)) for row in rows}
        is_evened = len(widths) == 1 and len({row.count(mark) for row in rows}) > 1
        is_quoted = has_header or is_evened or delimited.is_all_quoted(self.head, mark)
        return delimited.line_cells(lines, mark, is_quoted=is_quoted)

    def is_clip(self, id: str) -> bool:
        return 0 < len(id) < 200 and "\0" not in id and not self.finder.find(id).missing

    @functools.cached_property
    def readings(self) -> list[Roles]:
        rows = [list(row) for row in self.rows]
        for row in rows:
            while row and not row[-1]:
                row.pop()
        is_ljspeech = self.head.name == "metadata.csv"
        return headerless.possible_roles(rows, self.is_clip, is_ljspeech=is_ljspeech)

    @property
    def has_unknown_header(self) -> bool:
        """Whether the first row names columns, though not the audio's and the text's."""
        first, *others = self.rows[:20]
        if len(first) < 2 or any(map(is_audio, first)):
            return False
        if self.separator == "|" or self.head.columns.order:
            return all(map(role_of, first))
        is_above_files = bool(others) and most(any(map(is_audio, row)) for row in others)
        is_full = all(first) and len(first) == len(others[0] if others else first)
        return any(map(role_of, first)) or (is_above_files and is_full)

    @property
    def may_lack_text(self) -> bool:
        """Whether one of three columns is always empty, and the other could hold speakers."""
        second = self.column(1)
        third = self.column(2)
        has_three = self.readings == [TWO_TEXTS] and most(len(row) > 2 for row in self.rows)
        return has_three and not (second and third) and headerless.may_be_names(second or third)

    def column(self, at: int) -> list[str]:
        return [row[at] for row in self.rows if len(row) > at and row[at]]


def _certain(sample: ListSample) -> Roles:
    """The one reading of the list, or an error that offers each of them."""
    path = sample.head.path
    readings = sample.readings
    row = max(sample.rows[:20], key=lambda row: len(row) == len(readings[0]) if readings else 0)
    shown = brief(sample.separator.join(row))
    if not readings:
        raise CorpusError(f"{path} has no header, and no column of text, as in {shown}.")
    if sample.may_lack_text:
        ignoring = "audio,text,_" if sample.column(1) else "audio,_,text"
        raise CorpusError(
            f"{path} has an empty column, and single words in the other, as in {shown}. "
            f"If those are speakers, the text is missing. If not, pass columns={ignoring}"
        )
    if len(readings) == 1:
        return readings[0]
    offers = ""
    for roles in readings[:12]:
        cells = dict(zip(roles, row, strict=False))
        text = cells.get("normalized_text") or cells.get("text", "")
        facts = [
            f"the {r} is {brief(cells[r])}" for r in cells if r in ("speaker", "offset", "end")
        ]
        offers += f"\n  columns={','.join(roles)} if the text is {brief(text)}"
        offers += "".join(f" and {fact}" for fact in facts)
    raise CorpusError(
        f"{path} has no header, and can be read in more than one way, as in {shown}. "
        f"Pass one of:{offers}"
    )


def _read_without_header(cells: Cells, scan: Scan, sample: ListSample, roles: Roles) -> None:
    """Add the rows in these roles, if the cells allow them. Other columns are `column_4` etc."""
    path = sample.head.path
    names = [f"column_{at}" if sample.column(at - 1) else "" for at in range(1, len(roles) + 1)]
    if "speaker" in roles and not sample.head.columns.order:
        speakers = sample.column(roles.index("speaker"))
        if "language" not in roles and headerless.are_languages(speakers):
            advice = ",".join("language" if role == "speaker" else role for role in roles)
            raise CorpusError(
                f"{path} has no header, and {speakers[0]!r} may be a speaker or a language. "
                f"Pass columns={','.join(roles)} or columns={advice}"
            )
    is_guessed = not sample.head.columns.order and "speaker" not in roles
    texts = sample.column(roles.index("text")) if is_guessed else []
    are_commands = (bool(_COMMAND.fullmatch(text)) for text in texts)
    if headerless.are_few_names(texts) and not most(are_commands):
        raise CorpusError(
            f"The texts of {path} are a few words that repeat, such as {brief(texts[-1])}. If "
            f"those are speakers, the text is missing. If not, pass columns={','.join(roles)}"
        )
    if roles == TWO_TEXTS and most((not any(row[2:]) for row in sample.rows), 0.66):
        cells = _without_stray_cells(cells, scan, sample)
        if most(bool(_WITH_PINYIN.fullmatch(text)) for text in sample.column(1) or [""]):
            roles = ("audio", "text", IGNORED)
            names = ["", "", "pinyin"]
            cells = _with_pinyin_apart(cells)
    written = sample.column(roles.index("audio"))[:20] if "audio" in roles else []
    speaker_of = functools.partial(_speaker_folder, sample.finder)
    has_folders = "speaker" not in roles and written and most(map(bool, map(speaker_of, written)))
    derived = {"speaker": speaker_of} if has_folders else {}
    shape = TableShape(roles, as_written=tuple(names))
    delimited.read_cells(path, scan, cells, shape, sample.separator, sample.finder, **derived)


def _without_stray_cells(cells: Cells, scan: Scan, sample: ListSample) -> Cells:
    """In a file of two columns, a third is most likely the rest of a text with the mark in it."""
    for number, row in cells:
        if len(row) > 2 and row[2].strip() and not headerless.is_respelling(row[1], row[2]):
            cause = (
                "this row has more columns than the two that most have. "
                f"Is there a {sample.separator!r} in the text?"
            )
            where = f"{scan.place(sample.head.path)}, line {number}"
            scan.rows.malformed(where, cause, delimited.id_in(row, TWO_TEXTS))
        else:
            yield number, row


def _with_pinyin_apart(cells: Cells) -> Cells:
    """AISHELL-3 follows each character with its reading."""
    for number, row in cells:
        if len(row) > 1:
            words = row[1].split()
            readings = [word for word in words if re.fullmatch(r"[a-z]+\d", word)]
            row = [row[0], "".join(w for w in words if w not in readings), " ".join(readings)]
        yield number, row


def _speaker_folder(finder: AudioFinder, written: str) -> str | None:
    """The folder right below the audio's, where a clip's name starts with it, as in MLS."""
    found = finder.find(written)
    if found.missing or "/" in found.id:
        return None
    steps = str(found.path).replace(os.sep, "/").split("/")[-4:-1]
    below = (b for a, b in itertools.pairwise(steps) if a.lower() in AUDIO_FOLDERS)
    return next((name for name in below if found.id.startswith(name)), None)
