"""The objects in a file of JSON lines, or in one JSON list."""

import json
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from ttsdata.corpus.parsing.lines import MAX_LINE, whole_text
from ttsdata.corpus.parsing.scan import Scan
from ttsdata.corpus.row import BadRow, brief
from ttsdata.corpus.rows.plain import runs
from ttsdata.errors import CorpusError

EXTENSIONS = (".jsonl", ".json", ".ndjson")
_QUICK_DECODER = msgspec.json.Decoder()
_DECODER = json.JSONDecoder(strict=False)  # a raw tab in a transcript is no reason to drop it
# JSON allows these unescaped, but many readers take them for line ends.
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}
Objects = Iterator[tuple[str, dict[str, Any]]]
Runs = Iterator[tuple[list[str], list[dict[str, Any]]]]


def json_rows(path: str, scan: Scan, limit: int = MAX_LINE) -> Objects:
    """Each object after its place."""
    for places, objects in json_runs(path, scan, limit):
        yield from zip(places, objects, strict=True)


def json_runs(path: str, scan: Scan, limit: int = MAX_LINE) -> Runs:
    """The places and the objects of a few rows at a time. Whatever is no object is reported."""
    is_one_value = re.match(r'\s*(\[\s*[{\]]|\{\s*\n\s*")', scan.head(path).text)
    items = _as_list(path, scan) if is_one_value else None
    place = scan.place(path) + (", line " if items is None else ", item ")
    for run in runs(scan.lines(path, limit) if items is None else enumerate(items, 1)):
        places = []
        objects = []
        for number, entry in run:
            try:
                value = _value_of(entry) if items is None else entry
                if type(value) is not dict:
                    raise BadRow(f"expected a JSON object and found {brief(value)}.")
            except BadRow as cause:
                scan.rows.malformed(f"{place}{number}", cause)
            else:
                places.append(f"{place}{number}")
                objects.append(value)
        if objects:
            yield places, objects


def _value_of(text: str) -> Any:
    """msgspec is three times as quick, but refuses the NaN of pandas, raw tabs and a last comma."""
    try:
        return _QUICK_DECODER.decode(text)
    except (msgspec.DecodeError, ValueError, RecursionError):
        pass
    try:
        return _DECODER.decode(text.strip().removesuffix(","))
    except json.JSONDecodeError as error:
        raise BadRow(f"not JSON ({error.msg}, column {error.colno}).") from error
    except (ValueError, RecursionError) as error:
        raise BadRow("the JSON is nested too deeply, or a number too long.") from error


def json_object(text: str, name: str) -> dict[str, Any]:
    """What the JSON file that goes with one clip says of it. Raises BadRow."""
    try:
        fields = _value_of(text)
    except BadRow as cause:
        raise BadRow(f"{name} is not a JSON object: {cause}") from cause
    if not isinstance(fields, dict):
        raise BadRow(f"{name} is not a JSON object, but {brief(fields)}.")
    return fields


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
