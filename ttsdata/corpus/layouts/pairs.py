"""A folder of `{name}.wav` with `{name}.txt` or `.lab` beside it. The folder is the speaker.

Shards that were unpacked, as Emilia's, have `{name}.json`, which may name the speaker itself.
"""

import os
import re
from collections.abc import Collection, Iterable

from ttsdata.corpus.finding.names import (
    AUDIO_FOLDERS,
    id_prefix,
    is_audio,
    name_key,
    videos_among,
    with_extension,
)
from ttsdata.corpus.layouts.subtitles import add_cues
from ttsdata.corpus.parsing.headerless import most
from ttsdata.corpus.parsing.json_rows import json_object
from ttsdata.corpus.parsing.scan import FileHead, ReadOptions, Scan
from ttsdata.corpus.row import BadRow, FoundAudio, Row
from ttsdata.corpus.subtitles import SUBTITLE_EXTENSIONS
from ttsdata.io.files import files_in

# Names that lie among the clips and are not the transcript of a lost one.
_NOTES = ("readme", "license", "licence", "copying", "notes", "info")
# HTK's and Audacity's `start end label`, with scores or not, and Festival's `end 125 label`.
_ALIGNMENT = re.compile(
    r"(.{0,60}# )?((\d+\.\d+|0|\d{5,})\s+(\d+\.\d+|\d{5,}|12\d|100|26)\s+\S+)( .*)?", re.ASCII
)
_LABEL_TIMES = re.compile(r"\d+[.,]\d+\t\d+[.,]\d+\t")
_SAMPLED = 5  # of a folder's JSON files, to tell whether they are transcripts


def fits_folder(folder: str, files: list[str]) -> bool:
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


def read(path: str, scan: Scan) -> None:
    files = files_in(path)
    texts = _described(path, files, scan.options) | _by_key(files, ".txt", ".lab")
    for name in with_extension(files, *SUBTITLE_EXTENSIONS):
        message = (
            "Subtitles are not read beside transcripts. To cut by them, pass format=subtitles."
        )
        scan.rows.warn(message, scan.place(os.path.join(path, name)))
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
                add_cues(file, FoundAudio(audio, prefix + key), scan, is_alone=is_alone)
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
