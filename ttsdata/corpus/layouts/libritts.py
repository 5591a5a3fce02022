"""LibriTTS: a chapter's folder, with `{id}.wav` and a `.trans.tsv` or `{id}.normalized.txt`."""

import os

from ttsdata.corpus.columns import transcript
from ttsdata.corpus.context import Head, Reading, files_in
from ttsdata.corpus.delimited import (
    Shape,
    below_header,
    find_header,
    is_all_quoted,
    rows_by_role,
    unquoted,
)
from ttsdata.corpus.rows import BadRow

_TABLE, _SIDECAR = ".trans.tsv", ".normalized.txt"


def fits_file(head: Head) -> bool:
    return head.name.endswith(_TABLE)


def fits_folder(folder: str, files: list[str]) -> bool:
    return any(name.lower().endswith((_TABLE, _SIDECAR)) for name in files)


def read(path: str, reading: Reading) -> None:
    folder, name = (path, "") if os.path.isdir(path) else os.path.split(path)
    files = [name] if name else files_in(folder)
    finder = reading.finder(folder)
    listed = set()

    def add(id: str, text: str, where: str) -> None:
        audio, id, missing = finder.find(id)
        listed.add(id)
        reading.rows.add(id, text, audio, where, id.partition("_")[0], missing=missing)

    for table in (
        os.path.join(folder, f) for f in files if f == name or f.lower().endswith(_TABLE)
    ):
        head = reading.head(table)
        shape = find_header(head, "\t") or Shape(("id", "text", "normalized_text"))
        split = ((number, line.split("\t")) for number, line in reading.lines(table))
        cells = below_header(unquoted(split, "\t", whole_rows=is_all_quoted(head, "\t")), shape)
        for where, (id, audio, spoken, text, *_) in rows_by_role(
            table, reading, cells, shape, "\t"
        ):
            add((id or audio or "").strip(), transcript(spoken, text), where)
    for file in files:
        if file.endswith(_SIDECAR) and (id := file.removesuffix(_SIDECAR)) not in listed:
            sidecar = os.path.join(folder, file)
            try:
                add(id, reading.transcript_in(sidecar), reading.place(sidecar))
            except BadRow as cause:
                reading.rows.malformed(reading.place(sidecar), cause, id)
