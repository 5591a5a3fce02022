"""What a model expects of its batches."""

import functools
import math
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, TypeVar

import numpy as np

from ttsdata.common.arrays import ceil_div
from ttsdata.common.type_checks import OptionGroup
from ttsdata.errors import UsageError, UsageTypeError

_Class = TypeVar("_Class", bound=type[Any])


def _noting_names(cls: _Class) -> _Class:
    """Let a dataclass's objects keep the names of their arguments, in `_named`."""
    init = cls.__init__

    @functools.wraps(init)
    def noting(self: Any, *args: Any, **given: Any) -> None:
        init(self, *args, **given)
        # A config or `replace` passes every field, and so does not say which ones were meant.
        if len(given) < len(fields(self)):
            vars(self)["_named"] = tuple(given)

    cls.__init__ = noting
    return cls


@_noting_names
@dataclass(frozen=True, kw_only=True)
class BatchSpec(OptionGroup):
    """What the model expects. The defaults are the released SpeechT5's.

    Args:
        reduction_factor: frames that the decoder predicts in a step. Each clip's frames are
            cut down to a multiple of it.
        max_tokens: the most tokens in a text, the end token included.
        max_frames: the most frames in a clip.
        pad_value: pads `labels`. SpeechT5 derives its stop labels from -100.
        token_multiple: pad the text axis to a multiple of this, up to `max_tokens`.
        frame_multiple: pad the frame axis to a multiple of this, up to `max_frames`.
        speaker_width: numbers in a speaker vector.
        extra_multiple: pad each extra that has a length of its own to a multiple of this.
    """

    reduction_factor: int = 2
    max_tokens: int = 600
    max_frames: int = 3752
    pad_value: float = -100.0
    token_multiple: int = 1
    frame_multiple: int = 1
    speaker_width: int = 512
    extra_multiple: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, value in asdict(self).items():
            if name != "pad_value" and value < 1:
                raise UsageError(f"BatchSpec: {name} must be a positive integer, not {value!r}.")
        if self.max_frames < self.reduction_factor:
            raise UsageError(
                f"BatchSpec: max_frames={self.max_frames} leaves no frame at reduction_factor="
                f"{self.reduction_factor}. Raise max_frames."
            )

    def over(self, other: "BatchSpec") -> "BatchSpec":
        """Internal: return `other` with the fields that this spec was given."""
        usual = asdict(BatchSpec())
        named = vars(self).get("_named", ())
        given = {k: v for k, v in asdict(self).items() if k in named or v != usual[k]}
        return replace(other, **given)

    def kept_frames(self, frames: Any) -> Any:
        """How many of a clip's frames reach the batch. Takes an int or an array."""
        return frames - frames % self.reduction_factor

    def padded_frames(self, frames: Any) -> Any:
        """The width of a batch whose longest clip has so many frames."""
        multiple = math.lcm(self.reduction_factor, self.frame_multiple)
        return _round_up(self.kept_frames(frames), multiple, self.kept_frames(self.max_frames))

    def padded_tokens(self, tokens: Any) -> Any:
        """The width of a batch whose longest text has so many tokens."""
        return _round_up(tokens, self.token_multiple, self.max_tokens)


def _round_up(length: Any, multiple: int, most: int) -> Any:
    """Round up to a multiple, but pad no further than `most`."""
    if multiple == 1:
        return length
    return np.maximum(length, np.minimum(ceil_div(length, multiple) * multiple, most))


def as_spec(spec: BatchSpec | None) -> BatchSpec:
    if spec is not None and not isinstance(spec, BatchSpec):
        raise UsageTypeError(f"spec must be like BatchSpec(max_tokens=1000), not {spec!r}.")
    return spec or BatchSpec()
