"""Rows whose audio may be more than a path: a program's records, and Hugging Face's tables."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import PurePath
from typing import Any

import pyarrow as pa

from ttsdata.audio.source import AUDIO_TYPE, AudioSource, as_source
from ttsdata.corpus.finding.audio import AudioFinder
from ttsdata.corpus.finding.names import AUDIO_FOLDERS, audio_stem
from ttsdata.corpus.parsing.scan import Scan
from ttsdata.corpus.row import BadRow, FoundAudio, Row, brief
from ttsdata.corpus.rows.roles import ColumnRoles, plain_name
from ttsdata.errors import CorpusError, UsageTypeError
from ttsdata.io.urls import is_url


def read_records(records: Iterable[Mapping[str, Any]], scan: Scan) -> None:
    locate = partial(locate_any, scan.finder(scan.root))
    for number, record in enumerate(records):
        if not isinstance(record, Mapping):
            raise UsageTypeError(
                f"Record {number} is {brief(record)}, not a mapping with 'audio' and 'text'."
            )
        scan.rows.add(scan.row_of(f"record {number}", record), locate)


def locate_any(finder: AudioFinder, audio: Any, id: str) -> FoundAudio:
    """Take whatever `load_audio` takes. Audio without a name is named by its hash."""
    if audio is None or (isinstance(audio, float) and audio != audio):
        raise BadRow("there is no 'audio'.")
    name = audio.get("path") if isinstance(audio, Mapping) else audio
    written = os.fspath(name) if isinstance(name, str | PurePath) else None
    source = AudioSource(written) if written is not None and name is audio else as_source(audio)
    path = source.path
    missing = None
    # An AudioSource comes from the program and not from a row, so its URL is followed.
    if path is not None and not (source is audio and is_url(path)):
        found = finder.locate(os.path.expanduser(written or path), id)
        path = found.path
        missing = found.missing
    part = {name: getattr(source, name) for name in AUDIO_TYPE.names if name != "path"}
    return FoundAudio(
        path, id or _made_up_id(path or written, source), missing, part, may_repeat=True
    )


def _made_up_id(path: str | None, source: AudioSource) -> str:
    if not path:
        return hashlib.sha256(source.data or b"").hexdigest()[:16]
    folder = os.path.basename(os.path.dirname(path))
    name = audio_stem(os.path.basename(path))
    return name if folder.lower() in ("", *AUDIO_FOLDERS) else f"{folder}/{name}"


class ArrowColumns:
    """What the columns of one schema are for. `audio` is the audio column's name, if any."""

    def __init__(self, schema: pa.Schema, scan: Scan, place: str) -> None:
        columns = _with_audio_by_type(schema, scan.options.columns, place)
        keys = scan.keys_by(columns, schema.names)
        if keys.lacking:
            raise CorpusError(f"{place}: {keys.lacking}")
        # Other recordings and pictures cannot be kept, and would be long in the reading.
        keys.kept = {n: k for n, k in keys.kept.items() if not holds_bytes(schema.field(k).type)}
        self._keys = keys
        self._labels = _class_labels(schema)
        self.audio: str | None = columns.match(schema.names).get("audio")
        wanted = [*keys.roles, *keys.kept.values()]
        self.besides_audio = [n for n in schema.names if n in wanted and n != self.audio]

    def rows(self, table: pa.Table, audio: list[Any], place: str, first: int) -> Iterator[Row]:
        """The rows of a table that has the columns `besides_audio`, with these audio cells."""
        cells = {name: self._cells(table, name) for name in self.besides_audio}
        cells[self.audio or ""] = audio
        for number, values in enumerate(zip(*cells.values(), strict=True), first):
            yield self._keys.row(f"{place}{number}", dict(zip(cells, values, strict=True)))

    def _cells(self, table: pa.Table, name: str) -> list[Any]:
        cells: list[Any] = table[name].to_pylist()
        names = self._labels.get(name)
        return cells if names is None else [names.get(cell) for cell in cells]


def is_dataset(data: object) -> bool:
    return all(hasattr(data, name) for name in ("with_format", "features", "__len__"))


def read_dataset(dataset: Any, scan: Scan) -> None:
    """Read a Dataset's Arrow tables, which hold the audio as it was encoded."""
    columns = ArrowColumns(dataset.features.arrow_schema, scan, "The dataset")
    locate = partial(locate_any, scan.finder(scan.root))
    first = 0
    for table in dataset.with_format("arrow").iter(batch_size=256):
        audio = table[columns.audio].to_pylist() if columns.audio else [None] * len(table)
        for row in columns.rows(table, audio, "row ", first):
            scan.rows.add(row, locate)
        first += len(table)


def has_field(kind: pa.DataType, name: str) -> bool:
    return bool(pa.types.is_struct(kind) and kind.get_field_index(name) >= 0)


def holds_bytes(kind: pa.DataType) -> bool:
    return has_field(kind, "bytes") or kind in (pa.binary(), pa.large_binary())


def _with_audio_by_type(schema: pa.Schema, columns: ColumnRoles, place: str) -> ColumnRoles:
    """Embedded audio is known by its type, whatever its name."""
    features = _features(schema)
    embedded = [
        field.name
        for field in schema
        if has_field(field.type, "bytes")
        and features.get(field.name, {}).get("_type") not in ("Image", "Pdf")
    ]
    if not embedded or "audio" in columns.names or "audio" in embedded:
        return columns
    if len(embedded) > 1:
        raise CorpusError(
            f"{place} has several audio columns. Choose the one that says the text: "
            + " or ".join(f"columns=audio={name}" for name in embedded)
            + "."
        )
    return ColumnRoles(names={**columns.names, "audio": plain_name(embedded[0])})


def _features(schema: pa.Schema) -> dict[str, dict[str, Any]]:
    try:
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        return {name: kind for name, kind in features.items() if isinstance(kind, dict)}
    except (TypeError, KeyError, ValueError, AttributeError):
        return {}


def _class_labels(schema: pa.Schema) -> dict[str, dict[int, str]]:
    """A ClassLabel column holds numbers for names, and -1 for none."""
    integers = {field.name for field in schema if pa.types.is_integer(field.type)}
    return {
        name: dict(enumerate(kind.get("names") or ()))
        for name, kind in _features(schema).items()
        if name in integers and kind.get("_type") == "ClassLabel"
    }
