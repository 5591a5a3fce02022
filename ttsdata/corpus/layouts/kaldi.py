"""A Kaldi data folder: `wav.scp`, `text`, and optionally `utt2spk` and `segments`."""

import os
import sys
from collections.abc import Iterator

from ttsdata.corpus.context import Head, Reading
from ttsdata.corpus.finder import AudioFinder
from ttsdata.corpus.rows import BadRow, brief, seconds
from ttsdata.errors import CorpusError


def fits_file(head: Head) -> bool:
    return head.name == "wav.scp"


def read(path: str, reading: Reading) -> None:
    folder = os.path.dirname(path)
    scp, text_file, utt2spk, segments_file = (
        os.path.join(folder, name) for name in ("wav.scp", "text", "utt2spk", "segments")
    )
    for file in (scp, text_file):
        if not os.path.isfile(file):
            raise CorpusError(f"There is no {file}. A Kaldi folder needs wav.scp and text.")
    recordings = _table(scp, reading)
    segments = _table(segments_file, reading) if os.path.isfile(segments_file) else None
    speakers = {id: sys.intern(name) for _, id, name in _entries(utt2spk, reading)}
    finder, rows, place = reading.finder(folder), reading.rows, reading.place(text_file)
    untranscribed = set(recordings if segments is None else segments)
    for number, id, text in _entries(text_file, reading):
        where = f"{place}, line {number}"
        untranscribed.discard(id)
        recording, duration, part = id, None, None
        if segments is not None:
            try:
                recording, start, duration = _segment(segments.get(id))
            except BadRow as cause:
                rows.malformed(where, cause, id)
                continue
            part = {"start": start, "duration": duration}
        audio, missing = _find(recordings.get(recording), finder)
        rows.add(id, text, audio, where, speakers.get(id), None, duration, part, missing)
    for id in sorted(untranscribed):
        rows.skip(id, "empty_text", place, f"no line for {id!r}.", speakers.get(id))


def _entries(path: str, reading: Reading) -> Iterator[tuple[int, str, str]]:
    """Each line's number, first word and remainder. A file that is not there has none."""
    for number, line in reading.lines(path) if os.path.isfile(path) else ():
        words = line.split(None, 1)
        yield number, words[0], words[1].rstrip() if len(words) > 1 else ""


def _table(path: str, reading: Reading) -> dict[str, str]:
    table: dict[str, str] = {}
    for number, key, rest in _entries(path, reading):
        if table.setdefault(key, rest) != rest:
            where = f"{reading.place(path)}, line {number}"
            reading.rows.skip(key, "duplicate_id", where, f"{key!r} is already used above.")
    return table


def _segment(entry: str | None) -> tuple[str, float, float | None]:
    """The recording, the start, and the duration, which is None for "to the end"."""
    if entry is None:
        raise BadRow("this id has no line in segments.")
    fields = entry.split()
    if len(fields) != 3:
        raise BadRow(f"its line in segments has {brief(entry)}, not a recording, start and end.")
    start = seconds(fields[1], "start in segments") or 0.0
    if fields[2].partition(".")[0] == "-1":
        return fields[0], start, None
    end = seconds(fields[2], "end in segments") or 0.0
    if end <= start:
        raise BadRow(f"its segment ends at {end:g} s, not after its start at {start:g} s.")
    return fields[0], start, round(end - start, 9)


def _find(entry: str | None, finder: AudioFinder) -> tuple[str | None, str | None]:
    if not entry:
        return None, "(its recording is not in wav.scp)."
    if entry.endswith("|"):
        return None, (
            f"(wav.scp gives the command {brief(entry)}, and none is run). "
            "Write the audio to a file, and give its path."
        )
    path, _, missing = finder.find(entry)
    return path, missing
