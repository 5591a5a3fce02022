"""Common Voice: `validated.tsv`, `train.tsv` and so on, with no quoting, and `clips/*.mp3`."""

import os

from ttsdata.corpus.columns import ROLES, add_file_row
from ttsdata.corpus.context import Head, Reading
from ttsdata.corpus.delimited import find_header, plain_cells, refuse_header, rows_by_role

_AUDIO, _DURATION = map(list(ROLES).index, ("audio", "duration"))


def fits_file(head: Head) -> bool:
    shape = find_header(head, "\t") if head.name.endswith(".tsv") else None
    return shape is not None and {"client_id", "path", "sentence"} <= set(shape.header)


def read(path: str, reading: Reading) -> None:
    if not next(reading.lines(path), None):
        return
    head, folder = reading.head(path), os.path.dirname(path)
    shape = find_header(head, "\t")
    if shape is None:
        raise refuse_header(head, "\t")
    durations = _durations(os.path.join(folder, "clip_durations.tsv"), reading)
    finder = reading.finder(folder)
    for where, cells in rows_by_role(path, reading, plain_cells(path, reading, "\t"), shape, "\t"):
        values = list(cells)
        values[_DURATION] = durations.get((values[_AUDIO] or "").strip(), values[_DURATION])
        add_file_row(reading.rows, finder, where, values)


def _durations(path: str, reading: Reading) -> dict[str, float]:
    """Seconds by file name. The file holds milliseconds."""
    if not os.path.isfile(path):
        return {}
    rows = (line.partition("\t") for _, line in reading.lines(path))
    return {name.strip(): float(ms) / 1000 for name, _, ms in rows if ms.strip().isdecimal()}
