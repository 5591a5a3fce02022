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
from ttsdata.extract import Extractor, ExtractorInput
from ttsdata.extract.array_spec import LENGTH, Job, Product

Array = NDArray[Any]


@dataclass(frozen=True)
class ClipOrder:
    """A clip to work on. `extras` are the stored arrays that the extractors need."""

    id: str
    source: AudioSource
    text: str | None = None
    language: str | None = None
    spoken: str | None = None
    extras: Mapping[str, Array] = field(default_factory=dict)


class DecodedClip:
    """Raises AudioError for a clip that cannot be trained on. `encoded` spares reading it again."""

    def __init__(self, order: ClipOrder, job: Job, encoded: bytes | None = None) -> None:
        self.order, self._job = order, job
        self.recording: Recording = decode(order.source, encoded)
        self.samples = training_samples(self.recording, job.mel, job.cleaning)

    def input_for(self, product: Product) -> ExtractorInput:
        job, order, extractor = self._job, self.order, product.extractor
        rate, samples = extractor.sample_rate or job.mel.sample_rate, self.samples
        if not extractor._takes_cleaned:
            samples = self.recording.at(rate)
        elif rate != job.mel.sample_rate:
            samples = job.cleaning.apply(self.recording.at(rate), rate)
        if not (product.is_trusted and extractor._is_ours):
            samples = samples.copy()  # it may work in place
        text: dict[str, Any] = {}
        if product.uses_text:
            assert job.frontend is not None
            ids, mask = job.frontend.batch_encode([order.spoken or ""], sample=False)
            text = {"text": order.text, "language": order.language, "spoken": order.spoken}
            text |= {"ids": ids[mask], "frontend": job.frontend}
        return ExtractorInput(
            samples=torch.from_numpy(samples),
            sample_rate=rate,
            mel=job.mel,
            frames=job.mel.count_frames(len(self.samples)),
            extras={name: order.extras[name] for name in product.needs},
            **text,
        )


class Extraction:
    """A process's own copies of the extractors, each loaded when it is first needed."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self._loaded: dict[str, Extractor] = {}

    def run(self, product: Product, clips: Sequence[DecodedClip]) -> list[Array | AudioError]:
        """Each clip's array, as it is stored, or the reason why it has none."""
        if product.name == LENGTH:
            return [_sound_hash(clip.recording) for clip in clips]
        extractor = self._load(product)
        try:
            inputs = [clip.input_for(product) for clip in clips]
            with torch.no_grad():
                values = list(extractor.extract(inputs))
        except (UsageError, RemoteError):
            raise
        except Exception as error:  # a user's code may raise anything
            if len(clips) > 1:  # find the clip that is to blame
                return [self.run(product, [clip])[0] for clip in clips]
            return [_failure(product, error)]
        if len(values) != len(clips):
            raise DataError(
                f"{_subject(product)} gave {len(values)} results for {len(clips)} clip(s), the "
                f"first of which is {clips[0].order.id!r}. `extract` returns one for each."
            )
        rows = zip(values, inputs, clips, strict=True)
        return [_as_stored(value, product, one, clip.order.id) for value, one, clip in rows]

    def alone(self, product: Product, order: ClipOrder) -> Array:
        result = self.run(product, [DecodedClip(order, self.job)])[0]
        if isinstance(result, AudioError):
            raise result
        return result

    def _load(self, product: Product) -> Extractor:
        if product.name not in self._loaded:
            extractor = copy.copy(product.extractor)
            try:
                extractor.load()
            except (UsageError, DataError):
                raise
            except Exception as error:
                message = f"{_subject(product)} cannot load: {type(error).__name__}: {error}"
                raise UsageError(message) from error
            self._loaded[product.name] = extractor
        return self._loaded[product.name]


def _sound_hash(recording: Recording) -> Array:
    """The same for every lossless copy, and so is its checksum in the index.

    It is floats, since older shards of lengths hold empty arrays of those.
    """
    hashed = xxhash.xxh3_64_digest(np.ascontiguousarray(recording.samples).data, recording.rate)
    return np.frombuffer(hashed, "<u2").astype(np.float32)


def _subject(product: Product) -> str:
    is_speaker = product.name.startswith(":")
    return "The speaker encoder" if is_speaker else f"The extractor {product.name!r}"


def _kind(product: Product) -> str:
    return "speaker_vector" if product.name.startswith(":") else "extractor"


def _failure(product: Product, error: Exception) -> AudioError:
    """With a cause, the clip is tried again at the next start. Our own verdict on it is final."""
    if isinstance(error, AudioError):
        failure = AudioError(f"{_subject(product)}: {error}", error.kind)
        if product.extractor._is_ours and product.is_trusted:
            return failure
    else:
        last = traceback.extract_tb(error.__traceback__)[-1]
        place = f"{os.path.basename(last.filename)}, line {last.lineno}"
        message = f"{_subject(product)} raised {error!r:.300} in {place}"
        failure = AudioError(message, _kind(product))
    failure.__cause__ = error
    return failure


def _as_stored(value: Any, product: Product, clip: ExtractorInput, id: str) -> Array | AudioError:
    """A copy in the stored type. One value for a whole clip gets a first dimension of 1."""
    extractor, subject = product.extractor, _subject(product)
    if isinstance(value, torch.Tensor):
        value = (value.float() if value.is_floating_point() else value).detach().cpu().numpy()
    try:
        array = np.asarray(value)
    except (TypeError, ValueError, RuntimeError):
        array = np.asarray(None)
    if array.dtype.kind not in "biuf" or 0 in array.shape[extractor.axis != "clip" :]:
        raise DataError(f"{subject} gave {value!r:.80} for clip {id!r}, not an array of numbers.")
    with np.errstate(over="ignore"):
        array = array.astype({"b": "bool", "f": extractor._float_type}.get(array.dtype.kind, "i8"))
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        failure = AudioError(f"{subject} gave NaN or infinity", _kind(product))
        failure.__cause__ = None if product.is_trusted else FloatingPointError()
        return failure
    if extractor.axis == "clip":
        return array[None]
    if not array.ndim:
        raise DataError(f'{subject} gave a single number for clip {id!r}. Give it axis="clip".')
    lengths = {"frames": clip.frames, "tokens": 0 if clip.ids is None else len(clip.ids)}
    if len(array) != (length := lengths.get(extractor.axis, len(array))):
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


def disagrees_with_itself(product: Product, id: str) -> UsageError:
    option = "name=" if product.name.startswith(":") else "version="
    return UsageError(
        f"{_subject(product)} gave clip {id!r} two different results, so its stored results cannot "
        f"be checked. Make it repeatable (a model needs .eval(), and padding must not reach the "
        f"results), or give it {option}, and change that whenever the code changes."
    )
