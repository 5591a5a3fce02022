"""What the targets for other projects' trainers share."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from ttsdata.batch.target import Target
from ttsdata.errors import DataError, UsageError
from ttsdata.extract.codec import Codec
from ttsdata.frontend import TextFrontend
from ttsdata.transforms import Crop, Standardize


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
