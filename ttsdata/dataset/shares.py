"""The sources of a Mix, and how many clips of each an epoch draws."""

import copy
import difflib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ttsdata.common.arrays import Ints
from ttsdata.common.type_checks import check_type, positive
from ttsdata.errors import DataError, UsageError, printable

_SOURCES_SHOWN = 20
_MOST_DRAWS = 200_000_000


@dataclass(frozen=True)
class EpochShares:
    """Each source's name, clips, hours, share, and clips in an epoch."""

    names: Sequence[str]
    counts: Ints
    hours: NDArray[np.float64]
    shares: NDArray[np.float64]
    draws: Ints

    def rates(self) -> dict[str | None, float]:
        """Return how many times as often as the average a clip of each source is drawn."""
        rates = self.draws / self.draws.sum() * self.counts.sum() / self.counts.clip(1)
        return dict(zip(self.names, rates.tolist(), strict=True))

    def __str__(self) -> str:
        repeats = self.draws / np.maximum(self.counts, 1)
        order = np.argsort(-self.hours, kind="stable")
        names = [printable(self.names[n]) for n in order[:_SOURCES_SHOWN]]
        width = max(map(len, ["source", *names]))
        lines = [f"{'source':<{width}}  {'hours':>9}  {'share':>6}  repeats an epoch"]
        lines += [
            f"{name:<{width}}  {self.hours[n]:9.3f}  {self.shares[n]:6.1%}  {repeats[n]:7.2f}"
            for name, n in zip(names, order, strict=False)
        ]
        rest = order[_SOURCES_SHOWN:]
        if len(rest):
            lines.append(f"and {len(rest)} more, with up to {repeats[rest].max():.2f} repeats")
        return "\n".join(lines)


class WeightedSources:
    """What a Mix says, apart from the dataset that it makes.

    Args:
        sources: by name, anything that a data module takes as `data`.
        weights: every source's share, by name. They need not sum to 1.
        temperature: without weights, a share goes with the source's hours to this power. So 1
            gives each clip once an epoch, and 0 gives equal shares.
        epoch_hours: of audio in an epoch. None is that of all sources together.
        by: a column of the only source, as for `Mix.by`, which a config cannot call.
    """

    #: The TTSDataset that was last made of it.
    last_dataset: Any = None

    def __init__(
        self,
        sources: Mapping[str, Any],
        *,
        weights: Mapping[str, float] | None = None,
        temperature: float = 1.0,
        epoch_hours: float | None = None,
        by: str | None = None,
    ) -> None:
        _check_sources(sources)
        check_type("The column to mix by", by, str | None)
        if by is not None and not (by and len(sources) == 1):
            raise UsageError('Mixing by a column takes one source, and a name such as "speaker".')
        check_type("temperature", temperature, float)
        if not 0 <= temperature < math.inf:
            raise UsageError(f"temperature is 0 or more, not {temperature!r}.")
        if epoch_hours is not None:
            positive("epoch_hours", epoch_hours, float)
        self.sources = dict(sources)
        self.column = by
        self.weights = _checked_weights(weights)
        self.temperature = temperature
        self.epoch_hours = epoch_hours
        if by is None:
            self.check_names(list(sources))

    @property
    def has_shares(self) -> bool:
        """Internal: whether an epoch is anything but every clip once."""
        return self.weights is not None or self.temperature != 1 or self.epoch_hours is not None

    def without_sources(self) -> Self:
        """Internal: a copy that is small enough to send to a loader's workers."""
        shares = copy.copy(self)
        shares.sources = dict.fromkeys(self.sources)
        return shares

    def check_names(self, names: Sequence[str]) -> None:
        """Internal: refuse weights that are not for just these sources."""
        if self.weights is None:
            return
        if unknown := sorted(self.weights.keys() - set(names)):
            close = difflib.get_close_matches(unknown[0], names, n=8, cutoff=0)
            raise UsageError(
                f"weights= names {unknown[0]!r}, which is no source of the mix. It has "
                f"{printable(', '.join(close))}{', ...' if len(names) > len(close) else ''}."
            )
        if lacking := [name for name in names if name not in self.weights]:
            raise UsageError(f"weights= lacks the source {lacking[0]!r}. Give every source one.")

    def epoch(self, names: Sequence[str], counts: Ints, hours: NDArray[np.float64]) -> EpochShares:
        """Internal: share an epoch among the clips that the limits and the split have left."""
        may_lack_some = self.column is not None and not self.weights and counts.any()
        if not counts.all() and not may_lack_some:
            name = names[int(counts.argmin())]
            raise DataError(f"The source {name!r} of the mix has no clip left to train on.")
        if self.weights is None:
            shares = np.where(counts, (hours / hours.max()) ** self.temperature, 0)
        else:
            shares = np.array([self.weights[name] for name in names], float)
            shares /= shares.max()
        shares /= shares.sum()
        passes = shares * (self.epoch_hours or hours.sum()) / np.where(counts, hours, 1)
        most = max(_MOST_DRAWS, 2 * counts.sum())
        if passes @ counts > most:
            raise UsageError(
                f"An epoch of this mix would have {passes @ counts:,.0f} clips, and at most "
                f"{most:,} can be planned. Lower epoch_hours."
            )
        draws = np.maximum(np.round(passes * counts), counts > 0).astype(np.int64)
        return EpochShares(names, counts, hours, shares, draws)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"last_dataset": None}

    def __repr__(self) -> str:
        what = f"by {self.column}" if self.column else f"of {', '.join(self.sources)}"
        shares = f"weights {self.weights}" if self.weights else f"temperature {self.temperature:g}"
        return f"<Mix {what}, {shares}>"


def _check_sources(sources: Mapping[str, Any]) -> None:
    check_type("A Mix's sources", sources, Mapping[str, Any])
    if not sources or not all(sources) or any(source is None for source in sources.values()):
        raise UsageError('A Mix needs sources with names, such as {"mine": "my-corpus"}.')
    for name, source in sources.items():
        if isinstance(source, WeightedSources):
            raise UsageError(f"The source {name!r} is a Mix. List its sources in this one.")
        start = name.rpartition("/")[0]
        if start in sources:
            raise UsageError(f"The sources {start!r} and {name!r} could share ids. Rename one.")


def _checked_weights(weights: Mapping[str, float] | None) -> Mapping[str, float] | None:
    if isinstance(weights, Mapping):  # a speaker's name may be a number in YAML
        weights = {str(name): weight for name, weight in weights.items()}
    check_type("weights", weights, Mapping[str, float] | None)
    for name, weight in (weights or {}).items():
        if not 0 < weight < math.inf:
            raise UsageError(
                f"The weight of {name!r} must be above zero, not {weight!r}. To train without "
                f"a source, leave it out."
            )
    return weights
