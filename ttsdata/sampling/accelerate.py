"""Notice that Accelerate has wrapped a sampler, which it does without a word to the sampler.

`accelerator.prepare` takes the sampler's batches for those of all processes, and deals them out
in turn. It also drops a round whose last batch is not `batch_size` long. Were each rank's sampler
to yield only its own batches, most clips would be lost in silence.
"""

import sys
from types import FrameType

from ttsdata.errors import UsageError

_DEEPEST = 12


def ranks_dealt_by_accelerate() -> int | None:
    """The number of processes that the caller deals batches to, if it is Accelerate's wrapper."""
    frame: FrameType | None = sys._getframe() if "accelerate" in sys.modules else None
    for _ in range(_DEEPEST):
        if frame is None:
            break
        if frame.f_globals.get("__name__") == "accelerate.data_loader":
            wrapper = frame.f_locals.get("self")
            kind = {base.__name__ for base in type(wrapper).__mro__}
            if "DataLoaderDispatcher" in kind or getattr(wrapper, "split_batches", False):
                raise UsageError(
                    "BucketSampler makes a batch for each process. Give Accelerate "
                    "DataLoaderConfiguration(split_batches=False, dispatch_batches=False)."
                )
            if wrapper is not None and "BatchSamplerShard" in kind:
                wrapper.batch_size = None  # batches vary in size
                return int(wrapper.num_processes)
        frame = frame.f_back
    return None
