"""One row of text while it is converted, and what is noted of it on the way."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from functools import cache

from ttsdata.common.languages import base_language
from ttsdata.frontend.report import Fate, TextReport
from ttsdata.frontend.scripts import MARK, MARKED_WORD

_base = cache(base_language)


@dataclass
class RowNotes:
    """What is worth knowing of a row, beside its text."""

    unknown: str = ""
    folded: str = ""
    doubts: list[str] = field(default_factory=list)
    #: Why the row cannot be read at all.
    fault: str = ""


@dataclass
class RowInProgress:
    """A row while it is converted."""

    tag: str
    id: str | None
    report: TextReport
    #: The text with its neighbours, whose script tells whether English can be assumed.
    context: str
    notes: RowNotes = field(default_factory=RowNotes)

    @property
    def language(self) -> str:
        return _base(self.tag)

    def doubt(self, stretches: list[str]) -> None:
        known = self.notes.doubts
        known += [stretch for stretch in stretches if stretch not in known]

    def note_marked_words(self, text: str, lacking: Container[str]) -> None:
        for word in MARKED_WORD.findall(text):
            if marks := "".join(mark for mark in MARK.findall(word) if mark in lacking):
                self.report.remark("marked word", self.language, self.id, word, marks)

    def note(self, character: str, fate: Fate, becomes: str, count: int) -> None:
        self.report.note(character, fate, becomes, self.language, count, self.id)


def with_neighbours(texts: list[str], tags: Sequence[str], row: int) -> str:
    """A text with its neighbours, unless it is plainly in Latin letters."""
    if texts[row].isascii() and any(map(str.isalpha, texts[row])):
        return texts[row]
    near = range(max(row - 2, 0), min(row + 3, len(texts)))
    return " ".join(texts[other] for other in near if tags[other] == tags[row])
