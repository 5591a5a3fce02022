"""The file of decisions about clips: JSON lines that a person can read and edit."""

import codecs
import difflib
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Self
from unicodedata import normalize

from ttsdata.corpus.anchors import Anchor, Clip, same_clip
from ttsdata.corpus.corpus import Utterance
from ttsdata.corpus.parsing.scan import FileHead
from ttsdata.corpus.row import brief
from ttsdata.errors import CorpusError, UsageError
from ttsdata.io.files import folder_of, is_dir, is_file, read_range, write_whole
from ttsdata.io.urls import is_url

FILE_NAME = "ttsdata-decisions.jsonl"
ACTIONS = ("keep", "drop", "correct")
CURATE = "curate"  # the only `by` that is no person
SETTLED_READING = "uncertain_reading"  # the reason of each of its corrections
_EXAMPLE = '{"id": "LJ001-0002", "action": "drop"}'


@dataclass(frozen=True)
class Decision:
    """One line of the file. `line` is its number there, from 1, once it has been read."""

    id: str
    action: str
    text: str | None = None
    speaker: str | None = None
    reason: str | None = None
    by: str | None = None
    was: Anchor | None = None
    line: int = field(default=0, compare=False)

    def __post_init__(self) -> None:
        for name in ("id", "text", "speaker", "reason", "by"):
            value = getattr(self, name)
            if value is None and name != "id":
                continue
            is_needed = name in ("id", "text", "speaker")
            if not isinstance(value, str) or (is_needed and not value.strip()):
                raise UsageError(f'"{name}" is a text that is not empty, not {brief(value)}.')
            if re.search("[\ud800-\udfff]", value):
                raise UsageError(f'"{name}" has half of a character: {brief(value)}.')
            object.__setattr__(self, name, normalize("NFC", " ".join(value.splitlines()).strip()))
        if self.action not in ACTIONS:
            raise UsageError(f'"action" is keep, drop or correct, not {brief(self.action)}.')
        has_correction = self.text is not None or self.speaker is not None
        if self.action == "correct" and not has_correction:
            raise UsageError('The action "correct" needs a "text" or a "speaker".')
        if self.action == "keep" and has_correction:
            raise UsageError('A "text" or a "speaker" needs the action "correct", not "keep".')

    @classmethod
    def about(cls, clip: Utterance, action: str, **others: Any) -> Self:
        """Return a decision about a clip as the corpus has it, before any decision."""
        audio = clip.audio
        was = Anchor.of(clip.text, audio.path, audio.start, audio.duration)
        return cls(clip.id, action, was=was, **others)

    def is_about_clip_of(self, later: "Decision") -> bool:
        if self.was is None or later.was is None:
            return self.id == later.id
        clip = Clip(later.id, later.was)
        neighbours = [clip] if self.was.file == later.was.file else []
        found = same_clip(
            Clip(self.id, self.was), clip if self.id == later.id else None, neighbours
        )
        return found is not None and (self.id == later.id or self.was.has_times_of(later.was))

    @property
    def is_by_person(self) -> bool:
        """Whether a person wrote it, or edited `curate`'s line into one that it never writes."""
        is_edited = self.action == "keep" or self.speaker is not None
        is_edited |= self.action == "correct" and self.reason != SETTLED_READING
        return self.by != CURATE or is_edited

    def to_line(self) -> bytes:
        given = {key: getattr(self, key) for key in _KEYS if getattr(self, key) is not None}
        if self.was:
            given["was"] = {key: one for key, one in self.was._asdict().items() if one is not None}
        return json.dumps(given, ensure_ascii=False).encode() + b"\n"


_KEYS = [one.name for one in fields(Decision) if one.name != "line"]


