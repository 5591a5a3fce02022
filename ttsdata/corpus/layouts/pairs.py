"""A folder of `{name}.wav` with `{name}.txt` or `.lab` beside it. The folder is the speaker.

Shards that were unpacked, as Emilia's, have `{name}.json`, which may name the speaker itself.
"""

import os
from collections.abc import Iterable
from typing import Any

from ttsdata.corpus.columns import add_values
from ttsdata.corpus.context import Head, Options, Reading, files_in
from ttsdata.corpus.finder import AUDIO_FOLDERS, id_prefix, is_audio, name_key
from ttsdata.corpus.json_rows import clip_values
from ttsdata.corpus.rows import BadRow, label

# Names that lie among the clips and are not the transcript of a lost one.
_NOTES = ("readme", "license", "licence", "copying", "notes", "info")
_SAMPLED = 5  # of a folder's JSON files, to tell whether they are transcripts


def fits_folder(folder: str, files: list[str]) -> bool:
    """Any folder of audio: clips that have no transcript are to be reported."""
    return any(map(is_audio, files))


def paired_transcripts(folder: str, files: list[str], options: Options) -> set[str]:
    """The files that are one clip's transcript, and so no manifest."""
    clips, texts = _clips(files), _by_key(files, ".txt", ".lab")
    paired = {name for key, name in texts.items() if key in clips}
    return paired | set(_described(folder, files, options).values())


def _clips(files: Iterable[str]) -> set[str]:
    return {name_key(name) for name in files if is_audio(name)}


def _by_key(files: Iterable[str], *extensions: str) -> dict[str, str]:
    """In sorted order `.txt` wins over `.lab`, which may hold an alignment."""
    return {name_key(name): name for name in files if name.lower().endswith(extensions)}


def _described(folder: str, files: list[str], options: Options) -> dict[str, str]:
    """The JSON files that each describe one whole clip, lost or not."""

    def describes_clip(name: str) -> bool:
        try:
            values = clip_values(
                Head(os.path.join(folder, name), options).text, name, options.columns
            )
        except BadRow:
            return False
        return "offset" not in values and bool(values.keys() & {"text", "normalized_text"})

    clips, found = _clips(files), _by_key(files, ".json")
    paired = [name for key, name in found.items() if key in clips]
    if not any(map(describes_clip, paired[:_SAMPLED])):
        return {}
    return {key: name for key, name in found.items() if key in clips or describes_clip(name)}


def read(path: str, reading: Reading) -> None:
    files = files_in(path)
    texts = _described(path, files, reading.options) | _by_key(files, ".txt", ".lab")
    prefix = id_prefix(path, reading.root)
    steps = reversed(path.split(os.sep))
    speaker = next((step for step in steps if step.lower() not in AUDIO_FOLDERS), None)
    lost = [texts[key] for key in texts.keys() - _clips(files) if key.lower() not in _NOTES]
    for name in sorted([*filter(is_audio, files), *lost]):
        key, audio, missing = name_key(name), os.path.join(path, name), None
        file = os.path.join(path, texts.get(key, name))
        where = reading.place(file)
        if not is_audio(name):
            audio = os.path.join(path, f"{key}.wav")
            missing = f"(looked for {audio})."
        try:
            values = {"speaker": speaker} | (_values(file, reading) if key in texts else {})
            id = label(values.get("id"), "id") or prefix + key
            add_values(reading.rows, id, values, audio, where, None, missing)
        except BadRow as cause:
            reading.rows.malformed(where, cause, prefix + key)


def _values(file: str, reading: Reading) -> dict[str, Any]:
    text = reading.transcript_in(file)
    if file.lower().endswith(".json"):
        return clip_values(text, os.path.basename(file), reading.options.columns)
    return {"text": text}
