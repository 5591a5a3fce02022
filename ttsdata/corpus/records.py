"""Rows that a program hands over: mappings, or a Hugging Face `datasets.Dataset`."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from pathlib import PurePath
from typing import Any

import pyarrow as pa

from ttsdata.audio.source import AUDIO_TYPE, AudioSource, as_source
from ttsdata.corpus.columns import Columns, add_values
from ttsdata.corpus.finder import AUDIO_FOLDERS, AudioFinder, audio_stem
from ttsdata.corpus.rows import BadRow, Rows, brief, label
from ttsdata.errors import AudioError, CorpusError, UsageTypeError


def read_records(
    records: Iterable[Mapping[str, Any]], rows: Rows, finder: AudioFinder, columns: Columns
) -> None:
    for number, record in enumerate(records):
        if not isinstance(record, Mapping):
            raise UsageTypeError(
                f"Record {number} is {brief(record)}, not a mapping with 'audio' and 'text'."
            )
        values = {role: record[key] for role, key in columns.match(record).items()}
        _add_record(rows, finder, f"record {number}", values)


def is_dataset(data: object) -> bool:
    return all(hasattr(data, name) for name in ("with_format", "features", "__len__"))


def read_dataset(dataset: Any, rows: Rows, finder: AudioFinder, columns: Columns) -> None:
    """Read a Dataset's Arrow tables, which hold the audio as it was encoded."""
    names = arrow_roles(dataset.features.arrow_schema, columns, "The dataset")
    number = 0
    for table in dataset.with_format("arrow").iter(batch_size=256):
        for cells in zip(*(table[name].to_pylist() for name in names.values()), strict=True):
            _add_record(rows, finder, f"row {number}", dict(zip(names, cells, strict=True)))
            number += 1


def arrow_roles(schema: pa.Schema, columns: Columns, place: str) -> dict[str, str]:
    """The column for each role. Embedded audio is known by its type, whatever its name."""
    embedded = [field.name for field in schema if has_field(field.type, "bytes")]
    if embedded and "audio" not in columns.names and "audio" not in embedded:
        columns = Columns(names={**columns.names, "audio": embedded[0].lower()})
    if cause := columns.lacking(schema.names):
        raise CorpusError(f"{place}: {cause}")
    return columns.match(schema.names)


def has_field(kind: pa.DataType, name: str) -> bool:
    return bool(pa.types.is_struct(kind) and kind.get_field_index(name) >= 0)


def _add_record(rows: Rows, finder: AudioFinder, where: str, values: Mapping[str, Any]) -> None:
    id = ""
    try:
        id = label(values.get("id"), "id") or ""
        audio = values.get("audio")
        if audio is None:
            raise BadRow("there is no 'audio'.")
        source = as_source(audio)
        name = audio.get("path") if isinstance(audio, Mapping) else audio
        written = os.fspath(name) if isinstance(name, str | PurePath) else source.path
        path = missing = None
        if source.path is not None and written is not None:
            path, _, missing = finder.find(written)
        id = id or rows.unused_id(_made_up_id(path or written, source))
        part = {name: getattr(source, name) for name in AUDIO_TYPE.names if name != "path"}
        add_values(rows, id, values, path, where, part, missing)
    except BadRow as cause:
        rows.malformed(where, cause, id)
    except AudioError as error:
        rows.skip(id, error.kind, where, str(error))


def _made_up_id(path: str | None, source: AudioSource) -> str:
    if not path:
        return hashlib.sha256(source.data or b"").hexdigest()[:16]
    folder, name = os.path.basename(os.path.dirname(path)), audio_stem(os.path.basename(path))
    return name if folder.lower() in ("", *AUDIO_FOLDERS) else f"{folder}/{name}"
