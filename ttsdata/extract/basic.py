"""The extractors behind a store's own columns: the length, the spectrogram and the waveform."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ttsdata.audio.clean import Cleaning
from ttsdata.audio.mel import LogMel
from ttsdata.common.code_keys import code_key
from ttsdata.common.hashing import digest
from ttsdata.extract.attributes import attributes_of
from ttsdata.extract.extractor import Extractor, ExtractorInput

# Raise it when decoding finds new faults, or other lengths, so that every clip is looked at again.
_DECODING_VERSION = 2


class Length(Extractor):
    """A shard records every clip's length anyway. `Extraction` adds a hash of its samples."""

    _stem = "length"

    def __init__(self) -> None:
        super().__init__()

    def extract(self, clips: Sequence[ExtractorInput]) -> Sequence[Any]:
        return [np.empty(0, np.float32)] * len(clips)

    def _key(self, name: str, mel: LogMel, cleaning: Cleaning) -> str:
        return digest(mel.settings, cleaning.settings, _DECODING_VERSION)


class Spectrogram(Extractor):
    """[frames, bins]. A subclass of LogMel is a user's code, unless it has a `version`."""

    _stem = "features"

    def __init__(self, mel: LogMel, dtype: str = "float32") -> None:
        super().__init__(axis="frames")
        self._mel, self._float_type = mel, dtype

    def extract(self, clips: Sequence[ExtractorInput]) -> Sequence[Any]:
        return [self._mel(clip.samples) for clip in clips]

    @property
    def _unversioned_code(self) -> Any:
        is_trusted = type(self._mel) is LogMel or getattr(self._mel, "version", None) is not None
        return None if is_trusted else self._mel

    def _key(self, name: str, mel: LogMel, cleaning: Cleaning) -> str:
        return features_key(mel.settings, cleaning.settings, self._float_type, subclass_key(mel))


class Waveform(Extractor):
    """The samples at the spectrogram's rate."""

    _stem = "waveform"

    def __init__(self) -> None:
        super().__init__()

    def extract(self, clips: Sequence[ExtractorInput]) -> Sequence[Any]:
        return [clip.samples for clip in clips]

    def _key(self, name: str, mel: LogMel, cleaning: Cleaning) -> str:
        return digest(mel.sample_rate, cleaning.settings)


def subclass_key(mel: LogMel) -> str | None:
    """What tells a subclass's spectrograms from LogMel's. None for LogMel itself."""
    if type(mel) is LogMel:
        return None
    version = getattr(mel, "version", None)
    if version is None:
        return f"{type(mel).__qualname__} {code_key(mel)}"
    options = attributes_of(mel, base=LogMel)
    for name in ("version", "training"):
        options.pop(name, None)
    return f"{type(mel).__qualname__} {version}" + (f" {digest(options)}" if options else "")


def features_key(
    mel: dict[str, Any], cleaning: dict[str, Any], dtype: str, subclass: str | None = None
) -> str:
    """The same in both formats, so that a store of format 1 keeps its shards."""
    return digest(mel, cleaning, dtype, *([subclass] if subclass else []))
