"""Target: what one trainer wants of its data."""

import copy
import dataclasses
import functools
import operator
import pkgutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Protocol, Self

import numpy as np

from ttsdata.audio.mel import LogMel
from ttsdata.batch.batch import TTSBatch
from ttsdata.batch.collators import TTSCollator
from ttsdata.batch.spec import BatchSpec
from ttsdata.common.arrays import Ints
from ttsdata.common.type_checks import check_type
from ttsdata.errors import UsageError, UsageTypeError
from ttsdata.extract import Extractor
from ttsdata.extract.textgrids import tokenizer_of
from ttsdata.frontend import TextFrontend, as_frontend

# Imported when they are asked for, since a target may use any part of the package.
_BY_NAME = {
    "speecht5": "ttsdata.targets.speecht5:Synthesis",
    "piper": "ttsdata.targets.piper:Piper",
    "matcha": "ttsdata.targets.matcha:Matcha",
    "f5": "ttsdata.targets.f5:F5",
}


class ClipLengths(Protocol):
    """What `Target.clip_widths` may ask about some clips. Each answer has a number for each."""

    #: Set up for these clips.
    transforms: Sequence[Any]

    def tokens(self) -> Ints:
        """Return the ids in each text."""

    def extra(self, name: str) -> Ints:
        """Return the length of each clip's extracted extra."""


