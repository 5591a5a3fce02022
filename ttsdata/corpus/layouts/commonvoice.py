"""Common Voice: `validated.tsv`, `train.tsv` and so on, with no quoting, and `clips/*.mp3`."""

import os

from ttsdata.corpus.parsing.delimited import (
    DelimitedFile,
    find_header,
    is_all_quoted,
    refuse_header,
)
from ttsdata.corpus.parsing.scan import FileHead, Scan
from ttsdata.io.files import folder_of, is_file


def fits_file(head: FileHead) -> bool:
    shape = find_header(head, "\t") if head.name.endswith(".tsv") else None
    return shape is not None and {"client_id", "path", "sentence"} <= set(shape.header)


def read(path: str, scan: Scan) -> None:
    if not scan.has_text(path):
        return
    head = scan.head(path)
    folder = folder_of(path)
    shape = find_header(head, "\t")
    if shape is None:
        raise refuse_header(head, "\t")
    durations = _durations(os.path.join(folder, "clip_durations.tsv"), scan)
    finder = scan.finder(folder)
    quoted = is_all_quoted(head, "\t")
    DelimitedFile(
        path, scan, finder, shape, "\t", is_quoted=quoted, durations=durations
    ).read_lines()


def _durations(path: str, scan: Scan) -> dict[str, float]:
    """Seconds by file name. The file holds milliseconds."""
    if not is_file(path):
        return {}
    rows = (line.partition("\t") for _, line in scan.lines(path))
    return {name.strip(): float(ms) / 1000 for name, _, ms in rows if ms.strip().isdecimal()}
