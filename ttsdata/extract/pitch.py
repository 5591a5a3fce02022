"""Each frame's fundamental frequency, from SwiftF0."""

from importlib.metadata import version
from typing import Any

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ttsdata.common.type_checks import check_type
from ttsdata.errors import UsageError, require
from ttsdata.extract.contours import Contour, Per
from ttsdata.extract.extractor import ExtractorInput

# The range of SwiftF0's model.
_LOWEST_HZ = 46.875
_HIGHEST_HZ = 2093.75
_VOICED_CONFIDENCE = 0.5
_PEAK = 0.5


class Pitch(Contour):
    """Hz on the spectrogram's frames, with 0 where unvoiced: float [T]. Needs the extra `pitch`.

    Args:
        per: "token" gives the mean over each token's voiced frames, and needs `Durations`
            beside it.
        f_min: the lowest pitch to look for, in Hz.
        f_max: the highest.
        pad_value: fills the batch beyond each clip's end.
    """

    def __init__(
        self,
        per: Per = "frame",
        *,
        f_min: float = _LOWEST_HZ,
        f_max: float = _HIGHEST_HZ,
        pad_value: float | None = None,
    ) -> None:
        super().__init__(per, pad_value=pad_value)
        check_type("f_min", f_min, float)
        check_type("f_max", f_max, float)
        if not _LOWEST_HZ <= f_min <= f_max / 1.05 or f_max > _HIGHEST_HZ:
            raise UsageError(
                f"f_min and f_max must lie at least 5% apart, from {_LOWEST_HZ} to {_HIGHEST_HZ} "
                f"Hz, not at {f_min!r} and {f_max!r}."
            )
        require("swift_f0", extra="pitch", purpose="Pitch")
        self.f_min = float(f_min)
        self.f_max = float(f_max)
        self.version = f"{self.version}, swift-f0 {version('swift-f0')}"

    def load(self) -> None:
        from swift_f0 import SwiftF0

        self._detector = SwiftF0(threads=torch.get_num_threads(), spin=False)

    def _by_frame(self, clip: ExtractorInput) -> NDArray[Any]:
        mel = clip.mel
        samples = clip.samples.numpy()
        # SwiftF0 takes a quiet recording for silence.
        samples = samples * np.float32(_PEAK / max(float(np.abs(samples).max()), 1e-4))
        found = self._detector.detect(samples, clip.sample_rate, self.f_min, self.f_max)
        is_voiced = found.confidence >= _VOICED_CONFIDENCE
        if not is_voiced.any():
            return np.zeros(clip.frames)
        centres = np.arange(clip.frames) * mel.hop_length + mel.n_fft / 2 - mel.padding
        times = centres / mel.sample_rate
        track = np.interp(found.timestamps, found.timestamps[is_voiced], found.pitch_hz[is_voiced])
        # The median of three takes out a jump that lasts one frame.
        track = np.median(sliding_window_view(np.pad(track, 1, "edge"), 3), axis=1)
        hz = np.interp(times, found.timestamps, track)
        return np.where(np.interp(times, found.timestamps, is_voiced) >= 0.5, hz, 0)

    def _counts(self, contour: NDArray[Any]) -> NDArray[np.bool_]:
        return contour > 0
