"""Checks of the texts, ids and sizes that a tokenizer is given."""

import operator
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from ttsdata.errors import TextError, UsageError, UsageTypeError

Ids = Sequence[int] | Tensor | NDArray[np.integer[Any]]


def checked_text(text: Any, name: str = "The text") -> str:
    if not isinstance(text, str):
        raise UsageTypeError(f"{name} must be a string, not {text!r:.60}.")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise TextError(
            f"{name} has a lone surrogate, U+{ord(text[error.start]):04X}, at character "
            f"{error.start}. It was probably decoded with the wrong encoding."
        ) from None
    return text


def checked_texts(texts: Iterable[str]) -> list[str]:
    if isinstance(texts, str | bytes) or not isinstance(texts, Iterable):
        raise UsageTypeError(f"Expected a list of texts, not {texts!r:.60}. For one, pass [text].")
    listed = list(texts)
    try:
        "".join(listed).encode()
    except (TypeError, UnicodeEncodeError):
        for row, text in enumerate(listed):
            checked_text(text, f"Text {row}")
    return listed


def id_list(ids: Ids, limit: int | None = None) -> list[int]:
    """One row of ids as Python integers, each checked to lie in [0, limit)."""
    values: Any = ids.tolist() if hasattr(ids, "tolist") else ids
    try:
        row = [operator.index(i) for i in (values if isinstance(values, Iterable) else [values])]
    except TypeError:
        raise UsageTypeError(f"Expected one row of integer ids, not {values!r:.60}.") from None
    for index in row:
        if index < 0 or (limit is not None and index >= limit):
            known = "are not negative" if limit is None else f"run from 0 to {limit - 1}"
            raise UsageError(f"The id {index} is outside the vocabulary, whose ids {known}.")
    return row


def whole_number(value: Any, name: str, *, minimum: int) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise UsageTypeError(f"{name} must be a whole number, not {value!r}.")
    if value < minimum:
        raise UsageError(f"{name} must be at least {minimum}, not {value}.")
    return operator.index(value)
