"""What pitch and energy share: a number for each frame, or their mean over each token."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ttsdata.common.type_checks import check_type
from ttsdata.errors import UsageError
from ttsdata.extract.extractor import Extractor, ExtractorInput

Per = Literal["frame", "token"]


class Contour(Extractor, ABC):
    """With `per="token"`, it averages over the frames that the durations beside it give."""

    def __init__(self, per: Per = "frame", *, pad_value: float | None = None) -> None:
        check_type("per", per, Per)
        axis: Any = f"{per}s"
        super().__init__(axis=axis, pad_value=pad_value, version=1)
        self.per = per

    def needs(self, extractors: Mapping[str, Extractor]) -> Sequence[str]:
        if self.per == "frame":
            return ()
        names = [n for n, one in extractors.items() if one.counts_frames and one.axis == "tokens"]
        if len(names) != 1:
            raise UsageError(
                f'{type(self).__name__}(per="token") needs one Durations() beside it in extract=, '
                f"and there are {len(names)}."
            )
        return names

    def extract(self, clips: Sequence[ExtractorInput]) -> Sequence[NDArray[Any]]:
        contours = list(map(self._by_frame, clips))
        if self.per == "frame":
            return contours
        pairs = zip(contours, clips, strict=True)
        return [self._by_token(contour, *clip.extras.values()) for contour, clip in pairs]

    def _by_token(self, contour: NDArray[Any], durations: NDArray[Any]) -> NDArray[Any]:
        """0 for a token without a frame that counts."""
        tokens = np.repeat(np.arange(len(durations)), durations)
        sums = np.bincount(tokens, contour, len(durations))
        counts = np.bincount(tokens[self._counts(contour)], minlength=len(durations))
        return np.asarray(sums / counts.clip(1))

    def _counts(self, contour: NDArray[Any]) -> NDArray[np.bool_]:
        """The frames that a token's mean is taken over."""
        return np.ones(len(contour), bool)

    @abstractmethod
    def _by_frame(self, clip: ExtractorInput) -> NDArray[Any]: ...

    def __repr__(self) -> str:
        return f"{type(self).__name__}(per={self.per!r})"
