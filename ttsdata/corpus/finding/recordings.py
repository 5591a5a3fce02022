"""The recordings that a folder from `segment` was cut from, which may not have moved with it."""

import functools
import json
import os
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from ttsdata.common.hashing import checksum, digest
from ttsdata.corpus.origin import places_of
from ttsdata.errors import AudioError, CorpusError
from ttsdata.io.files import file_state

RECORDINGS = ".segment-recordings"
READINGS = ".segment-readings"


class CutRecording(NamedTuple):
    """A recording as it was when it was cut. `stat_key` saves reading it again for its checksum."""

    path: str = ""
    checksum: str = ""
    stat_key: str = ""

    @classmethod
    def of(cls, path: str | os.PathLike[str]) -> "CutRecording":
        """Describe the file that is at an absolute path now."""
        return _described(str(path), file_state(str(path)))

    def is_at(self, path: str | os.PathLike[str]) -> bool:
        """Whether a file has its content. In any other, its slices would be other speech."""
        if not os.path.isfile(path):
            return False
        return _stat_key(path) == self.stat_key or self.of(path).checksum == self.checksum

    def seen_at(self, path: str | os.PathLike[str]) -> "CutRecording":
        """Return it with this as its place if it is there, and otherwise as it is."""
        return self._replace(path=str(path), stat_key=_stat_key(path)) if self.is_at(path) else self

    def find(self, folder: str, written: str) -> str:
        """Return its path now: where the manifest in `folder` says, or else where it was."""
        beside = os.path.normpath(os.path.join(folder, written))
        places = list(dict.fromkeys([beside, self.path]))
        for path in places:
            if self.is_at(path):
                return path
        again = "run segment on it again with this folder as the output, which keeps your edits."
        changed = [path for path in places if os.path.isfile(path)]
        if changed:
            raise AudioError(
                f"{changed[0]} is not the recording that was cut: its content has changed. Put "
                f"that one back, or {again} If that has failed, problems.log says why.",
                "missing_audio",
            )
        raise AudioError(
            f"The recording that was cut is not at {' or '.join(places)}, and the clips are only "
            f"slices of it. Put it there, pass its folder as audio_root=, or {again}",
            "missing_audio",
        )


@functools.lru_cache(maxsize=1 << 16)
def _described(path: str, state: str) -> CutRecording:
    """Read a file once for each `state`, and not for each of its clips."""
    stat_key = _stat_key(path)  # first, as the file may be written while it is read
    return CutRecording(path, checksum(path).hex(), stat_key)


def _stat_key(path: str | os.PathLike[str]) -> str:
    """Return what a move keeps, and writing changes."""
    stat = os.stat(path)
    return f"{stat.st_size} {stat.st_mtime_ns}"


def reading_key(id: str, letters: str) -> str:
    """Return the key under which `segment` notes that it heard these letters in a clip."""
    return digest(normalize("NFC", id), letters)


def heard_readings(origin: str | None) -> set[str]:
    """Return the keys that `segment` has noted in the folders which a corpus's origin lists."""
    places = places_of(origin)
    folders = [place if os.path.isdir(place) else os.path.dirname(place) for place in places]
    paths = [Path(folder, READINGS) for folder in folders if folder]
    texts = [path.read_text("ascii", "replace") for path in paths if os.path.isfile(path)]
    return set(" ".join(texts).split())


def cut_recordings(folder: str) -> dict[str, CutRecording]:
    """Each recording by its path in the manifest. A folder that is not from `segment` has none."""
    path = os.path.join(folder, RECORDINGS)
    if not os.path.isfile(path):
        return {}
    try:
        with open(path, "rb") as file:
            return {written: CutRecording(**known) for written, known in json.load(file).items()}
    except (ValueError, TypeError, AttributeError) as error:
        raise CorpusError(f"{path} is damaged ({error}). Delete it: no clip is lost.") from error
