"""Find the clip that a decision was about, although a new cut or other subsets shift the ids."""

import difflib
import re
from collections.abc import Sequence
from typing import NamedTuple, Self

_SAME_PAUSE_SECONDS = 0.15
_SHARED_LETTERS = 12


class Anchor(NamedTuple):
    """What a clip is, apart from its id. `file` is the end of its path. A slice has times."""

    text: str
    file: str = ""
    start: float | None = None
    duration: float | None = None

    @classmethod
    def of(cls, text: str, path: str | None, start: float | None, duration: float | None) -> Self:
        steps = re.split(r"[/\\]", (path or "").partition("?")[0])
        if start is None or duration is None:
            return cls(text, "/".join(steps[-3:]))
        return cls(text, steps[-1], start, duration)

    @property
    def letters(self) -> str:
        return re.sub(r"[\W_]", "", self.text.casefold())

    @property
    def span(self) -> tuple[float, float]:
        start = self.start or 0.0
        return start, start + (self.duration or 0.0)

    def has_times_of(self, other: "Anchor") -> bool:
        pairs = zip(self.span, other.span, strict=True)
        return all(abs(own - theirs) <= _SAME_PAUSE_SECONDS for own, theirs in pairs)

    def shares_speech_with(self, other: "Anchor") -> bool:
        """Whether two slices overlap in time and, as the recording may have changed, in words."""
        shared = min(self.span[1], other.span[1]) - max(self.span[0], other.span[0])
        if shared <= _SAME_PAUSE_SECONDS:
            return False
        matcher = difflib.SequenceMatcher(a=self.letters, b=other.letters, autojunk=False)
        least = min(_SHARED_LETTERS, len(self.letters), len(other.letters))
        return matcher.find_longest_match().size >= least


class Clip(NamedTuple):
    id: str
    anchor: Anchor


def same_clip(was: Clip, named: Clip | None, neighbours: Sequence[Clip]) -> Clip | None:
    """Return what a clip is now. `named` has its id, and the `neighbours` have its file."""
    old = was.anchor
    if named and named.anchor == old:
        return named
    if old.start is None:
        if named and named.anchor.file == old.file:
            return named
        name = was.id.rpartition("/")[2]
        found = [clip for clip in neighbours if clip.id.rpartition("/")[2] == name]
        if len(found) == 1:
            return found[0]
        return named if named and named.anchor.letters == old.letters else None
    letters = old.letters
    alike = [clip for clip in neighbours if clip.anchor.letters == letters]
    around = [clip for clip in neighbours if clip.anchor.shares_speech_with(old)]
    if here := [clip for clip in around if clip in alike]:
        return here[0]
    if named and named.anchor.letters == letters:
        return named
    if len(alike) == 1 and not any(letters in clip.anchor.letters for clip in around):
        return alike[0]
    twins = [clip for clip in [named, *around] if clip and clip.anchor.has_times_of(old)]
    return twins[0] if twins else None
