"""Find the speech in a stream of samples, and hand it on in windows that end in pauses."""

import functools
import importlib.util
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ttsdata.audio.decode import Samples
from ttsdata.errors import require

RATE = 16_000
# Silero VAD judges frames of 32 ms, each with the end of the one before.
FRAME, _CONTEXT = 512, 64
_FRAMES_A_SECOND = RATE / FRAME
_BLOCK = 512 * FRAME
SPEECH_CHANCE = 0.3
# In frames: what a window keeps around its speech, a pause that ends it, and a usual pause.
_MARGIN, _LONG_PAUSE, _PAUSE = 12, 60, 9


@dataclass(frozen=True)
class Window:
    """Samples from `start` seconds on, and for each FRAME of them the chance that it is speech."""

    start: float
    samples: Samples
    chances: NDArray[np.float32]


class SpeechFinder:
    """Iterate over it once. `seconds` and `peak` then describe the whole recording."""

    def __init__(self, blocks: Iterable[Samples], window_seconds: float) -> None:
        self._blocks, self._width = blocks, int(window_seconds * _FRAMES_A_SECOND)
        self.seconds = self.peak = 0.0

    def __iter__(self) -> Iterator[Window]:
        samples, chances, done = np.zeros(0, np.float32), np.zeros(0, np.float32), 0
        for block, found, is_last in self._judged():
            samples, chances = np.append(samples, block), np.append(chances, found)
            while len(chances) > (0 if is_last else self._width + _LONG_PAUSE):
                speech = np.flatnonzero(chances > SPEECH_CHANCE)
                if not len(speech):
                    used = len(chances) - (0 if is_last else _MARGIN)
                elif speech[0] > _MARGIN:
                    used = speech[0] - _MARGIN
                else:
                    used = self._end(chances, speech)
                    yield Window(done / _FRAMES_A_SECOND, samples[: used * FRAME], chances[:used])
                samples, chances, done = samples[used * FRAME :], chances[used:], done + int(used)

    def _end(self, chances: NDArray[np.float32], speech: NDArray[np.intp]) -> int:
        before_pause = speech[np.diff(speech, append=len(chances) + _LONG_PAUSE + 1) > _LONG_PAUSE]
        if (end := min(before_pause[0] + _MARGIN, len(chances))) <= self._width:
            return int(end)
        # On a log scale, a dip is still seen where the speech never stops.
        quiet = np.convolve(-np.log(np.maximum(chances, 0.05)), np.hanning(_PAUSE + 2), "same")
        half = self._width // 2
        return self._width - int(quiet[self._width : half : -1].round(4).argmax())

    def _judged(self) -> Iterator[tuple[Samples, NDArray[np.float32], bool]]:
        """Blocks of whole frames with their chances. The last may end in part of a frame."""
        detector, pending = _Detector(), np.zeros(0, np.float32)
        for block in self._blocks:
            self.seconds += len(block) / RATE
            self.peak = max(self.peak, float(np.abs(block).max()))
            pending = np.append(pending, block)
            while len(pending) >= _BLOCK:
                yield pending[:_BLOCK], detector(pending[:_BLOCK]), False
                pending = pending[_BLOCK:]
        yield pending, detector(np.pad(pending, (0, FRAME - len(pending) % FRAME))), True


class _Detector:
    """Silero VAD, with its state from one block to the next."""

    def __init__(self) -> None:
        self._context = np.zeros(_CONTEXT, np.float32)
        self._hidden = self._cell = np.zeros((1, 1, 128), np.float32)

    def __call__(self, samples: Samples) -> NDArray[np.float32]:
        joined, self._context = np.append(self._context, samples), samples[-_CONTEXT:]
        frames = np.lib.stride_tricks.sliding_window_view(joined, _CONTEXT + FRAME)[::FRAME]
        inputs = {"input": frames.copy(), "h": self._hidden, "c": self._cell}
        chances, self._hidden, self._cell = load_detector().run(
            ["speech_probs", "hn", "cn"], inputs
        )
        return np.asarray(chances).reshape(-1)


@functools.cache
def load_detector() -> Any:
    runtime = require("onnxruntime", extra="segment", purpose="Finding speech")
    # Importing silero_vad would limit torch to one thread, so only its file is looked up.
    if (package := importlib.util.find_spec("silero_vad")) is None:
        package = require("silero_vad", extra="segment", purpose="Finding speech").__spec__
    options = runtime.SessionOptions()
    options.inter_op_num_threads = options.intra_op_num_threads = 1
    path = Path(str(package and package.origin)).with_name("data") / "silero_vad_16k_sequence.onnx"
    return runtime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
