"""Hugging Face's audio folder, and any CSV whose header names an audio and a text column."""

from ttsdata.corpus.layouts import jsonl
from ttsdata.corpus.parsing import json_rows
from ttsdata.corpus.parsing.delimited import DelimitedFile, TableShape, find_header, refuse_header
from ttsdata.corpus.parsing.scan import FileHead, Scan
from ttsdata.io.files import folder_of

_SEPARATORS = ("\t", ";", ",")


def fits_file(head: FileHead) -> bool:
    if head.name == "metadata.jsonl":
        return 'file_name"' in head.text
    return head.name.endswith((".csv", ".tsv", ".txt")) and any(
        find_header(head, separator) for separator in _SEPARATORS
    )


def read(path: str, scan: Scan) -> None:
    head = scan.head(path)
    if head.name.endswith(json_rows.EXTENSIONS):
        jsonl.read(path, scan)
    elif scan.has_text(path):
        separator, shape = _shape(head)
        table = DelimitedFile(path, scan, scan.finder(folder_of(path), head.name), shape, separator)
        table.read_csv()


def _shape(head: FileHead) -> tuple[str, TableShape]:
    for separator in _SEPARATORS:
        if shape := find_header(head, separator):
            return separator, shape
    separator = max(_SEPARATORS, key=lambda mark: sum(mark in line for line in head.lines))
    if not head.columns.order:
        raise refuse_header(head, separator)
    return separator, TableShape(head.columns.order)
