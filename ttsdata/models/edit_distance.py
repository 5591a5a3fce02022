"""Edit distances from rapidfuzz, which comes with the extras that bring a recogniser."""

import functools
from collections.abc import Sequence
from types import ModuleType
from typing import Any

from ttsdata.errors import require

# The letters of a string, or a list of words.
Items = Sequence[str]


@functools.cache
def load_metrics() -> ModuleType:
    """Import rapidfuzz. Call it early, lest a long run fail at its first comparison."""
    return require("rapidfuzz.distance", extra="train", purpose="Comparing texts")


def distance(one: Items, other: Items) -> int:
    """Return Levenshtein's distance."""
    return int(load_metrics().Levenshtein.distance(one, other))


def relative_distance(one: Items, other: Items) -> float:
    """Return Levenshtein's distance as a share of the longer one's length."""
    return float(load_metrics().Levenshtein.normalized_distance(one, other))


def opcodes(one: Items, other: Items) -> Any:
    """Blocks with a `tag`, and `src_start`, `src_end`, `dest_start` and `dest_end`."""
    return load_metrics().Levenshtein.opcodes(one, other)


def common_prefix(one: Items, other: Items) -> int:
    """Return the length of the start that both have."""
    return int(load_metrics().Prefix.similarity(one, other))


def common_subsequence(one: Items, other: Items) -> list[tuple[int, int]]:
    """Return the positions in both of a longest subsequence that they share."""
    blocks = load_metrics().Indel.editops(one, other).as_matching_blocks()
    return [(block.a + n, block.b + n) for block in blocks for n in range(block.size)]
