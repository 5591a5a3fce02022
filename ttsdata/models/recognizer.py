"""What every recogniser can do, and what it gives back."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ttsdata.audio.decode import Recording, Samples
from ttsdata.models.comparison import UNSPACED

# Convolutions over the waveform need this much to work on.
_SHORTEST_SECONDS = 0.25
_UNSPACED_START = re.compile(f"[{UNSPACED}]")


class Word(NamedTuple):
    """A word that was heard. Times are in seconds, and `confidence` is from 0 to 1."""

    text: str
    start: float
    end: float
    confidence: float


@dataclass(frozen=True)
class Heard:
    """What a recogniser made of a stretch of speech.

    A word's times are those of its first and its last token, which lie well inside the word. Its
    text ends in a space where one follows it. `language` is the one that Whisper takes the speech
    for, if it is sure. A CTC model gives `emissions`, log-probabilities [frames, labels].
    """

    words: list[Word]
    language: str | None = None
    emissions: NDArray[np.float32] | None = None


class Recognizer(ABC):
    """A model from transformers. Get one from `load_recognizer`.

    `languages` are those that a multilingual Whisper lists. Other models list none.
    """

    languages: frozenset[str] = frozenset()
    # How much speech it is best given at once.
    window_seconds: float
    # How many clips it is best given at once. Padding changes what some models hear.
    batch_size: int = 1

    def __init__(self, name: str, model: Any, extractor: Any, tokenizer: Any) -> None:
        self.name = name
        self.sample_rate = int(extractor.sampling_rate)
        self._model = model
        self._extractor = extractor
        self._tokenizer = tokenizer

    @abstractmethod
    def listen_batch(self, recordings: Sequence[Recording], language: str) -> list[Heard]:
        """Return the timed words of each recording, which has at most `window_seconds` of speech.

        None depends on the others, and several threads may call it at once.
        """

    def transcribe_batch(self, recordings: Sequence[Recording], language: str) -> list[str]:
        """As `listen_batch`, for the texts alone of clips of any length."""
        heard = self.listen_batch(recordings, language)
        return ["".join(word.text for word in one.words).strip() for one in heard]

    def transcribe(self, recording: Recording, language: str = "en") -> str:
        return self.transcribe_batch([recording], language)[0]

    def _samples(self, recording: Recording) -> Samples:
        samples = recording.at(self.sample_rate)
        lacking = round(_SHORTEST_SECONDS * self.sample_rate) - len(samples)
        return np.pad(samples, (0, max(lacking, 0)))


def join_tokens(tokens: Iterable[Word]) -> list[Word]:
    """Join tokens into words. One that starts with a space begins a word.

    So does each token of a script without spaces, though no space then ends the word before it.
    """
    groups: list[list[Word]] = []
    spaced = set()  # the numbers of the groups that follow a space
    for token in tokens:
        if token.text[:1].isspace():
            spaced.add(len(groups))
        text = token.text.strip()
        if text:
            if not groups or len(groups) in spaced or _UNSPACED_START.match(text):
                groups.append([])
            groups[-1].append(token._replace(text=text))
    spaced.add(len(groups))
    words = []
    for following, group in enumerate(groups, 1):
        said = [token for token in group if any(map(str.isalnum, token.text))] or group
        text = "".join(token.text for token in group) + (" " if following in spaced else "")
        confidence = sum(token.confidence for token in said) / len(said)
        words.append(Word(text, said[0].start, said[-1].end, confidence))
    return words
