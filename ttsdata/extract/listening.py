"""What `check` hears in a clip: its quality, its acoustics, its voice and its words.

None of them reads the text or the speaker, so a correction computes nothing again.
"""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np

from ttsdata.audio.acoustics import measure_acoustics
from ttsdata.audio.decode import Recording
from ttsdata.extract.extractor import Extractor, ExtractorInput
from ttsdata.models.dnsmos import DnsMos
from ttsdata.models.load import device_named, weights_key
from ttsdata.models.recognizer import Recognizer
from ttsdata.models.recognizers import load_recognizer
from ttsdata.models.voices import SAMPLE_RATE, VoiceEncoder, unit

_OUTLYING_WINDOWS = 5


class Quality(Extractor):
    """A DNSMOS network's score, from 1 to 5."""

    def __init__(self, scorer: str) -> None:
        self._scorer = DnsMos(scorer)
        super().__init__(axis="clip", sample_rate=SAMPLE_RATE, version=f"1 {self._scorer.key}")

    def load(self) -> None:
        self._scorer = copy.copy(self._scorer)  # with its session, it would not pickle

    def extract(self, clips: Sequence[ExtractorInput]) -> Sequence[Any]:
        return [self._scorer(clip.samples.numpy()) for clip in clips]


class AcousticMeasures(Extractor):
    """The numbers of `Acoustics`."""

    def __init__(self) -> None:
        super().__init__(axis="clip", sample_rate=SAMPLE_RATE, version=3)

    def extract(self, clips: Sequence[ExtractorInput]) -> Sequence[Any]:
        return [measure_acoustics(clip.samples.numpy()) for clip in clips]


class Voice(Extractor):
    """[6, D + 1]: the clip's speaker vector, then those of its five most outlying windows.

    A second voice is among those. The last column has the second at each window's middle.
    """

    def __init__(self, encoder: VoiceEncoder) -> None:
        super().__init__(axis="clip", sample_rate=SAMPLE_RATE, version=f"1 {encoder.key}")
        self._encoder = encoder
        self.device = encoder.device

    def extract(self, clips: Sequence[ExtractorInput]) -> Sequence[Any]:
        return [self._summary(clip) for clip in clips]

    def _summary(self, clip: ExtractorInput) -> Any:
        vectors, starts, ends = self._encoder.windows(clip.samples.numpy())
        windows = np.column_stack([vectors, (starts + ends) / 2])
        chosen = [np.append(unit(vectors.mean(axis=0)), 0)]
        for _ in range(_OUTLYING_WINDOWS):
            likeness = (vectors @ np.array(chosen)[:, :-1].T).max(axis=1)
            chosen.append(windows[likeness.argmin()])
        return np.array(chosen)


class Transcript(Extractor):
    """The code points of what a recogniser hears."""

    def __init__(self, recognizer: Recognizer, language: str) -> None:
        super().__init__(sample_rate=recognizer.sample_rate, version=weights_key(recognizer.name))
        self._name = recognizer.name
        self.language = language
        self.device = device_named(None)

    def load(self) -> None:
        self._recognizer = load_recognizer(self._name)

    def extract(self, clips: Sequence[ExtractorInput]) -> Sequence[Any]:
        recordings = [Recording(clip.samples.numpy(), clip.sample_rate) for clip in clips]
        texts = [self._recognizer.transcribe(one, self.language) for one in recordings]
        return [np.array(list(map(ord, text)), np.int64) for text in texts]
