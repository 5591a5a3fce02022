"""NeMo's manifest: one JSON object a line, with `audio_filepath` and `text`."""

import functools
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ttsdata.corpus.arrays import Numbers, as_mask, kept
from ttsdata.corpus.bulk import add_plain_rows, read_lines
from ttsdata.corpus.clips import Clip
from ttsdata.corpus.columns import ROLES, add_file_row, has_clip_and_text
from ttsdata.corpus.context import Head, Reading
from ttsdata.corpus.json_rows import (
    EXTENSIONS,
    Objects,
    is_list,
    json_columns,
    json_line,
    json_rows,
    line_objects,
)
from ttsdata.corpus.lines import Lines
from ttsdata.errors import UsageError


def fits_file(head: Head) -> bool:
    if not head.name.endswith(EXTENSIONS):
        return False
    roles = head.columns.match(set(re.findall(r'"([^"\n]{1,60})"\s*:\s*"', head.text)))
    return "audio" in roles and has_clip_and_text(roles)


def read(path: str, reading: Reading) -> None:
    columns, rows = reading.options.columns, reading.rows
    finder, place = reading.finder(os.path.dirname(path)), reading.place(path)
    if columns.order:
        raise UsageError(f"{path} is JSON, so columns= goes by name, as in text=sentence.")

    @functools.lru_cache(maxsize=256)
    def keys_by_role(keys: tuple[str, ...]) -> tuple[list[Any], str | None]:
        return list(map(columns.match(keys).get, ROLES)), columns.lacking(keys)

    def add_each(objects: Objects) -> None:
        for where, row in objects:
            keys, lacking = keys_by_role(tuple(row))
            if lacking is None:
                add_file_row(rows, finder, where, map(row.get, keys))
            else:
                id, audio = row.get(keys[0]), row.get(keys[1])
                id = id or (finder.find(audio)[1] if isinstance(audio, str) else "")
                rows.malformed(where, lacking, str(id))

    def add_lines(lines: Lines) -> None:
        add_each(line_objects(lines, place, rows))

    def add_many(numbers: Numbers, lines: pa.Array) -> Numbers:
        whole = as_mask(pc.and_(pc.starts_with(lines, "{"), pc.ends_with(lines, "}\n")))
        cells = json_columns(kept(lines, whole), columns) if whole.any() else None
        return add_plain_rows(rows, finder, place, numbers[whole], cells) if cells else numbers[:0]

    if is_list(path, reading):
        add_each(json_rows(path, reading))
    else:
        read_lines(path, reading, add_lines, add_many)


def write(clips: Iterable[Clip], folder: Path) -> None:
    with open(folder / "manifest.jsonl", "x", encoding="utf-8", newline="\n") as file:
        for clip in clips:
            row = {"id": clip.id, "audio_filepath": clip.save(folder, "audio"), "text": clip.text}
            labels = {"duration": clip.seconds, "speaker": clip.speaker, "language": clip.language}
            file.write(json_line(row | labels))
