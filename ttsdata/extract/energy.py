"""Each frame's energy, as FastSpeech 2 defines it."""

from typing import Any

import torch
from numpy.typing import NDArray

from ttsdata.extract.contours import Contour
from ttsdata.extract.extractor import ExtractorInput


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
