"""The cues of a subtitle file."""

import html
import os
import re
from typing import NamedTuple
from unicodedata import normalize

from ttsdata.corpus.parsing.lines import MAX_UNBROKEN, text_blocks
from ttsdata.errors import CorpusError

SUBTITLE_EXTENSIONS = (".srt", ".vtt")
_TIME = r"(?:(\d+):)?(\d\d?):(\d\d?)[.,](\d{1,3})"
_TIMING = re.compile(rf"\s*{_TIME}\s*-+>\s*{_TIME}(?!\d)")
_VOICE = re.compile(r"<v(?:\.[\w.-]+)?\s+([^<>]+)>")
_MARKUP = re.compile(r"<rt>.*?</rt>|</?[a-zA-Z][^<>]*>|<[\d:.]+>|\{\\[^{}]*\}|[\u200e\u200f]")
_BLANK_LINE = re.compile(r"\n\s*\n")
_LINE_BREAK = re.compile(r"<br\s*/?>|\\[Nnh]|\n")


class Cue(NamedTuple):
    """A stretch of a recording, in seconds, with its text on one line and without markup.

    `line` is where its times stand in the file, and `speakers` are WebVTT's voices in it.
    """

    start: float
    end: float
    text: str
    line: int = 0
    speakers: tuple[str, ...] = ()


def read_cues(path: str | os.PathLike[str], encoding: str = "utf-8-sig") -> list[Cue]:
    """The cues of an SRT or WebVTT file that have a text, in the file's order.

    Their times are as written: they may overlap, or end before they start.
    """
    name = os.path.expanduser(os.fsdecode(path))
    lines = _lines(name, encoding)
    timings = [at for at, line in enumerate(lines) if "-->" in line or _TIMING.match(line)]
    if not timings and "".join(lines).strip() and not lines[0].startswith("WEBVTT"):
        raise CorpusError(f"{name} has no cues: no line is like 00:00:01,000 --> 00:00:02,500.")
    cues = []
    for at, following in zip(timings, [*timings[1:], len(lines) + 1], strict=False):
        if not (times := _TIMING.match(lines[at])):
            raise CorpusError(
                f"{name}, line {at + 1}: {lines[at][:70]!r} is not a start and an end such as "
                "00:00:01,000 --> 00:00:02,500. Correct it."
            )
        written = _payload(lines[at + 1 : following], is_last=following > len(lines))
        voices: tuple[str, ...] = ()
        if "<" in written or "{" in written or not written.isascii():
            voices = tuple(dict.fromkeys(voice.strip() for voice in _VOICE.findall(written)))
            written = _MARKUP.sub("", written)
        if text := " ".join(html.unescape(written).split()):
            start, end = _seconds(*times.group(1, 2, 3, 4)), _seconds(*times.group(5, 6, 7, 8))
            cues.append(Cue(start, end, normalize("NFC", text), at + 1, voices))
    return cues


def _lines(path: str, encoding: str) -> list[str]:
    lines: list[str] = []
    size = 0
    for _, block in text_blocks(path, encoding):
        if (size := size + len(block)) > MAX_UNBROKEN:
            raise CorpusError(f"{path} is longer than the limit of {MAX_UNBROKEN:,} characters.")
        lines += block.replace("\ufeff", "").split("\n")
    return lines


def _payload(lines: list[str], *, is_last: bool) -> str:
    """A cue's own lines, of all that stand between its times and the next cue's."""
    paragraphs = _BLANK_LINE.split("\n".join(["", *lines]))
    if not is_last and len(paragraphs) > 1:
        paragraphs.pop()  # the next cue's number or name
    elif not is_last and len(lines) > 1 and lines[-1].strip().isdecimal():
        paragraphs = ["\n".join(lines[:-1])]  # its number, with no blank line before it
    said = [p for at, p in enumerate(paragraphs) if not at or not re.match(r"NOTE\b|STYLE\b", p)]
    text = "\n".join(said)
    return _LINE_BREAK.sub(" ", text) if "<" in text or "\\" in text else text.replace("\n", " ")


def _seconds(hours: str | None, minutes: str, seconds: str, fraction: str) -> float:
    return float(f"{int(hours or 0) * 3600 + int(minutes) * 60 + int(seconds)}.{fraction}")
