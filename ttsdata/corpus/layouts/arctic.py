"""CMU ARCTIC: `cmu_us_{speaker}_arctic/etc/txt.done.data`, and `wav/{id}.wav`.

Every speaker reads the same prompts, so our ids start with the speaker.
"""

import os
import re

from ttsdata.corpus.parsing.scan import FileHead, Scan
from ttsdata.corpus.row import Row
from ttsdata.io.files import folder_of

_PROMPT = re.compile(r'\(\s*([^\s"]+)\s*"(.*)"\s*\)')


def fits_file(head: FileHead) -> bool:
    return head.name == "txt.done.data"


def read(path: str, scan: Scan) -> None:
    voice = folder_of(path)
    if os.path.basename(voice).lower() == "etc":
        voice = os.path.dirname(voice)
    # The root may be renamed, so unless it has the usual name, it is no part of an id.
    named = re.match(r"cmu_[a-z]+_(.+?)_arctic", os.path.basename(voice))
    speaker = (
        named[1] if named else os.path.basename(voice) if len(voice) > len(scan.root) else None
    )
    finder = scan.finder(voice)
    place = scan.place(path)
    for number, line in scan.lines_of_part(path):
        where = f"{place}, line {number}"
        if prompt := _PROMPT.fullmatch(line.strip()):
            audio = finder.find(prompt[1])
            text = prompt[2].replace('\\"', '"')
            id = f"{speaker}_{audio.id}" if speaker else audio.id
            scan.rows.add(Row(where, id, audio, text=text, speaker=speaker))
        else:
            scan.rows.malformed(where, 'expected a prompt like ( arctic_a0001 "The text." )')
