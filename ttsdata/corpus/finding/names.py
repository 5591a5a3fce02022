"""What the name of a file says: whether it is audio, and which clip it belongs to."""

import os
import re
from collections.abc import Collection, Iterable
from unicodedata import normalize

_VIDEO_EXTENSIONS = {"mp4", "mkv", "mov", "avi", "3gp"}
AUDIO_EXTENSIONS = _VIDEO_EXTENSIONS.union(
    {"wav", "flac", "mp3", "ogg", "opus", "oga", "sph", "aiff", "aif", "au", "caf", "w64"},
    {"m4a", "m4b", "aac", "webm", "wma", "mka", "amr"},
)
_SUFFIXES = {f".{extension}" for extension in AUDIO_EXTENSIONS}
# Folders that say only "the audio is here". They are searched, and are no part of an id.
AUDIO_FOLDERS = ("wavs", "wav", "clips", "audio", "audios")


def is_audio(name: str) -> bool:
    return name[name.rfind(".") :].lower() in _SUFFIXES


def is_video(name: str) -> bool:
    """Its sound is used only where no audio file has the same name."""
    return name.rpartition(".")[2].lower() in _VIDEO_EXTENSIONS


def with_extension(names: Collection[str], *extensions: str) -> list[str]:
    """The names that end in one of these, in any case. It is quick to find that none does."""
    ending = "|".join(map(re.escape, extensions))
    if not re.search(f"(?:{ending})\0", "\0".join([*names, ""]).lower()):
        return []
    return [name for name in names if name.lower().endswith(extensions)]


def videos_among(names: Collection[str]) -> list[str]:
    return with_extension(names, *(f".{extension}" for extension in _VIDEO_EXTENSIONS))


def audio_stem(name: str) -> str:
    """The name without its extension, if that is one of audio."""
    stem, _, extension = name.rpartition(".")
    return stem if stem and extension.lower() in AUDIO_EXTENSIONS else name


def name_key(name: str) -> str:
    """What a transcript's file and its clip's have in common: the name without extension."""
    return normalize("NFC", name.rpartition(".")[0])


def recordings_by_key(files: Iterable[str]) -> dict[str, str]:
    """One audio file for each name without extension: a WAV, or else the first that is no video."""
    found: dict[str, str] = {}
    for name in filter(is_audio, files):
        key = name_key(name)
        first = found.setdefault(key, name)
        if first is not name and _rank(name) < _rank(first):
            found[key] = name
    return found


def _rank(name: str) -> tuple[bool, bool, bool]:
    return is_video(name), not name.lower().endswith(".wav"), not name.lower().endswith(".flac")


def id_prefix(folder: str, home: str) -> str:
    """The way from `home` to a clip's folder, which stays as it is when both move."""
    steps = os.path.relpath(folder, home).split(os.sep)
    return "".join(f"{step}/" for step in steps if step.lower() not in (".", "..", *AUDIO_FOLDERS))