class Target:
    """What a trainer wants, for `target=`. By itself it gives a TTSBatch.

    For a trainer of your own, subclass it: set some of the attributes, on the class or in
    `__init__`, and override `collate`. The user's options beat the attributes.

    Attributes:
        name: for messages. A subclass's own name, unless it sets one.
        mel: the spectrogram, which also gives the sample rate. None is the store's, or SpeechT5's.
        spec: the model's limits and padding. A user's `spec=` changes the fields that it names.
            In a config, those are the ones that differ from `BatchSpec()`.
        features: whether a batch has the spectrogram.
        waveforms: whether it has the samples.
        extract: the Extractors that it needs, by name. The user's are added.
        transforms: those that it needs. They come after the user's.
        fixed: the options, such as "mel" or "spec.pad_value", that the trainer can take only
            as the target has them. Any other value is refused.
        needs_a_frame_a_token: whether to leave out clips with more tokens than frames.
        fewest_to_validate: the least that a share as `val_size` holds out, in clips for each rank.
        pack: the width of the rows that `collate` makes the clips share. None gives each its own.
    """

    name = "speecht5"
    mel: LogMel | None = None
    spec = BatchSpec()
    features = True
    waveforms = False
    features_on_device = False
    speaker_embeddings = False  # whether the user gave any
    extract: Mapping[str, Extractor] = {}
    transforms: Sequence[Callable[..., Any]] = ()
    fixed: Sequence[str] = ()
    needs_a_frame_a_token = False
    fewest_to_validate = 1
    pack: int | None = None

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            cls.name = cls.__name__

    def text_frontend(self, tokenizer: Any, **options: Any) -> TextFrontend:
        """Return the frontend for the user's `tokenizer=`, which may be None, and text options.

        Those are some of `normalizer`, `language`, `fold_letters` and `lowercase`.
        """
        return as_frontend(tokenizer, **options)

    def check(self) -> None:
        """Raise an error for options, now in the attributes, that the trainer cannot work with."""

    def number_speakers(self, names: list[str | None]) -> list[str | None]:
        """Return the list that `speaker_ids` count in, given the data's sorted names."""
        return names

    def widths(self, frames: Ints, samples: Ints | None, mel: LogMel) -> Ints:
        """Return how wide a batch must be for each clip. `samples` is None where not known."""
        return np.asarray(self.spec.padded_frames(frames))

    def clip_widths(self, clips: ClipLengths) -> Ints | None:
        """Return exact widths, where they depend on more than the audio. None leaves `widths`.

        A store of over a million clips is planned from `widths` all the same.
        """
        return None

    def widths_a_second(self, mel: LogMel) -> float:
        """Return how much of `widths` a second of audio takes."""
        return mel.frame_rate

    def collate(self, batch: TTSBatch) -> Any:
        """Return the trainer's batch for ours, best as `batch.holding(...)`."""
        return batch

    def meet_model(self, model: Any, dataset: Any, batches: Iterator[Any]) -> None:
        """Refuse a LightningModule that does not fit a split, before its loader is made."""

    def test_dataset(self, test: Any, validation: Any) -> Any:
        """Return a data module's `test_dataset`, for a model that reads it."""
        return test

    def collator(self, mel: LogMel, *, train: bool) -> Callable[[Sequence[Any]], Any]:
        """Return the `collate_fn`, which pads a list of Examples and then calls `collate`."""
        ours = TTSCollator(
            self.frontend,
            mel=mel,
            spec=self.spec,
            sample_subwords=train,
            features=self.features,
            waveforms=self.waveforms,
            features_on_device=self.features_on_device,
        )
        return _Collator(ours, self.collate) if self._has_own_batch else ours

    @functools.cached_property
    def frontend(self) -> TextFrontend:
        """From written text to ids, with the user's options."""
        options = dict(self._text)
        if options["tokenizer"] is None:
            options["tokenizer"] = tokenizer_of(self.extract)
        return self.text_frontend(**options)

    _text: Mapping[str, Any] = {"tokenizer": None}

    @property
    def audio(self) -> set[str]:
        """Internal: what the collator needs in the examples, of "features" and "waveform"."""
        needs = {
            "features": self.features and not self.features_on_device,
            "waveform": self.waveforms or self.features_on_device,
        }
        return {name for name, is_needed in needs.items() if is_needed}

    @property
    def _has_own_batch(self) -> bool:
        return type(self).collate is not Target.collate

    def with_options(
        self,
        *,
        text: Mapping[str, Any] | None = None,
        spec: BatchSpec | None = None,
        extract: Mapping[str, Extractor] | None = None,
        transforms: Sequence[Callable[..., Any]] | None = None,
        **options: Any,
    ) -> Self:
        """Internal: return a checked copy with the user's options. None is the target's own.

        `text` has the arguments of `text_frontend`.
        """
        check_type("spec", spec, BatchSpec | None)
        check_type("extract", extract, Mapping[str, Any] | None)
        check_type("transforms", transforms or (), Sequence[Any])
        check_type("mel", options.get("mel"), LogMel | None)
        for name in ("features", "waveforms", "features_on_device"):
            check_type(name, options.get(name), bool | None)
        target = copy.copy(self)
        vars(target).update({name: value for name, value in options.items() if value is not None})
        target.spec = (spec or BatchSpec()).over(self.spec)
        target.extract = _WithUsers(self.extract, extract or {})
        # Copies, so that what they learn of one corpus does not reach the next.
        target.transforms = [*(transforms or ()), *map(copy.copy, self.transforms)]
        if text is not None:
            vars(target)["_text"] = text
            vars(target).pop("frontend", None)
        for name in [*self.fixed, *(["features_on_device"] if self._has_own_batch else [])]:
            value_of = operator.attrgetter(name)
            if value_of(target) != value_of(self):
                option, _, field = name.partition(".")
                raise target.refusal(option, field and f"it needs {field}={value_of(self)}")
        target.check()
        return target

    def refusal(self, option: str, reason: str = "") -> UsageError:
        """Return the error for an option that the trainer cannot work with."""
        return UsageError(
            f"The target {self.name!r} cannot work with the given {option}="
            f"{': ' + reason if reason else ''}. Leave that option out."
        )


class _WithUsers(dict[str, Extractor]):
    """A target's extractors and the user's. Those stay behind, since they need not pickle."""

    def __init__(self, own: Mapping[str, Extractor], users: Mapping[str, Extractor]) -> None:
        super().__init__({**own, **users})
        self._own = list(own)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, ({name: self[name] for name in self._own},)


@dataclasses.dataclass(frozen=True)
class _Collator:
    ours: TTSCollator
    collate: Callable[[TTSBatch], Any]

    def __call__(self, examples: Sequence[Any]) -> Any:
        return self.collate(self.ours(examples))


def as_target(given: Target | str | None) -> Target:
    """Return the target for whatever was passed as `target=`."""
    if given is None:
        return Target()
    if isinstance(given, Target):
        return given
    choices = f"one of {', '.join(_BY_NAME)}, or an object such as Csm(...) or CodecLM(...)"
    if not isinstance(given, str):
        raise UsageTypeError(f"target= takes {choices}, not {given!r:.60}.")
    if given.lower() not in _BY_NAME:
        raise UsageError(f"There is no target {given!r}. Give {choices}.")
    target: Target = pkgutil.resolve_name(_BY_NAME[given.lower()])()
    return target
