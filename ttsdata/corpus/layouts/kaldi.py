"""A Kaldi data folder: `wav.scp`, `text`, and optionally `utt2spk` and `segments`."""

import os
import re
import sys
from collections.abc import Iterator

from ttsdata.corpus.finding.audio import AudioFinder
from ttsdata.corpus.parsing.scan import Scan
from ttsdata.corpus.row import BadRow, FoundAudio, Row, brief, channel_number, seconds
from ttsdata.errors import CorpusError
from ttsdata.io.files import folder_of, is_file, open_file

_CHANNELS = {"A": 0, "B": 1}
_IN_ARCHIVE = re.compile(r"(.+):(\d{1,15})", re.ASCII)


def read(path: str, scan: Scan) -> None:
    folder = folder_of(path)
    scp, text_file, utt2spk, segments_file = (
        os.path.join(folder, name) for name in ("wav.scp", "text", "utt2spk", "segments")
    )
    for file in (scp, text_file):
        if not is_file(file):
            raise CorpusError(f"There is no {file}. A Kaldi folder needs wav.scp and text.")
    recordings = _table(scp, scan)
    segments = _table(segments_file, scan) if is_file(segments_file) else None
    speakers = {id: sys.intern(name) for _, id, name in _entries(utt2spk, scan)}
    finder = scan.finder(folder)
    rows = scan.rows
    place = scan.place(text_file)
    finder.tries_working_folder = True
    untranscribed = set(recordings if segments is None else segments)
    for number, id, text in _entries(text_file, scan):
        where = f"{place}, line {number}"
        untranscribed.discard(id)
        recording = id
        row = Row(where, id, text=text, speaker=speakers.get(id))
        if segments is not None:
            try:
                recording, row.offset, row.duration, row.channel = _segment(segments.get(id))
            except BadRow as cause:
                rows.malformed(where, cause, id)
                continue
        row.audio = _find(recordings.get(recording), finder)
        rows.add(row)
    for id in sorted(untranscribed):
        rows.skip(id, "empty_text", place, f"no line for {id!r}.", (speakers.get(id), None, None))


def _entries(path: str, scan: Scan) -> Iterator[tuple[int, str, str]]:
    """Each line's number, first word and remainder. A file that is not there has none."""
    for number, line in scan.lines(path) if is_file(path) else ():
        words = line.split(None, 1)
        yield number, words[0], words[1].rstrip() if len(words) > 1 else ""


def _table(path: str, scan: Scan) -> dict[str, str]:
    table: dict[str, str] = {}
    for number, key, rest in _entries(path, scan):
        if table.setdefault(key, rest) != rest:
            where = f"{scan.place(path)}, line {number}"
            scan.rows.skip(key, "duplicate_id", where, f"{key!r} is already used above.")
    return table


def _segment(entry: str | None) -> tuple[str, float, float | None, int | None]:
    """The recording, the start, the duration, which is None for "to the end", and the channel."""
    if entry is None:
        raise BadRow("this id has no line in segments.")
    fields = entry.split()
    channel = _CHANNELS.get(fields[3], channel_number(fields[3])) if len(fields) == 4 else None
    if len(fields) != 3 and channel is None:
        raise BadRow(
            f"its line in segments has {brief(entry)}, not a recording, a start, an end and "
            "perhaps a channel."
        )
    start = seconds(fields[1], "start in segments") or 0.0
    if fields[2].partition(".")[0] == "-1":
        return fields[0], start, None, channel
    end = seconds(fields[2], "end in segments") or 0.0
    if round(end - start, 9) <= 0:
        raise BadRow(f"its segment ends at {end:g} s, not after its start at {start:g} s.")
    return fields[0], start, round(end - start, 9), channel


def _find(entry: str | None, finder: AudioFinder) -> FoundAudio:
    if not entry:
        return FoundAudio(None, "", "(its recording is not in wav.scp).")
    if entry.endswith("|"):
        missing = (
            f"(wav.scp gives the command {brief(entry)}, and none is run). "
            "Write the audio to a file, and give its path."
        )
        return FoundAudio(None, "", missing)
    if place := _IN_ARCHIVE.fullmatch(entry):
        return _in_archive(finder.find_file(place[1]), int(place[2]))
    return finder.find(entry)


def _in_archive(archive: FoundAudio, offset: int) -> FoundAudio:
    """A WAV file within an `.ark` says in its first bytes how long it is."""
    if archive.missing or archive.path is None:
        return archive
    with open_file(archive.path, buffer=8) as file:
        file.seek(offset)
        start = file.read(8)
    if not start.startswith(b"RIFF"):
        missing = f"(there is no WAV at byte {offset} of {archive.path}; features are no audio)."
        return FoundAudio(None, "", missing)
    size = 8 + int.from_bytes(start[4:], "little")
    return FoundAudio(archive.path, archive.id, part={"byte_offset": offset, "byte_size": size})
