"""Find another clip of a clip's speaker, without a Python object for each clip."""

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
    """In a large store it looks only in the clip's own part, which is open anyway.

    Attributes:
        most_frames: of any clip that it can give.
    """

    def __init__(self, table: ClipTable) -> None:
        self._table = table
        self._unknown = _unknown_speakers(table)
        self._indexes: RecentValues[_SpeakerIndex] = RecentValues(
            2 * PARTS_AT_ONCE * len(table.pieces)
        )
        self.most_frames = table.most_frames()
        if len(table.part_starts) == 2:
            self._index(0)  # before workers fork

    def draw(
        self, ids: Sequence[str], rngs: Sequence[np.random.Generator], parts: Ints
    ) -> list[int | None]:
        """Return for each clip the index of another, if its speaker has one."""
        if not parts.any():
            return self._index(0).draw(ids, rngs)
        rows = zip(parts.tolist(), ids, rngs, strict=True)
        return [self._index(part).draw([id], [rng])[0] for part, id, rng in rows]

    def _index(self, part: int) -> "_SpeakerIndex":
        first, end = self._table.part_starts[part : part + 2]
        return self._indexes.get(
            part, lambda: _SpeakerIndex(self._table, first, end, self._unknown)
        )


def _unknown_speakers(table: ClipTable) -> pa.Array:
    """Return the labels of clips that name no speaker while others of their source do."""
    speakers = table.stored_speakers()
    unknown: list[str | None] = [None] if len(speakers) > 1 else []
    if table.mix is not None:  # which calls such a clip's speaker after its source
        unknown += {name.partition("/")[0] for name in speakers if name and "/" in name}
    return pa.array(unknown, pa.large_string())


class _SpeakerIndex:
    """Clips in the order of speaker and audio, so that each one's others are two ranges."""

    def __init__(self, clips: ClipTable, first: int, end: int, unknown: pa.Array) -> None:
        part = clips.take(np.arange(first, end))
        table = pa.table({name: part.column(name) for name in ("speaker", "fingerprint", "id")})
        keys = [(name, "ascending") for name in table.column_names]
        order = pc.sort_indices(table, keys).to_numpy().astype(np.int64)
        speakers, audio, ids = (hash_each(column)[order] for column in table.columns)
        is_new_speaker = np.append(True, speakers[1:] != speakers[:-1])
        is_new_speaker |= np.asarray(pc.is_in(table["speaker"], unknown))[order]
        is_new_audio = is_new_speaker | np.append(True, audio[1:] != audio[:-1])
        self._borders = [
            np.append(np.flatnonzero(is_new), len(ids)) for is_new in (is_new_speaker, is_new_audio)
        ]
        self._positions, self._ranks = first + order, np.argsort(ids)
        self._ids = ids[self._ranks]

    def draw(self, ids: Sequence[str], rngs: Sequence[np.random.Generator]) -> list[int | None]:
        keys = np.array([xxhash.xxh3_64_intdigest(id.encode()) for id in ids], np.uint64)
        found = self._ids.searchsorted(keys).clip(max=len(self._ids) - 1)
        if (is_absent := self._ids[found] != keys).any():
            id = ids[is_absent.argmax()]
            raise DataError(f"Reference does not know the clip {id!r}. Has its id been changed?")
        (first, end), (copies, copies_end) = (
            _around(self._ranks[found], borders) for borders in self._borders
        )
        counts = (end - first) - (copies_end - copies)
        ranks = first + (np.array([rng.random() for rng in rngs]) * counts).astype(np.int64)
        ranks += np.where((ranks >= copies) & (counts > 0), copies_end - copies, 0)
        pairs = zip(self._positions[ranks].tolist(), counts.tolist(), strict=True)
        return [position if count else None for position, count in pairs]


def _around(ranks: Ints, borders: Ints) -> tuple[Ints, Ints]:
    after = borders.searchsorted(ranks, "right")
    return borders[after - 1], borders[after]
