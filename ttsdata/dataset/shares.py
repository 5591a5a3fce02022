"""The clips of a Mix: whose each one is, and how many of each source an epoch draws."""

import copy
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ttsdata.audio.clean import Cleaning
from ttsdata.dataset.joined_clips import JoinedClips
from ttsdata.dataset.sources import prefixed
from ttsdata.dataset.table import Clips, Lists, PartSummary, WrappedClips
from ttsdata.errors import DataError, UsageError, printable
from ttsdata.sampling.buckets import Ints

if TYPE_CHECKING:
    from ttsdata.dataset.mix import Mix

_SOURCES_SHOWN = 20
_MOST_DRAWS = 200_000_000


@dataclass(frozen=True)
class Mixing:
    """Each source's name, clips, hours, share, and clips in an epoch."""

    names: list[str]
    counts: Ints
    hours: NDArray[np.float64]
    shares: NDArray[np.float64]
    draws: Ints

    def __str__(self) -> str:
        repeats = self.draws / np.maximum(self.counts, 1)
        shown = np.argsort(-self.hours, kind="stable")
        names = [printable(self.names[n]) for n in shown[:_SOURCES_SHOWN]]
        width = max(map(len, ["source", *names]))
        lines = [f"{'source':<{width}}  {'hours':>9}  {'share':>6}  repeats an epoch"]
        lines += [
            f"{name:<{width}}  {self.hours[n]:9.3f}  {self.shares[n]:6.1%}  {repeats[n]:7.2f}"
            for name, n in zip(names, shown, strict=False)
        ]
        if len(rest := shown[_SOURCES_SHOWN:]):
            lines.append(f"and {len(rest)} more, with up to {repeats[rest].max():.2f} repeats")
        return "\n".join(lines)


class MixedClips(WrappedClips):
    """Each clip belongs to one of `names`.

    Attributes:
        pieces: each source's clips, unless the sources are the values of a column.
    """

    def __init__(self, clips: Clips, mix: "Mix", names: list[str]) -> None:
        super().__init__(clips)
        self.mixed, self.names = self, names
        self.pieces: list[Clips] = []
        self._shares = mix.weights, mix.temperature, mix.epoch_hours
        self.has_shares = self._shares != (None, 1, None)
        self._numbers: Ints | None = None

    @classmethod
    def of_sources(cls, sources: dict[str, Clips], mix: "Mix") -> "MixedClips":
        pieces: dict[str, Clips] = {name: _NamedClips(one, name) for name, one in sources.items()}
        mixed = cls(JoinedClips(pieces), mix, list(pieces))
        mixed._hold(list(pieces.values()))
        return mixed

    @classmethod
    def by_column(cls, clips: Clips, mix: "Mix", names: list[str], numbers: Ints) -> "MixedClips":
        mixed = cls(clips, mix, names)
        mixed._numbers = numbers
        return mixed

    def _hold(self, pieces: list[Clips]) -> None:
        self.pieces, self._ends = pieces, np.cumsum(list(map(len, pieces)))
        self.is_large = self._clips.is_large

    @property
    def is_by_column(self) -> bool:
        return self._numbers is not None

    @property
    def cleanings(self) -> dict[str, Cleaning]:
        pairs = zip(self.names, self.pieces, strict=False)
        return {name: piece.stores[0].cleaning for name, piece in pairs}

    def sources_of(self, positions: Ints) -> Ints:
        """As they count in `names`."""
        if self._numbers is not None:
            return self._numbers[positions]
        return self._ends.searchsorted(positions, "right")

    def own_ids(self, source: int, ids: pa.ChunkedArray) -> pa.ChunkedArray:
        """The ids that these clips have in their source."""
        start = 0 if self.is_by_column else len(self.names[source]) + 1
        return pc.utf8_slice_codeunits(ids, start)

    def column(self, name: str) -> pa.ChunkedArray:
        if name == "source" and name not in self.extras:
            return self.take(name, np.arange(len(self)))
        return self._clips.column(name)

    def take(self, name: str, positions: Ints) -> pa.ChunkedArray:
        if name == "source" and name not in self.extras:
            return pa.chunked_array([self.names], pa.large_string()).take(
                self.sources_of(positions)
            )
        return self._clips.take(name, positions)

    def rows(self, positions: Ints, *, features: bool, waveform: bool) -> Lists:
        lists = self._clips.rows(positions, features=features, waveform=waveform)
        return lists | {"source": [self.names[n] for n in self.sources_of(positions).tolist()]}

    @property
    def speakers(self) -> list[str | None]:
        return self._clips.speakers

    def parts(self) -> list[PartSummary]:
        return self._clips.parts()

    def _sample(self) -> tuple[Clips, Ints]:
        sample = copy.copy(self)
        sample._clips, sample.mixed = self._clips.overview, sample
        sample._hold([piece.overview for piece in self.pieces])
        return sample, self._clips.overview_positions

    def mixing(self, sources: Ints, clips: Ints | None, samples: Ints) -> Mixing:
        """Of what the limits and the split have left: clips, or parts of so many `clips` each."""
        (weights, temperature, epoch_hours), size = self._shares, len(self.names)
        counts = np.bincount(sources, clips, size).astype(np.int64)
        hours = np.bincount(sources, samples, size) / self.mel.sample_rate / 3600
        if not counts.all() and (weights or not self.is_by_column or not counts.any()):
            name = self.names[counts.argmin()]
            raise DataError(f"The source {name!r} of the mix has no clip left to train on.")
        if weights is None:
            shares = np.where(counts, (hours / hours.max()) ** temperature, 0)
        else:
            shares = np.array([weights[name] for name in self.names], float)
            shares /= shares.max()
        shares /= shares.sum()
        passes = shares * (epoch_hours or hours.sum()) / np.where(counts, hours, 1)
        if passes @ counts > (most := max(_MOST_DRAWS, 2 * counts.sum())):
            raise UsageError(
                f"An epoch of this mix would have {passes @ counts:,.0f} clips, and at most "
                f"{most:,} can be planned. Lower epoch_hours."
            )
        draws = np.maximum(np.round(passes * counts), counts > 0).astype(np.int64)
        return Mixing(self.names, counts, hours, shares, draws)


class _NamedClips(WrappedClips):
    """A source whose name comes before its ids and its speakers."""

    def __init__(self, clips: Clips, name: str) -> None:
        super().__init__(clips)
        self._name, self.is_large = name, clips.is_large

    def _renamed(self, name: str, column: pa.ChunkedArray) -> pa.ChunkedArray:
        if name not in ("id", "speaker"):
            return column
        return prefixed(self._name, column).fill_null(self._name)

    def _each_renamed(self, values: list[str | None]) -> list[str | None]:
        return [self._name if value is None else f"{self._name}/{value}" for value in values]

    def column(self, name: str) -> pa.ChunkedArray:
        return self._renamed(name, self._clips.column(name))

    def take(self, name: str, positions: Ints) -> pa.ChunkedArray:
        return self._renamed(name, self._clips.take(name, positions))

    def rows(self, positions: Ints, *, features: bool, waveform: bool) -> Lists:
        lists = self._clips.rows(positions, features=features, waveform=waveform)
        return lists | {name: self._each_renamed(lists[name]) for name in ("id", "speaker")}

    @property
    def speakers(self) -> list[str | None]:
        return self._each_renamed(self._clips.speakers)

    def parts(self) -> list[PartSummary]:
        return self._clips.parts()

    def _sample(self) -> tuple[Clips, Ints]:
        return _NamedClips(self._clips.overview, self._name), self._clips.overview_positions
