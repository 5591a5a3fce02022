"""From a path as a manifest writes it to the file on disk, by directory listings alone."""

import functools
import os
from unicodedata import normalize

# In order of preference, where a manifest gives no extension.
AUDIO_EXTENSIONS = (
    *("wav", "flac", "mp3", "ogg", "opus", "oga", "sph", "aiff", "aif", "au", "caf", "w64"),
    *("m4a", "aac", "webm", "wma"),
)
_AUDIO_EXTENSIONS = frozenset(AUDIO_EXTENSIONS)
# Folders that say only "the audio is here". They are searched, and are no part of an id.
AUDIO_FOLDERS = ("wavs", "wav", "clips", "audio", "audios")


def is_audio(name: str) -> bool:
    _, dot, extension = name.rpartition(".")
    return bool(dot) and extension.lower() in _AUDIO_EXTENSIONS


def audio_stem(name: str) -> str:
    """The name without its extension, if that is one of audio."""
    stem, _, extension = name.rpartition(".")
    return stem if stem and extension.lower() in _AUDIO_EXTENSIONS else name


def _fold(name: str) -> str:
    return normalize("NFC", name).casefold()


class Listing:
    """The names in one folder. A folder that does not exist has none."""

    def __init__(self, folder: str) -> None:
        self.prefix = os.path.join(folder, "")
        try:
            self.names = set(os.listdir(folder))
        except (OSError, ValueError):
            self.names = set()

    @functools.cached_property
    def _folded(self) -> dict[str, str]:
        return {key: name for name in sorted(self.names) if (key := _fold(name)) != name}

    def match(self, name: str) -> str | None:
        """The name on disk that differs at most in case, or in how accents are composed."""
        if name in self.names:
            return name
        key = _fold(name)
        return key if key in self.names else self._folded.get(key)

    def match_audio(self, name: str) -> str | None:
        """As `match`, for a name that may lack its extension."""
        if is_audio(name):
            return self.match(name)
        for extension in AUDIO_EXTENSIONS:
            if (file := f"{name}.{extension}") in self.names:
                return file
        return self._stems.get(_fold(name)) or self.match(name)

    @functools.cached_property
    def _stems(self) -> dict[str, str]:
        names = sorted(filter(is_audio, self.names))
        return {_fold(audio_stem(name)): name for name in names}


class AudioFinder:
    """Finds the clips of a manifest that lies in the folder `base`.

    A relative path starts at `base`, at an audio folder in it, or at one of its two parents.
    With `audio_root`, it starts there, after losing the leading folders that are not there.
    """

    def __init__(self, base: str, audio_root: str | None = None) -> None:
        self._base = base
        self._root = audio_root
        self._listing = functools.cache(Listing)
        self._folders: dict[str, tuple[list[Listing], str]] = {}

    def find(self, written: str) -> tuple[str, str, str | None]:
        """The clip's absolute path, an id made from the path, and why it is missing if it is."""
        folder, slash, name = written.replace("\\", "/").rpartition("/")
        folder += slash
        listings, id_prefix = self._folders.get(folder) or self._add_folder(folder)
        stem = audio_stem(name)
        for listing in listings:
            if stem is not name and name in listing.names:
                return listing.prefix + name, id_prefix + stem, None
            if listing.names and (found := listing.match_audio(name)):
                return listing.prefix + found, id_prefix + stem, None
        path = listings[0].prefix + (name if stem is not name else f"{name}.wav")
        if "://" in folder:
            missing = f"({written} is a URL, and none is fetched). Download the clips first."
        else:
            missing = f"(looked for {path}). If the clips are elsewhere, pass audio_root=."
        return path, id_prefix + stem, missing

    def _add_folder(self, written: str) -> tuple[list[Listing], str]:
        home = self._root or self._base
        candidates = self._under_root(written, home) if self._root else self._near_base(written)
        folders = [found for path in dict.fromkeys(candidates) if (found := self._on_disk(path))]
        # The id is where the path leads from home, so it survives a move of the whole corpus.
        steps = os.path.relpath(candidates[0], home).split(os.sep)
        kept = [step for step in steps if step.lower() not in (".", "..", *AUDIO_FOLDERS)]
        listings = [self._listing(folder) for folder in folders or candidates[:1]]
        self._folders[written] = listings, "".join(f"{step}/" for step in kept)
        return self._folders[written]

    def _near_base(self, written: str) -> list[str]:
        starts = [*AUDIO_FOLDERS, "."] if not written else [".", *AUDIO_FOLDERS, "..", "../.."]
        return [os.path.normpath(os.path.join(self._base, start, written)) for start in starts]

    def _under_root(self, written: str, root: str) -> list[str]:
        steps = [step for step in written.split("/") if step not in ("", ".", "..")]
        tails = [os.path.join(root, *steps[start:]) for start in range(len(steps))]
        found = next(filter(self._on_disk, tails), root)
        return [found, *(os.path.join(found, name) for name in AUDIO_FOLDERS)]

    def _on_disk(self, folder: str) -> str | None:
        """The folder as the disk spells it, or None."""
        if os.path.isdir(folder):
            return folder
        parent, name = os.path.split(folder)
        if not name or len(folder) > 1000 or not (found := self._on_disk(parent)):
            return None
        match = self._listing(found).match(name)
        return os.path.join(found, match) if match else None
