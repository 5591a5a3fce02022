"""NeMo's manifest: one JSON object a line, with `audio_filepath` and `text`."""

import functools
import os
import re
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ttsdata.common.arrays import Ints
from ttsdata.corpus.arrays import as_mask, masked
from ttsdata.corpus.finding.names import audio_stem
from ttsdata.corpus.finding.recordings import cut_recordings
from ttsdata.corpus.parsing.bulk import add_plain_rows, read_lines
from ttsdata.corpus.parsing.json_rows import (
    EXTENSIONS,
    Objects,
    is_list,
    json_columns,
    json_rows,
    line_objects,
)
from ttsdata.corpus.parsing.lines import NumberedLines
from ttsdata.corpus.parsing.scan import FileHead, Scan
from ttsdata.corpus.parsing.tar import TarIndex
from ttsdata.corpus.row import BadRow, FoundAudio, brief, label
from ttsdata.corpus.rows.roles import has_clip_and_text
from ttsdata.errors import AudioError, UsageError
from ttsdata.io.files import file_name, folder_of, names_in
from ttsdata.io.urls import is_url


def fits_file(head: FileHead) -> bool:
    if not head.name.endswith(EXTENSIONS):
        return False
    roles = head.columns.match(set(re.findall(r'"([^"\n]{1,60})"\s*:\s*"', head.text)))
    return "audio" in roles and has_clip_and_text(roles)


def read(path: str, scan: Scan) -> None:
    columns = scan.options.columns
    rows = scan.rows
    finder = scan.finder(folder_of(path), file_name(path))
    place = scan.place(path)
    if columns.order:
        raise UsageError(f"{path} is JSON, so columns= goes by name, as in text=sentence.")

    shards = _shard_folder(folder_of(path), scan) if '"shard_id"' in scan.head(path).text else None
    index = functools.cache(TarIndex)
    seeks_audio = rows.require_audio and not scan.options.audio_root
    recordings = cut_recordings(folder_of(path)) if seeks_audio else {}

    def locate(cell: Any, id: str) -> FoundAudio:
        if isinstance(cell, str) and cell in recordings:
            try:
                cell = recordings[cell].find(folder_of(path), cell)
            except AudioError as error:
                rows.warn(str(error), place)
                raise
        return finder.locate(cell, id)

    def in_shard(number: Any, cell: Any, id: str) -> FoundAudio:
        """NeMo flattens a path into the member's name, and numbers the slices of one file."""
        shard = label(number, "shard_id") or ""
        if not isinstance(cell, str) or not shard.isdecimal():
            raise BadRow(f"{brief(cell)} in shard {brief(number)} is no file's name and number.")
        name = audio_stem(cell).replace("/", "_")
        names = name, name.replace(".", "_"), re.sub(r"-sub\d+$", "", name)
        return index(f"{shards}/audio_{shard}.tar").find(*names)

    def add_each(objects: Objects) -> None:
        for where, record in objects:
            keys = scan.keys_of(record)
            row = keys.row(where, record)
            if keys.lacking is None:
                is_tarred = "shard_id" in record and shards
                rows.add(row, partial(in_shard, record["shard_id"]) if is_tarred else locate)
            else:
                id = row.id or (finder.find(row.audio).id if isinstance(row.audio, str) else "")
                rows.malformed(where, keys.lacking, str(id), row.kept)

    def add_lines(lines: NumberedLines) -> None:
        add_each(line_objects(lines, place, rows))

    def add_many(numbers: Ints, lines: pa.Array) -> Ints:
        whole = as_mask(pc.and_(pc.starts_with(lines, "{"), pc.ends_with(lines, "}\n")))
        cells = json_columns(masked(lines, whole), scan) if whole.any() else None
        return add_plain_rows(rows, finder, place, numbers[whole], cells) if cells else numbers[:0]

    if shards or recordings or is_list(path, scan):
        add_each(json_rows(path, scan))
    else:
        read_lines(path, scan, add_lines, add_many)


def _shard_folder(folder: str, scan: Scan) -> str | None:
    """Where NeMo's `audio_0.tar` and so on are, if the clips are not unpacked."""
    is_below = os.path.basename(folder) == "sharded_manifests" and not is_url(folder)
    folder = scan.options.audio_root or (os.path.dirname(folder) if is_below else folder)
    return folder if any(re.fullmatch(r"audio_\d+\.tar", n) for n in names_in(folder)) else None
