"""What the targets for other projects' trainers share."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

from torch import Tensor

from ttsdata.batch.batch import TTSBatch
from ttsdata.batch.spec import BatchSpec
from ttsdata.batch.target import Target
from ttsdata.common.type_checks import check_type
from ttsdata.dataset.dataset import TTSDataset, sort_by_number
from ttsdata.errors import DataError, UsageError
from ttsdata.extract.codec import Codec
from ttsdata.frontend import TextFrontend
from ttsdata.transforms import Crop, Standardize

Speakers = Mapping[str, int] | Literal["one"] | None


class TrainerTarget(Target):
    """A trainer that learns from whole clips, and takes no speaker vectors."""

    fixed: tuple[str, ...] = ("features", "speaker_embeddings")

    @classmethod
    def of(cls, data: Any) -> Self:
        """Internal: return the target of a dataset or a data module, which must be this kind."""
        target = getattr(data, "target", None)
        if not isinstance(target, cls):
            given = f"one with {target.name!r}" if target else f"{data!r:.80}"
            raise UsageError(
                f'Give a dataset or a data module with target="{cls.name}", not {given}.'
            )
        return target

    def check(self) -> None:
        for step in self.transforms:
            if isinstance(step, Crop):
                raise self.refusal("transforms", "a Crop of a clip does not say the clip's text")
            if isinstance(step, Standardize) and step.of in ("features", "codes"):
                raise self.refusal("transforms", f"Standardize changes the model's {step.of}")

    def _check_numbered(self, names: Sequence[str | None], numbers: Mapping[str, int]) -> None:
        """Refuse a speaker whom the user's `speakers=` lacks. There, "" is the unnamed one."""
        if unknown := [name for name in names if (name or "") not in numbers]:
            raise DataError(
                f"The speaker {unknown[0]!r} has no number among {list(numbers)!r:.100}. "
                f"Give {type(self).__name__}(speakers={{name: number}}) with every speaker."
            )


class CodedTarget(TrainerTarget):
    """A trainer whose audio is the extra "codes", and whose tokenizer is the model's own."""

    features = False
    fixed = (*TrainerTarget.fixed, "spec.token_multiple", "spec.frame_multiple")

    def __init__(self, tokenizer: Any, codec: Codec) -> None:
        if codec.codebooks is None:
            raise UsageError(
                f"{self.name} needs a number of codebooks, such as Codec(codebooks=8), not "
                f"{codec!r}."
            )
        self.codec = codec
        self.extract = {"codes": codec}
        self._codebooks = codec.codebooks
        self._tokenizer = tokenizer

    def text_frontend(self, tokenizer: Any, **options: Any) -> TextFrontend:
        if tokenizer is not None:
            reason = f"its ids follow from the one that {self.name} was given"
            raise self.refusal("tokenizer", reason)
        return super().text_frontend(self._tokenizer, **options)

    def check(self) -> None:
        super().check()
        if self.extract["codes"] is not self.codec:
            reason = f"'codes' are those of the codec that {self.name} was given"
            raise self.refusal("extract", reason)


class AligningTarget(TrainerTarget):
    """A trainer whose model searches for a monotonic alignment, and has a table of speakers."""

    spec = BatchSpec(reduction_factor=1, pad_value=0.0, max_tokens=10**5, max_frames=10**6)
    fixed: tuple[str, ...] = (*TrainerTarget.fixed, "spec.pad_value")
    needs_a_frame_a_token = True

    def __init__(self, speakers: Speakers) -> None:
        check_type("speakers", speakers, Mapping[str, int] | Literal["one"] | None)
        numbers = list(speakers.values()) if isinstance(speakers, Mapping) else []
        if len(set(numbers)) < len(numbers) or min(numbers, default=0) < 0:
            raise UsageError(f"speakers= needs a number from 0 up for each, not {speakers!r:.80}.")
        self.speakers = speakers
        self._has_speakers = False

    def number_speakers(self, names: list[str | None]) -> list[str | None]:
        if not isinstance(self.speakers, Mapping):
            self._has_speakers = self.speakers is None and len(names) > 1
            return sort_by_number(names)
        self._check_numbered(names, self.speakers)
        self._has_speakers = True
        by_number = {number: name or None for name, number in self.speakers.items()}
        return [by_number.get(number, f"<{number}>") for number in range(max(by_number) + 1)]

    def _speaker_ids(self, batch: TTSBatch) -> Tensor | None:
        return batch.speaker_ids if self._has_speakers else None

    def _fit_sizes(self, dataset: TTSDataset, *, symbols: int, speakers: int) -> None:
        """Refuse a model whose embeddings have too few rows."""
        if len(self.frontend.tokenizer) > symbols:
            raise UsageError(
                f"The vocabulary has {len(self.frontend.tokenizer)} ids, and the model has "
                f"{symbols}. Make the model with that many, or use the model's own vocabulary."
            )
        needed = 1 if self.speakers == "one" else len(dataset.speakers)
        if needed > speakers or (self.speakers == "one" and speakers > 1):
            raise UsageError(
                f"The data has {needed} speaker(s), and the model has {speakers}. Make the model "
                f"with {needed}, or if all clips are of one voice, give "
                f'{type(self).__name__}(speakers="one") and a model with 1.'
            )
        self._has_speakers = speakers > 1

    def _check_agrees(self, option: str, theirs: Any, ours: Any) -> None:
        if theirs != ours:
            raise UsageError(
                f"The model has {option}={theirs}, and the data has {ours}. Make the model with "
                f"{option}={ours}, or give {type(self).__name__}(...) what it was trained with."
            )
