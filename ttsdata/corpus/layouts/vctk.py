"""VCTK: `txt/{speaker}/{id}.txt`, and `wav48_silence_trimmed/{speaker}/{id}_mic1.flac`.

The older release has `wav48/{speaker}/{id}.wav`. The second microphone is used only for a
clip that lacks the first.
"""

import os

from ttsdata.corpus.finding.names import is_audio, name_key, with_extension
from ttsdata.corpus.parsing.scan import Scan
from ttsdata.corpus.row import BadRow, FoundAudio, Row
from ttsdata.io.files import files_in, folders_in, is_dir

_AUDIO_FOLDERS = ("wav48_silence_trimmed", "wav48")


def fits_folder(folder: str, files: list[str]) -> bool:
    return is_dir(os.path.join(folder, "txt")) and is_dir(_audio_folder(folder))


def _audio_folder(root: str) -> str:
    paths = [os.path.join(root, name) for name in _AUDIO_FOLDERS]
    return next(filter(is_dir, paths), paths[0])


def read(path: str, scan: Scan) -> None:
    roots = os.path.join(path, "txt"), scan.options.audio_root or _audio_folder(path)
    speakers = {name for root in roots if is_dir(root) for name in folders_in(root)}
    for speaker in sorted(speakers):
        text_folder, audio_folder = (os.path.join(root, speaker, "") for root in roots)
        texts = {name_key(n): n for n in with_extension(_files(text_folder), ".txt")}
        keys = ((name_key(name), name) for name in reversed(_files(audio_folder)) if is_audio(name))
        clips = {key[:-5] if key[-5:-1] == "_mic" else key: name for key, name in keys}
        place = scan.place(text_folder)
        for id in sorted(texts.keys() | clips.keys()):
            audio = audio_folder + (clips.get(id) or f"{id}_mic1.flac")
            where = place + texts[id] if id in texts else scan.place(audio)
            missing = None if id in clips else f"(looked in {audio_folder[:-1]})."
            try:
                text = scan.transcript_in(text_folder + texts[id]) if id in texts else ""
            except BadRow as cause:
                scan.rows.malformed(where, cause, id)
            else:
                found = FoundAudio(audio, id, missing)
                scan.rows.add(Row(where, id, found, text=text, speaker=speaker))


def _files(folder: str) -> list[str]:
    return files_in(folder[:-1]) if is_dir(folder[:-1]) else []
