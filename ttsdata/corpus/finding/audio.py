"""From a path as a manifest writes it to the file on disk, by directory listings alone."""

import functools
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import repeat
from typing import Any
from unicodedata import normalize
from urllib.parse import unquote

from ttsdata.corpus.finding.names import (
    AUDIO_FOLDERS,
    audio_stem,
    id_prefix,
    is_audio,
    recordings_by_key,
)
from ttsdata.corpus.hashes import NameHashes
from ttsdata.corpus.row import ZERO_BYTES, BadRow, FoundAudio, brief
from ttsdata.corpus.subsets import is_split
from ttsdata.io.files import can_list, files_in, folders_in, is_dir, is_file, names_in, normalized
from ttsdata.io.urls import is_url

_MAX_DEPTH = 50
_LONGEST_FOLDER = max(map(len, AUDIO_FOLDERS))
_NAMES_AS_TEXT = 200_000  # with `saves_memory`, further ones are hashed, which is slower
_WAY_OUT = r"::|(^|[/\\])\.\.([/\\]|$)"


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
        return {_fold(name): name for name in sorted(self.names) if _fold(name) != name}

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
        for file in (f"{name}.wav", f"{name}.flac"):
            if file in self.names:
                return file
        return self._stems.get(name) or self._stems.get(_fold(name)) or self.match(name)

    @functools.cached_property
    def _stems(self) -> dict[str, str]:
        exact = recordings_by_key(sorted(self.names))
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


