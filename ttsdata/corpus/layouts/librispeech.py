"""LibriSpeech: `{speaker}-{chapter}.trans.txt` with an id and a text a line, and `{id}.flac`.

The text is in capitals, and is handed on as it is.
"""

from ttsdata.corpus.parsing.scan import FileHead, Scan
from ttsdata.corpus.row import Row
from ttsdata.io.files import folder_of


def fits_file(head: FileHead) -> bool:
    return head.name.endswith(".trans.txt")


def read(path: str, scan: Scan) -> None:
    finder = scan.finder(folder_of(path))
    place = scan.place(path)
    for number, line in scan.lines_of_part(path):
        name, *text = line.split(maxsplit=1)
        audio = finder.find(name)
        where = f"{place}, line {number}"
        speaker = audio.id.partition("-")[0]
        scan.rows.add(Row(where, audio=audio, text="".join(text), speaker=speaker))
