"""The objects in a file of JSON lines, or in one JSON list."""

import json
import re
from collections.abc import Iterator
from typing import Any

from ttsdata.corpus.context import Reading
from ttsdata.corpus.lines import MAX_LINE, MAX_UNBROKEN, text_blocks
from ttsdata.corpus.rows import brief
from ttsdata.errors import CorpusError

EXTENSIONS = (".jsonl", ".json", ".ndjson")
_DECODER = json.JSONDecoder(strict=False)  # a raw tab in a transcript is no reason to drop it
# JSON allows these unescaped, but many readers take them for line ends.
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def json_rows(
    path: str, reading: Reading, limit: int = MAX_LINE
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each object and its place. Whatever is not an object is reported."""
    items = _as_list(path, reading)
    place = reading.place(path)
    values = (
        _lines(path, reading, limit)
        if items is None
        else ((f"{place}, item {number}", item) for number, item in enumerate(items, 1))
    )
    for where, value in values:
        if isinstance(value, dict):
            yield where, value
        else:
            reading.rows.malformed(where, f"expected a JSON object and found {brief(value)}.")


def _lines(path: str, reading: Reading, limit: int) -> Iterator[tuple[str, Any]]:
    place, parse = reading.place(path), _DECODER.raw_decode
    for number, line in reading.lines(path, limit):
        where, line = f"{place}, line {number}", line.strip()
        try:
            value, end = parse(line)
            if line[end:] not in ("", ","):
                raise json.JSONDecodeError("Extra data", line, end)
        except json.JSONDecodeError as error:
            reading.rows.malformed(where, f"not JSON ({error.msg}, column {error.colno}).")
        except (ValueError, RecursionError):
            reading.rows.malformed(where, "the JSON is nested too deeply, or a number too long.")
        else:
            yield where, value


def _as_list(path: str, reading: Reading) -> list[Any] | None:
    if not re.match(r"\s*\[\s*[{\]]", reading.head(path).text):
        return None
    blocks, size = [], 0
    for block in text_blocks(path, reading.options.encoding):
        blocks.append(block)
        if (size := size + len(block)) > MAX_UNBROKEN:
            raise CorpusError(
                f"{path} is one JSON list, longer than the limit of {MAX_UNBROKEN:,} characters. "
                "Write one object a line instead."
            )
    try:
        return list(_DECODER.decode("".join(blocks).lstrip("\ufeff")))
    except (ValueError, RecursionError) as error:
        if getattr(error, "msg", None) == "Extra data":
            return None  # JSON lines, the first of which is bad
        raise CorpusError(f"{path} is not JSON: {error}. Mend it there.") from error


def json_line(row: dict[str, Any]) -> str:
    """One line of JSON lines, without the keys that have no value."""
    known = {key: value for key, value in row.items() if value is not None}
    return json.dumps(known, ensure_ascii=False).translate(_LINE_BREAKS) + "\n"
