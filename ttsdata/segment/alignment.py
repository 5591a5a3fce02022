"""Pair the words of a text with those that were heard.

Runs of three words that both have give anchors. Words near an anchor are paired by their letters.
"""

import bisect
import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

from ttsdata.models.comparison import distance
from ttsdata.segment.script import Break, Script
from ttsdata.segment.transcript import Transcript

# Each shared run scores 1. Going on from another place in the text costs this much.
_JUMP = 4.0
# Up to this many words may be dropped or added between two runs without a jump.
_DRIFT = 6
_DRIFT_COST = 0.4
# Of a phrase that the text has very often, only the nearest copies are tried.
_COPIES = 12
# A stretch of equal words gives no anchor this near its ends, where it may be equal by chance.
_MARGIN = 2

# How many words from an anchor are looked at.
_REACH = 20
# How many words of the text may go with how many heard ones.
_SHAPES = [(1, 1), (1, 2), (2, 1), (1, 3), (3, 1), (2, 2)]
# Scores are in letters. A pair gains its length, and loses this for each edit and extra word.
_EDIT = 1.5
_EXTRA_WORD = 0.3
# An unpaired stretch costs this at each end, and more without punctuation and without a pause.
_EDGE = 0.5
_NO_STOP = 1.0
_NO_PAUSE = 1.0
_PAUSE_SECONDS = 0.25


class Anchor(NamedTuple):
    """A word of the text, and the heard word that surely is the same."""

    text: int
    heard: int


class _Chain(NamedTuple):
    score: float
    text: int
    heard: int
    previous: "_Chain | None"


