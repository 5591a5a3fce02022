"""Audio with a file of the same name beside it: one clip's transcript, or a recording's cues."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from ttsdata.audio.decode import measure
from ttsdata.audio.source import AudioSource
from ttsdata.common.languages import base_language
from ttsdata.corpus.finding.names import (
    AUDIO_FOLDERS,
    audio_stem,
    id_prefix,
    is_audio,
    name_key,
    recordings_by_key,
    videos_among,
    with_extension,
)
from ttsdata.corpus.parsing.headerless import most
from ttsdata.corpus.parsing.json_rows import json_object
from ttsdata.corpus.parsing.scan import FileHead, ReadOptions, Scan
from ttsdata.corpus.row import BadRow, FoundAudio, Row, listed, offset_suffix
from ttsdata.corpus.subtitles import SUBTITLE_EXTENSIONS, Cue, read_cues
from ttsdata.corpus.transcripts import is_numbered
from ttsdata.errors import AudioError, CorpusError
from ttsdata.io.files import file_name, files_in, folder_of, is_dir

# Names that lie among the clips and are not the transcript of a lost one.
_NOTES = ("readme", "license", "licence", "copying", "notes", "info")
# HTK's and Audacity's `start end label`, with scores or not, and Festival's `end 125 label`.
_ALIGNMENT = re.compile(
    r"(.{0,60}# )?((\d+\.\d+|0|\d{5,})\s+(\d+\.\d+|\d{5,}|12\d|100|26)\s+\S+)( .*)?", re.ASCII
)
_LABEL_TIMES = re.compile(r"\d+[.,]\d+\t\d+[.,]\d+\t")
_SAMPLED = 5  # of a folder's JSON files, to tell whether they are transcripts
OVERLAP_SECONDS = 0.05  # as much as rounding and frame rates explain
OVERRUN_SECONDS = 0.5  # for which a last cue may linger
# What follows the recording's name, as in talk.en-US.vtt and film.en.sdh.srt.
_SUFFIXES = re.compile(
    r"(?:\.(?!sdh\b|cc\b)(?P<language>[a-z]{2,3}([-_][A-Za-z0-9]+)*))?(?i:\.(sdh|cc|hi|default))*"
)


def has_audio(folder: str, files: list[str]) -> bool:
    """Any folder of audio: clips that have no transcript are to be reported."""
    return any(map(is_audio, files))


def paired_transcripts(folder: str, files: list[str], options: ReadOptions) -> set[str]:
    """The files that are one clip's transcript, and so no manifest."""
    texts = _by_key(files, ".txt", ".lab")
    clips = _clips(files) if texts else set()
    paired = {name for key, name in texts.items() if key in clips}
    # Among transcripts, one whose clip is lost is still a transcript, even with a bar in it.
    lost = [name for key, name in texts.items() if paired and key not in clips]
    paired |= {
        n for n in lost if not _names_clips(FileHead(os.path.join(folder, n), options), clips)
    }
    return paired | set(_described(folder, files, options).values())


def _names_clips(head: FileHead, clips: set[str]) -> bool:
    cells = (cell.strip(' "') for line in head.lines[:20] for cell in re.split("[|\t,;]", line))
    return any(is_audio(cell) or cell in clips for cell in cells)


def _clips(files: Iterable[str]) -> set[str]:
    return {name_key(name) for name in files if is_audio(name)}


def _by_key(files: Collection[str], *extensions: str) -> dict[str, str]:
    """These files by their clip's name. `.txt` wins over `.lab`, which may hold an alignment."""
    return {name_key(name): name for name in with_extension(files, *extensions)}


def _described(folder: str, files: list[str], options: ReadOptions) -> dict[str, str]:
    """The JSON files that each describe one whole clip, lost or not."""

    def describes_clip(name: str) -> bool:
        try:
            record = json_object(FileHead(os.path.join(folder, name), options).text, name)
        except BadRow:
            return False
        values = options.columns.match(record)
        return "offset" not in values and bool(values.keys() & {"text", "normalized_text"})

    found = _by_key(files, ".json")
    clips = _clips(files) if found else set()
    paired = [name for key, name in found.items() if key in clips]
    if not any(map(describes_clip, paired[:_SAMPLED])):
        return {}
    return {key: name for key, name in found.items() if key in clips or describes_clip(name)}


