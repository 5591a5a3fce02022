"""TrainerWriter: what the trainers' formats share, which is WAV files, lists and a record."""

import csv
import json
import math
import shlex
import warnings
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from ttsdata.common.languages import base_language
from ttsdata.corpus import Corpus, Problem, Utterance
from ttsdata.corpus.layouts.exported import write_record
from ttsdata.dataset.cache import Cache
from ttsdata.dataset.dataset import sort_by_number
from ttsdata.dataset.holdout import held_out, separate
from ttsdata.dataset.limits import judge, overlap_fault
from ttsdata.dataset.speech import SpeechReader, copy_groups
from ttsdata.dataset.table import ClipTable
from ttsdata.errors import AudioError, DataError, TextError, TTSDataWarning
from ttsdata.export.clips import ExportedClip
from ttsdata.export.writer import Writer
from ttsdata.extract.array_spec import ArraySpec
from ttsdata.frontend import SpokenTexts, TextFrontend
from ttsdata.store.write.writer import StoreWriter

WAVS = "wavs"
_UNNAMED = "unnamed"
_FEWEST_HELD = 2  # Matcha-TTS plots two clips of its first validation batch


class Entry(NamedTuple):
    """A clip whose audio is written. `row` is its place in the corpus."""

    row: int
    file: str
    text: str
    speaker: str
    labels: dict[str, Any]
    split: str = "train"


