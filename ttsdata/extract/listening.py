"""What `check` hears in a clip: its quality, its acoustics, its voice and its words.

None of them reads the text or the speaker, so a correction computes nothing again.
"""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np

from ttsdata.audio.acoustics import measure_acoustics
from ttsdata.audio.decode import Recording
from ttsdata.errors import AudioError
from ttsdata.extract.extractor import Extractor, ExtractorInput, NetworkExtractor
from ttsdata.models.dnsmos import DnsMos
from ttsdata.models.load import device_named, weights_key
from ttsdata.models.recognizer import Recognizer
from ttsdata.models.recognizers import load_aligner, load_recognizer
from ttsdata.models.run import Network
from ttsdata.models.voices import SAMPLE_RATE, VoiceEncoder, Windows, unit

_OUTLYING_WINDOWS = 5
# A CTC model's memory grows with the square of a clip's length.
_LONGEST_SECONDS = 60


class Quality(NetworkExtractor):
    """A DNSMOS network's score, from 1 to 5."""

    def __init__(self, scorer: str) -> None:
        self._scorer = DnsMos(scorer)
        super().__init__(axis="clip", sample_rate=SAMPLE_RATE, version=f"1 {self._scorer.key}")

    def network(self, device: str) -> Network[ExtractorInput, float]:
        scorer = copy.copy(self._scorer)  # with its session, it would not pickle
        return lambda clips: [scorer(clip.samples.numpy()) for clip in clips]


class AcousticMeasures(Extractor):
    """The numbers of `Acoustics`."""

    def __init__(self) -> None:
        super().__init__(axis="clip", sample_rate=SAMPLE_RATE, version=3)

    def extract(self, clips: Sequence[ExtractorInput]) -> Sequence[Any]:
        return [measure_acoustics(clip.samples.numpy()) for clip in clips]


class Voice(NetworkExtractor):
    """[6, D + 1]: the clip's speaker vector, then those of its five most outlying windows.

    A second voice is among those. The last column has the second at each window's middle.
    """

    def __init__(self, encoder: VoiceEncoder) -> None:
        super().__init__(axis="clip", sample_rate=SAMPLE_RATE, version=f"1 {encoder.key}")
        self._encoder = encoder
        self._is_thread_safe = encoder.is_own
        self.device = encoder.device

    def network(self, device: str) -> Network[ExtractorInput, Any]:
        encoder = self._encoder.on(device)
        return lambda clips: [_summary(*encoder.windows([c.samples.numpy()])) for c in clips]


def _summary(found: Windows) -> Any:
    windows = np.column_stack([found.vectors, (found.starts + found.ends) / 2])
    chosen = [np.append(unit(found.vectors.mean(axis=0)), 0)]
    for _ in range(_OUTLYING_WINDOWS):
        likeness = (found.vectors @ np.array(chosen)[:, :-1].T).max(axis=1)
        chosen.append(windows[likeness.argmin()])
    return np.array(chosen)


class _Hearing(NetworkExtractor):
    """Runs a recogniser, which a worker loads by its name."""

    def __init__(self, recognizer: Recognizer) -> None:
        super().__init__(sample_rate=recognizer.sample_rate, version=weights_key(recognizer.name))
        self._name = recognizer.name
        self.device = device_named(None)
        self.batch_size = recognizer.batch_size


class Transcript(_Hearing):
    """The code points of what a recogniser hears."""

    def __init__(self, recognizer: Recognizer, language: str) -> None:
        super().__init__(recognizer)
        self.language = language

    def network(self, device: str) -> Network[ExtractorInput, Any]:
        recognizer = load_recognizer(self._name, device=device)

        def transcribe(clips: list[ExtractorInput]) -> list[Any]:
            texts = recognizer.transcribe_batch(list(map(_recording, clips)), self.language)
            return [np.array(list(map(ord, text)), np.int64) for text in texts]

        return transcribe


class Emissions(_Hearing):
    """A CTC model's log-probabilities [frames, labels]. A very long clip gets an AudioError."""

    def network(self, device: str) -> Network[ExtractorInput, Any]:
        aligner = load_aligner(self._name, device=device)

        def emissions(clip: ExtractorInput) -> Any:
            if len(clip.samples) > _LONGEST_SECONDS * clip.sample_rate:
                return AudioError(f"it is over {_LONGEST_SECONDS} s long", "unaligned")
            return aligner.emissions(_recording(clip))

        return lambda clips: list(map(emissions, clips))


def _recording(clip: ExtractorInput) -> Recording:
    return Recording(clip.samples.numpy(), clip.sample_rate)
