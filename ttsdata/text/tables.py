"""A compact way to write the tables of words that the rules use."""

import re
from collections.abc import Iterable


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def word_table(entries: str) -> dict[str, str]:
    """Read "kg kgs=kilogram; lb=pound" as {"kg": "kilogram", "kgs": "kilogram", "lb": "pound"}."""
    pairs = (entry.rsplit("=", 1) for entry in entries.split(";") if entry.strip())
    return {key: " ".join(value.split()) for keys, value in pairs for key in keys.split()}


def any_of(words: Iterable[str]) -> str:
    """A pattern for the longest of `words` that fits. With no words, nothing fits."""
    return "|".join(map(re.escape, sorted(words, key=len, reverse=True))) or "(?!)"
