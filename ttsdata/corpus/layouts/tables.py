"""Tables with a header: an audio folder's CSV, and Common Voice."""

import os

from ttsdata.corpus.layouts import jsonl
from ttsdata.corpus.parsing import delimited, json_rows
from ttsdata.corpus.parsing.delimited import TableShape, find_header
from ttsdata.corpus.parsing.scan import FileHead, Scan
from ttsdata.io.files import folder_of, is_file

_SEPARATORS = ("\t", ";", ",")


def fits_audiofolder(head: FileHead) -> bool:
    if head.name == "metadata.jsonl":
        return 'file_name"' in head.text
    return head.name.endswith((".csv", ".tsv", ".txt")) and any(
        find_header(head, separator) for separator in _SEPARATORS
    )


def read_audiofolder(path: str, scan: Scan) -> None:
    """Hugging Face's audio folder, and any CSV whose header names an audio and a text column."""
    head = scan.head(path)
    if head.name.endswith(json_rows.EXTENSIONS):
        jsonl.read(path, scan)
    elif scan.has_text(path):
        separator, shape = _shape(head)
        finder = scan.finder(folder_of(path), head.name)
        cells = delimited.csv_cells(path, scan, separator)
        delimited.read_cells(path, scan, cells, shape, separator, finder)


def _shape(head: FileHead) -> tuple[str, TableShape]:
    for separator in _SEPARATORS:
        if shape := find_header(head, separator):
            return separator, shape
    separator = max(_SEPARATORS, key=lambda mark: sum(mark in line for line in head.lines))
    if not head.columns.order:
        raise delimited.refuse_header(head, separator)
    return separator, TableShape(head.columns.order)


def fits_commonvoice(head: FileHead) -> bool:
    shape = find_header(head, "\t") if head.name.endswith(".tsv") else None
    return shape is not None and {"client_id", "path", "sentence"} <= set(shape.header)


def read_commonvoice(path: str, scan: Scan) -> None:
    """`validated.tsv`, `train.tsv` and so on, with no quoting, and `clips/*.mp3`."""
    if not scan.has_text(path):
        return
    head = scan.head(path)
    folder = folder_of(path)
    shape = find_header(head, "\t")
    if shape is None:
        raise delimited.refuse_header(head, "\t")
    durations = _durations(os.path.join(folder, "clip_durations.tsv"), scan)
    derived = {"duration": durations.get} if durations else {}
    cells = delimited.tabbed_cells(head, scan)
    delimited.read_cells(path, scan, cells, shape, "\t", scan.finder(folder), **derived)


def _durations(path: str, scan: Scan) -> dict[str, float]:
    """Seconds by file name. The file holds milliseconds."""
    if not is_file(path):
        return {}
    rows = (line.partition("\t") for _, line in scan.lines(path))
    return {name.strip(): float(ms) / 1000 for name, _, ms in rows if ms.strip().isdecimal()}
