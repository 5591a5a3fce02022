"""Several sources of clips in a row."""

import copy
import functools
import warnings
from abc import abstractmethod
from collections.abc import Iterator, Mapping

import numpy as np
import pyarrow as pa

from ttsdata.audio.mel import LogMel
from ttsdata.dataset.table import EXTRA, Clips, Lists, PartSummary, StoredRows
from ttsdata.errors import DataError, TTSDataWarning, UsageError
from ttsdata.extract import ExtraLayout
from ttsdata.extract.vectors import SpeakerVectors
from ttsdata.store.arrays import Ints
from ttsdata.store.store import split_positions


class ConsecutiveClips(Clips):
    """Pieces in a row. Piece `n` holds the positions from `_starts[n]` on."""

    _starts: Ints

    @abstractmethod
    def _piece(self, number: int) -> Clips: ...

    def __len__(self) -> int:
        return int(self._starts[-1])

    def _by_piece(self, positions: Ints) -> Iterator[tuple[Clips, Ints, Ints]]:
        for piece, rows, places in split_positions(self._starts, positions):
            yield self._piece(piece), rows, places

    def take(self, name: str, positions: Ints) -> pa.ChunkedArray:
        if not len(positions):
            return self.overview.column(name)[:0]
        taken = [(clips.take(name, rows), at) for clips, rows, at in self._by_piece(positions)]
        order = np.argsort(np.concatenate([places for _, places in taken]), kind="stable")
        return _joined([column for column, _ in taken]).take(order)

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
        self._hold(list(pieces.values()))
        self.mel, self.extras = _one_mel(pieces), _common_extras(pieces)
        self.problems = [problem for piece in self._pieces for problem in piece.problems]
        self.stores = [store for piece in self._pieces for store in piece.stores]
        check_vectors(pieces)
        self.overview.vectors  # noqa: B018 - refuses vectors of different widths now

    def _hold(self, pieces: list[Clips]) -> None:
        self._pieces, self._starts = pieces, np.cumsum([0, *map(len, pieces)])
        self.is_large = any(piece.is_large for piece in pieces)

    @functools.cached_property
    def vectors(self) -> SpeakerVectors | None:  # type: ignore[override]
        vectors = [own for piece in self._pieces if (own := piece.vectors) is not None]
        return SpeakerVectors.join(vectors) if vectors else None

    @property
    def speakers(self) -> list[str | None]:
        return list(dict.fromkeys(name for piece in self._pieces for name in piece.speakers))

    def _sample(self) -> tuple[Clips, Ints]:
        sample = copy.copy(self)
        vars(sample).pop("vectors", None)
        sample._hold([piece.overview for piece in self._pieces])
        pairs = zip(self._starts, self._pieces, strict=False)
        return sample, np.concatenate([first + one.overview_positions for first, one in pairs])

    def parts(self) -> list[PartSummary]:
        return [part for piece in self._pieces for part in piece.parts()]

    def _piece(self, number: int) -> Clips:
        return self._pieces[number]

    def column(self, name: str) -> pa.ChunkedArray:
        return _joined([piece.column(name) for piece in self._pieces])

    def take(self, name: str, positions: Ints) -> pa.ChunkedArray:
        """A kept column has the type of all pieces together, whichever of them are asked."""
        return _joined([self.overview.column(name)[:0], super().take(name, positions)])

    @property
    def can_travel(self) -> bool:
        return all(piece.can_travel for piece in self._pieces)


def _joined(columns: list[pa.ChunkedArray]) -> pa.ChunkedArray:
    tables = [pa.table({"": column}) for column in columns]
    return pa.concat_tables(tables, promote_options="permissive")[""]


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
