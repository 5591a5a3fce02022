"""Common Voice: `validated.tsv`, `train.tsv` and so on, with no quoting, and `clips/*.mp3`."""

import os

from ttsdata.corpus.context import Head, Reading
from ttsdata.corpus.delimited import find_header, is_all_quoted, refuse_header
from ttsdata.corpus.tables import Table


def fits_file(head: Head) -> bool:
    shape = find_header(head, "\t") if head.name.endswith(".tsv") else None
    return shape is not None and {"client_id", "path", "sentence"} <= set(shape.header)


def read(path: str, reading: Reading) -> None:
    if not reading.has_text(path):
        return
    head, folder = reading.head(path), os.path.dirname(path)
    shape = find_header(head, "\t")
    if shape is None:
        raise refuse_header(head, "\t")
    durations = _durations(os.path.join(folder, "clip_durations.tsv"), reading)
    finder, quoted = reading.finder(folder), is_all_quoted(head, "\t")
    Table(path, reading, finder, shape, "\t", is_quoted=quoted, durations=durations).read_lines()


def _durations(path: str, reading: Reading) -> dict[str, float]:
    """Seconds by file name. The file holds milliseconds."""
    if not os.path.isfile(path):
        return {}
    rows = (line.partition("\t") for _, line in reading.lines(path))
    return {name.strip(): float(ms) / 1000 for name, _, ms in rows if ms.strip().isdecimal()}
