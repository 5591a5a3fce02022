"""Several sources of clips, each with its share of an epoch's audio."""

import dataclasses
import difflib
import math
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ttsdata.audio.clean import Cleaning
from ttsdata.common.type_checks import check_type
from ttsdata.corpus.rows.kept import kept_names
from ttsdata.dataset.dataset import TTSDataset
from ttsdata.dataset.options import SourceOptions
from ttsdata.dataset.shares import MixedClips
from ttsdata.dataset.sources import (
    for_one_of_several,
    is_read,
    open_clips,
    with_settings_of_stores,
)
from ttsdata.errors import DataError, UsageError, UsageTypeError, printable
from ttsdata.sampling.sampler import BucketSampler

_NO_NAME = "unknown"  # the source of the clips that have no value in the column of `Mix.by`


class Mix:
    """Sources that each get a share of the audio. Give it to a data module or to `TTSDataset`.

    A source goes through all its clips, across epochs, before any comes again. Ids become
    `name/id`, and speakers `name/speaker`, or `name` where a clip has none.

    Args:
        sources: by name, anything that a data module takes as `data`.
        weights: every source's share, by name. They need not sum to 1.
        temperature: without weights, a share goes with the source's hours to this power. So 1
            gives each clip once an epoch, and 0 gives equal shares.
        epoch_hours: of audio in an epoch. None is that of all sources together.
        by: a column of the only source, as for `Mix.by`, which a config cannot call.
    """

    def __init__(
        self,
        sources: Mapping[str, Any],
        *,
        weights: Mapping[str, float] | None = None,
        temperature: float = 1.0,
        epoch_hours: float | None = None,
        by: str | None = None,
    ) -> None:
        check_type("A Mix's sources", sources, Mapping[str, Any])
        if not sources or not all(sources) or any(source is None for source in sources.values()):
            raise UsageError('A Mix needs sources with names, such as {"mine": "my-corpus"}.')
        if nested := [name for name, source in sources.items() if isinstance(source, Mix)]:
            raise UsageError(f"The source {nested[0]!r} is a Mix. List its sources in this one.")
        for name in sources:
            if (start := name.rpartition("/")[0]) in sources:
                raise UsageError(f"The sources {start!r} and {name!r} could share ids. Rename one.")
        check_type("The column to mix by", by, str | None)
        if by is not None and not (by and len(sources) == 1):
            raise UsageError('Mixing by a column takes one source, and a name such as "speaker".')
        self.sources, self.column = dict(sources), by
        self._set_shares(weights, temperature, epoch_hours)
        if by is None:
            self._check_weights(list(sources))

    @classmethod
    def by(
        cls,
        source: Any,
        column: str = "speaker",
        *,
        weights: Mapping[str, float] | None = None,
        temperature: float = 0.0,
        epoch_hours: float | None = None,
    ) -> Self:
        """Mix one source's clips by "speaker", "language" or a kept column. Their ids stay."""
        check_type("The column to mix by", column, str)
        sources = {"data": source}
        return cls(
            sources, weights=weights, temperature=temperature, epoch_hours=epoch_hours, by=column
        )

    def _set_shares(self, weights: Any, temperature: float, epoch_hours: float | None) -> None:
        if isinstance(weights, Mapping):  # a speaker's name may be a number in YAML
            weights = {str(name): weight for name, weight in weights.items()}
        check_type("weights", weights, Mapping[str, float] | None)
        check_type("temperature", temperature, float)
        check_type("epoch_hours", epoch_hours, float | None)
        for name, weight in (weights or {}).items():
            if not 0 < weight < math.inf:
                raise UsageError(
                    f"The weight of {name!r} must be above zero, not {weight!r}. To train without "
                    f"a source, leave it out."
                )
        if not 0 <= temperature < math.inf:
            raise UsageError(f"temperature is 0 or more, not {temperature!r}.")
        if epoch_hours is not None and not 0 < epoch_hours < math.inf:
            raise UsageError(f"epoch_hours must be positive, not {epoch_hours!r}.")
        self.weights, self.temperature, self.epoch_hours = weights, temperature, epoch_hours
        self._dataset: TTSDataset | None = None

    def _check_weights(self, names: list[str]) -> None:
        if self.weights is None:
            return
        if unknown := sorted(self.weights.keys() - set(names)):
            close = difflib.get_close_matches(unknown[0], names, 8, cutoff=0)
            raise UsageError(
                f"weights= names {unknown[0]!r}, which is no source of the mix. It has "
                f"{printable(', '.join(close))}{', ...' if len(names) > len(close) else ''}."
            )
        if lacking := [name for name in names if name not in self.weights]:
            raise UsageError(f"weights= lacks the source {lacking[0]!r}. Give every source one.")

    def sampler(self, dataset: TTSDataset | None = None, **options: Any) -> BucketSampler:
        """`dataset.sampler(**options)`, by default for the last TTSDataset of this mix."""
        if dataset is not None and not isinstance(dataset, TTSDataset):
            raise UsageTypeError(f"Mix.sampler takes TTSDataset(mix), not {dataset!r:.60}.")
        if dataset is not None:
            return dataset.sampler(**options)
        dataset = TTSDataset(self) if self._dataset is None else self._dataset
        sampler = dataset.sampler(**options)
        sampler._lengths_key = dataset._lengths_key()
        return sampler

    def _open_clips(
        self, options: SourceOptions, cleanings: Mapping[str, Cleaning] | None = None
    ) -> MixedClips:
        """`cleanings` are those of the training sources, for the sources of the same name."""
        if self.column:
            return self._open_by_column(self.column, options)
        options, pieces = with_settings_of_stores(list(self.sources.values()), options), {}
        for name, source in self.sources.items():
            own = options.with_content(
                cleaning=(cleanings or {}).get(name, options.content.cleaning)
            )
            try:
                pieces[name] = open_clips(source, for_one_of_several(source, own))
            except Exception as error:
                error.add_note(f"In the source {name!r} of the mix.")
                raise
        return MixedClips.of_sources(pieces, self)

    def _open_by_column(self, column: str, options: SourceOptions) -> MixedClips:
        (source,) = self.sources.values()
        names = kept_names(options.keep)
        if column not in ("speaker", "language") and names is not None and not is_read(source):
            options = dataclasses.replace(options, keep=list(dict.fromkeys([*names, column])))
        clips = open_clips(source, options)
        values = clips.column(column)
        is_opaque = pa.types.is_nested(values.type) or "binary" in str(values.type)
        if is_opaque or values.null_count == len(values):
            raise DataError(f"Mix.by needs a name or a number in the column {column!r}.")
        values = values.cast(pa.large_string()).fill_null(_NO_NAME)
        sources = sorted(values.unique().to_pylist())
        self._check_weights(sources)
        numbers = pc.index_in(values, pa.array(sources, pa.large_string())).to_numpy()
        return MixedClips.by_column(clips, self, sources, numbers.astype(np.int64))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_dataset": None}

    def __repr__(self) -> str:
        what = f"by {self.column}" if self.column else f"of {', '.join(self.sources)}"
        shares = f"weights {self.weights}" if self.weights else f"temperature {self.temperature:g}"
        return f"<Mix {what}, {shares}>"
