"""The output folder: a manifest that a person may edit, and a record of what is finished."""

import contextlib
import functools
import json
import math
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
from filelock import FileLock, Timeout

from ttsdata.audio.decode import measure
from ttsdata.audio.source import AudioSource
from ttsdata.corpus.decisions_file import DecisionsFile
from ttsdata.corpus.finding.recordings import READINGS, RECORDINGS, CutRecording, reading_key
from ttsdata.corpus.parsing.json_rows import json_line
from ttsdata.errors import AudioError, UsageError
from ttsdata.io.files import write_whole
from ttsdata.segment.edits import UNPLACED, Entry, Row, guess_cut, keeps_its_times, merge, span_of
from ttsdata.segment.results import Clip, Omission, Passage
from ttsdata.segment.speakers import Voice

MANIFEST = "manifest.jsonl"
REPLACED = "manifest.old"
PROBLEMS = "problems.log"
PAGE = "cuts.html"
_STATE = ".segment-state"
_LOCK = ".segment-lock"
_NEXT_MANIFEST = ".next-manifest"
_NEXT_STATE = ".next-state"
_VERSION = 2
_PATH = "audio_filepath"
# During a merge, this column makes a decision an edit, so that the row's id stays with its speech.
_DECIDED = ".decided"
# A lossy format may add this much to a recording.
_PADDING_SECONDS = 0.1


@dataclass
class Record:
    """What is known of a recording beside its rows in the manifest.

    Attributes:
        key: a hash of all that the result follows from, or empty if it has to be cut again.
        file: the audio that was cut, and where it was last seen.
        text: the hash of its text.
        read, unread: the passages of the text that it has, and what no recording has of it.
        cut: its rows before any edit. A folder of version 1 does not have them.
        unplaced: edits to words that its audio no longer has.
        notes: the edits that did not fit the last cut.
        failures: why the last attempt to cut it failed, if it did.
        voices: those of its clips that no label names, by the name that each was given.
        readings: the `reading_key` of each clip in which the text's reading was heard.
    """

    name: str
    key: str = ""
    file: CutRecording = field(default_factory=CutRecording)
    seconds: float = 0.0
    clips: int = 0
    text: str = ""
    omissions: list[Omission] = field(default_factory=list)
    read: list[Passage] = field(default_factory=list)
    unread: list[Omission] = field(default_factory=list)
    cut: list[Row] | None = None
    unplaced: list[Entry] = field(default_factory=list)
    notes: list[Omission] = field(default_factory=list)
    failures: list[Omission] = field(default_factory=list)
    voices: dict[str, Voice] = field(default_factory=dict)
    readings: list[str] = field(default_factory=list)

    def all_omissions(self) -> list[Omission]:
        found = [*self.failures, *self.omissions, *self.unread, *self.notes]
        return sorted(found, key=lambda omission: omission.start)


class _Line(NamedTuple):
    """A line of the manifest. `row` lacks its path, which is `written` and leads to `recording`."""

    text: str
    row: Row
    written: str = ""
    recording: Path | None = None


