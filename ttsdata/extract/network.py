"""The base of the extractors that run one of our networks."""

import math
from collections.abc import Sequence
from typing import Any

from ttsdata.extract.extractor import Extractor, ExtractorInput
from ttsdata.models.run import Network, Runner, lanes_of, window_size


class NetworkExtractor(Extractor):
    """Hands its clips to a Runner. A subclass gives `network`, and sets `device`."""

    # The most audio in a batch of several clips, padding included.
    _batch_seconds = math.inf

    def network(self, device: str) -> Network[ExtractorInput, Any]:
        """Internal: load the function from a batch to its results, which threads may share."""
        raise NotImplementedError

    @property
    def clips_at_once(self) -> int:
        """Internal: enough clips to sort into batches for every core or GPU."""
        return window_size(len(lanes_of(self.device or "cpu")), self.batch_size)

    def load(self) -> None:
        self._runner = Runner(
            self.network,
            device=self.device or "cpu",
            batch_size=self.batch_size,
            batch_seconds=self._batch_seconds,
        )

    def extract(self, clips: Sequence[ExtractorInput]) -> Sequence[Any]:
        return list(self._runner.map(clips, lambda clip: len(clip.samples) / clip.sample_rate))
