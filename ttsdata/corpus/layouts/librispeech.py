"""LibriSpeech: `{speaker}-{chapter}.trans.txt` with an id and a text a line, and `{id}.flac`.

The text is in capitals, and is handed on as it is.
"""

import os

from ttsdata.corpus.context import Head, Reading


def fits_file(head: Head) -> bool:
    return head.name.endswith(".trans.txt")


def read(path: str, reading: Reading) -> None:
    finder, place = reading.finder(os.path.dirname(path)), reading.place(path)
    reading.report_if_empty(path)
    for number, line in reading.lines(path):
        name, *text = line.split(maxsplit=1)
        audio, id, missing = finder.find(name)
        where = f"{place}, line {number}"
        reading.rows.add(id, "".join(text), audio, where, id.partition("-")[0], missing=missing)
