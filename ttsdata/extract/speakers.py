"""From whatever `speaker_embeddings=` is given to a vector for each clip."""

import os
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ttsdata.errors import AudioError, DataError, PathError
from ttsdata.extract.extractor import Extractor, ExtractorInput
from ttsdata.extract.vectors import SpeakerVectors, as_vector, stack
from ttsdata.models.speaker_encoders import SpeakerEncoder


class SpeakerVector(Extractor):
    """An encoder's vector of the whole clip at 16 kHz. It may be on a GPU, and need not pickle."""

    def __init__(self, encoder: SpeakerEncoder) -> None:
        super().__init__(axis="clip", sample_rate=16_000)
        self._encoder = encoder

    def extract(self, clips: Sequence[ExtractorInput]) -> Sequence[Any]:
        vectors = [self._encoder(clip.samples.clone()) for clip in clips]
        try:
            return [as_vector(vector, "this clip") for vector in vectors]
        except DataError as error:
            raise AudioError(str(error), "speaker_vector") from None


def speaker_vectors(
    given: Any, clips: pa.Table, encoded: Callable[[], list[NDArray[Any]]]
) -> SpeakerVectors:
    """Return a vector for each clip. For an encoder, `encoded()` reads those that are stored."""
    if isinstance(given, str | os.PathLike):
        path = Path(given).expanduser()
        if path.is_dir():
            files = (p for p in sorted(path.rglob("*.npy")) if not p.name.startswith("._"))
            by_name = {p.relative_to(path).with_suffix("").as_posix(): p for p in files}
            return _look_up(by_name, clips, f"{path} has no {{name}}.npy")
        if not path.is_file():
            raise PathError(f"speaker_embeddings: there is no folder or .npy file at {path}.")
    if isinstance(given, Mapping):
        return _look_up(given, clips, "speaker_embeddings has no key '{name}'")
    if callable(given):
        per_speaker = isinstance(given, SpeakerEncoder) and given.per_speaker
        return _from_encoder(encoded(), clips, per_speaker=per_speaker)
    name = "all clips"
    return SpeakerVectors(
        _load(given, name)[None], np.zeros(len(clips), np.int32), pa.array([name])
    )


def _load(value: Any, name: str) -> NDArray[np.float32]:
    if not isinstance(value, str | os.PathLike):
        return as_vector(value, name)
    try:
        array = np.load(Path(value).expanduser(), allow_pickle=False)
    except (OSError, ValueError, EOFError) as error:
        raise DataError(
            f"{value}, the vector of {name}, is not a .npy of numbers: {error}"
        ) from None
    return as_vector(array, f"{name} ({value})")


def _look_up(given: Mapping[Any, Any], clips: pa.Table, lack: str) -> SpeakerVectors:
    """A vector under the clip's id wins over one under its speaker."""
    values = {unicodedata.normalize("NFC", str(key)): value for key, value in given.items()}
    keys = pa.array(list(values), pa.large_string())
    found = pc.index_in(clips["id"], keys)
    if found.null_count:  # a key such as "1" that is an id and a speaker too then means the speaker
        own = pc.if_else(pc.is_in(clips["id"], clips["speaker"].drop_null()), None, found)
        found = pc.coalesce(own, pc.index_in(clips["speaker"], keys))
    if found.null_count:
        without = clips.select(["id", "speaker"]).filter(found.is_null())
        clip = without["id"][0].as_py()
        speaker = without["speaker"][0].as_py()
        others = [repr(name) for name in without["speaker"].drop_null().unique().to_pylist()[1:20]]
        who = f"speaker {speaker!r}" if speaker else f"clip {clip!r}, which names no speaker"
        raise DataError(
            f"No speaker vector for {who}: {lack.replace('{name}', speaker or clip)}. "
            + (f"There is none for {', '.join(others)} either. " if others else "")
            + f"Add what is missing ({len(without)} clips), or pass one vector for all."
        )
    used = found.combine_chunks().dictionary_encode()
    chosen = keys.take(used.dictionary).to_pylist()
    names = pa.array([repr(key) for key in chosen])
    matrix = stack([_load(values[key], repr(key)) for key in chosen], names)
    return SpeakerVectors(matrix, used.indices.to_numpy(), names)


def _from_encoder(
    encoded: list[NDArray[Any]], clips: pa.Table, *, per_speaker: bool
) -> SpeakerVectors:
    names = pa.array([repr(name) for name in clips["id"].to_pylist()])
    matrix = stack([vector.reshape(-1) for vector in encoded], names)
    vectors = SpeakerVectors(matrix, np.arange(len(matrix), dtype=np.int32), names)
    if not per_speaker:
        return vectors
    speakers = clips["speaker"].combine_chunks()
    groups = [repr(speaker) for speaker in speakers.to_pylist()]
    if speakers.null_count < len(speakers):  # among named ones, a clip without a name is alone
        for row in np.flatnonzero(speakers.is_null()):
            groups[row] = f"the clip {names[row]}"
    return vectors.mean_by(pa.array(groups))
