"""Hugging Face's audio folder, and any CSV whose header names an audio and a text column."""

import re
from dataclasses import replace

from ttsdata.corpus.finding.files import folder_of
from ttsdata.corpus.layouts import jsonl
from ttsdata.corpus.parsing import json_rows
from ttsdata.corpus.parsing.delimited import Cells, TableShape, find_header, refuse_header
from ttsdata.corpus.parsing.tables import DelimitedFile
from ttsdata.corpus.rows.roles import IGNORED
from ttsdata.corpus.scan import FileHead, Scan

_SEPARATORS = ("\t", ";", ",")


def fits_file(head: FileHead) -> bool:
    if head.name == "metadata.jsonl":
        return '"file_name"' in head.text
    return head.name.endswith((".csv", ".tsv", ".txt")) and any(
        find_header(head, separator) for separator in _SEPARATORS
    )


def read(path: str, scan: Scan) -> None:
    head = scan.head(path)
    if head.name.endswith(json_rows.EXTENSIONS):
        jsonl.read(path, scan)
    elif scan.has_text(path):
        separator, shape = _shape(head)
        table = DelimitedFile(path, scan, scan.finder(folder_of(path)), shape, separator)
        if separator == ";":
            table = replace(table, mend=lambda cells: _with_decimal_points(cells, shape))
        table.read_csv()


def _shape(head: FileHead) -> tuple[str, TableShape]:
    for separator in _SEPARATORS:
        if shape := find_header(head, separator):
            return separator, shape
    separator = max(_SEPARATORS, key=lambda mark: sum(mark in line for line in head.lines))
    if not head.columns.order:
        raise refuse_header(head, separator)
    return separator, TableShape(head.columns.order)


def _with_decimal_points(cells: Cells, shape: TableShape) -> Cells:
    """Spreadsheets separate with semicolons where they write 2,5 for two and a half."""
    times = [
        index for index, role in enumerate(shape.roles) if role in ("duration", "offset", IGNORED)
    ]
    for number, row in cells:
        for index in times:
            if index < len(row) and re.fullmatch(r" *-?\d+,\d+ *", row[index]):
                row[index] = row[index].replace(",", ".")
        yield number, row
