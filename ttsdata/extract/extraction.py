"""Run extractors on clips, and check what they give."""

import copy
import os
import traceback
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
import xxhash
from numpy.typing import NDArray

from ttsdata.audio.clean import training_samples
from ttsdata.audio.decode import Recording, decode
from ttsdata.audio.source import AudioSource
from ttsdata.errors import AudioError, DataError, RemoteError, UsageError
from ttsdata.extract.array_spec import LENGTH, SPEAKER, ArrayRecipe, ArraySpec, subject_of
from ttsdata.extract.extractor import Extractor, ExtractorInput

Array = NDArray[Any]

# Some aligners stop at their last whole frame.
_TEXTGRID_SLACK_SECONDS = 0.035


@dataclass(frozen=True)
class ClipOrder:
    """A clip to work on. `extras` are the stored arrays that the extractors need."""

    id: str
    source: AudioSource
    text: str | None = None
    language: str | None = None
    spoken: str | None = None
    phone_ends: Sequence[float] | None = None
    extras: Mapping[str, Array] = field(default_factory=dict)


class DecodedClip:
    """A clip's samples, or an AudioError if it is unusable. `encoded` spares reading it again."""

    def __init__(self, order: ClipOrder, spec: ArraySpec, encoded: bytes | None = None) -> None:
        self.order = order
        self._mel = spec.used_mel
        self._cleaning = spec.used_cleaning
        self.recording: Recording = decode(order.source, encoded)
        self.samples = training_samples(self.recording, self._mel, self._cleaning)

    def input_for(self, recipe: ArrayRecipe) -> ExtractorInput:
        order = self.order
        rate = recipe.extractor.sample_rate or self._mel.sample_rate
        samples = self.samples
        if recipe.name == SPEAKER:  # an encoder hears the clip without cleaning
            samples = self.recording.at(rate)
        elif rate != self._mel.sample_rate:
            samples = self._cleaning.apply(self.recording.at(rate), rate)
        if not recipe.is_ours:
            samples = samples.copy()  # it may work in place
        text: dict[str, Any] = {}
        if recipe.frontend is not None:
            ids, mask = recipe.frontend.batch_encode([order.spoken or ""], sample=False)
            text = {"text": order.text, "language": order.language, "spoken": order.spoken}
            text |= {"ids": ids[mask], "frontend": recipe.frontend}
        if recipe.frontend is not None and order.phone_ends is not None:
            text["phone_ends"] = self._after_trimming(order.phone_ends)
        return ExtractorInput(
            samples=torch.from_numpy(samples),
            sample_rate=rate,
            mel=self._mel,
            frames=self._mel.count_frames(len(self.samples)),
            extras={name: order.extras[name] for name in recipe.needs},
            **text,
        )

    def _after_trimming(self, phone_ends: Sequence[float]) -> Array:
        """Return a TextGrid's times from the start of the cleaned samples."""
        rate = self._mel.sample_rate
        samples = self.recording.at(rate)
        seconds = len(samples) / rate
        if abs(phone_ends[-1] - seconds) > _TEXTGRID_SLACK_SECONDS:
            raise AudioError(
                f"its TextGrid is of {phone_ends[-1]:.2f} s of audio, and the clip has "
                f"{seconds:.2f} s. Align the clip as it is now",
                "unaligned",
            )
        trimmed: int = self._cleaning.kept(samples, rate).start
        return np.array([end - trimmed / rate for end in phone_ends])


class Extraction:
    """A process's own copies of the extractors, each loaded when it is first needed."""

    def __init__(self, spec: ArraySpec) -> None:
        self.spec = spec
        self._loaded: dict[str, Extractor] = {}

    def run(self, recipe: ArrayRecipe, clips: Sequence[DecodedClip]) -> list[Array | AudioError]:
        """Each clip's array, as it is stored, or the reason why it has none."""
        if recipe.name == LENGTH:
            return [_sound_hash(clip.recording) for clip in clips]
        extractor = self._load(recipe)
        try:
            inputs = [clip.input_for(recipe) for clip in clips]
            with torch.no_grad():
                values = list(extractor.extract(inputs))
        except (UsageError, RemoteError):
            raise
        except Exception as error:  # a user's code may raise anything
            if len(clips) > 1:  # find the clip that is to blame
                return [self.run(recipe, [clip])[0] for clip in clips]
            return [_failure(recipe, error)]
        if len(values) != len(clips):
            raise DataError(
                f"{subject_of(recipe.name)} gave {len(values)} results for {len(clips)} clip(s), "
                f"the first of which is {clips[0].order.id!r}. `extract` returns one for each."
            )
        rows = zip(values, inputs, clips, strict=True)
        return [_as_stored(value, recipe, one, clip.order.id) for value, one, clip in rows]

    def alone(self, recipe: ArrayRecipe, order: ClipOrder) -> Array:
        result = self.run(recipe, [DecodedClip(order, self.spec)])[0]
        if isinstance(result, AudioError):
            raise result
        return result

    def _load(self, recipe: ArrayRecipe) -> Extractor:
        if recipe.name not in self._loaded:
            extractor = copy.copy(recipe.extractor)
            try:
                extractor.load()
            except (UsageError, DataError):
                raise
            except Exception as error:
                cause = f"{type(error).__name__}: {error}"
                raise UsageError(f"{subject_of(recipe.name)} cannot load: {cause}") from error
            self._loaded[recipe.name] = extractor
        return self._loaded[recipe.name]


