"""A folder of `{name}.wav` with `{name}.txt` or `.lab` beside it. The folder is the speaker."""

import os
from collections.abc import Iterable

from ttsdata.corpus.context import Reading, files_in
from ttsdata.corpus.finder import AUDIO_FOLDERS, id_prefix, is_audio, name_key
from ttsdata.corpus.rows import BadRow

# Names that lie among the clips and are not the transcript of a lost one.
_NOTES = ("readme", "license", "licence", "copying", "notes", "info")


def fits_folder(folder: str, files: list[str]) -> bool:
    """Any folder of audio: clips that have no transcript are to be reported."""
    return any(map(is_audio, files))


def paired_transcripts(files: list[str]) -> set[str]:
    texts = _transcripts(files)
    return {texts[key] for name in files if is_audio(name) and (key := name_key(name)) in texts}


def _transcripts(files: Iterable[str]) -> dict[str, str]:
    """In sorted order `.txt` wins over `.lab`, which may hold an alignment."""
    return {name_key(name): name for name in files if name.lower().endswith((".txt", ".lab"))}


def read(path: str, reading: Reading) -> None:
    files = files_in(path)
    texts = _transcripts(files)
    prefix = id_prefix(path, reading.root)
    steps = reversed(path.split(os.sep))
    speaker = next((step for step in steps if step.lower() not in AUDIO_FOLDERS), None)
    clips = list(filter(is_audio, files))
    lost = texts.keys() - set(map(name_key, clips))
    for name in sorted(clips + [texts[key] for key in lost if key.lower() not in _NOTES]):
        key, audio, missing = name_key(name), os.path.join(path, name), None
        file = os.path.join(path, texts.get(key, name))
        if not is_audio(name):
            audio = os.path.join(path, f"{key}.wav")
            missing = f"(looked for {audio})."
        try:
            text = reading.transcript_in(file) if key in texts else ""
        except BadRow as cause:
            reading.rows.malformed(reading.place(file), cause, prefix + key)
        else:
            reading.rows.add(
                prefix + key, text, audio, reading.place(file), speaker, missing=missing
            )
