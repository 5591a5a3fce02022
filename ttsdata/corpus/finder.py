"""From a path as a manifest writes it to the file on disk, by directory listings alone."""

import functools
import os
from unicodedata import normalize

AUDIO_EXTENSIONS = {
    *("wav", "flac", "mp3", "ogg", "opus", "oga", "sph", "aiff", "aif", "au", "caf", "w64"),
    *("m4a", "aac", "webm", "wma"),
}
# Folders that say only "the audio is here". They are searched, and are no part of an id.
AUDIO_FOLDERS = ("wavs", "wav", "clips", "audio", "audios")
ELSEWHERE = "If the clips are elsewhere, pass audio_root=."
_MAX_DEPTH = 50


def is_audio(name: str) -> bool:
    _, dot, extension = name.rpartition(".")
    return bool(dot) and extension.lower() in AUDIO_EXTENSIONS


def audio_stem(name: str) -> str:
    """The name without its extension, if that is one of audio."""
    stem, _, extension = name.rpartition(".")
    return stem if stem and extension.lower() in AUDIO_EXTENSIONS else name


def name_key(name: str) -> str:
    """What a transcript's file and its clip's have in common: the name without extension."""
    return normalize("NFC", name.rpartition(".")[0])


def id_prefix(folder: str, home: str) -> str:
    """The way from `home` to a clip's folder, which stays as it is when both move."""
    steps = os.path.relpath(folder, home).split(os.sep)
    return "".join(f"{step}/" for step in steps if step.lower() not in (".", "..", *AUDIO_FOLDERS))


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
        if (file := f"{name}.wav") in self.names:
            return file
        return self._stems.get(name) or self._stems.get(_fold(name)) or self.match(name)

    @functools.cached_property
    def _stems(self) -> dict[str, str]:
        names = sorted(filter(is_audio, self.names), reverse=True)  # so FLAC wins over MP3
        exact = {audio_stem(name): name for name in names}
        return {_fold(stem): name for stem, name in exact.items()} | exact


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
        listings, prefix = self.places(folder)
        stem = audio_stem(name)
        for listing in listings:
            if stem is not name and name in listing.names:
                return listing.prefix + name, prefix + stem, None
            if listing.names and (found := listing.match_audio(name)):
                return listing.prefix + found, prefix + stem, None
        path = listings[0].prefix + (name if stem is not name else f"{name}.wav")
        if "://" in folder:
            missing = f"({written} is a URL, and none is fetched). Download the clips first."
        else:
            missing = f"(looked for {path}). {ELSEWHERE}"
        return path, prefix + stem, missing

    def places(self, folder: str) -> tuple[list[Listing], str]:
        """Where `find` looks for the files of a written folder, and how their ids start."""
        return self._folders.get(folder) or self._add_folder(folder)

    def _add_folder(self, written: str) -> tuple[list[Listing], str]:
        home = self._root or self._base
        folder = self._under_root(written, home) if self._root else self._near_base(written)
        listings = self._around(home) if folder == home else [self._listing(folder)]
        self._folders[written] = listings, id_prefix(folder, home)
        return self._folders[written]

    def _around(self, home: str) -> list[Listing]:
        """Where a bare file name may be. Further out counts only if nothing nearer has audio."""
        starts = [home] if self._root else [os.path.join(home, up) for up in (".", "..", "../..")]
        for start in map(os.path.normpath, starts):
            inner = filter(None, (self._on_disk(os.path.join(start, f)) for f in AUDIO_FOLDERS))
            listings = [self._listing(folder) for folder in inner]
            if any(map(is_audio, self._listing(start).names)):
                listings.insert(0, self._listing(start))
            if listings:
                return listings
        nothing = Listing(home)
        nothing.names.clear()  # none of them is audio
        return [nothing]

    def _near_base(self, written: str) -> str:
        starts = (".", *AUDIO_FOLDERS, "..", "../..")
        paths = (os.path.normpath(os.path.join(self._base, start, written)) for start in starts)
        found = next(filter(None, map(self._on_disk, paths)), None)
        return found or os.path.normpath(os.path.join(self._base, written))

    def _under_root(self, written: str, root: str) -> str:
        steps = [step for step in written.split("/")[-_MAX_DEPTH:] if step not in ("", ".", "..")]
        tails = (os.path.join(root, *steps[start:]) for start in range(len(steps)))
        return next(filter(None, map(self._on_disk, tails)), root)

    def _on_disk(self, folder: str) -> str | None:
        """The folder as the disk spells it, or None."""
        if os.path.isdir(folder):
            return folder
        parent, name = os.path.split(folder)
        if not name or folder.count(os.sep) > _MAX_DEPTH or not (found := self._on_disk(parent)):
            return None
        match = self._listing(found).match(name)
        return os.path.join(found, match) if match else None
