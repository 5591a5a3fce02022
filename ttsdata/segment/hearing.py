"""Listen to a whole recording, a window at a time, and keep what cutting needs of it."""

import itertools
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray

from ttsdata.audio.decode import Recording, stream
from ttsdata.errors import AudioError
from ttsdata.models.alignment import Alphabet, best_path
from ttsdata.models.ctc import CTCRecognizer
from ttsdata.models.recognizer import Heard, Recognizer, Word
from ttsdata.segment.pauses import Pauses
from ttsdata.segment.script import Script
from ttsdata.segment.sentences import Token, break_between
from ttsdata.segment.speech import RATE, SpeechFinder, Window

_SILENT_PEAK = 1e-3


class Emissions:
    """A CTC model's emissions for a recording. They stay in a file, as an hour's can take GB."""

    def __init__(self, file: IO[bytes], alphabet: Alphabet) -> None:
        self._file, self._alphabet = file, alphabet
        self._times, self._labels = np.zeros(0), 0

    def add(self, values: NDArray[np.float32], start: float, seconds: float) -> None:
        self._file.write(values.astype(np.float16).tobytes())
        middles = start + (np.arange(len(values)) + 0.5) * seconds / len(values)
        self._times, self._labels = np.append(self._times, middles), values.shape[1]

    def surprise(self, text: str, start: float, end: float) -> float:
        """How much less likely `text` is than what was heard between two times, in nats."""
        if self._alphabet.lacking(text):  # or it would cost nothing, said or not
            return np.inf
        first, after = np.searchsorted(self._times, [start, end]).tolist()
        self._file.seek(2 * self._labels * first)
        stored = np.frombuffer(self._file.read(2 * self._labels * (after - first)), np.float16)
        values = stored.reshape(-1, self._labels).astype(np.float32)
        blank, space = self._alphabet.blank, self._alphabet.space
        if space is not None:  # where words are parted cannot be heard
            values[:, blank] = np.logaddexp(values[:, blank], values[:, space])
            values[:, space] = -np.inf
        labels = [label for label in self._alphabet.spell(text)[0] if label != space]
        found = best_path(values, labels, blank)
        return np.inf if found is None else float(values.max(1).sum() - found[1].sum())


class Hearing:
    """All that was heard in a recording. `script` has a token for each of `words`.

    `languages` has, for each word, the language that the recogniser took its window for.
    """

    def __init__(
        self,
        heard: list[Heard],
        language: str,
        pauses: Pauses,
        emissions: Emissions | None,
        seconds: float,
    ) -> None:
        self.pauses, self.emissions, self.seconds = pauses, emissions, seconds
        self.words = [word for window in heard for word in window.words]
        self.languages = [window.language for window in heard for _ in window.words]
        texts = [word.text for word in self.words]
        if "".join(texts).isupper():
            texts = [text.lower() for text in texts]
        pairs = itertools.pairwise([*texts, ""])
        self.script = Script([Token(a, break_between(a, b), 0) for a, b in pairs], language)

    def words_of(self, said: range) -> list[Word]:
        """The recogniser's words that hold these words of `script`."""
        return [self.words[n] for n in self.script.tokens_of(said)]

    def time_of(self, said: range) -> tuple[float, float]:
        """When these words of `script` are said. For none, the time between the neighbours."""
        if said:
            words = self.words_of(said)
            return words[0].start, words[-1].end
        before, after = range(said.start - 1, said.start), range(said.start, said.start + 1)
        start = self.time_of(before)[1] if said.start else 0.0
        end = self.time_of(after)[0] if said.start < len(self.script.words) else self.seconds
        return start, max(start, end)

    def surprise(self, words: list[str], instead_of: range) -> float:
        """How much less likely `words` are than some that were heard, in nats."""
        said = self.script.spellings
        around = range(max(instead_of.start - 1, 0), min(instead_of.stop + 1, len(said)))
        text = [
            *said[around.start : instead_of.start],
            *words,
            *said[instead_of.stop : around.stop],
        ]
        if self.emissions is None:
            return np.inf
        return self.emissions.surprise(" ".join(text), *self.time_of(around))


@contextmanager
def hear(
    path: Path, recognizer: Recognizer, language: str, advance: Callable[[int], None]
) -> Iterator[Hearing]:
    """`advance` is given the seconds as they pass. A recording without speech is an AudioError."""
    with tempfile.TemporaryFile() as file:
        is_ctc = isinstance(recognizer, CTCRecognizer)
        emissions = None
        if isinstance(recognizer, CTCRecognizer) and recognizer.alphabet.is_of_letters:
            emissions = Emissions(file, recognizer.alphabet)
        finder = SpeechFinder(stream(path, RATE), recognizer.window_seconds)
        pauses, heard, done = Pauses(is_exact=is_ctc), [], 0
        for window in finder:
            found = recognizer.listen(Recording(window.samples, RATE), language)
            if emissions and found.emissions is not None:
                emissions.add(found.emissions, window.start, len(window.samples) / RATE)
            heard.append(Heard(_shifted(found.words, window), found.language))
            pauses.add(window)
            advance(round(window.start) - done)
            done = round(window.start)
        advance(round(finder.seconds) - done)
        pauses.close(finder.seconds)
        hearing = Hearing(heard, language, pauses, emissions, finder.seconds)
        if finder.peak < _SILENT_PEAK and not hearing.script.words:
            raise AudioError(
                f"it is silent for all of its {finder.seconds:.1f} s. Check the microphone, "
                "or the channel that was exported.",
                "silent",
            )
        if not hearing.script.words:
            raise AudioError(
                f"no speech was found in its {finder.seconds:.1f} s, only silence, noise or music.",
                "silent",
            )
        yield hearing


def _shifted(words: list[Word], window: Window) -> list[Word]:
    return [w._replace(start=w.start + window.start, end=w.end + window.start) for w in words]
