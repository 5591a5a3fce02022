"""The extractors of the spectrogram and the waveform, and the keys of their shards."""

from collections.abc import Sequence
from typing import Any

from ttsdata.audio.mel import LogMel
from ttsdata.common.code_keys import code_key
from ttsdata.common.hashing import digest
from ttsdata.extract.attributes import attributes_of
from ttsdata.extract.extractor import Extractor, ExtractorInput


class Spectrogram(Extractor):
    """The spectrogram that a clip is trained with, [frames, bins]."""

    axis = "frames"

    def extract(self, clips: Sequence[ExtractorInput]) -> Sequence[Any]:
        return [clip.mel(clip.samples) for clip in clips]


class Waveform(Extractor):
    """The samples at the spectrogram's rate."""

    def extract(self, clips: Sequence[ExtractorInput]) -> Sequence[Any]:
        return [clip.samples for clip in clips]


def subclass_key(mel: LogMel) -> str | None:
    """Return what tells a subclass's spectrograms from LogMel's. None for LogMel itself."""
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
    """Return the key of stored spectrograms, which is the same in both formats."""
    return digest(mel, cleaning, dtype, *([subclass] if subclass else []))


def waveform_key(mel: dict[str, Any], cleaning: dict[str, Any]) -> str:
    """Return the key of stored samples, which is the same in both formats."""
    return digest(mel["sample_rate"], cleaning)