class OutputFolder:
    """The manifest, and a Record for each recording by its absolute path.

    Opening it gives each of `recordings` the rows that it had under another path.
    """

    def __init__(self, path: Path, recordings: Sequence[Path]) -> None:
        self.path = path
        self.manifest = path / MANIFEST
        self.records: dict[Path, Record] = {}
        self._finish_commit()
        if self.manifest.exists():
            self._load_records()
            self._move(self._find_moves(recordings))

    def name_for(self, recording: Path) -> str:
        """Return the start of a recording's ids, which no other recording has."""
        if record := self.records.get(recording):
            return record.name
        taken = {record.name for record in self.records.values()}
        stem = recording.stem
        others = (f"{stem}-{number}" for number in range(2, len(taken) + 3))
        return next(n for n in (stem, f"{recording.parent.name}-{stem}", *others) if n not in taken)

    def voices(self) -> dict[str, list[Voice]]:
        """Return each named voice as each recording has it."""
        voices = defaultdict(list)
        for record in self.records.values():
            for name, voice in record.voices.items():
                voices[name].append(voice)
        return dict(voices)

    def put(self, recording: Path, record: Record, clips: list[Clip], language: str) -> None:
        """Replace a recording's rows with a new cut, and keep the edits to them.

        Rows have the name of their voice only once the folder has two voices.
        """
        lines = self._lines()
        old = self.records.get(recording, Record(record.name, cut=[]))
        others = (other for other in self.records.values() if other is not old)
        if len(set(record.voices).union(*(other.voices for other in others))) > 1:
            lines = self._name_lone_voices(lines)
        else:
            clips = [c._replace(speaker=None) if c.speaker in record.voices else c for c in clips]
        rows = [line.row for line in lines if line.recording == recording]
        new = [_row(clip, record.name, language) for clip in clips]
        is_same_sound = old.file.checksum in ("", record.file.checksum) or (
            abs(old.seconds - record.seconds) < _PADDING_SECONDS
            and keeps_its_times(old.cut or rows, new)
        )
        cut = old.cut
        if cut is None:
            cut = guess_cut(rows, old.omissions, new) if old.clips and is_same_sound else []
        decided = self._decided_ids()
        marked = [
            row | {_DECIDED: row["id"]} if str(row.get("id")) in decided else row for row in rows
        ]
        merged = merge(cut, marked, new, old.unplaced, is_same_sound=is_same_sound)
        waiting = [entry.now for entry in merged.unplaced if entry.now]
        taken = {row[_DECIDED] for row in [*marked, *waiting] if _DECIDED in row}
        merged.rows = [_with_lasting_id(row, taken) for row in merged.rows]
        if not old.clips:
            renamed = self._renamed_voices(lines)
            merged.rows = [row | renamed.get(row.get("speaker", ""), {}) for row in merged.rows]
        pairs = zip(new, clips, strict=True)
        record.readings = [reading_key(row["id"], c.reading) for row, c in pairs if c.reading]
        record.cut = merged.cut
        record.notes = merged.notes
        record.unplaced = merged.unplaced
        self.records[recording] = record

        texts = [self._text_of(row, recording) for row in merged.rows]
        self._archive(sorted({self._text_of(row, recording) for row in rows} - set(texts)))
        place = next((n for n, line in enumerate(lines) if line.recording == recording), len(lines))
        rest = [line.text for line in lines if line.recording != recording]
        self._commit([*rest[:place], *texts, *rest[place:]])

    def _name_lone_voices(self, lines: list[_Line]) -> list[_Line]:
        """Name the rows that were cut while the folder had one voice, but for a person's names."""
        names = {}
        for path, record in self.records.items():
            for row in record.cut or ():
                if "speaker" not in row and len(record.voices) == 1:
                    names[path] = next(iter(record.voices))
                    row["speaker"] = names[path]
        named = []
        for line in lines:
            if line.recording in names and not line.row.get("speaker"):
                row = line.row | {"speaker": names[line.recording]}
                line = line._replace(text=self._text_of(row, line.recording), row=row)
            named.append(line)
        return named

    def _renamed_voices(self, lines: list[_Line]) -> dict[str, Row]:
        """For each voice whose rows a person has all given one other name, return that edit."""
        now = {str(line.row.get("id")): line.row.get("speaker") for line in lines}
        names = defaultdict(set)
        for record in self.records.values():
            for row in record.cut or ():
                if row.get("speaker") in record.voices and now.get(str(row.get("id"))):
                    names[row["speaker"]].add(str(now[row["id"]]))
        return {voice: {"speaker": own.pop()} for voice, own in names.items() if len(own) == 1}

    def put_failure(self, recording: Path, failures: list[Omission]) -> None:
        """Note that a recording gave no new cut. `read_corpus` tells if its rows still fit it."""
        record = self.records.setdefault(recording, Record(self.name_for(recording), cut=[]))
        record.failures = failures
        self.save_records()

    def confidences(self) -> dict[str, float]:
        """Return each clip's confidence by its id. A row that a person added may have none."""
        return {
            normalize("NFC", str(line.row.get("id"))): line.row["confidence"]
            for line in self._lines()
            if isinstance(line.row.get("confidence"), int | float)
        }

    def save_records(self) -> None:
        write_whole(self.path / _STATE, self._state())
        # `read_corpus` checks the recordings by this, and finds them if the folder moves alone.
        files = {
            self._reference(path): record.file._asdict()
            for path, record in self.records.items()
            if record.file.checksum
        }
        write_whole(self.path / RECORDINGS, json.dumps(files).encode())
        keys = (key for record in self.records.values() for key in record.readings)
        write_whole(self.path / READINGS, " ".join(keys).encode())

    def _decided_ids(self) -> set[str]:
        """Return the ids that are dropped or corrected, as a manifest may spell them."""
        standing = DecisionsFile.of(self.path).standing()
        ids = [id for id, decision in standing.items() if decision.action != "keep"]
        return {normalize(form, id) for id in ids for form in ("NFC", "NFD")}

    def _load_records(self) -> None:
        try:
            state = json.loads((self.path / _STATE).read_bytes())
        except (FileNotFoundError, ValueError):
            state = {}
        if state.get("version") not in (1, _VERSION):
            raise UsageError(
                f"{self.manifest} was not written by this version of segment, or {_STATE} is no "
                "longer beside it. It is left as it is. Choose another folder for the output."
            )
        for written, fields in state["records"].items():
            for name in ("omissions", "unread", "notes", "failures"):
                fields[name] = [Omission(*values) for values in fields.get(name, [])]
            fields["read"] = [Passage(*values) for values in fields["read"]]
            fields["unplaced"] = [Entry(*rows) for rows in fields.get("unplaced", [])]
            fields["voices"] = {
                name: Voice(np.array(vector, np.float32), seconds)
                for name, (vector, seconds) in fields.get("voices", {}).items()
            }
            recording = self._resolved(written)
            if state["version"] == 1:
                fields["file"] = str(recording), fields.pop("audio")
            fields["file"] = CutRecording(*fields["file"])
            self.records[recording] = Record(**fields)

    def _find_moves(self, recordings: Sequence[Path]) -> dict[Path, Path]:
        """Map each record's path to its path from now on. One that was overwritten has none."""
        moves = {
            old: old for old in recordings if old in self.records and self._was_moved(old, old)
        }
        for is_same in (self._was_moved, self._is_new_version):
            for new in recordings:
                if new not in moves.values():
                    sources = (old for old in self.records if old not in moves)
                    source = next((old for old in sources if is_same(old, new)), None)
                    if source:
                        moves[source] = new
        return {old: old for old in self.records.keys() - moves.values()} | moves

    def _was_moved(self, old: Path, new: Path) -> bool:
        """Whether `new` has a record's audio, and is no second copy of it under another name."""
        file = self.records[old].file
        is_same = file.checksum == CutRecording.of(new).checksum
        return is_same and (old.name == new.name or not file.is_at(old))

    def _is_new_version(self, old: Path, new: Path) -> bool:
        """Whether `new` stands where a record's audio did, or is that in another format."""
        if new in self.records:
            return new == old
        record = self.records[old]
        for place in (old, Path(record.file.path or old)):
            if place.with_suffix("") == new.with_suffix(""):
                return place == new or not place.exists() or _lasts(new, record.seconds)
        return False

    def _move(self, moves: dict[Path, Path]) -> None:
        """Point records and rows to new paths, and take out those of an overwritten file."""
        lines = self._lines()
        overwritten = self.records.keys() - moves.keys()
        self._archive([line.text for line in lines if line.recording in overwritten])
        for old, new in moves.items():
            if new in overwritten and self.records[new].clips:
                message = f"it took the place of another recording, whose rows are in {REPLACED}."
                self.records[old].notes.append(Omission(UNPLACED, 0.0, 0.0, message))
        self.records = {moves[old]: record for old, record in self.records.items() if old in moves}
        for path, record in self.records.items():
            record.file = record.file.seen_at(path)
        references = {old: self._reference(new) for old, new in moves.items()}
        texts = []
        for line in lines:
            if line.recording in moves and line.written != references[line.recording]:
                texts.append(self._text_of(line.row, moves[line.recording]))
            elif line.recording not in overwritten:
                texts.append(line.text)
        self._commit(texts)

    def _archive(self, lines: list[str]) -> None:
        if lines:
            with open(self.path / REPLACED, "ab") as file:
                file.write(_encoded(lines))

    def _commit(self, lines: list[str]) -> None:
        """Write the manifest and the records as one, or a new cut would be taken for edits."""
        before = self.manifest.read_bytes() if self.manifest.exists() else b""
        if _encoded(lines) != before:
            write_whole(self.path / _NEXT_MANIFEST, _encoded(lines))
            write_whole(self.path / _NEXT_STATE, self._state())
            os.replace(self.path / _NEXT_MANIFEST, self.manifest)
            self._finish_commit()
        self.save_records()

    def _finish_commit(self) -> None:
        """End a commit, even a killed one: its records count only if its manifest is in place."""
        state = self.path / _NEXT_STATE
        if (self.path / _NEXT_MANIFEST).exists():
            state.unlink(missing_ok=True)
            (self.path / _NEXT_MANIFEST).unlink()
        elif state.exists():
            os.replace(state, self.path / _STATE)

    def _state(self) -> bytes:
        records = {self._reference(path): asdict(one) for path, one in self.records.items()}
        state = {"version": _VERSION, "records": records}
        text = json.dumps(state, default=lambda vector: vector.astype(float).round(4).tolist())
        return text.encode()

    def _lines(self) -> list[_Line]:
        content = self.manifest.read_bytes() if self.manifest.exists() else b""
        try:
            texts = [line.decode("utf-8-sig") for line in content.splitlines()]
        except UnicodeDecodeError as error:
            raise UsageError(
                f"{self.manifest} is not in UTF-8, near {error.object[:60]!r}. It is left as it "
                "is. Save it in UTF-8, and run this again."
            ) from None
        if texts and (texts[0].startswith("[") or texts[0].strip() == "{"):
            raise UsageError(
                f"{self.manifest} starts with {texts[0][:30]!r}, and no longer has one JSON object "
                "a line. It is left as it is. Save it so, as with `jq -c`, and run this again."
            )
        resolved = functools.cache(self._resolved)
        lines = []
        for text in texts:
            try:
                fields = json.loads(text.strip().removesuffix(","), strict=False)
                row = {column: value for column, value in fields.items() if _is_given(value)}
                span_of(row)
                written = row.pop(_PATH)
                lines.append(_Line(text + "\n", row, written, resolved(written)))
            except (ValueError, KeyError, TypeError, AttributeError):
                lines.append(_Line(text + "\n", {}))  # it stays, and read_corpus reports it
        return lines

    def _text_of(self, row: Row, recording: Path) -> str:
        return json_line(row | {_PATH: self._reference(recording)})

    def _reference(self, recording: Path) -> str:
        """Return a recording's path from the folder, if they share a parent and may move as one."""
        if recording.parts[:2] != self.path.parts[:2]:
            return str(recording)
        return Path(os.path.relpath(recording, self.path)).as_posix()

    def _resolved(self, written: str) -> Path:
        path = Path(os.path.normpath(self.path / written))
        return path.parent.resolve() / path.name


