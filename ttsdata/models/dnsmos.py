"""DNSMOS, Microsoft's estimate of the score from 1 to 5 that listeners would give a recording."""

import functools
from typing import Any

import numpy as np
import torch

from ttsdata.audio.decode import Samples
from ttsdata.audio.mel import LogMel
from ttsdata.common.arrays import ceil_div
from ttsdata.errors import UsageError, require
from ttsdata.models.load import onnx_session, packaged_file

# P.835 is what Emilia filters by. It takes twenty times as long as P.808.
_FILES = {"dnsmos-p808": "model_v8.onnx", "dnsmos-p835": "sig_bak_ovr.onnx"}
_WINDOW = 144_160
_FRAMES = 900
_OVERALL_FIT = (-0.06766283, 1.11546468, 0.04602535)


class DnsMos:
    """A function from 16 kHz samples to their score. `key` changes when the scores would."""

    def __init__(self, name: str) -> None:
        if name not in _FILES:
            raise UsageError(f"scorer is {' or '.join(_FILES)}, or a function, not {name!r:.60}.")
        require("onnxruntime", extra="curate", purpose="Listening to voices and noise")
        self._name = name
        file = f"dnsmos_models/{_FILES[name]}"
        self._path, self.key = packaged_file("speechmos", file, extra="curate")

    def __call__(self, samples: Samples) -> float:
        """Return the mean score of windows of 9 s. A shorter clip is repeated to fill one."""
        samples = np.resize(samples, max(len(samples), _WINDOW))
        starts = np.linspace(0, len(samples) - _WINDOW, ceil_div(len(samples), _WINDOW), dtype=int)
        return float(np.mean([self._score(samples[start : start + _WINDOW]) for start in starts]))

    def _score(self, window: Samples) -> float:
        if self._name == "dnsmos-p835":
            _, _, overall = self._session.run(None, {"input_1": window[None]})[0][0]
            return float(np.polyval(_OVERALL_FIT, overall))
        mel = LogMel(n_fft=321, hop_length=160, n_mels=120, f_min=0, f_max=None, power=2)
        db = 10 * mel(window).numpy()[:_FRAMES]
        scaled = (np.maximum(db - db.max(), -80) + 40) / 40
        return float(self._session.run(None, {"input_1": scaled[None]})[0].item())

    @functools.cached_property
    def _session(self) -> Any:
        return onnx_session(self._path, intra_op_num_threads=torch.get_num_threads())
