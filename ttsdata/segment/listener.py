"""Run a recogniser on a recording's windows, and keep what it heard for a run that is killed."""

import io
import os
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ttsdata.audio.decode import Recording, Samples
from ttsdata.common.hashing import digest
from ttsdata.common.progress import progress_step
from ttsdata.io.files import write_whole
from ttsdata.models.ctc import CTCRecognizer
from ttsdata.models.load import weights_key
from ttsdata.models.recognizer import Heard, Word
from ttsdata.models.recognizers import listen_to, load_recognizer
from ttsdata.segment.voice_activity import RATE

# A window's start and end, in seconds of its recording.
Span = tuple[float, float]


class Listener:
    """A recogniser with a file in `folder` for each window. It hears none of those again.

    Attributes:
        alphabet: that of a CTC model which writes letters. Only then are `emissions` kept.
        is_exact: whether it times words by their letters, and not by Whisper's longer tokens.
        languages, window_seconds: the recogniser's.
    """

    def __init__(self, model: str | os.PathLike[str], language: str, folder: Path) -> None:
        recognizer = load_recognizer(model, may_round=True)  # not held, so that it can be unloaded
        self.language = language
        self.languages = recognizer.languages
        self.window_seconds = recognizer.window_seconds
        self.is_exact = isinstance(recognizer, CTCRecognizer)
        self.alphabet = None
        if isinstance(recognizer, CTCRecognizer) and recognizer.alphabet.is_of_letters:
            self.alphabet = recognizer.alphabet
        self._name = recognizer.name
        self._key = digest(weights_key(recognizer.name), language)
        self._folder = folder
        self._files: dict[Span, Path] = {}

    def listen(
        self,
        windows: Iterable[tuple[float, Samples]],
        seconds: float,
        *,
        spares_memory: bool = False,
    ) -> dict[Span, Heard]:
        """Hear windows, each a start and its samples, in the order of a recording of `seconds`."""
        waiting: deque[Span] = deque()

        def unheard() -> Iterator[Recording]:
            for start, samples in windows:
                span = start, start + len(samples) / RATE
                self._files[span] = self._folder / f"{digest(self._key, start, samples)}.npz"
                if not self._files[span].exists():
                    waiting.append(span)
                    yield Recording(samples, RATE)

        with progress_step(f"Seconds heard by {Path(self._name).name}", round(seconds)) as advance:
            done = 0
            for heard in listen_to(
                self._name, unheard(), self.language, spares_memory=spares_memory
            ):
                span = waiting.popleft()
                self._save(span, heard)
                advance(round(span[1]) - done)
                done = round(span[1])
            advance(round(seconds) - done)
        return {span: self._load(span) for span in self._files}

    def emissions(self, span: Span) -> NDArray[np.float16]:
        """Read a window's log-probabilities [frames, labels]. An hour's can take gigabytes."""
        with np.load(self._files[span]) as saved:
            return np.asarray(saved["emissions"])

    def _save(self, span: Span, heard: Heard) -> None:
        content = io.BytesIO()
        np.savez(
            content,
            texts=[word.text for word in heard.words],
            numbers=[(span[0] + w.start, span[0] + w.end, w.confidence) for w in heard.words],
            language=heard.language or "",
            emissions=np.asarray(heard.emissions if self.alphabet else [], np.float16),
        )
        self._folder.mkdir(exist_ok=True)
        write_whole(self._files[span], content.getvalue())

    def _load(self, span: Span) -> Heard:
        with np.load(self._files[span]) as saved:
            rows = zip(saved["texts"].tolist(), saved["numbers"].tolist(), strict=True)
            words = [Word(text, *numbers) for text, numbers in rows]
            return Heard(words, saved["language"].item() or None)
