"""Hold clips out by a hash of their ids, and keep their speech out of training."""

import numbers
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ttsdata.common.arrays import Ints, Mask, ceil_div
from ttsdata.common.hashing import hash_each
from ttsdata.dataset.speech import (
    Speech,
    chains,
    copy_groups,
    find_equal,
    find_shared,
    shares_speech,
)
from ttsdata.dataset.table import ClipTable
from ttsdata.errors import DataError, UsageError, printable, warn

DEFAULT_VAL_SIZE = 0.02
_FEW_SOURCES = 10


class Sides(NamedTuple):
    """`left_out` are the clips that overlap both training and validation."""

    validation: Mask
    left_out: Mask

    @classmethod
    def all_training(cls, clips: int) -> Self:
        return cls(validation=np.zeros(clips, bool), left_out=np.zeros(clips, bool))

    @property
    def training(self) -> Mask:
        return ~self.validation & ~self.left_out


def check_val_size(size: float) -> None:
    is_count = isinstance(size, numbers.Integral) and not isinstance(size, bool)
    if not (isinstance(size, numbers.Real) and size >= 0 and (is_count or size < 1)):
        raise UsageError(
            f"val_size is a share below 1, a whole number of clips, or 0 for none, not {size!r}."
        )


def held_out(
    table: ClipTable, whole: ClipTable, size: float, speech: Speech | None, *, ranks: int
) -> Mask:
    """Choose validation clips from `table`, which is of the sample of `whole`.

    Each source of a Mix gives what it would give alone. With the clips' `speech`, copies count
    once, and overlapping slices are taken side by side. Each of the `ranks`, if any, gets a clip.
    """
    ids = table.column("id")
    groups = np.arange(len(table)) if speech is None else copy_groups(speech)
    mix = table.mix
    sources = np.zeros(len(table), np.int64) if mix is None else table.source_numbers()
    order = np.argsort(sources, kind="stable")
    members = np.split(order, np.flatnonzero(np.diff(sources[order])) + 1)
    members = [_without_copies(rows, groups, ids) for rows in members]
    if mix is not None and mix.column:  # a speaker may have very few clips
        members = [rows for rows in members if len(rows) > 1]
        if not members:
            return held_out(replace(table, mix=None), whole, size, speech, ranks=ranks)
    sizes = list(zip(whole.source_sizes(), whole.sample().source_sizes(), strict=True))
    own_ranks = ceil_div(ranks, len(members))
    chosen = np.zeros(len(table), bool)
    for rows in members:
        source = sources[rows[0]]
        own_ids = ids.take(rows)
        name = "" if mix is None else f" of {table.sources[source]!r}"
        if mix is not None and mix.column:
            own_size = min(size, len(rows) // 2)
        else:
            own_size = _size_in_sample(size, *sizes[source], ranks=own_ranks)
        if mix is not None and not mix.column:
            own_ids = pc.utf8_slice_codeunits(own_ids, len(table.sources[source]) + 1)
        lowest = _lowest(own_ids, own_size, ranks=own_ranks, name=name)
        chosen[rows] = lowest if speech is None else _at_ends_of_chains(lowest, speech[rows])
    expected_share = max(2 * size if size < 1 else 0, 0.1)
    if len(members) > _FEW_SOURCES and chosen.sum() > expected_share * len(whole):
        warn(
            f"Each of {len(members):,} sources of the mix gives its own validation clips, so "
            f"{chosen.sum():,} of the {len(whole):,} clips are not trained on. For fewer, pass "
            f"val_data=, or val_size=0."
        )
    return chosen


def held_out_in_groups(table: ClipTable, groups: Ints, size: float, *, ranks: int) -> Mask:
    """Choose whole groups, with about `size` clips together. A clip of the group -1 is in none."""
    members = np.flatnonzero(groups >= 0)
    if not len(members):
        return np.zeros(len(table), bool)
    ids = table.column("id")
    firsts = _without_copies(members, groups, ids)
    if size >= 1:
        size = max(round(size * len(firsts) / len(members)), 1)
    own_ranks = ceil_div(ranks, 2)  # a group has at least two clips
    lowest = _lowest(ids.take(firsts), size, ranks=own_ranks, name=", each with its partners,")
    return np.isin(groups, groups[firsts[lowest]])


def _without_copies(rows: Ints, groups: Ints, ids: pa.ChunkedArray) -> Ints:
    """Of each group of copies, the row whose id comes first in the alphabet."""
    if np.array_equal(groups[rows], rows):
        return rows
    rows = rows[np.asarray(pc.sort_indices(ids.take(rows)))]
    return np.sort(rows[np.unique(groups[rows], return_index=True)[1]])


def _at_ends_of_chains(chosen: Mask, speech: Speech) -> Mask:
    """Take as many from each chain of overlapping slices, but its last: that cuts it only once."""
    numbers = chains(speech)
    order = np.lexsort([speech["end"], -speech["start"], numbers])
    places = np.arange(len(order)) - numbers[order].searchsorted(numbers[order])
    moved = np.empty_like(chosen)
    moved[order] = places < np.bincount(numbers, weights=chosen)[numbers[order]]
    return moved


def separate(speech: Speech, chosen: Mask, *, may_validate: Mask | bool = True) -> Sides:
    """Take all that shares speech with the `chosen` out of training, and validate on what can."""
    groups = copy_groups(speech)

    def with_copies(clips: Mask) -> Mask:
        return np.isin(groups, groups[clips])

    is_barred = with_copies(~np.broadcast_to(may_validate, len(speech)))
    held = with_copies(chosen & ~is_barred)
    is_taken = with_copies(shares_speech(speech, speech[held]))
    if is_taken.all():
        raise DataError(
            f"All {len(speech)} clips share speech with the {chosen.sum()} that are held out for "
            f"validation, which leaves none to train on. Pass val_size=0, or val_data=."
        )
    neighbours = is_taken & ~held
    is_between = neighbours.copy()
    if neighbours.any():
        is_between[neighbours] = shares_speech(speech[neighbours], speech[~is_taken])
    left_out = neighbours & (with_copies(is_between) | is_barred)
    return Sides(validation=is_taken & ~left_out, left_out=left_out)


def _size_in_sample(size: float, clips: int, sample: int, *, ranks: int) -> float:
    """Validation clips come from a source's sample. If that is not all, they are at most half."""
    if sample == clips:
        return size
    if size > sample // 2:
        raise UsageError(
            f"val_size is at most {sample // 2} for a store of {clips:,} clips. Pass val_data= "
            f"for more."
        )
    return max(int(size) if size >= 1 else min(round(size * clips), sample // 2), ranks)


def _lowest(ids: pa.ChunkedArray, size: float, *, ranks: int, name: str = "") -> Mask:
    """A share takes the ids that hash below it, which stay the same as the corpus grows.

    A count takes those that hash lowest. Every rank gets at least one clip.
    """
    hashes = hash_each(ids)
    count = int(size)
    if size < 1:
        below = int((hashes < np.uint64(size * 2**64)).sum())
        count = max(min(below, len(ids) - ranks), min(ranks, 1))
        if count < ranks:
            warn(f"Validating on {ranks} clips, not {count}, so that every rank has one.")
            count = ranks
    if count >= len(ids):
        raise DataError(
            f"Holding out {count} of {len(ids)} clip(s){name} for validation leaves none to train "
            f"on (copies of a clip count as one). Pass val_size=0, or val_data=."
        )
    chosen = np.zeros(len(ids), bool)
    chosen[np.argpartition(hashes, count - 1)[:count]] = True
    return chosen


def warn_of_leaks(
    trained: Speech, ids: pa.ChunkedArray | None, other: ClipTable, held: Speech, name: str
) -> None:
    """Report speech that is evaluated on too. `ids` are None for what a checkpoint trained on."""
    partners = find_shared(held, trained)
    # Two voices may read one script under the same ids, but hardly to the same sample.
    namesakes = find_equal(held, trained, ["name"])
    rows = np.flatnonzero(namesakes >= 0)
    rows = rows[np.abs(held["samples"][rows] - trained["samples"][namesakes[rows]]) <= 2]
    partners[rows] = namesakes[rows]
    leaks = np.flatnonzero(partners >= 0)
    if not len(leaks):
        return
    shown = leaks[:5]
    theirs = other.column("id").take(shown).to_pylist()
    if ids is None:
        ours = ["an earlier clip"] * len(shown)
    else:
        ours = list(map(repr, ids.take(partners[shown]).to_pylist()))
    pairs = ", ".join(f"{a} and {b!r}" for a, b in zip(ours, theirs, strict=True))
    warn(
        f"The speech of {len(leaks)} clip(s) is in both the training and the {name} clips, as a "
        f"copy or an overlapping slice, which flatters the {name} loss: {printable(pairs)}. Take "
        f"them out of one side."
    )
