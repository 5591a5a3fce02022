"""Turn a kept text column, such as a caption, into ids."""

from typing import Any

import numpy as np
import pyarrow as pa
import torch

from ttsdata.batch.example import Example
from ttsdata.common.type_checks import check_type
from ttsdata.dataset.dataset import TTSDataset
from ttsdata.errors import TextError, UsageError
from ttsdata.extract import ExtraLayout
from ttsdata.frontend import as_frontend
from ttsdata.transforms.reference import Reference
from ttsdata.transforms.steps import changed_options, check_list, earlier


class Tokenize:
    """For `transforms=`: add `extras["<column>_ids"]` and its mask, with a tokenizer of its own.

    A clip without a text there gets no ids. Subwords are not sampled. "text" and a reference's
    text are read in the clip's language if it names one, and other columns in the tokenizer's.

    Args:
        column: a kept column, "text", or a string that an earlier transform adds to the extras.
        tokenizer: a Tokenizer, a name, a folder or a TextFrontend. None is SpeechT5's.
        name: of the new extra.
    """

    def __init__(self, column: str, tokenizer: Any = None, *, name: str | None = None) -> None:
        check_type("column", column, str)
        check_type("name", name, str | None)
        self.column = column
        self.name = name or f"{column}_ids"
        self.frontend = as_frontend(tokenizer)
        self._layout = ExtraLayout("own", self.frontend.tokenizer.pad_token_id)
        self._is_transcript = column == "text"

    def setup(self, dataset: TTSDataset, train: bool) -> None:
        """Read the whole column, so that what the tokenizer would lose is known at the start."""
        check_list(self, dataset, augments=False)
        if self.name != self.column and self.name in dataset.extras:
            raise UsageError(f"There is an extra {self.name!r} already. Give Tokenize a name=.")
        references = earlier(Reference, self, dataset)
        self._is_transcript = self.column in ["text", *(f"{r.name}_text" for r in references)]
        may_be_added = any(_may_add(step, self.column) for step in earlier(object, self, dataset))
        if may_be_added and self.column not in ["text", *dataset.extras]:
            return
        dataset = dataset.sample()
        texts = dataset.column(self.column)
        if not (pa.types.is_large_string(texts.type) or pa.types.is_string(texts.type)):
            raise UsageError(f"Tokenize takes text, and {self.column!r} holds {texts.type}.")
        present = texts.is_valid()
        ids = dataset.column("id").filter(present)
        languages = dataset.column("language").filter(present) if self._is_transcript else None
        try:
            spoken = self.frontend.read(texts.filter(present), languages, ids=ids, num_workers=None)
            spoken.report.enforce()
        except TextError as error:
            raise TextError(f"In the column {self.column!r}: {error}") from None

    def __call__(self, example: Example, rng: np.random.Generator | None = None) -> Example:
        values = {"text": example.text, "speaker": example.speaker, "language": example.language}
        values |= example.extras
        if self.column not in values:
            raise UsageError(f"There is no column {self.column!r} to tokenise. Keep it with keep=.")
        ids = torch.empty(0, dtype=torch.int64)
        if text := values[self.column]:
            language = example.language if self._is_transcript else None
            spoken = self.frontend.read_batch([text], [language], ids=[example.id])
            padded, mask = self.frontend.batch_encode(spoken, sample=False)
            ids = padded[mask]
        example.extras[self.name] = ids
        example.layouts[self.name] = self._layout
        return example

    def __repr__(self) -> str:
        options = changed_options(self, name=f"{self.column}_ids")
        return f"Tokenize({self.column!r}, {self.frontend!r}{options})"


def _may_add(step: Any, extra: str) -> bool:
    """Whether a step may add this extra. A user's step may add any."""
    if isinstance(step, Reference):
        return extra in [f"{step.name}_{column}" for column in step.columns]
    return not type(step).__module__.startswith(f"{__package__}.")
