"""What the steps of cutting hand to one another. Times are seconds from a recording's start."""

from typing import NamedTuple

from ttsdata.segment.script import Break, Paragraph


class Piece(NamedTuple):
    """The least that can be cut out: a written word or a few, and which heard words they are.

    `reading` is the letters of the words that it stands for, if it is sure that those are said.
    """

    text: str
    after: Break
    heard: range
    confidence: float
    paragraphs: frozenset[Paragraph] = frozenset([Paragraph()])
    reading: str | None = None


class Clip(NamedTuple):
    """A slice to keep. `speaker` is a name, and `voice` a number among its channel's voices."""

    start: float
    end: float
    text: str
    confidence: float
    speaker: str | None = None
    channel: int | None = None
    voice: int | None = None
    reading: str | None = None


class Omission(NamedTuple):
    """Something that is in no clip, and why. It becomes a Problem."""

    kind: str
    start: float
    end: float
    message: str


class Passage(NamedTuple):
    """The words of a text from `first` up to `after` were read, rightly or not, at this time."""

    first: int
    after: int
    start: float
    end: float


def clock(seconds: float) -> str:
    """A time as players show it, such as 1:02:03.4 or 2:03.4."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    hours = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else minutes
    return f"{hours}:{tenths / 10:04.1f}"
