"""Hugging Face's audio folder, and any CSV whose header names an audio and a text column."""

import os
from dataclasses import replace

from ttsdata.corpus import json_rows
from ttsdata.corpus.context import Head, Reading
from ttsdata.corpus.delimited import Cells, Shape, find_header, refuse_header
from ttsdata.corpus.layouts import jsonl
from ttsdata.corpus.tables import Table

_SEPARATORS = ("\t", ";", ",")


def fits_file(head: Head) -> bool:
    if head.name == "metadata.jsonl":
        return '"file_name"' in head.text
    return head.name.endswith((".csv", ".tsv", ".txt")) and any(
        find_header(head, separator) for separator in _SEPARATORS
    )


def read(path: str, reading: Reading) -> None:
    head = reading.head(path)
    if head.name.endswith(json_rows.EXTENSIONS):
        jsonl.read(path, reading)
    elif reading.has_text(path):
        separator, shape = _shape(head)
        table = Table(path, reading, reading.finder(os.path.dirname(path)), shape, separator)
        if separator == ";":
            table = replace(table, mend=lambda cells: _with_decimal_points(cells, shape))
        table.read_csv()


def _shape(head: Head) -> tuple[str, Shape]:
    for separator in _SEPARATORS:
        if shape := find_header(head, separator):
            return separator, shape
    separator = max(_SEPARATORS, key=lambda mark: sum(mark in line for line in head.lines))
    if not head.columns.order:
        raise refuse_header(head, separator)
    return separator, Shape(head.columns.order)


def _with_decimal_points(cells: Cells, shape: Shape) -> Cells:
    """Spreadsheets separate with semicolons where they write 2,5 for two and a half."""
    times = [index for index, role in enumerate(shape.roles) if role in ("duration", "offset")]
    for number, row in cells:
        for index in times:
            if index < len(row):
                row[index] = row[index].replace(",", ".")
        yield number, row
