"""CMU ARCTIC: `cmu_us_{speaker}_arctic/etc/txt.done.data`, and `wav/{id}.wav`.

Every speaker reads the same prompts, so our ids start with the speaker.
"""

import os
import re

from ttsdata.corpus.context import Head, Reading

_PROMPT = re.compile(r'\(\s*([^\s"]+)\s*"(.*)"\s*\)')


def fits_file(head: Head) -> bool:
    return head.name == "txt.done.data"


def read(path: str, reading: Reading) -> None:
    voice = os.path.dirname(path)
    if os.path.basename(voice).lower() == "etc":
        voice = os.path.dirname(voice)
    # The root may be renamed, so unless it has the usual name, it is no part of an id.
    named = re.match(r"cmu_[a-z]+_(.+?)_arctic", os.path.basename(voice))
    speaker = (
        named[1] if named else os.path.basename(voice) if len(voice) > len(reading.root) else None
    )
    finder, place = reading.finder(voice), reading.place(path)
    reading.report_if_empty(path)
    for number, line in reading.lines(path):
        where = f"{place}, line {number}"
        if prompt := _PROMPT.fullmatch(line.strip()):
            audio, id, missing = finder.find(prompt[1])
            text = prompt[2].replace('\\"', '"')
            id = f"{speaker}_{id}" if speaker else id
            reading.rows.add(id, text, audio, where, speaker, missing=missing)
        else:
            reading.rows.malformed(where, 'expected a prompt like ( arctic_a0001 "The text." )')