@contextlib.contextmanager
def open_folder(path: Path, recordings: Sequence[Path] = ()) -> Iterator[OutputFolder]:
    if path.exists() and not path.is_dir():
        raise UsageError(f"The output is a folder, and {path} is a file.")
    path.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path / _LOCK).acquire(timeout=0)
    except Timeout:
        raise UsageError(
            f"Another run is writing to {path}. Wait for it, or choose another folder."
        ) from None
    with lock:
        yield OutputFolder(path, recordings)


def _lasts(recording: Path, seconds: float) -> bool:
    try:
        return abs(measure(AudioSource(str(recording))) - seconds) < _PADDING_SECONDS
    except AudioError:  # cutting it will say why
        return False


def _row(clip: Clip, name: str, language: str) -> Row:
    row = {
        "id": f"{name}-{clip.start * 1000:08.0f}" + (f"-ch{clip.channel}" if clip.channel else ""),
        "text": clip.text,
        "confidence": clip.confidence,
        "offset": clip.start,
        "duration": round(clip.end - clip.start, 3),
        "channel": clip.channel,
        "speaker": clip.speaker,
        "language": language,
    }
    return {column: value for column, value in row.items() if value is not None}


def _with_lasting_id(row: Row, taken: set[str]) -> Row:
    """Return a row under the id that a decision knows it by. No other row gets such an id."""
    row = dict(row)
    if _DECIDED in row:
        row["id"] = row.pop(_DECIDED)
    else:
        while row.get("id") in taken:
            row["id"] = f"{row['id']}b"
    return row


def _is_given(value: object) -> bool:
    """Whether a cell has a value. Table tools write null or NaN where a row lacks a column."""
    return value is not None and not (isinstance(value, float) and math.isnan(value))


def _encoded(lines: list[str]) -> bytes:
    return "".join(lines).encode(errors="backslashreplace")
