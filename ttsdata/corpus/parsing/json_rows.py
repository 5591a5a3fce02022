"""The objects in a file of JSON lines, or in one JSON list."""

import functools
import json
import re
from collections.abc import Iterator
from operator import attrgetter
from typing import Any

import msgspec

from ttsdata.corpus.parsing.lines import MAX_LINE, whole_text
from ttsdata.corpus.parsing.scan import Scan, TakeLines
from ttsdata.corpus.row import BadRow, brief
from ttsdata.corpus.rows.roles import ROLES
from ttsdata.errors import CorpusError

EXTENSIONS = (".jsonl", ".json", ".ndjson")
_QUICK_DECODER = msgspec.json.Decoder()
_DECODER = json.JSONDecoder(strict=False)  # a raw tab in a transcript is no reason to drop it
# JSON allows these unescaped, but many readers take them for line ends.
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}
Objects = Iterator[tuple[str, dict[str, Any]]]


def json_rows(
    path: str, scan: Scan, limit: int = MAX_LINE, take: TakeLines | None = None
) -> Objects:
    """Each object and its place. Whatever is not an object is reported."""
    is_one_value = re.match(r'\s*(\[\s*[{\]]|\{\s*\n\s*")', scan.head(path).text)
    items = _as_list(path, scan) if is_one_value else None
    place = scan.place(path) + (", line " if items is None else ", item ")
    for number, entry in scan.lines(path, limit, take) if items is None else enumerate(items, 1):
        try:
            value = _value_of(entry) if items is None else entry
            if not isinstance(value, dict):
                raise BadRow(f"expected a JSON object and found {brief(value)}.")
        except BadRow as cause:
            scan.rows.malformed(f"{place}{number}", cause)
        else:
            yield f"{place}{number}", value


def json_columns(lines: list[str], scan: Scan) -> dict[str, list[Any]] | None:
    """A column for each role, if all lines have the same keys, and none that is to be kept."""
    try:
        first = _QUICK_DECODER.decode(lines[0])
        records = list(map(_decoder_for(tuple(first)).decode, lines))
    except (msgspec.DecodeError, ValueError, TypeError, RecursionError):
        return None
    keys = scan.keys_of(first)
    if keys.kept or keys.lacking:
        return None
    fields = dict(zip(first, records[0].__struct_fields__, strict=True))
    roles = {role: fields[key] for role, key in zip(ROLES, keys.roles, strict=True) if key in first}
    return {role: list(map(attrgetter(field), records)) for role, field in roles.items()}


@functools.lru_cache(maxsize=16)
def _decoder_for(keys: tuple[str, ...]) -> msgspec.json.Decoder[Any]:
    """A decoder of objects with just these keys, which is twice as quick as making dicts."""
    names = {f"field_{number}": key for number, key in enumerate(keys)}
    record = msgspec.defstruct("Record", names, rename=names, forbid_unknown_fields=True, gc=False)
    return msgspec.json.Decoder(record)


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
