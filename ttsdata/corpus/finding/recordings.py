"""The recordings that a folder from `segment` was cut from, which may not have moved with it."""

import json
import os
from typing import NamedTuple

from ttsdata.errors import AudioError, CorpusError

RECORDINGS = ".segment-recordings"


class CutRecording(NamedTuple):
    """A recording's absolute path and its size in bytes when it was cut."""

    path: str
    size: int

    def find(self, folder: str, written: str) -> str:
        """Its path now: where the manifest in `folder` says, or else where it was.

        The size tells it from another file of its name, whose slices would be other speech.
        """
        beside = os.path.normpath(os.path.join(folder, written))
        places = list(dict.fromkeys([beside, self.path]))
        files = [path for path in places if os.path.isfile(path)]
        for path in files:
            if os.path.getsize(path) == self.size:
                return path
        again = "run segment on it again with this folder as the output, which keeps your edits."
        if files:
            raise AudioError(
                f"{files[0]} is not the recording that was cut: it has "
                f"{os.path.getsize(files[0]):,} bytes, and had {self.size:,}. Put that one back, "
                f"or {again}",
                "missing_audio",
            )
        raise AudioError(
            f"The recording that was cut is not at {' or '.join(places)}, and the clips are only "
            f"slices of it. Put it there, pass its folder as audio_root=, or {again}",
            "missing_audio",
        )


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
