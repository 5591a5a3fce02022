"""Find the speech in a recording, and the pauses in which it can be cut."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ttsdata.audio.decode import Samples
from ttsdata.errors import require
from ttsdata.models.load import onnx_session, packaged_file

RATE = 16_000
# Silero VAD judges frames of 32 ms, each with the end of the one before.
FRAME = 512
_CONTEXT = 64
_FRAMES_A_SECOND = RATE / FRAME
_BLOCK = 512 * FRAME
_SPEECH_CHANCE = 0.3
# In frames: what a window keeps around its speech, a pause that ends it, and a usual pause.
_MARGIN = 12
_LONG_PAUSE = 60
_PAUSE = 9

# Levels are taken every 8 ms, in octave bands from 125 Hz up.
_HOP = FRAME // 4
_WIDTH = FRAME // 2
_STEP_SECONDS = _HOP / RATE
_BANDS = [2, 8, 16, 32, 64]
# A band is quiet this far below the speech, or this close to its own noise.
_BELOW_SPEECH_DB = 36.0
_ABOVE_NOISE_DB = 5.0
_NO_SPEECH = 0.15
_SURELY_SPEECH = 0.6
# Longer than the closure of a "p" or a "t".
_CLEAR_SECONDS = 0.15
# Another voice may begin after so short a pause.
_TURN_SECONDS = 0.12
# What a clip keeps of the pauses around it.
_LEAD_SECONDS = 0.15
_TAIL_SECONDS = 0.25


@dataclass(frozen=True)
class Window:
    """Samples from `start` seconds on, and for each FRAME of them the chance that it is speech."""

    start: float
    samples: Samples
    chances: NDArray[np.float32]

    def split(self, times: Iterable[float]) -> Iterator[tuple[float, Samples]]:
        """Yield the start and the samples of each part between these times."""
        places = (round((time - self.start) * RATE) for time in times)
        edges = [0, *(n for n in places if 0 < n < len(self.samples)), len(self.samples)]
        for first, after in itertools.pairwise(edges):
            part = self.chances[first // FRAME : after // FRAME + 1]
            if (part > _SPEECH_CHANCE).any():
                yield self.start + first / RATE, self.samples[first:after]


class Speech:
    """What Silero VAD finds in a stream, which `read` gives anew at each call.

    `is_exact` is for its `pauses`. `seconds` and `peak` describe the whole stream.
    """

    def __init__(
        self, read: Callable[[], Iterable[Samples]], window_seconds: float, *, is_exact: bool
    ) -> None:
        self._read = read
        self._width = int(window_seconds * _FRAMES_A_SECOND)
        self._chances: list[NDArray[np.float32]] = []  # of each block
        self.seconds = 0.0
        self.peak = 0.0
        self.pauses = Pauses(is_exact=is_exact)
        for window in self._windows(self._judged()):
            self.pauses.add(window)
        self.pauses.close(self.seconds)

    def windows(self) -> Iterator[Window]:
        """Read the stream again, and yield its speech in windows that end in pauses."""
        return self._windows(zip(even_blocks(self._read()), self._chances, strict=False))

    def _windows(self, judged: Iterable[tuple[Samples, NDArray[np.float32]]]) -> Iterator[Window]:
        samples = np.zeros(0, np.float32)
        chances = np.zeros(0, np.float32)
        done = 0
        for block, found in judged:
            is_last = len(block) < _BLOCK
            samples = np.append(samples, block)
            chances = np.append(chances, found)
            while len(chances) > (0 if is_last else self._width + _LONG_PAUSE):
                speech = np.flatnonzero(chances > _SPEECH_CHANCE)
                if not len(speech):
                    used = len(chances) - (0 if is_last else _MARGIN)
                elif speech[0] > _MARGIN:
                    used = speech[0] - _MARGIN
                else:
                    used = self._end(chances, speech)
                    yield Window(done / _FRAMES_A_SECOND, samples[: used * FRAME], chances[:used])
                samples = samples[used * FRAME :]
                chances = chances[used:]
                done += int(used)

    def _end(self, chances: NDArray[np.float32], speech: NDArray[np.intp]) -> int:
        before_pause = speech[np.diff(speech, append=len(chances) + _LONG_PAUSE + 1) > _LONG_PAUSE]
        end = min(before_pause[0] + _MARGIN, len(chances))
        if end <= self._width:
            return int(end)
        # On a log scale, a dip is still seen where the speech never stops.
        quiet = np.convolve(-np.log(np.maximum(chances, 0.05)), np.hanning(_PAUSE + 2), "same")
        half = self._width // 2
        return self._width - int(quiet[self._width : half : -1].round(4).argmax())

    def _judged(self) -> Iterator[tuple[Samples, NDArray[np.float32]]]:
        """Yield each block with Silero VAD's chance for each frame."""
        context = np.zeros(_CONTEXT, np.float32)
        hidden = cell = np.zeros((1, 1, 128), np.float32)
        for block in even_blocks(self._read()):
            self.seconds += len(block) / RATE
            self.peak = max(self.peak, float(np.abs(block).max(initial=0)))
            padding = FRAME - len(block) % FRAME if len(block) < _BLOCK else 0
            joined = np.append(context, np.pad(block, (0, padding)))
            context = joined[-_CONTEXT:]
            frames = sliding_window_view(joined, _CONTEXT + FRAME)[::FRAME]
            inputs = {"input": frames.copy(), "h": hidden, "c": cell}
            chances, hidden, cell = load_detector().run(["speech_probs", "hn", "cn"], inputs)
            self._chances.append(chances.reshape(-1))
            yield block, self._chances[-1]


