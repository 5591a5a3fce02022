"""Which of its source's clips a dataset has."""

import numpy as np
from numpy.typing import ArrayLike

from ttsdata.sampling.buckets import Ints


class AllBut:
    """The positions below `total` except `left_out`, without an array of them all."""

    def __init__(self, total: int, left_out: Ints | None = None) -> None:
        self.left_out: Ints = np.arange(0) if left_out is None else np.unique(left_out)
        self._kept_before = self.left_out - np.arange(len(self.left_out))
        self._length = total - len(self.left_out)

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, indices: ArrayLike) -> Ints:
        given = np.asarray(indices)
        given = given if given.size else given.astype(np.int64)
        # A view without memory checks the indices as an array of positions would.
        np.broadcast_to(False, len(self))[given]
        rows = np.flatnonzero(given) if given.dtype == bool else given.astype(np.int64) % len(self)
        return rows + self._kept_before.searchsorted(rows, "right")
