"""LibriTTS: a chapter's folder, with `{id}.wav` and a `.trans.tsv` or `{id}.normalized.txt`."""

import os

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

_TABLE, _SIDECAR = ".trans.tsv", ".normalized.txt"


def fits_file(head: FileHead) -> bool:
    return head.name.endswith(_TABLE)


def fits_folder(folder: str, files: list[str]) -> bool:
    return bool(with_extension(files, _TABLE, _SIDECAR))


def read(path: str, scan: Scan) -> None:
    folder, name = (path, "") if is_dir(path) else os.path.split(path)
    files = [name] if name else files_in(folder)
    finder = scan.finder(folder)
    listed = set()

    def add(row: Row) -> None:
        audio = finder.find((row.id or row.audio or "").strip())
        listed.add(audio.id)
        row.id, row.audio, row.speaker = None, audio, audio.id.partition("_")[0]
        scan.rows.add(row)

    for file in files if name else with_extension(files, _TABLE):
        table = os.path.join(folder, file)
        head = scan.head(table)
        has_ids_only = all(line[0].isdigit() for line in head.lines[:10])
        shape = (None if has_ids_only else find_header(head, "\t")) or TableShape(
            ("id", "text", "normalized_text")
        )
        split = ((number, line.split("\t")) for number, line in scan.lines(table))
        cells = below_header(unquoted(split, "\t", whole_rows=is_all_quoted(head, "\t")), shape)
        for row in rows_by_role(table, scan, cells, shape, "\t"):
            add(row)
    for file in files:
        if file.endswith(_SIDECAR) and (id := file.removesuffix(_SIDECAR)) not in listed:
            sidecar = os.path.join(folder, file)
            try:
                add(Row(scan.place(sidecar), id, text=scan.transcript_in(sidecar)))
            except BadRow as cause:
                scan.rows.malformed(scan.place(sidecar), cause, id)