@dataclass(frozen=True)
class DecisionsFile:
    """The decisions at a path or URL. A file that is not there yet has none.

    Every change is on disk when its call returns, and any number of processes may make them.
    """

    path: str

    @classmethod
    def of(cls, corpus: str | os.PathLike[str], given: Any = None) -> Self:
        """Return the file that is given, or else the one in a corpus's folder."""
        path = os.path.expanduser(given or corpus)
        if not given:
            path = os.path.join(path if is_dir(path) else folder_of(path), FILE_NAME)
        return cls(path if is_url(path) else os.path.abspath(path))

    def read(self) -> list[Decision]:
        """Return every line's decision. A malformed line is an error."""
        lines = enumerate(self._lines(), 1)
        return [self._parsed(line, number) for number, line in lines if not _is_blank(line)]

    def standing(self) -> dict[str, Decision]:
        """Return the last decision for each id."""
        return {decision.id: decision for decision in self.read()}

    def check_writable(self) -> None:
        """Refuse a file that cannot be written, before any work is done. Nothing is created."""
        real = os.path.realpath(self.path)
        folder = os.path.dirname(real)
        if is_url(self.path):
            raise self._unwritable("it is not a local file")
        if os.path.isdir(real):
            raise self._unwritable("it is a folder")
        if not os.path.isdir(folder):
            raise self._unwritable("its folder does not exist")
        if not all(os.access(one, os.W_OK) for one in (folder, real) if os.path.exists(one)):
            raise self._unwritable("it is read-only")

    def decide(self, decision: Decision) -> Decision:
        """Add a decision, with the clip's earlier corrections in it. Return what was written."""
        with self._locked():
            own = (one for one in reversed(self.read()) if one.is_about_clip_of(decision))
            earlier = next(own, decision)
            text = decision.text or earlier.text
            speaker = decision.speaker or earlier.speaker
            is_correction = decision.action == "keep" and (text or speaker)
            action = "correct" if is_correction else decision.action
            decision = replace(decision, action=action, text=text, speaker=speaker)
            self._append([decision])
        return decision

    def add(self, decisions: Iterable[Decision], *, known: int) -> list[Decision]:
        """Add those that no person has decided since the `known` first lines, and return them."""
        with self._locked():
            taken = {one.id for one in self.read()[known:] if one.is_by_person}
            added = [one for one in decisions if one.id not in taken]
            if added:
                self._append(added)
        return added

    def undo(self, decision: Decision) -> bool:
        """Remove the last line that says this, so the one before holds again. False if none."""
        with self._locked():
            numbers = [one.line for one in self.read() if one == decision]
            if not numbers:
                return False
            lines = self._lines()
            del lines[numbers[-1] - 1]
            write_whole(Path(self.path).resolve(), b"".join(lines))
        return True

    def _lines(self) -> list[bytes]:
        try:
            content = read_range(self.path) if is_file(self.path) else b""
        except PermissionError as error:
            raise CorpusError(f"{self.path} cannot be read: {error.strerror}.") from error
        if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise CorpusError(f"{self.path}, line 1: the file is in UTF-16. Save it in UTF-8.")
        return content.splitlines(keepends=True)

    def _parsed(self, line: bytes, number: int) -> Decision:
        try:
            return _decision(json.loads(line.decode("utf-8-sig"), object_pairs_hook=_once), number)
        except UsageError as error:
            cause = str(error)
        except UnicodeDecodeError:
            cause = "It is not in UTF-8."
        except (ValueError, RecursionError):
            cause = f"It is not one whole JSON object, such as {_EXAMPLE}."
        shown = brief(line.decode(errors="replace").strip())
        raise CorpusError(f"{self.path}, line {number}: {shown}. {cause} Mend or delete the line.")

    def _append(self, decisions: list[Decision]) -> None:
        with open(self.path, "a+b", buffering=0) as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(max(size - 1, 0))
            start = b"" if file.read(1) in (b"", b"\n") else b"\n"
            content = start + b"".join(decision.to_line() for decision in decisions)
            if file.write(content) != len(content):
                file.truncate(size)
                raise self._unwritable("the disk is full")
            os.fsync(file.fileno())

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Lock the folder, since `undo` replaces the file and a lock file would stay behind."""
        self.check_writable()
        try:
            if sys.platform == "win32":  # where a file that is open cannot be replaced
                yield
                return
            import fcntl

            folder = os.open(os.path.dirname(os.path.realpath(self.path)), os.O_RDONLY)
            try:
                fcntl.flock(folder, fcntl.LOCK_EX)
                yield
            finally:
                os.close(folder)
        except OSError as error:
            raise self._unwritable(str(error.strerror)) from error

    def _unwritable(self, cause: str) -> UsageError:
        return UsageError(
            f"Decisions cannot be written to {self.path}: {cause}. Name a file elsewhere with "
            f"--decisions, and give the same to whatever opens the corpus."
        )


def is_decisions(head: FileHead) -> bool:
    """Whether a file holds decisions under any name, and so is no manifest."""
    if head.name == FILE_NAME:
        return True
    try:
        first = json.loads(head.lines[0]) if '"action"' in head.text else {}
        return first["action"] in ACTIONS and first.keys() <= set(_KEYS)
    except (ValueError, KeyError, TypeError):
        return False


def _is_blank(line: bytes) -> bool:
    return not line.removeprefix(codecs.BOM_UTF8).strip()


def _once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        raise UsageError("It has a key twice.")
    return dict(pairs)


def _decision(given: Any, line: int) -> Decision:
    """Return a line's decision. A key of the user's own is ignored, unless it looks like a slip."""
    if not isinstance(given, dict) or "id" not in given or "action" not in given:
        raise UsageError(f'A decision has an "id" and an "action", as in {_EXAMPLE}.')
    for key in given.keys() - _KEYS:
        if meant := difflib.get_close_matches(key.lower(), ["text", "speaker"], cutoff=0.7):
            raise UsageError(f'It has the key {brief(key)}, where "{meant[0]}" may be meant.')
    known = {key: given[key] for key in _KEYS if key in given}
    for key in ("id", "speaker"):
        if type(known.get(key)) is int:
            known[key] = str(known[key])
    if (was := known.get("was")) is not None:
        try:
            times = [float(was[key]) for key in ("start", "duration")] if "start" in was else []
            known["was"] = Anchor(str(was["text"]), str(was.get("file", "")), *times)
        except (KeyError, TypeError, ValueError):
            raise UsageError('"was" has a "text", a "file" and, of a slice, its times.') from None
    return Decision(**known, line=line)
