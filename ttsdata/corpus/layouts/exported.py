"""An export for a trainer. Its record has the ids and the names that the trainer's lists lack."""

import json
import os
from pathlib import Path
from typing import Any

import xxhash

from ttsdata.corpus.parsing.scan import Scan
from ttsdata.errors import CorpusError
from ttsdata.io.files import is_file, read_range

RECORD = "ttsdata-export.json"
_VERSION = 1
_LISTS = (".csv", ".txt", ".jsonl")


def write_record(folder: Path, clips: list[dict[str, Any]]) -> None:
    """Record the clips, and a hash of each list that is in the folder."""
    lists = {path.name: _hash(str(path)) for path in folder.iterdir() if path.suffix in _LISTS}
    record = {"version": _VERSION, "lists": dict(sorted(lists.items())), "clips": clips}
    (folder / RECORD).write_text(json.dumps(record, indent=1) + "\n", encoding="ascii")


def fits_folder(folder: str, files: list[str]) -> bool:
    return RECORD in files


def read(folder: str, scan: Scan) -> None:
    """The split was made by the export, so its sides are one corpus unless one is asked for."""
    path = os.path.join(folder, RECORD)
    lists, clips = _read_record(path)
    for name, then in lists.items():
        listed = os.path.join(folder, os.path.basename(name))
        if not is_file(listed) or _hash(listed) != then:
            raise CorpusError(
                f"{listed} has changed since the export, so {RECORD} no longer describes it. Give "
                f"the list's own path, or delete {RECORD}."
            )
    finder = scan.finder(folder)
    for number, clip in enumerate(clips, 1):
        if not scan.rows.splits.asked:
            clip.pop("split", None)
        scan.rows.add(scan.row_of(f"{scan.place(path)}, clip {number}", clip), finder.locate)


def _read_record(path: str) -> tuple[dict[str, str], list[dict[str, Any]]]:
    try:
        record = json.loads(read_range(path))
        if record["version"] == _VERSION:
            return dict(record["lists"].items()), [dict(clip.items()) for clip in record["clips"]]
    except (ValueError, KeyError, TypeError, AttributeError):
        pass
    raise CorpusError(
        f"{path} is not a record that this version's `ttsdata export` wrote. Delete it, and the "
        f"trainer's lists are read."
    )


def _hash(path: str) -> str:
    """Git may change the ends of lines."""
    return xxhash.xxh3_64_hexdigest(read_range(path).replace(b"\r\n", b"\n"))
