"""What a dataset needs of its source, and two ways to make one source out of others."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from ttsdata.audio.mel import LogMel
from ttsdata.corpus import Problem
from ttsdata.errors import DataError, TTSDataWarning, UsageError
from ttsdata.extract import ExtraLayout
from ttsdata.store.arrays import Ints
from ttsdata.store.store import Store, split_positions
from ttsdata.store.vectors import SpeakerVectors

if TYPE_CHECKING:
    from ttsdata.loading.mix import MixedClips

EXTRA = "extras:"  # before an extra's name, among the lists of `rows`
Lists = dict[str, list[Any]]


class StoredRows(NamedTuple):
    """Some of the positions that were asked for: their `places` there, and `rows` in one part."""

    store: Store
    part: int
    rows: Ints
    places: Ints


class Clips(ABC):
    """Columns of facts about every clip, and the contents of a few clips at a time.

    Attributes:
        extras: the name of each, with its layout if it was extracted.
        stores: where the clips are kept or measured.
        mixed: the Mix's clips that these are, if they are one's.
    """

    mel: LogMel
    extras: dict[str, ExtraLayout | None]
    vectors: SpeakerVectors | None
    problems: list[Problem]
    stores: list[Store]
    mixed: "MixedClips | None" = None

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def column(self, name: str) -> pa.ChunkedArray:
        """Of the index (id, text, speaker, language, where, samples, frames...), or a kept one."""

    @abstractmethod
    def rows(self, positions: Ints, *, features: bool, waveform: bool) -> Lists:
        """A list for each field of Example, and for each extra."""

    @abstractmethod
    def stored_rows(self, positions: Ints) -> Iterator[StoredRows]:
        """Where their spectrograms or waveforms are."""

    def take(self, name: str, positions: Ints) -> pa.ChunkedArray:
        return self.column(name).take(positions)

    @property
    def overview(self) -> "Clips":
        """These clips, or if they are too many to look at, a sample of them."""
        return self

    @property
    def speakers(self) -> list[str | None]:
        return list(self.column("speaker").unique().to_pylist())

    @property
    def can_travel(self) -> bool:
        """Whether a pickle of it is small, which it is not if it holds the audio itself."""
        return True


class RelabelledClips(Clips):
    """The same clips with other ids or speakers, or with more fields such as `spoken`."""

    def __init__(self, clips: Clips, **labels: pa.Array | pa.ChunkedArray) -> None:
        self._clips = clips
        self._labels = {name: Strings(column) for name, column in labels.items()}
        self.mel, self.extras, self.vectors = clips.mel, clips.extras, clips.vectors
        self.problems, self.stores, self.mixed = clips.problems, clips.stores, clips.mixed

    def __len__(self) -> int:
        return len(self._clips)

    def column(self, name: str) -> pa.ChunkedArray:
        if name in self._labels:
            return pa.chunked_array([self._labels[name].array])
        return self._clips.column(name)

    def rows(self, positions: Ints, *, features: bool, waveform: bool) -> Lists:
        lists = self._clips.rows(positions, features=features, waveform=waveform)
        rows = positions.tolist()
        return lists | {name: column.at(rows) for name, column in self._labels.items()}

    def stored_rows(self, positions: Ints) -> Iterator[StoredRows]:
        return self._clips.stored_rows(positions)

    @property
    def can_travel(self) -> bool:
        return self._clips.can_travel


class ConsecutiveClips(Clips):
    """Pieces in a row. Piece `n` holds the positions from `_starts[n]` on."""

    _starts: Ints

    @abstractmethod
    def _locate(self, piece: int, rows: Ints) -> tuple[Clips, Ints]:
        """The piece, and where it has these of its rows."""

    def __len__(self) -> int:
        return int(self._starts[-1])

    def _by_piece(self, positions: Ints) -> Iterator[tuple[Clips, Ints, Ints]]:
        for piece, rows, places in split_positions(self._starts, positions):
            yield *self._locate(piece, rows), places

    def rows(self, positions: Ints, *, features: bool, waveform: bool) -> Lists:
        lists: Lists = {"id": [None] * len(positions)}
        for clips, rows, places in self._by_piece(positions):
            for name, values in clips.rows(rows, features=features, waveform=waveform).items():
                if not name.startswith(EXTRA) or name[len(EXTRA) :] in self.extras:
                    column = lists.setdefault(name, [None] * len(positions))
                    for place, value in zip(places.tolist(), values, strict=True):
                        column[place] = value
        return lists

    def stored_rows(self, positions: Ints) -> Iterator[StoredRows]:
        for clips, rows, places in self._by_piece(positions):
            for found in clips.stored_rows(rows):
                yield found._replace(places=places[found.places])


class JoinedClips(ConsecutiveClips):
    """Several sources in a row. `pieces` has them by the names that messages use."""

    def __init__(self, pieces: Mapping[str, Clips]) -> None:
        self._pieces = list(pieces.values())
        self._starts = np.cumsum([0, *map(len, self._pieces)])
        self.mel, self.extras = _one_mel(pieces), _common_extras(pieces)
        self.problems = [problem for piece in self._pieces for problem in piece.problems]
        self.stores = [store for piece in self._pieces for store in piece.stores]
        check_vectors(pieces)
        vectors = [piece.vectors for piece in self._pieces if piece.vectors is not None]
        self.vectors = SpeakerVectors.join(vectors) if vectors else None

    def _locate(self, piece: int, rows: Ints) -> tuple[Clips, Ints]:
        return self._pieces[piece], rows

    def column(self, name: str) -> pa.ChunkedArray:
        tables = [pa.table({name: piece.column(name)}) for piece in self._pieces]
        return pa.concat_tables(tables, promote_options="permissive")[name]

    @property
    def can_travel(self) -> bool:
        return all(piece.can_travel for piece in self._pieces)


def check_vectors(sources: Mapping[str, Clips]) -> None:
    lacks = {name: clips.overview.vectors is None for name, clips in sources.items()}
    if len(set(lacks.values())) > 1:
        lacking = next(filter(lacks.get, lacks))
        raise DataError(
            f"The {lacking} clips have no speaker vectors, and the others have. "
            f"Pass speaker_embeddings= for all of them."
        )


def _one_mel(pieces: Mapping[str, Clips]) -> LogMel:
    (first_name, first), *others = pieces.items()
    for name, clips in others:
        if clips.mel != first.mel:
            raise UsageError(
                f"{name} has the spectrogram {clips.mel!r}, and {first_name} has {first.mel!r}. "
                f"Prepare them with the same mel=."
            )
    return first.mel


def _common_extras(pieces: Mapping[str, Clips]) -> dict[str, ExtraLayout | None]:
    common = {}
    for name, layout in {
        k: v for clips in pieces.values() for k, v in clips.extras.items()
    }.items():
        if lacking := [n for n, clips in pieces.items() if clips.extras.get(name, "") != layout]:
            message = f"The extra {name!r} is left out, since {lacking[0]} lacks it or differs."
            warnings.warn(message, TTSDataWarning, stacklevel=2)
        else:
            common[name] = layout
    return common


class Strings:
    """A column of text, from which a batch's few rows come several times as fast as by `take`."""

    def __init__(self, column: pa.Array | pa.ChunkedArray) -> None:
        if isinstance(column, pa.ChunkedArray):
            column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        self.array = array = column.cast(pa.large_string())
        self._has_nulls, self._is_all_null = array.null_count > 0, array.null_count == len(array)
        if not self._is_all_null:
            _, offsets, data = array.buffers()
            self._ends = memoryview(offsets).cast("q")[array.offset :]
            self._text = memoryview(data or b"")

    def at(self, rows: Sequence[int]) -> list[Any]:
        if self._is_all_null:
            return [None] * len(rows)
        if self._has_nulls:
            return [self.array[row].as_py() for row in rows]
        ends, text = self._ends, self._text
        return [str(text[ends[row] : ends[row + 1]], "utf-8") for row in rows]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.array,)
