"""Speaker vectors: from whatever `speaker_embeddings=` is given to one for each clip."""

import os
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ttsdata.errors import AudioError, DataError, PathError
from ttsdata.extract.extractor import ExtractorInput, NetworkExtractor
from ttsdata.models.load import device_named
from ttsdata.models.run import Network
from ttsdata.models.speaker_encoders import SpeakerEncoder, XVectorEncoder


@dataclass(frozen=True)
class SpeakerVectors:
    """Clip `i` has the vector `matrix[rows[i]]`, which came from `names[rows[i]]`."""

    matrix: NDArray[np.float32]
    rows: NDArray[np.int32]
    names: pa.Array

    def to_table(self) -> pa.Table:
        values = pa.FixedSizeListArray.from_arrays(self.matrix.reshape(-1), self.matrix.shape[1])
        return pa.table({"name": self.names, "vector": values})

    @classmethod
    def from_table(cls, table: pa.Table, rows: NDArray[np.int32]) -> Self:
        matrix = table["vector"].chunk(0).values.to_numpy().reshape(len(table), -1)
        return cls(matrix, rows, table["name"].chunk(0))

    @classmethod
    def join(cls, pieces: Sequence[Self]) -> Self:
        """Return the vectors of all pieces' clips in a row. Their widths must agree."""
        if len(pieces) == 1:
            return pieces[0]
        stack([piece.matrix[0] for piece in pieces], pa.array([p.names[0].as_py() for p in pieces]))
        firsts = np.cumsum([0, *(len(piece.matrix) for piece in pieces)], dtype=np.int32)
        return cls(
            np.concatenate([piece.matrix for piece in pieces]),
            np.concatenate([p.rows + first for p, first in zip(pieces, firsts, strict=False)]),
            pa.concat_arrays([piece.names.cast(pa.string()) for piece in pieces]),
        )

    def take(self, positions: NDArray[np.int64]) -> Self:
        return type(self)(self.matrix, self.rows[positions], self.names)

    def replaced(self, ids: pa.ChunkedArray, vectors: Mapping[str, NDArray[np.float32]]) -> Self:
        """Return the vectors of the clips with these ids, some of which get others."""
        places = pc.index_in(ids, pa.array(list(vectors), ids.type)).fill_null(-1).to_numpy()
        rows = np.where(places < 0, self.rows, len(self.matrix) + places).astype(np.int32)
        names = pa.array([*self.names.to_pylist(), *map(repr, vectors)])
        return type(self)(np.vstack([self.matrix, *vectors.values()]), rows, names)

    def at(self, positions: NDArray[np.int64]) -> list[NDArray[np.float32]]:
        return list(self.matrix[self.rows[positions]])

    def mean_by(self, groups: pa.Array) -> Self:
        """One vector for each distinct value of a column, which becomes its name."""
        encoded = groups.dictionary_encode(null_encoding="encode")
        numbers = encoded.indices.to_numpy()
        pairs = numbers * np.int64(len(self.matrix)) + self.rows
        pairs, counts = np.unique(pairs, return_counts=True)
        owners, rows = np.divmod(pairs, len(self.matrix))
        borders = np.flatnonzero(np.diff(owners)) + 1
        means = []
        for own, weights in zip(np.split(rows, borders), np.split(counts, borders), strict=True):
            vectors = self.matrix[own]
            mean = np.average(vectors, axis=0, weights=weights)
            is_unit = np.allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-3)  # and stays so
            if is_unit and len(own) > 1:
                mean = mean / max(np.linalg.norm(mean), 1e-12)
            means.append(mean)
        return type(self)(np.array(means, np.float32), numbers, encoded.dictionary)

    def check_width(self, width: int) -> None:
        if self.matrix.shape[1] != width:
            raise DataError(
                f"The speaker vector of {self.names[0].as_py()} is {self.matrix.shape[1]} wide, "
                f"and the model takes {width}. For another model, pass "
                f"spec=BatchSpec(speaker_width={self.matrix.shape[1]})."
            )


def as_vector(value: Any, name: str) -> NDArray[np.float32]:
    """Take [D], [1, D] or [1, 1, D] numbers, as encoders give them."""
    try:
        array = value.detach().float().cpu().numpy() if hasattr(value, "detach") else value
        vector = np.array(array, np.float32)
    except (TypeError, ValueError):
        raise DataError(f"The speaker vector of {name} is not an array of numbers.") from None
    if vector.ndim == 0 or not 0 < vector.size == vector.shape[-1]:
        raise DataError(f"The speaker vector of {name} has shape {list(vector.shape)}, not [D].")
    if not np.isfinite(vector).all():
        raise DataError(f"The speaker vector of {name} holds NaN or infinity. Compute it again.")
    return vector.reshape(-1)


def stack(vectors: list[NDArray[np.float32]], names: pa.Array) -> NDArray[np.float32]:
    widths = np.array([len(vector) for vector in vectors])
    usual = np.bincount(widths).argmax()
    if (widths != usual).any():
        odd = int(np.argmax(widths != usual))
        other = int(np.argmax(widths == usual))
        raise DataError(
            f"The speaker vector of {names[odd].as_py()} is {widths[odd]} wide, but that of "
            f"{names[other].as_py()} is {usual}. Compute them all with one encoder."
        )
    return np.stack(vectors)


class SpeakerVector(NetworkExtractor):
    """An encoder's vector of the whole clip at 16 kHz. It may be on a GPU, and need not pickle."""

    def __init__(self, encoder: SpeakerEncoder) -> None:
        super().__init__(axis="clip", sample_rate=16_000)
        self._encoder = encoder
        self._is_thread_safe = type(encoder) is XVectorEncoder
        if type(encoder) is XVectorEncoder:
            self.device = device_named(encoder.device)

    def network(self, device: str) -> Network[ExtractorInput, Any]:
        encoder = self._encoder
        if type(encoder) is XVectorEncoder:
            encoder = encoder.loaded_on(device)
        return lambda clips: [_checked(encoder(clip.samples.clone())) for clip in clips]


def _checked(vector: Any) -> NDArray[np.float32]:
    try:
        return as_vector(vector, "this clip")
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
    rows = np.zeros(len(clips), np.int32)
    return SpeakerVectors(_load(given, name)[None], rows, pa.array([name]))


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
    """Find each clip's vector by its id, or else its speaker. `lack` words a missing {name}."""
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
