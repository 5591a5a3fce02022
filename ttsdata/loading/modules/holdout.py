"""Hold clips out by a hash of their ids, so that no seed or order moves one across."""

import numbers
import warnings

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ttsdata.errors import DataError, TTSDataWarning, UsageError, printable
from ttsdata.hashing import hash_each
from ttsdata.loading.dataset import TTSDataset


def check_val_size(size: float) -> None:
    is_count = isinstance(size, numbers.Integral) and not isinstance(size, bool)
    if not (isinstance(size, numbers.Real) and size >= 0 and (is_count or size < 1)):
        raise UsageError(
            f"val_size is a share below 1, a whole number of clips, or 0 for none, not {size!r}."
        )


def held_out(ids: pa.ChunkedArray, size: float, *, ranks: int) -> NDArray[np.bool_]:
    """A share takes the ids that hash below it, which stay the same as the corpus grows.

    A count takes those that hash lowest. Every rank gets at least one clip.
    """
    hashes = hash_each(ids)
    count = int(size)
    if size < 1:
        count = max(min(int((hashes < np.uint64(size * 2**64)).sum()), len(ids) - ranks), 1)
        if count < ranks:
            message = f"Validating on {ranks} clips, not {count}, so that every rank has one."
            warnings.warn(message, TTSDataWarning, stacklevel=2)
            count = ranks
    if count >= len(ids):
        raise DataError(
            f"Holding out {count} of {len(ids)} clip(s) for validation leaves none to train on. "
            f"Pass val_size=0, or val_data=."
        )
    chosen = np.zeros(len(ids), bool)
    chosen[np.argpartition(hashes, count - 1)[:count]] = True
    return chosen


def warn_of_leaks(train: TTSDataset, other: TTSDataset, name: str) -> None:
    """Report recordings that are trained on and evaluated on too."""
    held, trained = other.column("fingerprint"), train.column("fingerprint")
    twins = pc.index_in(trained, held)
    if leaks := len(twins.drop_null().unique()):
        ours = train.column("id").filter(twins.is_valid())[:5].to_pylist()
        theirs = other.column("id").take(twins.drop_null()[:5]).to_pylist()
        pairs = ", ".join(f"{a!r} and {b!r}" for a, b in zip(ours, theirs, strict=True))
        warnings.warn(
            f"{leaks} recording(s) are in both the training and the {name} clips, which flatters "
            f"the {name} loss: {printable(pairs)}. `ttsdata check` lists duplicate audio.",
            TTSDataWarning,
            stacklevel=2,
        )
