"""NeMo's manifest: one JSON object a line, with `audio_filepath` and `text`."""

import functools
import os
import re
from functools import partial
from typing import Any

from ttsdata.corpus.finding.names import audio_stem
from ttsdata.corpus.finding.recordings import cut_recordings
from ttsdata.corpus.parsing.json_rows import EXTENSIONS, json_columns, json_rows
from ttsdata.corpus.parsing.scan import FileHead, Scan
from ttsdata.corpus.parsing.tar import TarIndex
from ttsdata.corpus.row import BadRow, FoundAudio, brief, label
from ttsdata.corpus.rows.plain import add_plain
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
    rows = scan.rows
    finder = scan.finder(folder_of(path), file_name(path))
    if scan.options.columns.order:
        raise UsageError(f"{path} is JSON, so columns= goes by name, as in text=sentence.")

    shards = _shard_folder(folder_of(path), scan) if '"shard_id"' in scan.head(path).text else None
    index = functools.cache(TarIndex)
    seeks_audio = rows.require_audio and not scan.options.audio_root
    recordings = cut_recordings(folder_of(path)) if seeks_audio else {}

    def in_recording(cell: Any, id: str) -> FoundAudio:
        if isinstance(cell, str) and cell in recordings:
            try:
                cell = recordings[cell].find(folder_of(path), cell)
            except AudioError as error:
                rows.warn(str(error), scan.place(path))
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

    def take(first: int, lines: list[str]) -> bool:
        cells = json_columns(lines, scan)
        numbers = range(first, first + len(lines))
        return cells is not None and add_plain(rows, scan.place(path), numbers, cells, finder)

    locate = in_recording if recordings else finder.locate
    for where, record in json_rows(path, scan, take=None if shards or recordings else take):
        keys = scan.keys_of(record)
        row = keys.row(where, record)
        if keys.lacking:
            id = row.id or (finder.find(row.audio).id if isinstance(row.audio, str) else "")
            rows.malformed(where, keys.lacking, str(id), row.kept)
        elif shards and "shard_id" in record:
            rows.add(row, partial(in_shard, record["shard_id"]))
        else:
            rows.add(row, locate)


def _shard_folder(folder: str, scan: Scan) -> str | None:
    """Where NeMo's `audio_0.tar` and so on are, if the clips are not unpacked."""
    is_below = os.path.basename(folder) == "sharded_manifests" and not is_url(folder)
    folder = scan.options.audio_root or (os.path.dirname(folder) if is_below else folder)
    return folder if any(re.fullmatch(r"audio_\d+\.tar", n) for n in names_in(folder)) else None
