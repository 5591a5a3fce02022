"""VCTK: `txt/{speaker}/{id}.txt`, and `wav48_silence_trimmed/{speaker}/{id}_mic1.flac`.

The older release has `wav48/{speaker}/{id}.wav`. The second microphone is used only for a
clip that lacks the first.
"""

import os
import re

from ttsdata.corpus.context import Reading, files_in, folders_in
from ttsdata.corpus.finder import is_audio, name_key
from ttsdata.corpus.rows import BadRow

_AUDIO_FOLDERS = ("wav48_silence_trimmed", "wav48")


def fits_folder(folder: str, files: list[str]) -> bool:
    return os.path.isdir(os.path.join(folder, "txt")) and os.path.isdir(_audio_folder(folder))


def _audio_folder(root: str) -> str:
    paths = [os.path.join(root, name) for name in _AUDIO_FOLDERS]
    return next(filter(os.path.isdir, paths), paths[0])


def read(path: str, reading: Reading) -> None:
    roots = os.path.join(path, "txt"), reading.options.audio_root or _audio_folder(path)
    speakers = {name for root in roots if os.path.isdir(root) for name in folders_in(root)}
    for speaker in sorted(speakers):
        text_folder, audio_folder = (os.path.join(root, speaker) for root in roots)
        texts = {
            name_key(name): name for name in _files(text_folder) if name.lower().endswith(".txt")
        }
        names = reversed([name for name in _files(audio_folder) if is_audio(name)])
        clips = {re.sub(r"_mic\d$", "", name_key(name)): name for name in names}
        for id in sorted(texts.keys() | clips.keys()):
            audio = os.path.join(audio_folder, clips.get(id, f"{id}_mic1.flac"))
            file = os.path.join(text_folder, texts[id]) if id in texts else audio
            missing = None if id in clips else f"(looked in {audio_folder})."
            try:
                text = reading.transcript_in(file) if id in texts else ""
            except BadRow as cause:
                reading.rows.malformed(reading.place(file), cause, id)
            else:
                reading.rows.add(id, text, audio, reading.place(file), speaker, missing=missing)


def _files(folder: str) -> list[str]:
    return files_in(folder) if os.path.isdir(folder) else []