def even_blocks(blocks: Iterable[Samples]) -> Iterator[Samples]:
    """Yield the samples in blocks of so many whole FRAMEs, and then a shorter one."""
    pending = np.zeros(0, np.float32)
    for block in blocks:
        pending = np.append(pending, block)
        while len(pending) >= _BLOCK:
            yield pending[:_BLOCK]
            pending = pending[_BLOCK:]
    yield pending


@functools.cache
def load_detector() -> Any:
    require("onnxruntime", extra="segment", purpose="Finding speech")
    # Importing silero_vad would limit torch to one thread, so only its file is looked up.
    path, _ = packaged_file("silero_vad", "data/silero_vad_16k_sequence.onnx", extra="segment")
    return onnx_session(
        path,
        inter_op_num_threads=1,
        intra_op_num_threads=1,
        enable_cpu_mem_arena=False,  # it would be kept while the recogniser works
    )


class Gap(NamedTuple):
    """The time between two words.

    A clip can stop at `end`, in a pause of `end_pause` seconds, and the next can begin at `start`,
    in one of `start_pause`. `has_speech` says that the recogniser missed something in between.
    """

    end: float
    end_pause: float
    start: float
    start_pause: float
    has_speech: bool


class Pauses:
    """Where a recording is quiet. Add its windows in order, and close it.

    `is_exact` says that words are timed by their letters, and not by Whisper's longer tokens.
    """

    def __init__(self, *, is_exact: bool) -> None:
        self.is_exact = is_exact
        # How long a word can sound before the time that it starts at, and after that it ends at.
        self._lead = 0.25 if is_exact else 0.45
        self._tail = 0.45 if is_exact else 0.9
        self._sounding = bytearray()
        self._speaking = bytearray()
        self.seconds = 0.0

    def add(self, window: Window) -> None:
        chances = window.chances.repeat(FRAME // _HOP)
        # The detector is late for the start of a word.
        ahead = np.pad(chances, (0, 12), "edge")
        may_speak = sliding_window_view(ahead, 13).max(1) > _NO_SPEECH
        sounding = _is_sounding(window, len(chances)) & may_speak
        self._extend(window.start)
        self._sounding += sounding.tobytes()
        self._speaking += (sounding & (chances > _SURELY_SPEECH)).tobytes()

    def close(self, seconds: float) -> None:
        self.seconds = seconds
        self._extend(seconds + _STEP_SECONDS)

    def speech_between(self, start: float, end: float) -> float:
        """The seconds of sure speech between two times."""
        return self._speaking.count(1, _step(start), _step(end)) * _STEP_SECONDS

    def phrases(self) -> list[tuple[float, float]]:
        """Return the start and the end of each stretch of speech that pauses set apart."""
        quiet = [(a, b) for a, b in self._quiet_runs(0, self.seconds) if b - a >= _TURN_SECONDS]
        pairs = itertools.pairwise([(0.0, 0.0), *quiet, (self.seconds, self.seconds)])
        spans = [(before[1], after[0]) for before, after in pairs]
        return [span for span in spans if self.speech_between(*span) >= _TURN_SECONDS]

    def gap(self, before: float | None, after: float | None) -> Gap:
        """Return the Gap from a word's end to the next start. None is an end of the recording."""
        first = 0.0 if before is None else before
        last = max(first, self.seconds if after is None else after)
        runs = self._quiet_runs(first, last)
        # The ends of the recording count as pauses.
        if before is None:
            runs = [(-1.0, runs.pop(0)[1] if runs and runs[0][0] <= 0 else 0.0), *runs]
        if after is None:
            is_quiet = runs and runs[-1][1] >= last - _STEP_SECONDS
            runs.append((runs.pop()[0] if is_quiet else last, last + 1.0))
        closing = _clearest([run for run in runs if run[0] <= first + self._tail], first)
        opening = _clearest([run for run in reversed(runs) if run[1] >= last - self._lead], last)
        if closing[0] > opening[0]:
            closing = opening = max(closing, opening, key=lambda run: run[1] - run[0])
        end_pause = closing[1] - closing[0]
        start_pause = opening[1] - opening[0]
        # A word fades more slowly than it starts, so its end gets more of a pause.
        tail = min(_TAIL_SECONDS, max(end_pause / 2, end_pause - _LEAD_SECONDS))
        lead = min(_LEAD_SECONDS, start_pause / 2)
        is_set_off = min(end_pause, start_pause) >= _CLEAR_SECONDS
        has_speech = self.speech_between(first, last) > self._lead + self._tail
        has_speech |= is_set_off and self.speech_between(closing[1], opening[0]) > self._lead
        end = min(closing[0] + tail, self.seconds)
        start = max(opening[1] - lead, 0.0)
        return Gap(end, end_pause, start, start_pause, has_speech)

    def _quiet_runs(self, start: float, end: float) -> list[tuple[float, float]]:
        sounding = np.frombuffer(self._sounding[_step(start) : _step(end)], np.int8)
        steps = _step(start) + np.flatnonzero(np.diff(sounding, prepend=1, append=1))
        return [(a, b) for a, b in (steps.reshape(-1, 2) * _STEP_SECONDS).tolist()]

    def _extend(self, seconds: float) -> None:
        for flags in (self._sounding, self._speaking):
            flags.extend(bytes(max(_step(seconds) - len(flags), 0)))


def _step(seconds: float) -> int:
    return max(round(seconds / _STEP_SECONDS), 0)


def _clearest(runs: list[tuple[float, float]], otherwise: float) -> tuple[float, float]:
    """The first run that is clearly a pause, or else the longest."""
    return max(
        runs, key=lambda run: min(run[1] - run[0], _CLEAR_SECONDS), default=(otherwise, otherwise)
    )


def _is_sounding(window: Window, steps: int) -> NDArray[np.bool_]:
    """For each step, whether any band stands out. A hiss does in its band, though it is weak."""
    padded = np.pad(window.samples, (_HOP // 2, _WIDTH + FRAME), "symmetric")
    frames = sliding_window_view(padded, _WIDTH)[::_HOP][:steps]
    frames = (frames - frames.mean(1, keepdims=True)) * np.hanning(_WIDTH).astype(np.float32)
    power = np.add.reduceat(np.abs(np.fft.rfft(frames)) ** 2, _BANDS, axis=1)
    power = np.pad(power, ((1, 1), (0, 0)), "edge")
    levels = 10 * np.log10(power[:-2] + power[1:-1] + power[2:] + 1e-12)
    speech = np.percentile(levels.max(1), 90)
    noise = np.percentile(levels, 5, axis=0)
    # Narrow bands flicker more.
    noise += _ABOVE_NOISE_DB + 8 / np.sqrt(np.diff([*_BANDS, _WIDTH // 2]))
    return np.asarray((levels > np.maximum(speech - _BELOW_SPEECH_DB, noise)).any(1))
