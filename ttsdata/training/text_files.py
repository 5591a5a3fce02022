"""Read what a voice is to say: a whole text, or a sentence on each line."""

import os
from collections.abc import Iterable
from pathlib import Path

from ttsdata.errors import PathError, TextError

# A recogniser's memory grows with the square of what it hears at once.
_LONGEST_LINE = 600

Sentences = str | os.PathLike[str] | Iterable[str]


def read_sentences(sentences: Sentences) -> list[str]:
    """The lines of a file or a list, without those that hold no word."""
    place, lines = "sentences", sentences
    if isinstance(lines, str | os.PathLike):
        place, lines = os.fspath(lines), read_text(lines).splitlines()
    texts = []
    for number, line in enumerate(lines, 1):
        if len(line) > _LONGEST_LINE:
            raise TextError(
                f"{place}, line {number}: {len(line):,} characters are over the limit of "
                f"{_LONGEST_LINE}. Put one sentence on each line."
            )
        if any(map(str.isalnum, line)):
            texts.append(line.strip())
    if not texts:
        raise TextError(f"{place} holds no sentence. Put one on each line.")
    return texts


def read_text(path: str | os.PathLike[str]) -> str:
    """The contents of a file of text to say."""
    if not os.path.isfile(os.path.expanduser(path)):
        raise PathError(f"There is no text file at {os.fspath(path)!r:.200}.")
    try:
        return Path(path).expanduser().read_text("utf-8-sig")
    except UnicodeError as error:
        raise TextError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