class TrainerWriter(Writer):
    """A subclass writes the trainer's lists, and says what to run next.

    Attributes:
        seconds: the shortest and the longest clip that the trainer takes.
        has_one_language: whether the trainer reads all texts by the same rules.
        frontend: what rewrites the texts, for a trainer that takes them as they are.
    """

    seconds = (0.05, math.inf)  # less is no window of a spectrogram
    has_one_language = False
    frontend: TextFrontend | None = None

    @abstractmethod
    def write_lists(self, entries: list[Entry], folder: Path) -> None: ...

    @cached_property
    def language(self) -> str:
        """The commonest tag."""
        tags = self.corpus.table["language"]
        stated = Counter(tags.drop_null().to_pylist())
        return str(stated.most_common(1)[0][0]) if stated else "en"

    @cached_property
    def spoken(self) -> SpokenTexts:
        assert self.frontend is not None
        table = self.corpus.table
        spoken = self.frontend.read(table["text"], table["language"], ids=table["id"])
        self.export.notes += spoken.report.notices().values()
        return spoken

    def text_for(self, row: int, utterance: Utterance) -> str:
        tag = utterance.language
        if self.has_one_language and tag and base_language(tag) != base_language(self.language):
            raise TextError(
                f"{utterance.id!r} is in {utterance.language!r}, and {self.name} reads every text "
                f"as {self.language!r}. Export each language by itself, with --languages."
            )
        if self.frontend is None:
            return super().text_for(row, utterance)
        if fault := self.spoken.faults[row].as_py():
            raise TextError(f"the text of {utterance.id!r} cannot be read: {fault}.")
        if self.spoken.is_blank[row]:
            raise TextError(f"nothing in the text of {utterance.id!r} can be spoken.")
        return str(self.spoken.texts[row].as_py())

    def check(self, clip: ExportedClip) -> None:
        least, most = self.seconds
        lasts = f"{clip.utterance.id!r} lasts {clip.seconds:.2f} s, and {self.name} takes"
        if clip.seconds < least:
            raise AudioError(f"{lasts} at least {least} s.", "too_short")
        if clip.seconds > most:
            raise AudioError(f"{lasts} at most {most} s. `ttsdata segment` cuts it.", "too_long")

    def write(self, clips: Iterable[ExportedClip], folder: Path) -> None:
        entries = [
            Entry(
                row=clip.row,
                file=Path(clip.save(folder, WAVS)).name,
                text=clip.text,
                speaker=clip.utterance.speaker or _UNNAMED,
                labels=clip.labels,
            )
            for clip in clips
        ]
        needs_language = self.has_one_language or self.frontend is not None
        if needs_language and self.corpus.table["language"].null_count == len(self.corpus):
            self.export.notes.append("The texts are taken for English. If not, pass language=.")
        if entries and self.val_size:
            entries = self._divided(entries, folder)
        if entries:
            self.write_lists(entries, folder)
            write_record(folder, list(map(self.recorded, entries)))

    def _divided(self, entries: list[Entry], folder: Path) -> list[Entry]:
        """Give each clip its side as a data module would, and take out those that have none."""
        assert self.val_size
        corpus = self.corpus.take([entry.row for entry in entries])
        held, problems = _held_out(corpus, self.val_size)
        self.export.problems += problems
        lost = {problem.id for problem in problems}
        divided = []
        for entry in entries:
            if entry.labels["id"] in lost:
                self.export.utterances -= 1
                self.export.seconds -= entry.labels["duration"]
                (folder / WAVS / entry.file).unlink()
            else:
                divided.append(entry._replace(split="val") if entry.labels["id"] in held else entry)
        if not held:
            self.export.notes.append(
                f"There are no validation clips: a val_size of {self.val_size:g} would leave none "
                f"of the {len(divided)} to train on. Copies and overlapping slices count as one."
            )
        return divided

    def recorded(self, entry: Entry) -> dict[str, Any]:
        """Return the row from which `read_corpus` gives the clip back."""
        split = entry.split if self.val_size else None
        return {"audio": f"{WAVS}/{entry.file}", "split": split, **entry.labels}

    def path_of(self, entry: Entry) -> str:
        """Return the absolute path, since the trainer would start any other where it is run."""
        return str(self.export.path / WAVS / entry.file)

    def number_speakers(self, entries: list[Entry], folder: Path) -> dict[str, int]:
        """Return a number for each name, as a target would, and write them to speakers.json."""
        speakers = self.corpus.table["speaker"].take([entry.row for entry in entries])
        names = sort_by_number(speakers.to_pylist())
        distinct = dict.fromkeys(name or _UNNAMED for name in names)
        numbers = {name: number for number, name in enumerate(distinct)}
        write_json(folder / "speakers.json", numbers)
        return numbers

    def write_csv(self, folder: Path, rows: Iterable[Sequence[str]]) -> None:
        """Write metadata.csv, with bars and with the quoting that Python's csv undoes."""
        with open(folder / "metadata.csv", "x", encoding="utf-8", newline="") as file:
            # It quotes either kind of line break only if it ends the lines with both.
            table = csv.writer(file, delimiter="|", lineterminator="\r\n")
            for row in rows:
                self.note_formula(Path(row[0]).stem, *row[1:])
                table.writerow(row)

    def add_command(self, *words: object) -> None:
        self.export.commands.append(shlex.join(map(str, words)))


def _held_out(corpus: Corpus, val_size: float) -> tuple[set[str], list[Problem]]:
    """Return the ids to validate on, and the clips that can be on neither side."""
    cache = Cache(precompute=False)
    with warnings.catch_warnings(action="ignore", category=TTSDataWarning):  # they are returned
        table = ClipTable.of(cache.prepare(corpus, ArraySpec(), StoreWriter(max_skipped=1)))
        speech = SpeechReader([table], cache.root).read(table)
        fewest = _FEWEST_HELD if len(set(copy_groups(speech))) > _FEWEST_HELD else 1
        try:
            sides = separate(speech, held_out(table, table, val_size, speech, ranks=fewest))
        except DataError:  # it would leave none to train on
            return set(), table.problems
    _, between = judge(table, [overlap_fault(sides.left_out)])
    return set(table.column("id", sides.validation).to_pylist()), table.problems + between


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with open(path, "x", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{line}\n" for line in lines)


def write_json(path: Path, value: object) -> None:
    write_lines(path, [json.dumps(value, ensure_ascii=False, indent=2)])
