"""The files of a folder, matched to names as people write them."""

import functools
import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from unicodedata import normalize

from ttsdata.corpus.finding.names import audio_stem, is_audio, is_video, recordings_by_key
from ttsdata.corpus.hashes import NameHashes
from ttsdata.io.files import can_list, files_in, folders_in, names_in


def _fold(name: str) -> str:
    return normalize("NFC", name).casefold()


class HashedListing(NameHashes):
    """Stands in for a folder's names, and lists it again where they are needed as text."""

    def __init__(self, folder: str, names: Iterable[str]) -> None:
        super().__init__(names)
        self._folder = folder

    def __iter__(self) -> Iterator[str]:
        return iter(names_in(self._folder))


class FolderListing:
    """The names in one folder. A folder that does not exist has none."""

    def __init__(self, folder: str) -> None:
        self.prefix = os.path.join(folder, "")
        self.names: Collection[str] = set(names_in(folder))
        self.is_trusted = not can_list(folder)  # so every name is taken to be there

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
        if self.is_trusted:
            return name if is_audio(name) else f"{name}.wav"
        if is_audio(name):
            return self.match(name)
        if (file := f"{name}.wav") in self.names or (file := f"{name}.flac") in self.names:
            return file
        return self._stems.get(name) or self._stems.get(_fold(name)) or self.match(name)

    @functools.cached_property
    def _stems(self) -> dict[str, str]:
        names = sorted(filter(is_audio, self.names), reverse=True)  # so FLAC wins over MP3
        names.sort(key=is_video, reverse=True)
        exact = {audio_stem(name): name for name in names}
        return {_fold(stem): name for stem, name in exact.items()} | exact


class NestedListing(FolderListing):
    """The audio files up to two folders below one that has none itself, each by its own name."""

    def __init__(self, folder: str) -> None:
        super().__init__(folder)
        self._paths: dict[str, list[str]] = defaultdict(list)
        steps = [""]
        for _ in range(2):
            steps = [os.path.join(a, b) for a in steps for b in folders_in(self.prefix + a)]
            for step in steps:
                for name in recordings_by_key(files_in(self.prefix + step)).values():
                    self._paths[_fold(audio_stem(name))].append(os.path.join(step, name))
        self.names = {path for paths in self._paths.values() for path in paths}

    def match_audio(self, name: str) -> str | None:
        """A name that two folders have is in neither."""
        paths = self._paths.get(_fold(audio_stem(name)), ())
        return paths[0] if len(paths) == 1 else None