class AudioFinder:
    """Finds the clips of a manifest that lies in the folder `base`.

    A relative path starts at `base`, at an audio folder in it, or at one of its two parents.
    With `audio_root`, it starts there, after losing the leading folders that are not there.
    No URL is listed or returned unless it lies below `audio_root` or `corpus_root`, which the
    user gave: a row never chooses where we connect.
    """

    def __init__(
        self,
        base: str,
        audio_root: str | None,
        corpus_root: str,
        manifest: str = "",
        *,
        saves_memory: bool = False,
    ) -> None:
        self._subset = manifest.partition(".")[0]
        self._base = base
        self._root = audio_root
        # As a last resort, for the layouts of tools that start their paths there.
        self.tries_working_folder = False
        self._allowed = tuple(f"{r}/" for r in (audio_root, corpus_root) if r and is_url(r))
        self._listings: dict[str, FolderListing] = {}
        self._names_listed = 0
        self._saves_memory = saves_memory
        self._subfolders: list[str] | None = None
        self._folders: dict[str, tuple[list[FolderListing], str]] = {}

    def locate(self, cell: Any, id: str) -> FoundAudio:
        """Find the file that a row's audio cell names or, where it has none, its id."""
        if isinstance(cell, dict):
            cell = cell.get("path") or ""
        written = id if cell is None else cell
        name = written.strip() if isinstance(written, str) else ""
        if not name:
            raise BadRow(f"the audio path is {brief(cell)}, not the name of a file.")
        if "\0" in name:
            raise BadRow(ZERO_BYTES)
        return self.find(name)

    def find(self, written: str) -> FoundAudio:
        """The clip's absolute path, an id made from the path, and why it is missing if it is."""
        if "?" in written and is_url(written):  # a signature is no part of a name
            written, _, query = written.partition("?")
            bare = self.find(written)
            if bare.path and not can_list(bare.path):
                bare.path += f"?{query}"
            return bare
        folder, slash, name = written.replace("\\", "/").rpartition("/")
        listings, prefix = self._folders.get(folder + slash) or self._look_for(folder + slash)
        stem = audio_stem(name)
        if not listings or (self._allowed and not self._may_reach(listings[0].prefix + name)):
            what = "a URL, and not" if "://" in written else "not"
            missing = (
                f"({written} is {what} below the corpus's URL or audio_root, so it is not "
                "followed). Pass its folder as audio_root=, or download the clips."
            )
            return FoundAudio(None, prefix + stem, missing)
        file = name if stem != name else f"{name}.wav"
        for listing in listings:
            if file in listing.names:
                return FoundAudio(listing.prefix + file, prefix + stem)
            if found := listing.match_audio(name):
                return FoundAudio(listing.prefix + found, prefix + stem)
        path = listings[0].prefix + file
        missing = f"(looked for {path}). If the clips are elsewhere, pass audio_root=."
        return FoundAudio(path, prefix + stem, missing)

    def find_all(self, written: list[str]) -> tuple[list[Any], list[str], bool]:
        """The paths and ids that `find` gives, and whether none is missing.

        Names that are spelt as they are in one folder take a single look at its listing.
        """
        folder, slash, name = written[0].rpartition("/")
        extension = name.removeprefix(audio_stem(name))
        self.find(written[0])  # which notes the folder, if it is a usual one
        listings, prefix = self._folders.get(folder + slash, ([], ""))
        names = list(map(str.removeprefix, written, repeat(folder + slash)))
        stems = list(map(str.removesuffix, names, repeat(extension)))
        files = names if extension else [f"{name}.wav" for name in names]
        cut = len(written) * len(folder + slash + extension)
        are_alike = len("".join(written)) - len("".join(stems)) == cut and all(stems)
        is_plain = are_alike and (extension or "." not in "".join(names)) and not self._allowed
        if is_plain and listings and all(map(listings[0].names.__contains__, files)):
            start = listings[0].prefix
            return [start + file for file in files], [prefix + stem for stem in stems], True
        found = list(map(self.find, written))
        are_there = not any(audio.missing for audio in found)
        return [audio.path for audio in found], [audio.id for audio in found], are_there

    def find_file(self, written: str) -> FoundAudio:
        """As `find`, for a file whose name is not one of audio, such as an archive."""
        path = normalized(os.path.join(self._root or self._base, written))
        is_there = self._may_reach(path) and is_file(path)
        return FoundAudio(path, written) if is_there else self.find(written)

    def _listing(self, folder: str) -> FolderListing:
        if folder not in self._listings:
            listing = self._listings[folder] = FolderListing(folder)
            if self._saves_memory and self._names_listed > _NAMES_AS_TEXT:
                listing.names = HashedListing(folder, listing.names)
            self._names_listed += len(listing.names)
        return self._listings[folder]

    def _look_for(self, written: str) -> tuple[list[FolderListing], str]:
        """Where the files of a written folder may be, and how their ids start."""
        home = self._root or self._base
        if is_url(written) and (self._may_reach(normalized(written)) or not self._root):
            folder = normalized(written)
        else:
            folder = self._under_root(written, home) if self._root else self._near_base(written)
        if not self._may_reach(folder):
            return [], ""
        listings = self._around(home) if folder == home else [self._listing(folder)]
        self._folders[written] = listings, id_prefix(folder, home)
        return self._folders[written]

    def _may_reach(self, path: str) -> bool:
        if not is_url(path):
            return True
        root = next((root for root in self._allowed if f"{path}/".startswith(root)), None)
        # A server undoes %2e%2e, and fsspec takes "::" for a chain of URLs.
        return root is not None and not re.search(_WAY_OUT, unquote(path[len(root) :]))

    def _around(self, home: str) -> list[FolderListing]:
        """Where a bare file name may be. Further out counts only if nothing nearer has audio."""
        ups = ["."] if self._root else [".", "..", "../.."]
        starts = (os.path.join(home, up) for up in ups)
        for start in filter(self._may_reach, map(normalized, starts)):
            names = {n.lower(): n for n in self._listing(start).names if len(n) <= _LONGEST_FOLDER}
            inner = (os.path.join(start, names[name]) for name in AUDIO_FOLDERS if name in names)
            listings = [self._inner(folder) for folder in inner]
            if any(map(is_audio, self._listing(start).names)):
                listings.insert(0, self._listing(start))
            if listings:
                return listings
        data = home if self._root else self._on_disk(os.path.join(home, "data"))
        below = self._inner(data) if data else None
        if below and below.names:
            return [below]
        nothing = FolderListing(home)
        nothing.names = ()  # none of them is audio
        return [nothing]

    def _inner(self, folder: str) -> FolderListing:
        """An audio folder, or its part that is named as the manifest is, or all below it."""
        if self._subset and not any(map(is_audio, self._listing(folder).names)):
            folder = self._on_disk(os.path.join(folder, self._subset)) or folder
        is_flat = any(map(is_audio, self._listing(folder).names)) or not is_dir(folder)
        return self._listing(folder) if is_flat else NestedListing(folder)

    def _near_base(self, written: str) -> str:
        written = os.path.expanduser(written) if written.startswith("~/") else written
        starts = (".", *AUDIO_FOLDERS, "..", "../..")
        paths = [normalized(os.path.join(self._base, start, written)) for start in starts]
        if self.tries_working_folder and written and not is_url(self._base):
            paths.append(os.path.abspath(written))
        if found := next(filter(None, map(self._on_disk, paths)), None):
            return found
        # An archive is often unpacked into a folder of its own, beside the list.
        if self._subfolders is None:
            self._subfolders = folders_in(self._base) if is_dir(self._base) else []
        if len(self._subfolders) == 1 and not is_split(self._subfolders[0]):
            found = self._on_disk(normalized(os.path.join(self._base, *self._subfolders, written)))
        return found or paths[0]

    def _under_root(self, written: str, root: str) -> str:
        steps = [step for step in written.split("/")[-_MAX_DEPTH:] if step not in ("", ".", "..")]
        tails = [os.path.join(root, *steps[start:]) for start in range(len(steps))]
        if tails and not can_list(root):
            return tails[0]
        return next(filter(None, map(self._on_disk, tails)), root)

    def _on_disk(self, folder: str) -> str | None:
        """The folder as the disk spells it, or None."""
        if not self._may_reach(folder):
            return None
        if is_dir(folder):
            return folder
        parent, name = os.path.split(folder)
        found = self._on_disk(parent) if name and folder.count(os.sep) <= _MAX_DEPTH else None
        if not found:
            return None
        match = self._listing(found).match(name)
        return os.path.join(found, match) if match else None
