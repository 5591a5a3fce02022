"""Several sources of clips, each with its share of an epoch's audio."""

from collections.abc import Mapping
from typing import Any, Self

from ttsdata.common.type_checks import check_type
from ttsdata.dataset.dataset import TTSDataset
from ttsdata.dataset.shares import WeightedSources
from ttsdata.sampling.sampler import BucketSampler


class Mix(WeightedSources):
    """Sources that each get a share of the audio. Give it to a data module or to `TTSDataset`.

    A source goes through all its clips, across epochs, before any comes again. Ids become
    `name/id`, and speakers `name/speaker`, or `name` where a clip has none, so give `val_data` as
    a Mix with the same names. All must have one spectrogram. A count in `val_size` is for each.
    """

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
        """Mix one source's clips by "speaker", "language" or a kept column. Their ids stay.

        Clips without a value form the source "unknown". All parts of a large store are opened.
        """
        check_type("The column to mix by", column, str)
        sources = {"data": source}
        return cls(
            sources, weights=weights, temperature=temperature, epoch_hours=epoch_hours, by=column
        )

    def sampler(self, **options: Any) -> BucketSampler:
        """`dataset.sampler(**options)` for the last TTSDataset of this mix."""
        dataset = TTSDataset(self) if self.last_dataset is None else self.last_dataset
        sampler = dataset.sampler(**options)
        sampler.lengths_key = dataset.table.lengths_key(dataset.bounded)
        return sampler
