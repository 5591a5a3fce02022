"""Refuse what is not text. This imports nothing heavy, so that the normaliser starts at once."""

import reprlib
from collections.abc import Iterable

from ttsdata.errors import TextError, UsageTypeError


def checked_text(text: object, name: str = "The text") -> str:
    if not isinstance(text, str):
        found = "None" if text is None else f"{type(text).__name__} ({reprlib.repr(text)})"
        raise UsageTypeError(f"{name} must be a string, not {found}.")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise TextError(
            f"{name} has a lone surrogate, U+{ord(text[error.start]):04X}, at index "
            f"{error.start}. That is not a character: check the encoding it was read with."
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
