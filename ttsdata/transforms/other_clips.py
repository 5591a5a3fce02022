"""Find another clip of a clip's speaker or sentence, without a Python object for each clip."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from ttsdata.common.arrays import Ints
from ttsdata.common.hashing import hash_each
from ttsdata.common.lru import RecentValues
from ttsdata.dataset.table import ClipTable
from ttsdata.errors import DataError
from ttsdata.sampling.parts import PARTS_AT_ONCE


class OtherClips:
    """Draws clips that agree with a clip in the column `same`, and differ in the column `other`.

    In a large store it looks only in the clip's own part, which is open anyway.

    Attributes:
        most_frames: of any clip that it can give.
    """

    def __init__(self, table: ClipTable, *, same: str, other: str) -> None:
        self._table = table
        self._columns = (same, other)
        self._unknown = unknown_speakers(table)
        self._indexes: RecentValues[_GroupIndex] = RecentValues(
            2 * PARTS_AT_ONCE * len(table.pieces)
        )
        self.most_frames = table.most_frames()
        if len(table.part_starts) == 2:
            self._index(0)  # before workers fork

    def draw(
        self, ids: Sequence[str], rngs: Sequence[np.random.Generator], parts: Ints
    ) -> list[int | None]:
        """Return for each clip the index of another, if there is one."""
        if not parts.any():
            return self._index(0).draw(ids, rngs)
        rows = zip(parts.tolist(), ids, rngs, strict=True)
        return [self._index(part).draw([id], [rng])[0] for part, id, rng in rows]

    def _index(self, part: int) -> "_GroupIndex":
        first, end = self._table.part_starts[part : part + 2]
        return self._indexes.get(
            part, lambda: _GroupIndex(self._table, first, end, self._columns, self._unknown)
        )


def unknown_speakers(table: ClipTable) -> pa.Array:
    """Return the labels of clips that name no speaker while others of their source do."""
    speakers = table.stored_speakers()
    unknown: list[str | None] = [None] if len(speakers) > 1 else []
    if table.mix is not None:  # which calls such a clip's speaker after its source
        unknown += {name.partition("/")[0] for name in speakers if name and "/" in name}
    return pa.array(unknown, pa.large_string())


class _GroupIndex:
    """One part's clips, ranked by the first column and then by the second.

    A clip's others are then its group's range of ranks, less the range that agrees in both.
    """

    def __init__(
        self, clips: ClipTable, first: int, end: int, columns: tuple[str, str], unknown: pa.Array
    ) -> None:
        part = clips.take(np.arange(first, end))
        table = pa.table({name: part.column(name) for name in (*columns, "id")})
        keys = [(name, "ascending") for name in table.column_names]
        order = pc.sort_indices(table, keys).to_numpy().astype(np.int64)
        same = hash_each(table[columns[0]])[order]
        other = hash_each(table[columns[1]])[order]
        ids = hash_each(table["id"])[order]
        is_new_group = np.append(True, same[1:] != same[:-1])
        is_new_group |= np.asarray(pc.is_in(table["speaker"], unknown))[order]
        is_new_other = is_new_group | np.append(True, other[1:] != other[:-1])
        self._group_borders = np.append(np.flatnonzero(is_new_group), len(ids))
        self._other_borders = np.append(np.flatnonzero(is_new_other), len(ids))
        self._positions = first + order
        self._ranks = np.argsort(ids)
        self._ids = ids[self._ranks]

    def draw(self, ids: Sequence[str], rngs: Sequence[np.random.Generator]) -> list[int | None]:
        keys = np.array([xxhash.xxh3_64_intdigest(id.encode()) for id in ids], np.uint64)
        found = self._ids.searchsorted(keys).clip(max=len(self._ids) - 1)
        is_absent = self._ids[found] != keys
        if is_absent.any():
            id = ids[is_absent.argmax()]
            raise DataError(f"The dataset does not know the clip {id!r}. Has its id been changed?")
        first, end = _range_around(self._ranks[found], self._group_borders)
        copies, copies_end = _range_around(self._ranks[found], self._other_borders)
        counts = (end - first) - (copies_end - copies)
        ranks = first + (np.array([rng.random() for rng in rngs]) * counts).astype(np.int64)
        # Step over the clip itself and those like it.
        ranks += np.where((ranks >= copies) & (counts > 0), copies_end - copies, 0)
        pairs = zip(self._positions[ranks].tolist(), counts.tolist(), strict=True)
        return [position if count else None for position, count in pairs]


def _range_around(ranks: Ints, borders: Ints) -> tuple[Ints, Ints]:
    after = borders.searchsorted(ranks, side="right")
    return borders[after - 1], borders[after]
