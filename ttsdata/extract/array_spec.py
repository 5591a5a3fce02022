"""ArraySpec: which arrays every clip gets, each under its name and its key."""

import functools
import graphlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal

from ttsdata.audio.clean import Cleaning
from ttsdata.audio.mel import LogMel
from ttsdata.common.code_keys import code_key, keeping_key
from ttsdata.common.hashing import digest
from ttsdata.common.type_checks import OptionGroup, check_type, positive
from ttsdata.errors import UsageError
from ttsdata.extract.attributes import attributes_of, keeping_attributes
from ttsdata.extract.extractor import (
    Axis,
    Extractor,
    ExtractorInput,
    ExtraLayout,
    extra_key,
    is_ours,
    unversioned_code,
)
from ttsdata.extract.textgrids import TextGrids, textgrids_of, tokenizer_of
from ttsdata.extract.vectors import SpeakerVector
from ttsdata.frontend import TextFrontend
from ttsdata.models.speaker_encoders import SpeakerEncoder

# No extra's name begins with a colon.
LENGTH = ":length"
SPEAKER = ":speaker"
_TAKEN = ("features", "waveform", "waveform_mask")
# Raise it when decoding finds new faults, or other lengths, so that every clip is looked at again.
_DECODING_VERSION = 2


@dataclass(frozen=True)
class StoredArray:
    """What a store's header says of one array. Its shards' names begin with `prefix`."""

    prefix: str
    axis: Axis = "own"
    pad_value: float = 0
    counts_frames: bool = False

    @property
    def layout(self) -> ExtraLayout:
        return ExtraLayout(self.axis, self.pad_value, self.counts_frames)


@dataclass(frozen=True)
class ArrayRecipe:
    """How one array is computed from each clip, and where it is filed.

    Attributes:
        prefix: begins the names of its shards. It holds a key of all that bears on the values.
        needs: the names of the arrays that the extractor reads.
        frontend: what gives the text's ids. None if the extractor does not use the text.
        unversioned_code: a user's code that the key is only a hash of, if there is any.
        float_type: the type that floats are stored in.
    """

    name: str
    extractor: Extractor
    prefix: str
    needs: tuple[str, ...] = ()
    frontend: TextFrontend | None = None
    unversioned_code: Any = None
    float_type: str = "float32"

    @property
    def is_trusted(self) -> bool:
        """Whether its key is sure to change when its results do."""
        return self.unversioned_code is None

    @property
    def is_ours(self) -> bool:
        """Whether it runs no code but this package's, or a LogMel or an encoder with a version."""
        return self.is_trusted and is_ours(self.extractor)

    @property
    def stored(self) -> StoredArray:
        extractor = self.extractor
        pad_value = float(extractor.pad_value)
        return StoredArray(self.prefix, extractor.axis, pad_value, extractor.counts_frames)


