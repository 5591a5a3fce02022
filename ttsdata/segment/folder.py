"""The output folder: a manifest that a person may edit, and a record of what is finished."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout

from ttsdata.corpus.parsing.json_rows import json_line
from ttsdata.errors import UsageError
from ttsdata.hashing import checksum
from ttsdata.segment.results import Clip, Omission, Passage

MANIFEST, REPLACED, PROBLEMS, PAGE = "manifest.jsonl", "manifest.old", "problems.log", "cuts.html"
_STATE, _LOCK, _VERSION = ".segment-state", ".segment-lock", 1


@dataclass
class Record:
    """What is known of a recording beside its clips.

    `key` is a hash of all that the result follows from, and empty after a failure. `audio` is the
    file's checksum. `read` are the passages of the text with the hash `text`, and `unread` what no
    recording has of it.
    """

    name: str
    key: str = ""
    audio: str = ""
    seconds: float = 0.0
    clips: int = 0
    text: str = ""
    omissions: list[Omission] = field(default_factory=list)
    read: list[Passage] = field(default_factory=list)
    unread: list[Omission] = field(default_factory=list)

    def all_omissions(self) -> list[Omission]:
        return sorted([*self.omissions, *self.unread], key=lambda omission: omission.start)


class OutputFolder:
    """`records` go by the recordings' paths, as the manifest writes them."""

    def __init__(self, path: Path) -> None:
        self.path, self.manifest = path, path / MANIFEST
        self.records: dict[str, Record] = {}
        if not self.manifest.exists():
            return
        try:
            state = json.loads((path / _STATE).read_bytes())
        except (FileNotFoundError, ValueError):
            state = {}
        if state.get("version") != _VERSION:
            raise UsageError(
                f"{self.manifest} was not written by this version of segment, and is left as it "
                "is. Choose another folder for the output."
            )
        for recording, fields in state["records"].items():
            self.records[recording] = record = Record(**fields)
            record.omissions = [Omission(*values) for values in record.omissions]
            record.unread = [Omission(*values) for values in record.unread]
            record.read = [Passage(*values) for values in record.read]

    def reference_to(self, recording: Path) -> str:
        """A recording inside the folder can move with it."""
        is_inside = recording.is_relative_to(self.path)
        return recording.relative_to(self.path).as_posix() if is_inside else str(recording)

    def name_for(self, recording: Path) -> str:
        """The start of its clips' ids, which no other recording has."""
        if record := self.records.get(self.reference_to(recording)):
            return record.name
        taken, stem = {record.name for record in self.records.values()}, recording.stem
        others = (f"{stem}-{number}" for number in range(2, len(taken) + 3))
        return next(n for n in (stem, f"{recording.parent.name}-{stem}", *others) if n not in taken)

    def follow_move(self, recording: Path, audio: str) -> None:
        """Point to a recording the rows that it had elsewhere, if it is no longer there."""
        new = self.reference_to(recording)
        same = (name for name, record in self.records.items() if record.audio == audio)
        gone = (name for name in same if not _holds(self.path / name, audio))
        if new in self.records or (old := next(gone, None)) is None:
            return
        if lines := self._lines():
            rows = (
                json_line(json.loads(line) | {"audio_filepath": new}).encode()
                if _recording_of(line) == old
                else line + b"\n"
                for line in lines
            )
            self.write(MANIFEST, b"".join(rows))
        self.records = {new if name == old else name: one for name, one in self.records.items()}
        self.save_records()

    def _lines(self) -> list[bytes]:
        return self.manifest.read_bytes().splitlines() if self.manifest.exists() else []

    def put(self, recording: Path, record: Record, clips: list[Clip], language: str) -> None:
        """Replace a recording's rows. After a kill at any point, it is whole or is cut again."""
        reference = self.reference_to(recording)
        lines = self._lines()
        replaced = [line for line in lines if _recording_of(line) == reference]
        if replaced:
            with open(self.path / REPLACED, "ab") as file:
                file.write(b"\n".join([*replaced, b""]))
        self.records[reference] = Record(record.name, audio=record.audio)
        self.save_records()
        rows = (_row(clip, record.name, reference, language).encode() for clip in clips)
        kept = (line + b"\n" for line in lines if _recording_of(line) != reference)
        if lines or clips:
            self.write(MANIFEST, b"".join([*kept, *rows]))
        self.records[reference] = record
        self.save_records()

    def save_records(self) -> None:
        records = {recording: asdict(record) for recording, record in self.records.items()}
        self.write(_STATE, json.dumps({"version": _VERSION, "records": records}).encode())

    def write(self, name: str, content: bytes) -> None:
        partial = self.path / f".{name.lstrip('.')}.partial"
        with open(partial, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(partial, self.path / name)


@contextmanager
def open_folder(path: Path) -> Iterator[OutputFolder]:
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
        yield OutputFolder(path)


def _holds(path: Path, audio: str) -> bool:
    return path.is_file() and checksum(path).hex() == audio


def _row(clip: Clip, name: str, reference: str, language: str) -> str:
    return json_line(
        {
            "id": f"{name}-{clip.start * 1000:08.0f}",
            "text": clip.text,
            "confidence": clip.confidence,
            "offset": clip.start,
            "duration": round(clip.end - clip.start, 3),
            "speaker": clip.speaker,
            "language": language,
            "audio_filepath": reference,
        }
    )


def _recording_of(line: bytes) -> object:
    """None for a line that an edit broke, which stays for `read_corpus` to report."""
    try:
        return json.loads(line)["audio_filepath"]
    except (ValueError, KeyError, TypeError):
        return None