def _sound_hash(recording: Recording) -> Array:
    """Return a hash of the samples, which every lossless copy shares.

    It is floats, since older shards of lengths hold empty arrays of those.
    """
    hashed = xxhash.xxh3_64_digest(np.ascontiguousarray(recording.samples).data, recording.rate)
    return np.frombuffer(hashed, "<u2").astype(np.float32)


def _kind(recipe: ArrayRecipe) -> str:
    return "speaker_vector" if recipe.name == SPEAKER else "extractor"


def _failure(recipe: ArrayRecipe, error: Exception) -> AudioError:
    """Return why a clip is skipped. If that has a `__cause__`, the next start tries again."""
    if isinstance(error, AudioError):
        failure = AudioError(f"{subject_of(recipe.name)}: {error}", error.kind)
        if recipe.is_ours:
            return failure
    else:
        last = traceback.extract_tb(error.__traceback__)[-1]
        place = f"{os.path.basename(last.filename)}, line {last.lineno}"
        message = f"{subject_of(recipe.name)} raised {error!r:.300} in {place}"
        failure = AudioError(message, _kind(recipe))
    failure.__cause__ = error
    return failure


def _as_stored(
    value: Any, recipe: ArrayRecipe, clip: ExtractorInput, id: str
) -> Array | AudioError:
    """A copy in the stored type. One value for a whole clip gets a first dimension of 1."""
    if isinstance(value, AudioError):
        return _failure(recipe, value)
    extractor = recipe.extractor
    subject = subject_of(recipe.name)
    if isinstance(value, torch.Tensor):
        value = (value.float() if value.is_floating_point() else value).detach().cpu().numpy()
    try:
        array = np.asarray(value)
    except (TypeError, ValueError, RuntimeError):
        array = np.asarray(None)
    fixed_shape = array.shape if extractor.axis == "clip" else array.shape[1:]
    if array.dtype.kind not in "biuf" or 0 in fixed_shape:
        raise DataError(f"{subject} gave {value!r:.80} for clip {id!r}, not an array of numbers.")
    with np.errstate(over="ignore"):
        array = array.astype({"b": "bool", "f": recipe.float_type}.get(array.dtype.kind, "i8"))
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        failure = AudioError(f"{subject} gave NaN or infinity", _kind(recipe))
        failure.__cause__ = None if recipe.is_trusted else FloatingPointError()
        return failure
    if extractor.axis == "clip":
        return array[None]
    if not array.ndim:
        raise DataError(f'{subject} gave a single number for clip {id!r}. Give it axis="clip".')
    lengths = {"frames": clip.frames, "tokens": 0 if clip.ids is None else len(clip.ids)}
    length = lengths.get(extractor.axis, len(array))
    if len(array) != length:
        raise DataError(
            f"{subject} gave shape {list(array.shape)} for clip {id!r}, which has {length} "
            f'{extractor.axis}. Make the first dimension that long, or give it axis="own".'
        )
    if extractor.counts_frames and array.sum() != clip.frames:
        raise DataError(f"{subject} counts {array.sum()} frames of {clip.frames} in clip {id!r}.")
    return array


def agree(one: Array, other: Array) -> bool:
    """Whether two results differ by no more than rounding."""
    if (one.shape, one.dtype) != (other.shape, other.dtype):
        return False
    if one.dtype.kind != "f":
        return bool(np.array_equal(one, other))
    share = max(1e-4, 2 * float(np.finfo(one.dtype).eps))
    return bool(np.allclose(one, other, rtol=0, atol=share * float(np.abs(one).max(initial=0))))


def disagrees_with_itself(recipe: ArrayRecipe, id: str) -> UsageError:
    option = "name=" if recipe.name == SPEAKER else "version="
    return UsageError(
        f"{subject_of(recipe.name)} gave clip {id!r} two different results, so its stored results "
        f"cannot be checked. Make it repeatable (a model needs .eval(), and padding must not reach "
        f"the results), or give it {option}, and change that whenever the code changes."
    )
