"""Find a recording's place in a text, by the runs of three words that both have."""

import bisect
import itertools
import math
from typing import NamedTuple

from ttsdata.segment.script import Script

# Each shared run scores 1. Going on from another place in the text costs this much.
_JUMP = 4.0
# Up to this many words may be dropped or added between two runs without a jump.
_DRIFT, _DRIFT_COST = 6, 0.4
# Of a phrase that the text has very often, only the nearest copies are tried.
_COPIES = 12
# A stretch of equal words gives no anchor this near its ends, where it may be equal by chance.
_MARGIN = 2


class Anchor(NamedTuple):
    """A word of the text, and the heard word that surely is the same."""

    text: int
    heard: int


class _Chain(NamedTuple):
    score: float
    text: int
    heard: int
    previous: "_Chain | None"


def find_anchors(text: Script, heard: list[str]) -> list[Anchor]:
    """In the order of the recording, which may skip a passage, or go back to read one again."""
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
            score, previous = near.score - _DRIFT_COST * abs(drift), near
    return _Chain(score + 1, text, heard, previous)
