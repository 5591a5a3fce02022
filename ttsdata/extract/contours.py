"""Energy and pitch: a number for each frame, or their mean over each token."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any, Literal

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ttsdata.common.type_checks import check_type
from ttsdata.errors import UsageError, require
from ttsdata.extract.extractor import Extractor, ExtractorInput

Per = Literal["frame", "token"]
# The range of SwiftF0's model.
_LOWEST_HZ = 46.875
_HIGHEST_HZ = 2093.75
_VOICED_CONFIDENCE = 0.5
_PEAK = 0.5


class Contour(Extractor, ABC):
    """A number for each frame, or with `per="token"` its mean over each token's duration."""

    # Whether a frame of 0 has no value, and stays out of a token's mean.
    _skips_zeros = False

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
        """Return each token's mean, which is 0 if it has no frame with a value."""
        tokens = np.repeat(np.arange(len(durations)), durations)
        sums = np.bincount(tokens, contour, len(durations))
        counted = tokens[contour > 0] if self._skips_zeros else tokens
        counts = np.bincount(counted, minlength=len(durations))
        return np.asarray(sums / counts.clip(1))

    @abstractmethod
    def _by_frame(self, clip: ExtractorInput) -> NDArray[Any]: ...

    def __repr__(self) -> str:
        return f"{type(self).__name__}(per={self.per!r})"


class Energy(Contour):
    """The Euclidean norm of the STFT's magnitudes, on the spectrogram's frames: float [T].

    Args:
        per: "token" gives the mean over each token's frames, and needs `Durations` beside it.
        pad_value: fills the batch beyond each clip's end.
    """

    def _by_frame(self, clip: ExtractorInput) -> NDArray[Any]:
        mel = clip.mel
        samples = torch.nn.functional.pad(clip.samples[None], (mel.padding,) * 2, mode="reflect")
        window = torch.hann_window(mel.win_length, dtype=torch.float32)
        spectrum = torch.stft(
            samples[0],
            mel.n_fft,
            mel.hop_length,
            mel.win_length,
            window,
            center=False,
            return_complex=True,
        )
        return torch.view_as_real(spectrum).square().sum((0, 2)).sqrt().numpy()


class Pitch(Contour):
    """Hz on the spectrogram's frames, with 0 where unvoiced: float [T]. Needs the extra `pitch`.

    Args:
        per: "token" gives the mean over each token's voiced frames, and needs `Durations`
            beside it.
        f_min: the lowest pitch to look for, in Hz.
        f_max: the highest.
        pad_value: fills the batch beyond each clip's end.
    """

    _skips_zeros = True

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
