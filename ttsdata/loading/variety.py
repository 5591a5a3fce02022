"""Notice a large store that is sorted, so that the parts that are open together lack variety."""

import warnings

import numpy as np

from ttsdata.errors import TTSDataWarning
from ttsdata.loading.clips import Clips
from ttsdata.loading.part_planning import PARTS_AT_ONCE
from ttsdata.loading.planning import Ints

_ROWS, _TRIALS = 32, 200
_LEAST_VARIETY = 0.8  # of a full shuffle's


def warn_if_sorted(clips: Clips) -> None:
    """By drawing batches from the store's sample."""
    sizes = [part.clips for part in clips.parts()]
    parts = np.cumsum(sizes).searchsorted(clips.overview_positions, "right")
    for name in ("language", "speaker"):
        labels = clips.overview.column(name).fill_null("").combine_chunks().dictionary_encode()
        variety = _variety(labels.indices.to_numpy(), parts, len(sizes))
        if variety < _LEAST_VARIETY:
            warnings.warn(
                f"The store at {clips.stores[0].path} is sorted by {name}, and training opens "
                f"{PARTS_AT_ONCE} of its parts at a time. A batch has only {variety:.0%} of the "
                f"{name}s that a full shuffle would give it. Shuffle the manifest's rows and "
                "prepare a new store, or prepare several stores and Mix them.",
                TTSDataWarning,
                stacklevel=2,
            )
            return


def _variety(labels: Ints, parts: Ints, count: int) -> float:
    """The labels in a batch from a few parts, against those in one from all."""
    random, few, everywhere = np.random.default_rng(0), 0, 0
    for _ in range(_TRIALS):
        own = labels[np.isin(parts, random.permutation(count)[:PARTS_AT_ONCE])]
        rows = min(_ROWS, len(own))
        few += len(set(random.choice(own, rows, replace=False).tolist()))
        everywhere += len(set(random.choice(labels, rows, replace=False).tolist()))
    return few / everywhere if everywhere else 1.0
