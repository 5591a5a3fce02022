"""Writer: what every format of an export does, and Export: what it reports."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from ttsdata.corpus import Corpus, Problem, Utterance
from ttsdata.errors import TextError
from ttsdata.export.clips import ExportedClip

# At the start of a cell, wherever a spreadsheet splits the line.
_FORMULA = re.compile(r"""^["\s]*[-=+@]|[,;\t]"?[-=+@](?![-\s])""")
_MARK_NAMES = {"|": "a '|'", "\n": "a line break", "\r": "a carriage return"}


@dataclass
class Export:
    """What `export_corpus` wrote, and what it left out.

    Attributes:
        path: the folder.
        utterances, seconds: how many clips it holds, and how long they are together.
        problems: the rows left out, in reading or in writing.
        renamed: maps the ids that the layout could not hold to their new ones.
        notes: say what else was dropped, and what the trainer needs.
        commands: for a trainer, the shell commands that come next.
    """

    path: Path
    utterances: int = 0
    seconds: float = 0.0
    problems: list[Problem] = field(default_factory=list)
    renamed: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)


class Writer(ABC):
    """One export of `corpus`, which is entered in `export`. A subclass is a format.

    Attributes:
        rate: of its mono WAV files. None keeps the audio as it is.
        wav_only: whether audio that is kept must be WAV.
        barred: the characters that no text can have.
        val_size: the share or the count of clips to validate on. None in a format with no split.
    """

    name: str
    rate: int | None = None
    wav_only = False
    barred = ""
    val_size: float | None = None

    def __init__(self, corpus: Corpus, export: Export) -> None:
        self.corpus = corpus
        self.export = export

    def text_for(self, row: int, utterance: Utterance) -> str:
        """Return the text to write. A TextError leaves the clip out."""
        for mark in self.barred:
            if mark in utterance.text:
                raise TextError(
                    f"the text of {utterance.id!r} has {_MARK_NAMES[mark]}, which {self.name} "
                    f"cannot hold. Change the text, or export to jsonl."
                )
        return utterance.text

    def check(self, clip: ExportedClip) -> None:  # noqa: B027
        """Raise an AudioError for a clip that the format cannot take."""

    @abstractmethod
    def write(self, clips: Iterable[ExportedClip], folder: Path) -> None:
        """Write into `folder`, which becomes `export.path` afterwards."""

    def note_formula(self, name: str, *cells: str) -> None:
        """Say so if a row of metadata.csv would run in a spreadsheet."""
        if any(map(_FORMULA.search, cells)):
            self.export.notes.append(
                f"A spreadsheet would take the text of {name!r} for a formula. It is written as "
                f"it is, so import metadata.csv as text, or edit it in a text editor."
            )
