"""Recordings with `{name}.srt` or `{name}.vtt`, or Audacity's labels, beside them.

Each cue is a clip.
"""

import math
import os
import re
from collections import defaultdict
from collections.abc import Iterable

from ttsdata.audio.decode import measure
from ttsdata.audio.source import AudioSource
from ttsdata.common.languages import base_language
from ttsdata.corpus.finding.names import (
    audio_stem,
    id_prefix,
    is_audio,
    name_key,
    recordings_by_key,
)
from ttsdata.corpus.parsing.scan import Scan
from ttsdata.corpus.row import FoundAudio, Row, listed, offset_suffix
from ttsdata.corpus.subtitles import SUBTITLE_EXTENSIONS, Cue, read_cues
from ttsdata.corpus.transcripts import is_numbered
from ttsdata.errors import AudioError, CorpusError
from ttsdata.io.files import file_name, files_in, folder_of, is_dir

OVERLAP_SECONDS = 0.05  # as much as rounding and frame rates explain
OVERRUN_SECONDS = 0.5  # for which a last cue may linger
# What follows the recording's name, as in talk.en-US.vtt and film.en.sdh.srt.
_SUFFIXES = re.compile(
    r"(?:\.(?!sdh\b|cc\b)(?P<language>[a-z]{2,3}([-_][A-Za-z0-9]+)*))?(?i:\.(sdh|cc|hi|default))*"
)


def subtitles_by_recording(files: list[str]) -> dict[str, dict[str | None, str]]:
    """For each recording that has subtitles, their file in each language. SRT comes first."""
    recordings = recordings_by_key(files)
    found: dict[str, dict[str | None, str]] = defaultdict(dict)
    for name in files:
        if name.lower().endswith(SUBTITLE_EXTENSIONS):
            key = name_key(name)
            for dot in reversed([*re.finditer(r"\.|$", key)]):
                stem = key[: dot.start()]
                recording = recordings.get(stem) or recordings.get(audio_stem(stem))
                suffixes = _SUFFIXES.fullmatch(key, dot.start())
                if recording and suffixes:
                    found[recording].setdefault(suffixes["language"], name)
                    break
    return dict(found)


def read(path: str, scan: Scan) -> None:
    """Take a folder, one recording, or one subtitle file."""
    folder, only = (path, None) if is_dir(path) else (folder_of(path), file_name(path))
    files = files_in(folder)
    if only:
        is_rival = is_audio if is_audio(only) else lambda name: not is_audio(name)
        files = [name for name in files if name == only or not is_rival(name)]
    subtitles = subtitles_by_recording(files)
    if only and not subtitles:
        raise CorpusError(f"{path} needs a recording and subtitles of one name in its folder.")
    for name in subtitles if only else recordings_by_key(files).values():
        audio = FoundAudio(
            os.path.join(folder, name), id_prefix(folder, scan.root) + name_key(name)
        )
        if name in subtitles:
            language = _spoken_language(subtitles[name], scan)
            file = os.path.join(folder, subtitles[name][language])
            is_alone = len(subtitles) == 1 and "/" not in audio.id
            add_cues(file, audio, scan, language=language, is_alone=is_alone)
        else:
            scan.rows.add(Row(scan.place(str(audio.path)), audio=audio))


def _spoken_language(files: dict[str | None, str], scan: Scan) -> str | None:
    """Subtitles in the other languages are translations, and not what is said."""
    asked = scan.rows.language
    fitting = [
        tag for tag in files if not (tag and asked) or base_language(tag) == base_language(asked)
    ]
    if len(fitting) != 1:
        raise CorpusError(
            f"Which of {listed(files.values())} is in the language that is spoken? "
            "Name the language with language=, or give the path of that file."
        )
    return fitting[0]


def add_cues(
    path: str, audio: FoundAudio, scan: Scan, *, language: str | None = None, is_alone: bool
) -> None:
    """Add a clip for each cue. Unless the recording `is_alone`, its SPEAKER_00 is no other's."""
    cues = read_cues(path, scan.options.encoding)
    place = scan.place(path)
    if not cues:
        scan.rows.skip(audio.id, "empty_text", place, "the file has no cue with a text.")
    length = math.inf
    failure = None
    try:
        length = measure(AudioSource(audio.path))
    except AudioError as error:
        failure = error
    overlaps = _overlaps(cues)
    folder = audio.id.rpartition("/")[0]
    for cue in cues:
        where = f"{place}, line {cue.line}"
        id = audio.id + offset_suffix(cue.start)
        if failure:
            scan.rows.skip(id, failure.kind, where, str(failure))
        elif cause := _fault(cue, length, overlaps.get(cue.line)):
            scan.rows.malformed(where, f"the cue from {cue.start:g} s {cause}", id)
        else:
            row = Row(where, id, audio, text=cue.text, language=language, offset=cue.start)
            row.duration = round(min(cue.end, length) - cue.start, 6)
            label = cue.turns[0].speaker
            if label and is_numbered(label) and not is_alone:
                label = f"{audio.id}/{label}"
            row.speaker = label or folder
            scan.rows.add(row)


def _overlaps(cues: Iterable[Cue]) -> dict[int, Cue]:
    """For the line of each cue that shares its time with others, one of those."""
    found: dict[int, Cue] = {}
    longest = None
    for cue in sorted(cues, key=lambda cue: cue.start):
        if longest and min(cue.end, longest.end) - cue.start > OVERLAP_SECONDS:
            found[cue.line] = longest
            found[longest.line] = cue
        if not longest or cue.end > longest.end:
            longest = cue
    return found


def _fault(cue: Cue, length: float, other: Cue | None) -> str | None:
    if cue.end <= cue.start:
        return f"ends at {cue.end:g} s, which is not after its start. Correct its times."
    if cue.start >= length - 0.001 or cue.end > length + OVERRUN_SECONDS:
        return (
            f"runs past the end of the recording, which has {length:.2f} s. "
            "Are these the subtitles of another version of it?"
        )
    if other:
        return (
            f"overlaps the one at line {other.line}, so it holds its words too. Correct the times."
        )
    if cue.gap:
        return f"has {cue.gap!r} for words that are said. Write them out."
    if len(cue.turns) > 1:
        names = f": {listed(cue.speakers)}" if len(cue.speakers) > 1 else ""
        return f"has several voices{names}. Give each a cue of its own."
    return None