def _find_anchors(text: Script, heard: list[str]) -> list[Anchor]:
    """Return anchors in the recording's order, which may skip a passage or read one again."""
    best = _Chain(_JUMP, -1, -1, None)
    by_offset: dict[int, _Chain] = {}
    for position in range(len(heard) - 2):
        places = text.trigrams.get(tuple(heard[position : position + 3]), [])
        nearest = max(bisect.bisect(places, best.text) - _COPIES // 2, 0)
        chains = [
            _extended(place, position, best, by_offset)
            for place in places[nearest : nearest + _COPIES]
        ]
        by_offset |= {chain.text - chain.heard: chain for chain in chains}
        if chains:
            leader = max(chains, key=lambda chain: chain.score)
            best = leader if best.heard < 0 or leader.score > best.score else best
    middles = []
    while best.previous is not None:
        middles.append(Anchor(best.text + 1, best.heard + 1))
        best = best.previous
    anchors = []
    # Along a stretch of equal words, both positions keep their distance from the count.
    numbered = enumerate(reversed(middles))
    for _, group in itertools.groupby(numbered, lambda n: (n[1].text - n[0], n[1].heard - n[0])):
        run = [anchor for _, anchor in group]
        anchors += run[_MARGIN:-_MARGIN] or [run[len(run) // 2]]
    return anchors


def _extended(text: int, heard: int, best: _Chain, by_offset: dict[int, _Chain]) -> _Chain:
    """The best chain that ends in this run. Of two jumps, the shorter and the forward one wins."""
    distance = text - best.text
    score = best.score - _JUMP - 0.01 * math.log1p(abs(distance)) - 0.2 * (distance <= 0)
    previous = best
    for drift in range(-_DRIFT, _DRIFT + 1):
        near = by_offset.get(text - heard + drift)
        if near and near.text < text and near.score - _DRIFT_COST * abs(drift) > score:
            score = near.score - _DRIFT_COST * abs(drift)
            previous = near
    return _Chain(score + 1, text, heard, previous)


class Pair(NamedTuple):
    """Words of the text, and the heard words that stand for them."""

    text: range
    heard: range


class _Path(NamedTuple):
    score: float
    pairs: tuple[Pair, ...]


def match(text: Script, transcript: Transcript) -> list[Pair]:
    """Return pairs in the recording's order. Words that resemble nothing are in no pair."""
    heard = transcript.script.words

    def edge_cost(word: int, heard_word: int) -> float:
        start, end = transcript.time_of(range(heard_word, heard_word))
        lacks_stop = 1 - text.break_before(word) / Break.SENTENCE
        return _EDGE + _NO_STOP * lacks_stop + _NO_PAUSE * (end - start < _PAUSE_SECONDS)

    anchors = _find_anchors(text, heard)
    # The ends of the recording may be anywhere in the text, so they are no anchors.
    ends = [Anchor(-1, -1), *anchors, Anchor(len(text.words), len(heard))]
    pairs: list[Pair] = []
    for left, right in itertools.pairwise(ends):
        if right.heard - left.heard > 1:
            sides = (left is not ends[0], right is not ends[-1]) if anchors else (True, True)
            ours = _near(left.text, right.text, len(text.words), *sides)
            theirs = _near(left.heard, right.heard, len(heard), *sides)
            pairs += _pair_up(text, ours, transcript.script, theirs, edge_cost, sides)
        pairs.append(Pair(range(right.text, right.text + 1), range(right.heard, right.heard + 1)))
    return pairs[:-1]


def _near(left: int, right: int, count: int, from_left: bool, from_right: bool) -> list[int | None]:
    """The positions within reach of two anchors. None stands for those that are passed over."""
    if 0 < right - left <= 2 * _REACH:
        return list(range(left + 1, right))
    after = range(left + 1, min(left + 1 + _REACH, count)) if from_left else ()
    before = range(max(right - _REACH, 0), right) if from_right else ()
    return [*after, None, *before]


def _pair_up(
    text: Script,
    ours: list[int | None],
    heard: Script,
    theirs: list[int | None],
    edge_cost: Callable[[int, int], float],
    sides: tuple[bool, bool],
) -> tuple[Pair, ...]:
    """The best pairs, by dynamic programming over two states: in step, and passing words over.

    `ours` and `theirs` are from `_near`. `sides` says whether an anchor is before and after them.
    """
    nowhere = _Path(-float("inf"), ())
    in_step = {(0, 0): _Path(0.0, ())} if sides[0] else {}
    passing = {} if sides[0] else {(0, 0): _Path(0.0, ())}

    def cost_at(i: int, j: int, *, is_leaving: bool) -> float:
        word = _edge(ours, i, is_leaving=is_leaving)
        heard_word = _edge(theirs, j, is_leaving=is_leaving)
        if word is None or heard_word is None:
            return _EDGE + _NO_STOP + _NO_PAUSE
        return edge_cost(word, heard_word)

    for i, j in itertools.product(range(len(ours) + 1), range(len(theirs) + 1)):
        passed = max(
            (passing.get(cell, nowhere) for cell in ((i, j), (i - 1, j), (i, j - 1))),
            key=lambda path: path.score,
        )
        best = in_step.get((i, j), nowhere)
        for m, n in _SHAPES:
            words = _run(ours, i - m, i)
            heard_words = _run(theirs, j - n, j)
            if words and heard_words:
                gain = _gain(text.letters(words), heard.letters(heard_words), extra_words=m + n - 2)
                before = in_step[i - m, j - n]
                if before.score + gain > best.score:
                    best = _Path(before.score + gain, (*before.pairs, Pair(words, heard_words)))
        left = _Path(best.score - cost_at(i, j, is_leaving=True), best.pairs)
        entered = _Path(passed.score - cost_at(i, j, is_leaving=False), passed.pairs)
        passing[i, j] = left if left.score > passed.score else passed
        in_step[i, j] = entered if entered.score > best.score else best
    return (in_step if sides[1] else passing)[len(ours), len(theirs)].pairs


def _gain(ours: str, theirs: str, *, extra_words: int) -> float:
    edits = distance(ours, theirs)
    return (len(ours) + len(theirs)) / 2 - _EDIT * edits - _EXTRA_WORD * extra_words


def _run(positions: list[int | None], first: int, after: int) -> range:
    """These positions as a range, which is empty unless they follow one another."""
    start = positions[first] if first >= 0 else None
    if start is None or None in positions[first:after]:
        return range(0)
    return range(start, start + after - first)


def _edge(positions: list[int | None], index: int, *, is_leaving: bool) -> int | None:
    """Return the word before which pairing stops (`is_leaving`) or resumes, at this index."""
    before = positions[index - 1] if index else None
    after = positions[index] if index < len(positions) else None
    following = None if before is None else before + 1
    first, second = (following, after) if is_leaving else (after, following)
    return second if first is None else first
