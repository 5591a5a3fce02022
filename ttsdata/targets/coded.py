"""What CSM and codec language models share: their own tokenizer, and a codec's stored codes."""

from typing import Any

from ttsdata.errors import UsageError
from ttsdata.extract.codec import Codec
from ttsdata.frontend import TextFrontend
from ttsdata.targets.trainer import TrainerTarget


class CodedTarget(TrainerTarget):
    """A trainer whose audio is the extra "codes"."""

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
