"""The objects in a file of JSON lines, or in one JSON list."""

import json
import re
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.json

from ttsdata.corpus.parsing.lines import MAX_LINE, NumberedLines, whole_text
from ttsdata.corpus.parsing.scan import Scan
from ttsdata.corpus.row import BadRow, brief
from ttsdata.corpus.rows.collector import RowCollector
from ttsdata.errors import CorpusError

EXTENSIONS = (".jsonl", ".json", ".ndjson")
_DECODER = json.JSONDecoder(strict=False)  # a raw tab in a transcript is no reason to drop it
_NO_OBJECT = "expected a JSON object and found {}."
# JSON allows these unescaped, but many readers take them for line ends.
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


Objects = Iterator[tuple[str, dict[str, Any]]]


def json_rows(path: str, scan: Scan, limit: int = MAX_LINE) -> Objects:
    """Each object and its place. Whatever is not an object is reported."""
    items = _as_list(path, scan) if is_list(path, scan) else None
    place = scan.place(path)
    if items is None:
        yield from line_objects(scan.lines(path, limit), place, scan.rows)
    for number, item in enumerate(items or (), 1):
        where = f"{place}, item {number}"
        if isinstance(item, dict):
            yield where, item
        else:
            scan.rows.malformed(where, _NO_OBJECT.format(brief(item)))


def line_objects(lines: NumberedLines, place: str, rows: RowCollector) -> Objects:
    for number, line in lines:
        where = f"{place}, line {number}"
        line = line.strip()
        try:
            value, end = _DECODER.raw_decode(line)
            if line[end:] not in ("", ","):
                raise json.JSONDecodeError("Extra data", line, end)
        except json.JSONDecodeError as error:
            rows.malformed(where, f"not JSON ({error.msg}, column {error.colno}).")
        except (ValueError, RecursionError):
            rows.malformed(where, "the JSON is nested too deeply, or a number too long.")
        else:
            if isinstance(value, dict):
                yield where, value
            else:
                rows.malformed(where, _NO_OBJECT.format(brief(value)))


def json_object(text: str, name: str) -> dict[str, Any]:
    """What the JSON file that goes with one clip says of it. Raises BadRow."""
    try:
        fields = _DECODER.decode(text)
    except (ValueError, RecursionError) as error:
        raise BadRow(f"{name} is not a JSON object ({error}).") from error
    if not isinstance(fields, dict):
        raise BadRow(f"{name} is not a JSON object, but {brief(fields)}.")
    return fields


def json_columns(lines: pa.Array, scan: Scan) -> dict[str, pa.Array] | None:
    """A column for each role, if Arrow can read every line as an object like the first.

    The lines have their line ends, and fill their buffer.
    """
    try:
        first = _DECODER.decode(lines[0].as_py())
    except (ValueError, RecursionError):
        return None
    keys = scan.keys_of(first)
    roles = scan.options.columns.match(first)
    if keys.kept or keys.lacking:
        return None
    try:
        schema = pa.schema((key, _arrow_type(key, value, roles)) for key, value in first.items())
        table = pyarrow.json.read_json(
            pa.BufferReader(lines.buffers()[2]),
            pyarrow.json.ReadOptions(use_threads=False, block_size=8 * MAX_LINE),
            pyarrow.json.ParseOptions(schema, unexpected_field_behavior="error"),
        )
        table.validate(full=True)
    except (pa.ArrowException, ValueError, TypeError, OverflowError, RecursionError):
        return None
    if len(table) != len(lines):
        return None
    return {role: table[key].combine_chunks() for role, key in roles.items()}


def _arrow_type(key: str, value: Any, roles: dict[str, Any]) -> pa.DataType:
    if isinstance(value, str) or value is None:
        return pa.string()
    if key in (roles.get("duration"), roles.get("offset")):
        return pa.float64()
    if key in roles.values():
        return pa.int64() if key in (roles.get("id"), roles.get("speaker")) else pa.string()
    return pa.float64() if type(value) is int else pa.infer_type([value])


def is_list(path: str, scan: Scan) -> bool:
    """Whether the file is one JSON value: a list, or an object over many lines."""
    return bool(re.match(r'\s*(\[\s*[{\]]|\{\s*\n\s*")', scan.head(path).text))


def _as_list(path: str, scan: Scan) -> list[Any] | None:
    text = whole_text(path, scan.options.encoding, "Write one object a line, and not one list.")
    try:
        content = _DECODER.decode(text.lstrip("\ufeff"))
    except (ValueError, RecursionError) as error:
        if getattr(error, "msg", None) == "Extra data":
            return None  # JSON lines, the first of which is bad
        raise CorpusError(f"{path} is not JSON: {error}. Mend it there.") from error
    if isinstance(content, dict):
        raise CorpusError(
            f"{path} is one JSON object, with keys such as {brief(next(iter(content)))}. A "
            "manifest has an object for each clip, each on a line or all in one list."
        )
    return list(content)


def json_line(row: dict[str, Any]) -> str:
    """One line of JSON lines, without the keys that have no value."""
    known = {key: value for key, value in row.items() if value is not None}
    return json.dumps(known, ensure_ascii=False).translate(_LINE_BREAKS) + "\n"
