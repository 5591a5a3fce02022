"""Rows that a program hands over as mappings."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from typing import Any

from ttsdata.audio.source import AUDIO_TYPE, AudioSource, as_source
from ttsdata.corpus.columns import Columns, transcript
from ttsdata.corpus.finder import AudioFinder, audio_stem
from ttsdata.corpus.rows import BadRow, Rows, brief, label, seconds
from ttsdata.errors import AudioError, UsageTypeError


def read_records(records: Iterable[Mapping[str, Any]], rows: Rows) -> None:
    finder = AudioFinder(os.getcwd())
    for number, record in enumerate(records):
        if not isinstance(record, Mapping):
            raise UsageTypeError(
                f"Record {number} is {brief(record)}, not a mapping with 'audio' and 'text'."
            )
        values = {role: record[key] for role, key in Columns().match(record).items()}
        add_record(rows, finder, f"record {number}", values)


def add_record(rows: Rows, finder: AudioFinder, where: str, values: Mapping[str, Any]) -> None:
    """Add a row of values by role, whose audio is anything that `as_source` takes."""
    id = ""
    try:
        id = label(values.get("id"), "id") or ""
        if values.get("audio") is None:
            raise BadRow("there is no 'audio'.")
        source = as_source(values["audio"])
        id = id or _id_of(source)
        path, missing = source.path, None
        if path is not None:
            path, _, missing = finder.find(path)
        rows.add(
            id,
            transcript(values.get("normalized_text"), values.get("text")),
            path,
            where,
            label(values.get("speaker"), "speaker"),
            label(values.get("language"), "language"),
            seconds(values.get("duration"), "duration"),
            {name: getattr(source, name) for name in AUDIO_TYPE.names if name != "path"},
            missing,
        )
    except BadRow as cause:
        rows.malformed(where, cause, id)
    except AudioError as error:
        rows.skip(id, error.kind, where, str(error))


def _id_of(source: AudioSource) -> str:
    stem = audio_stem(os.path.basename(source.path or "clip"))
    return f"{stem}-{hashlib.sha256(source.data or str(source).encode()).hexdigest()[:12]}"
