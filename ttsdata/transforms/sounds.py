"""A folder of noises or of impulse responses, to draw from."""

import os
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from ttsdata.audio.decode import Samples, decode, measure
from ttsdata.audio.source import AudioSource
from ttsdata.common.type_checks import check_type
from ttsdata.corpus.finding.names import is_audio
from ttsdata.errors import AudioError, DataError, PathError, without_secrets
from ttsdata.io.files import files_in, folders_in, is_dir, is_file
from ttsdata.io.urls import is_url

_DRAWS = 50


class Sounds:
    """Every audio file below a folder, or one file. Only their headers are read at the start."""

    def __init__(self, path: str | os.PathLike[str], role: str) -> None:
        check_type(f"The folder of {role}", path, str | os.PathLike)
        root = os.fspath(path) if is_url(path) else os.path.abspath(os.path.expanduser(path))
        self.name, self._role = without_secrets(root), role
        if not os.fspath(path) or not (is_file(root) or is_dir(root)):
            raise PathError(f"There is no folder of {role} at {self.name!r}.")
        paths = [root] if is_file(root) else list(_audio_below(root.rstrip("/")))
        if not paths:
            raise DataError(f"The folder {self.name} has no audio files. Put {role} in it.")
        self._paths, self._seconds = pa.array(paths), np.array(list(map(self._measure, paths)))

    def _measure(self, path: str) -> float:
        try:
            if not (seconds := measure(AudioSource(path=path))):
                raise AudioError(f"{without_secrets(path)}: it has no samples")
        except AudioError as error:
            raise DataError(f"Among the {self._role}, {error}. Take the file out.") from None
        return seconds

    def draw(self, sample_rate: int, rng: np.random.Generator, seconds: float | None) -> Samples:
        """A random stretch of a random file, or all of it if it is shorter. Never silence."""
        for _ in range(_DRAWS):
            number, start, duration = int(rng.integers(len(self._paths))), None, None
            if seconds is not None and (spare := self._seconds[number] - seconds) > 0:
                start, duration = float(rng.uniform(0, spare)), seconds
            source = AudioSource(path=self._paths[number].as_py(), start=start, duration=duration)
            samples = decode(source).at(sample_rate)
            if np.dot(samples, samples) > 1e-20:
                return samples
        raise DataError(f"The {self._role} in {self.name} are silent, or nearly all of them are.")


def _audio_below(folder: str) -> Iterator[str]:
    yield from (f"{folder}/{name}" for name in files_in(folder) if is_audio(name))
    for name in folders_in(folder):
        yield from _audio_below(f"{folder}/{name}")
