"""Hold clips out by a hash of their ids, so that no seed or order moves one across."""

import numbers
import warnings

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ttsdata.errors import DataError, TTSDataWarning, UsageError, printable
from ttsdata.hashing import hash_each
from ttsdata.loading.clips import Clips
from ttsdata.loading.dataset import TTSDataset

_FEW_SOURCES = 10


def check_val_size(size: float) -> None:
    is_count = isinstance(size, numbers.Integral) and not isinstance(size, bool)
    if not (isinstance(size, numbers.Real) and size >= 0 and (is_count or size < 1)):
        raise UsageError(
            f"val_size is a share below 1, a whole number of clips, or 0 for none, not {size!r}."
        )


def held_out(dataset: TTSDataset, whole: Clips, size: float, *, ranks: int) -> NDArray[np.bool_]:
    """`dataset` is from the overview of `whole`. Each source gives what it would give alone."""
    ids = dataset.column("id")
    if (mixed := dataset._clips.mixed) is None:
        return _lowest(ids, _size_in_overview(size, whole, ranks), ranks=ranks)
    assert whole.mixed is not None
    numbers = mixed.sources_of(dataset._all_positions)
    order, chosen = np.argsort(numbers, kind="stable"), np.zeros(len(dataset), bool)
    members = np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1)
    if mixed.is_by_column:  # a speaker may have very few clips
        members = [rows for rows in members if len(rows) > 1]
    for rows in members:
        source, own_ranks = numbers[rows[0]], -(-ranks // len(members))
        if mixed.is_by_column:
            own_size = min(size, len(rows) // 2)
        else:
            own_size = _size_in_overview(size, whole.mixed.pieces[source], own_ranks)
        own_ids, name = mixed.own_ids(source, ids.take(rows)), f" of {mixed.names[source]!r}"
        chosen[rows] = _lowest(own_ids, own_size, ranks=own_ranks, name=name)
    if (
        len(members) > _FEW_SOURCES
        and not whole.is_large
        and chosen.mean() > max(2 * size if size < 1 else 0, 0.1)
    ):
        warnings.warn(
            f"Each of {len(members):,} sources of the mix gives its own validation clips, so "
            f"{chosen.sum():,} of the {len(chosen):,} clips are not trained on. For fewer, pass "
            f"val_data=, or val_size=0.",
            TTSDataWarning,
            stacklevel=2,
        )
    return chosen if members else _lowest(ids, size, ranks=ranks)


def _size_in_overview(size: float, whole: Clips, ranks: int) -> float:
    """A large store's validation clips come from its sample, and are at most half of that."""
    if not whole.is_large:
        return size
    clips, sample = len(whole), len(whole.overview)
    if size > sample // 2:
        raise UsageError(
            f"val_size is at most {sample // 2} for a store of {clips:,} clips. Pass val_data= "
            f"for more."
        )
    return max(int(size) if size >= 1 else min(round(size * clips), sample // 2), ranks)


def _lowest(ids: pa.ChunkedArray, size: float, *, ranks: int, name: str = "") -> NDArray[np.bool_]:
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
            f"Holding out {count} of {len(ids)} clip(s){name} for validation leaves none to train "
            f"on. Pass val_size=0, or val_data=."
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
