"""Speaker vectors for the clips of a corpus, each distinct one held once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ttsdata.errors import DataError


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

    def at(self, positions: NDArray[np.int64]) -> list[NDArray[np.float32]]:
        return list(self.matrix[self.rows[positions]])

    def mean_by(self, groups: pa.Array) -> Self:
        """One vector for each distinct value of a column, which becomes its name."""
        encoded = groups.dictionary_encode(null_encoding="encode")
        numbers = encoded.indices.to_numpy()
        pairs, counts = np.unique(
            numbers * np.int64(len(self.matrix)) + self.rows, return_counts=True
        )
        owners, rows = np.divmod(pairs, len(self.matrix))
        borders = np.flatnonzero(np.diff(owners)) + 1
        means = []
        for own, weights in zip(np.split(rows, borders), np.split(counts, borders), strict=True):
            vectors = self.matrix[own]
            mean = np.average(vectors, axis=0, weights=weights)
            is_unit = np.allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-3)  # and stays so
            means.append(
                mean / max(np.linalg.norm(mean), 1e-12) if is_unit and len(own) > 1 else mean
            )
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