def read_pairs(path: str, scan: Scan) -> None:
    """A folder of `{name}.wav` with `{name}.txt` or `.lab` beside it. The folder is the speaker.

    Shards that were unpacked, as Emilia's, have `{name}.json`, which may name the speaker itself.
    """
    files = files_in(path)
    texts = _described(path, files, scan.options) | _by_key(files, ".txt", ".lab")
    for name in with_extension(files, *SUBTITLE_EXTENSIONS):
        advice = "Subtitles are not read beside transcripts. To cut by them, pass format=subtitles."
        scan.rows.warn(advice, scan.place(os.path.join(path, name)))
    prefix = id_prefix(path, scan.root)
    steps = reversed(path.split(os.sep))
    speaker = next((step for step in steps if step.lower() not in AUDIO_FOLDERS), None)
    keys = {name: name_key(name) for name in files if is_audio(name)}
    if videos := set(videos_among(keys)):
        sounds = {keys[name] for name in keys.keys() - videos}
        keys = {name: key for name, key in keys.items() if key not in sounds or name not in videos}
    lost = {texts[key]: key for key in texts.keys() - keys.values() if key.lower() not in _NOTES}
    folder = os.path.join(path, "")
    place = scan.place(folder)
    for name, key in sorted((keys | lost).items()):
        audio = folder + name
        text_name = texts.get(key, name)
        missing = None
        file = folder + text_name
        where = place + text_name
        if name in lost:
            audio = f"{folder}{key}.wav"
            missing = f"(looked for {audio})."
        try:
            text = scan.transcript_in(file) if key in texts else None
            if text and not missing and _are_timed_sentences(text):
                is_alone = len(keys) == 1 and not prefix
                _add_cues(file, FoundAudio(audio, prefix + key), scan, is_alone=is_alone)
                continue
            row = Row(where) if text is None else _row(text, file, where, scan)
        except BadRow as cause:
            scan.rows.malformed(where, cause, prefix + key)
        else:
            row.audio = FoundAudio(audio, prefix + key, missing)
            row.speaker = speaker if row.speaker is None else row.speaker
            scan.rows.add(row)


def _are_timed_sentences(text: str) -> bool:
    """Whether these are Audacity's labels, and most hold more than an aligner's word or phone."""
    if "\t" not in text or not _LABEL_TIMES.search(text):
        return False
    labels = [label.strip() for label in _LABEL_TIMES.split(text)[1:]]
    return most(bool(re.search(r"[^\W\d].* [^\W\d]|\w[.!?。！？]", label)) for label in labels)


def _row(text: str, file: str, where: str, scan: Scan) -> Row:
    if file.lower().endswith(".json"):
        return scan.row_of(where, json_object(text, os.path.basename(file)))
    if (text[:1].isdigit() or "#" in text) and _ALIGNMENT.fullmatch(text):
        raise BadRow(
            f"{os.path.basename(file)} holds times and labels, as an aligner writes them, and no "
            "transcript. Put the text in a .txt file of the same name."
        )
    return Row(where, text=text)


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


def read_subtitles(path: str, scan: Scan) -> None:
    """Recordings with `{name}.srt` or `{name}.vtt` beside them. Each cue is a clip.

    `path` is a folder, one recording, or one subtitle file.
    """
    folder, only = (path, None) if is_dir(path) else (folder_of(path), file_name(path))
    files = files_in(folder)
    if only:
        is_rival = is_audio if is_audio(only) else lambda name: not is_audio(name)
        files = [name for name in files if name == only or not is_rival(name)]
    subtitles = subtitles_by_recording(files)
    if only and not subtitles:
        raise CorpusError(f"{path} needs a recording and subtitles of one name in its folder.")
    for name in subtitles if only else recordings_by_key(files).values():
        id = id_prefix(folder, scan.root) + name_key(name)
        audio = FoundAudio(os.path.join(folder, name), id)
        if name in subtitles:
            language = _spoken_language(subtitles[name], scan)
            file = os.path.join(folder, subtitles[name][language])
            is_alone = len(subtitles) == 1 and "/" not in audio.id
            _add_cues(file, audio, scan, language=language, is_alone=is_alone)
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


def _add_cues(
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
