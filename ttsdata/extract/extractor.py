"""The interface of everything that is computed once from a clip."""

import copy
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from numpy.typing import NDArray
from torch import Tensor

from ttsdata.audio.clean import Cleaning
from ttsdata.audio.mel import LogMel
from ttsdata.common.code_keys import code_key
from ttsdata.common.hashing import digest
from ttsdata.common.type_checks import check_type, positive
from ttsdata.errors import UsageError
from ttsdata.extract.attributes import attributes_of
from ttsdata.models.run import Network, Runner, lanes_of, window_size

Axis = Literal["frames", "tokens", "own", "clip"]

_NO_BEARING = ("device", "batch_size", "pad_value")  # on the stored results


@dataclass(frozen=True)
class ExtraLayout:
    """How an extra lies along its clip, which decides how it is cut and padded.

    `counts_frames` says that the values are numbers of frames which sum to the clip's.
    """

    axis: Axis = "own"
    pad_value: float = 0
    counts_frames: bool = False


@dataclass(frozen=True, kw_only=True)
class ExtractorInput:
    """One clip, as `Extractor.extract` gets it.

    Attributes:
        samples: float32 [N] at `sample_rate`, after cleaning.
        mel: the spectrogram that the clip is trained with, and `frames` its length.
        text, language, spoken, ids: the transcript as written, its language, the text that is
            tokenised, and its int64 ids. They are None unless the extractor `uses_text`.
        frontend: the TextFrontend that gave them.
        phone_ends: beside `Durations(textgrids=)`, the second of `samples` at which each phone
            ends. `spoken` is then those phones.
        extras: the results of the extractors that this one `needs`.
    """

    samples: Tensor
    sample_rate: int
    mel: LogMel
    frames: int
    text: str | None = None
    language: str | None = None
    spoken: str | None = None
    ids: Tensor | None = None
    frontend: Any = None
    phone_ends: NDArray[Any] | None = None
    extras: Mapping[str, NDArray[Any]] = field(default_factory=dict)


class Extractor:
    """Something to compute once from each clip, keep in the store, and get in `batch.extras`.

    Give it a function, or subclass it and override `extract`. A subclass may set the arguments
    and the attributes below as attributes of its class. An argument that is not None wins.
    If it raises, or gives NaN or infinity, the clip is skipped and listed in `problems`.

    Args:
        function: from float32 samples [N] to a number, an array or a tensor.
        axis: what the result's first dimension counts: the spectrogram's "frames", the text's
            "tokens", or a length of its "own". "clip" is one value or array for the whole clip.
            None is "own".
        sample_rate: of the samples. None is the spectrogram's.
        pad_value: fills the batch beyond each clip's end. None is 0.
        version: what the results are filed under, with the public attributes. Change it when the
            code, a model or a file's contents do. None is a hash of the code and its weights,
            which cannot see files or other modules. So two clips are computed again at each
            start, in the calling process, and a change that affects neither is missed.

    Attributes:
        batch_size: the most clips that `extract` gets at once.
        device: where a subclass runs its model. On a GPU it runs in the calling process, or in
            Ray's workers.
        uses_text: whether `extract` reads the text or its ids. It always does along "tokens".
            Its store then refuses another tokenizer, and subword sampling.
        counts_frames: whether the values are durations that sum to the clip's frames.
    """

    function: Callable[[Tensor], Any] | None = None
    axis: Axis = "own"
    sample_rate: int | None = None
    pad_value: float = 0
    version: str | int | None = None
    batch_size: int = 1
    device: str | None = None
    uses_text: bool = False
    counts_frames: bool = False

    def __init__(
        self,
        function: Callable[[Tensor], Any] | None = None,
        *,
        axis: Axis | None = None,
        sample_rate: int | None = None,
        pad_value: float | None = None,
        version: str | int | None = None,
    ) -> None:
        check_type("version", version, str | float | None)
        self.function = type(self).function if function is None else function
        self.axis = self.axis if axis is None else axis
        self.version = self.version if version is None else version
        rate = self.sample_rate if sample_rate is None else sample_rate
        self.sample_rate = None if rate is None else positive("sample_rate", rate, int)
        pad_value = self.pad_value if pad_value is None else pad_value
        check_type("pad_value", pad_value, float)
        self.pad_value = float(pad_value)
        check_type("An Extractor's function", self.function, Callable | None)
        check_type("axis", self.axis, Axis)
        if self.function is None and type(self).extract is Extractor.extract:
            raise UsageError("An Extractor needs a function, or a subclass with `extract`.")

    def load(self) -> None:
        """Load a model. It is called once in each process that works, on a copy of this object."""

    def extract(self, clips: Sequence[ExtractorInput]) -> Sequence[Any]:
        """A result for each clip, which must not depend on the other clips."""
        assert self.function is not None
        return [self.function(clip.samples) for clip in clips]

    @property
    def clips_at_once(self) -> int:
        """Internal: the most clips that `extract` is given."""
        return self.batch_size

    def needs(self, extractors: Mapping[str, "Extractor"]) -> Sequence[str]:
        """The names of those in `extract=` whose results it reads from `clip.extras`."""
        return ()

    @property
    def settings(self) -> dict[str, Any]:
        """What bears on the results: by default, its public attributes other than models."""
        found = {name: getattr(self, name) for name in ("axis", "version", "sample_rate")}
        # Without a version, the hash of the code has all but the containers.
        kinds = list | dict | set | frozenset if self.version is None else object
        found |= attributes_of(self, base=Extractor, kinds=kinds)
        if not isinstance(found.get("function"), list):  # then it holds no options
            found.pop("function", None)
        return {name: value for name, value in found.items() if name not in _NO_BEARING}

    def __repr__(self) -> str:
        parts = [getattr(self.function, "__name__", "...")] if self.function else []
        parts += [f"{name}={value!r}" for name, value in self.settings.items() if value is not None]
        return f"{type(self).__name__}({', '.join(parts)})"