@dataclass(frozen=True, kw_only=True)
class ArraySpec(OptionGroup):
    """What a store is to hold.

    A `mel` or `cleaning` of None agrees with any store's, and is the default where arrays are
    computed. `language` overrides each clip's, for the extractors that use the text. `target` is
    the name of the one that asks for all this, for messages.
    """

    mel: LogMel | None = None
    cleaning: Cleaning | None = None
    dtype: Literal["float32", "float16"] = "float32"
    features: bool = True
    waveforms: bool | None = False
    extract: Mapping[str, Extractor | Callable[..., Any]] | None = None
    speaker_embeddings: Any = None
    frontend: TextFrontend | None = field(default=None, repr=False)
    language: str | None = None
    target: str | None = None

    @functools.cached_property
    def used_mel(self) -> LogMel:
        return self.mel or LogMel()

    @functools.cached_property
    def used_cleaning(self) -> Cleaning:
        return self.cleaning or Cleaning()

    @functools.cached_property
    def used_frontend(self) -> TextFrontend | None:
        """None if no extractor uses the text."""
        if not self.uses_text:
            return None
        return self.frontend or TextFrontend(tokenizer_of(self.extract))

    @property
    def textgrids(self) -> TextGrids | None:
        return textgrids_of(self.extract)

    @property
    def uses_text(self) -> bool:
        return any(map(_reads_text, as_extractors(self.extract).values()))

    @functools.cached_property
    def recipes(self) -> dict[str, ArrayRecipe]:
        """By the arrays' names. The length is first, and each comes after those that it needs."""
        recipes = {recipe.name: recipe for recipe in self._basic_recipes()}
        extractors = as_extractors(self.extract)
        needs = {name: tuple(one.needs(extractors)) for name, one in extractors.items()}
        for name in _in_order(needs):
            extractor = extractors[name]
            frontend = self.used_frontend if _reads_text(extractor) else None
            inputs = [recipes[needed].prefix for needed in needs[name]]
            if frontend is not None:
                inputs.append(frontend.settings_key)
            key = extra_key(extractor, name, self.used_mel, self.used_cleaning)
            if inputs:
                key = digest(key, inputs)
            recipes[name] = ArrayRecipe(
                name,
                extractor,
                prefix=f"extra-{key}",
                needs=needs[name],
                frontend=frontend,
                unversioned_code=unversioned_code(extractor),
            )
        return recipes

    def _basic_recipes(self) -> Iterator[ArrayRecipe]:
        mel = self.used_mel
        cleaning = self.used_cleaning.settings
        # Every shard records its clips' lengths. This array is a hash of the samples.
        key = digest(mel.settings, cleaning, _DECODING_VERSION)
        yield ArrayRecipe(LENGTH, Waveform(), f"length-{key}")
        if self.features:
            key = features_key(mel.settings, cleaning, self.dtype, subclass_key(mel))
            is_trusted = type(mel) is LogMel or getattr(mel, "version", None) is not None
            code = None if is_trusted else mel
            yield ArrayRecipe(
                "features",
                Spectrogram(),
                f"features-{key}",
                unversioned_code=code,
                float_type=self.dtype,
            )
        if self.waveforms:
            key = waveform_key(mel.settings, cleaning)
            yield ArrayRecipe("waveform", Waveform(), f"waveform-{key}")
        if callable(self.speaker_embeddings):
            encoder = self.speaker_embeddings
            if not isinstance(encoder, SpeakerEncoder):
                encoder = SpeakerEncoder(encoder)
            with encoder.in_use() as key:
                prefix = f"vector-{key}"
            code = encoder.unversioned_code
            yield ArrayRecipe(SPEAKER, SpeakerVector(encoder), prefix, unversioned_code=code)

    def audio_only(self) -> "ArraySpec":
        """Return just how clips are decoded, for a process that should get no needless model."""
        return ArraySpec(mel=self.used_mel, cleaning=self.used_cleaning)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Keep the keys as they are, whatever users' code changes in itself meanwhile."""
        with ExitStack() as stack:
            stack.enter_context(keeping_attributes(self.used_mel, base=LogMel))
            for recipe in self.recipes.values():
                stack.enter_context(keeping_attributes(recipe.extractor, base=Extractor))
                if not recipe.is_trusted:
                    stack.enter_context(keeping_key(recipe.unversioned_code))
            yield


def subject_of(name: str) -> str:
    """Return the words with which a message about this array begins."""
    return "The speaker encoder" if name == SPEAKER else f"The extractor {name!r}"


def as_extractors(given: Mapping[str, Any] | None) -> dict[str, Extractor]:
    """Return the checked values of `extract=`. A bare function stands for `Extractor(function)`."""
    extractors = {}
    for name, one in (given or {}).items():
        if name in _TAKEN or not name or name.startswith(":"):
            raise UsageError(f"extract= cannot use the name {name!r}. Choose another.")
        if isinstance(one, type):
            raise UsageError(f"extract= takes an object for {name!r}, such as {one.__name__}().")
        if type(one).__module__.startswith("ttsdata.transforms"):
            raise UsageError(f"{one!r} goes in transforms= or augment=, not in extract=.")
        if not isinstance(one, Extractor):
            one = Extractor(one)
        check_type(f"The axis of {name!r}", one.axis, Axis)
        if type(one.batch_size) is not int or one.batch_size < 1:
            one.batch_size = positive(f"The batch_size of {name!r}", one.batch_size, int)
        extractors[name] = one
    return extractors


def _reads_text(extractor: Extractor) -> bool:
    return extractor.uses_text or extractor.axis == "tokens"


def _in_order(needs: dict[str, tuple[str, ...]]) -> list[str]:
    for name, needed in needs.items():
        if absent := [other for other in needed if other not in needs]:
            raise UsageError(f"The extractor {name!r} needs {absent[0]!r}. Add it to extract=.")
    try:
        return list(graphlib.TopologicalSorter(needs).static_order())
    except graphlib.CycleError as error:
        raise UsageError(f"The extractors {error.args[1][1:]} need each other.") from None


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
