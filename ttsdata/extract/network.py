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
    # A user's function may not be, and then runs in the calling thread.
    _is_thread_safe = True

    def network(self, device: str) -> Network[ExtractorInput, Any]:
        """Internal: load the function from a batch to its results, which threads may share."""
        raise NotImplementedError

    @property
    def clips_at_once(self) -> int:
        """Internal: enough clips to sort into batches for every core or GPU."""
        lanes = len(lanes_of(self.device or "cpu")) if self._is_thread_safe else 1
        return window_size(lanes, self.batch_size)

    def load(self) -> None:
        self._runner = Runner(
            self.network,
            device=self.device or "cpu",
            batch_size=self.batch_size,
            batch_seconds=self._batch_seconds,
            is_thread_safe=self._is_thread_safe,
        )

    def extract(self, clips: Sequence[ExtractorInput]) -> Sequence[Any]:
        return list(self._runner.map(clips, lambda clip: len(clip.samples) / clip.sample_rate))