def is_ours(extractor: Extractor) -> bool:
    return extractor.function is None and type(extractor).__module__.startswith("ttsdata.")


def unversioned_code(extractor: Extractor) -> Any:
    """Return the user's code that the key is only a hash of. None if the key can be trusted."""
    if is_ours(extractor) or extractor.version is not None:
        return None
    if type(extractor) is Extractor:
        return extractor.function
    code = copy.copy(extractor)
    for name in _NO_BEARING:
        vars(code).pop(name, None)
    return code


def extra_key(extractor: Extractor, name: str, mel: LogMel, cleaning: Cleaning) -> str:
    """Return a key that changes with whatever would change the extractor's results."""
    kind = type(extractor)
    code = unversioned_code(extractor)
    if code is not None:
        origin = code_key(code)
    elif is_ours(extractor):
        origin = kind.__name__
    else:  # every user's first version is "1"
        origin = f"{name} {getattr(extractor.function, '__qualname__', kind.__qualname__)}"
    sees_mel = extractor.axis == "frames" or kind is not Extractor
    audio = mel.settings if sees_mel else mel.sample_rate
    return digest(origin, extractor.settings, audio, cleaning.settings)


class NetworkExtractor(Extractor):
    """Hands its clips to a Runner. A subclass gives `network`, and sets `device`."""

    # The most audio in a batch of several clips, padding included.
    _batch_seconds = math.inf
    # A user's function may not be, and then runs in the calling thread.
    _is_thread_safe = True

    def network(self, device: str) -> Network[ExtractorInput, Any]:
        """Internal: load the function from a batch to its results, which threads may share."""
        raise NotImplementedError

    @property
    def clips_at_once(self) -> int:
        """Internal: enough clips to sort into batches for every core or GPU."""
        lanes = len(lanes_of(self.device or "cpu")) if self._is_thread_safe else 1
        return window_size(lanes, self.batch_size)

    def load(self) -> None:
        self._runner = Runner(
            self.network,
            device=self.device or "cpu",
            batch_size=self.batch_size,
            batch_seconds=self._batch_seconds,
            is_thread_safe=self._is_thread_safe,
        )

    def extract(self, clips: Sequence[ExtractorInput]) -> Sequence[Any]:
        return list(self._runner.map(clips, lambda clip: len(clip.samples) / clip.sample_rate))
