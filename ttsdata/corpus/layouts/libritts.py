"""LibriTTS: a chapter's folder, with `{id}.wav` and a `.trans.tsv` or `{id}.normalized.txt`."""

import os
from collections.abc import Iterator

from ttsdata.corpus.finding.names import with_extension
from ttsdata.corpus.parsing.delimited import (
    TableShape,
    below_header,
    find_header,
    is_all_quoted,
    rows_by_role,
    unquoted,
)
from ttsdata.corpus.parsing.scan import FileHead, Scan
from ttsdata.corpus.row import BadRow, Row
from ttsdata.io.files import files_in, is_dir

_TABLE = ".trans.tsv"
_SIDECAR = ".normalized.txt"


def fits_file(head: FileHead) -> bool:
    return head.name.endswith(_TABLE)


def fits_folder(folder: str, files: list[str]) -> bool:
    return bool(with_extension(files, _TABLE, _SIDECAR))


def read(path: str, scan: Scan) -> None:
    is_folder = is_dir(path)
    folder = path if is_folder else os.path.dirname(path)
    files = files_in(folder) if is_folder else [os.path.basename(path)]
    finder = scan.finder(folder)
    listed = set()

    def add(row: Row) -> None:
        row.audio = finder.find((row.id or row.audio or "").strip())
        row.id = None
        row.speaker = row.audio.id.partition("_")[0]
        listed.add(row.audio.id + _SIDECAR)
        scan.rows.add(row)

    for file in with_extension(files, _TABLE) if is_folder else files:
        for row in _table_rows(os.path.join(folder, file), scan):
            add(row)
    for file in files:
        if file not in listed and file.endswith(_SIDECAR):
            sidecar = os.path.join(folder, file)
            id = file.removesuffix(_SIDECAR)
            try:
                add(Row(scan.place(sidecar), id, text=scan.transcript_in(sidecar)))
            except BadRow as cause:
                scan.rows.malformed(scan.place(sidecar), cause, id)


def _table_rows(path: str, scan: Scan) -> Iterator[Row]:
    head = scan.head(path)
    has_ids_only = all(line[0].isdigit() for line in head.lines[:10])
    header = None if has_ids_only else find_header(head, "\t")
    shape = header or TableShape(("id", "text", "normalized_text"))
    split = ((number, line.split("\t")) for number, line in scan.lines(path))
    cells = unquoted(split, "\t", whole_rows=is_all_quoted(head, "\t"))
    return rows_by_role(path, scan, below_header(cells, shape), shape, "\t")
