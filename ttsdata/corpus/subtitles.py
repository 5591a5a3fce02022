"""The cues of a subtitle file or of Audacity's labels: what is said in each, and by whom."""

import html
import itertools
import os
import re
from collections.abc import Iterator
from typing import NamedTuple
from unicodedata import normalize

from ttsdata.common.sound_notes import names_sound, without_notes
from ttsdata.corpus import transcripts
from ttsdata.corpus.parsing.lines import whole_text
from ttsdata.corpus.transcripts import SPEAKER_TURN, UNTRANSCRIBED, Conventions, Turn
from ttsdata.errors import CorpusError

SUBTITLE_EXTENSIONS = (".srt", ".vtt")
_TIME = r"(?:(\d+):)?(\d\d?):(\d\d?)[.,](\d{1,3})"
_TIMING = re.compile(rf"\s*{_TIME}\s*-+>\s*{_TIME}(?!\d)")
_AUDACITY_LABEL = re.compile(r"(\d+[.,]\d+)\t(\d+[.,]\d+)(?:\t(.*))?")
# Voices and ruby are left for the reader of transcripts.
_STYLE = re.compile(
    r"<(?!v[\s.]|/?(?:ruby|rt|rp)>)/?[a-zA-Z][^<>]*>|<[\d:.]+>|\{\\[^{}]*\}|[\u200e\u200f]"
)
_HIGHLIGHT = re.compile(r"<(?:u|b|font|c)\b[^<>]*>|\{\\(?:1?c&H\w|[ub]1)")
_LYRICS = re.compile(r"[♪♫¶].*[♪♫¶]|^[♪♫¶].*|^# .*")
_SHOUTED = re.compile(r"[A-Z]+( [A-Z]+){0,4}")
_VOICE_END = re.compile(r"</v>(?=\s*\w)")
_FAR_EASTERN = re.compile("[\u3040-\u9fff\uac00-\ud7af]")
_LINE_BREAK = re.compile(r"<br\s*/?>|\\[Nn]|\n")
_FLASH_SECONDS = 0.05  # YouTube holds each finished line in a cue of 10 ms
_PAUSE_SECONDS = 1.0
_ROLLING_SHARE = 0.3


class Cue(NamedTuple):
    """A stretch of a recording, in seconds. `line` is where its times stand in the file.

    It has a turn for each person who speaks in it. `gap` is a mark such as [inaudible] in it.
    """

    start: float
    end: float
    turns: tuple[Turn, ...]
    line: int
    gap: str | None = None

    @property
    def text(self) -> str:
        return " ".join(turn.text for turn in self.turns)

    @property
    def speakers(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(turn.speaker for turn in self.turns if turn.speaker))


class _Caption(NamedTuple):
    """A cue as it is shown. `highlight` is how many characters precede its marked word."""

    start: float
    end: float
    rows: list[str]
    line: int
    highlight: int | None = None


def read_cues(path: str | os.PathLike[str], encoding: str = "utf-8-sig") -> list[Cue]:
    """The cues in which something is said, in the file's order, with each word once.

    Their times are as written: they may overlap, or end before they start.
    """
    name = os.path.expanduser(os.fsdecode(path))
    lines = whole_text(name, encoding).replace("\ufeff", "").split("\n")
    shown = _labels(name, lines) if are_audacity_labels(lines) else _captions(name, lines)
    captions = _unrolled(_without_highlights([caption for caption in shown if caption.rows]))
    _refuse_two_languages(name, captions)
    _close_notes(captions)
    firsts = transcripts.with_typed_names([caption.rows[0] for caption in captions])
    for caption, first in zip(captions, firsts, strict=True):
        caption.rows[0] = first
    conventions = Conventions(captions=True)
    conventions.study((row for caption in captions for row in caption.rows), among=len(captions))
    is_in_capitals = all(row == row.upper() for caption in captions for row in caption.rows)
    cues = []
    for caption in captions:
        # In a file of mixed case, DOOR SLAMS is a note.
        rows = [row for row in caption.rows if is_in_capitals or not _is_shouted_note(row)]
        gap = re.search(UNTRANSCRIBED, " ".join(rows))
        if turns := _turns(caption._replace(rows=rows), conventions):
            cues.append(
                Cue(caption.start, caption.end, turns, caption.line, gap[0] if gap else None)
            )
    has_voices = any(re.search(r"<v[\s.]", row) for caption in captions for row in caption.rows)
    return cues if has_voices else _with_speakers_carried(cues)


def are_audacity_labels(lines: list[str]) -> bool:
    """Whether a text file has Audacity's lines: a start, an end and a text between tabs."""
    return any(map(_AUDACITY_LABEL.fullmatch, lines[:10]))


def _labels(name: str, lines: list[str]) -> Iterator[_Caption]:
    for number, line in enumerate(lines, 1):
        if label := _AUDACITY_LABEL.fullmatch(line):
            start = float(label[1].replace(",", "."))
            end = float(label[2].replace(",", "."))
            yield _caption(start, end, label[3] or "", number)
        elif line.strip() and not line.startswith("\\"):  # the frequencies of the label above
            raise CorpusError(
                f"{name}, line {number}: {line[:70]!r} is not a start, an end and a text between "
                "tabs, as others are. Correct it."
            )


def _captions(name: str, lines: list[str]) -> Iterator[_Caption]:
    is_webvtt = bool(lines) and lines[0].startswith("WEBVTT")
    timings = [at for at, line in enumerate(lines) if "-->" in line or _TIMING.match(line)]
    if not timings and "".join(lines).strip() and not is_webvtt:
        raise CorpusError(f"{name} has no cues: no line is like 00:00:01,000 --> 00:00:02,500.")
    for at, following in itertools.pairwise([*timings, len(lines) + 1]):
        times = _TIMING.match(lines[at])
        if times is None:
            raise CorpusError(
                f"{name}, line {at + 1}: {lines[at][:70]!r} is not a start and an end such as "
                "00:00:01,000 --> 00:00:02,500. Correct it."
            )
        own = lines[at + 1 : following]
        if is_webvtt and ("" in own or "WEBVTT" in own):  # a stream's segments may be joined
            own = list(itertools.takewhile(lambda row: row not in ("", "WEBVTT"), own))
        elif following <= len(lines) and len(own) > 1 and own[-1].strip().isdecimal():
            own.pop()  # the next cue's number
        start = _seconds(*times.group(1, 2, 3, 4))
        end = _seconds(*times.group(5, 6, 7, 8))
        yield _caption(start, end, "\n".join(own), at + 1)


def _caption(start: float, end: float, written: str, line: int) -> _Caption:
    broken = _VOICE_END.sub(f" {SPEAKER_TURN} ", _LINE_BREAK.sub("\n", written))
    plain = normalize("NFC", html.unescape(_STYLE.sub("", broken)))
    rows = [" ".join(row.replace("\\h", " ").split()) for row in plain.split("\n")]
    marked = _HIGHLIGHT.search(written)
    highlight = len(_STYLE.sub("", written[: marked.start()])) if marked else None
    return _Caption(start, end, list(filter(None, rows)), line, highlight)


def _refuse_two_languages(name: str, captions: list[_Caption]) -> None:
    def has_both(caption: _Caption) -> bool:
        is_latin = (row.isascii() and re.search("[a-z] [a-z]", row, re.I) for row in caption.rows)
        return any(is_latin) and any(map(_FAR_EASTERN.search, caption.rows))

    bilingual = list(filter(has_both, captions))
    if 2 * len(bilingual) > len(captions):
        raise CorpusError(
            f"{name}, line {bilingual[0].line}: like most cues, this one has lines in two scripts. "
            "One is a translation. Keep only the lines that are spoken."
        )


def _close_notes(captions: list[_Caption]) -> None:
    """Where a note or a song runs on into the next cue, give each half both of its marks."""
    for before, caption in itertools.pairwise(captions):
        first = " ".join(before.rows)
        second = " ".join(caption.rows)
        if re.search(r"\[[^\]]*$", first) and re.match(r"[^\[]*\]", second):
            before.rows[-1] += "]"
            caption.rows[0] = "[" + caption.rows[0]
        elif re.fullmatch("[♪♫][^♪♫]+", first) and re.fullmatch("[^♪♫]+[♪♫]", second):
            caption.rows[0] = "♪" + caption.rows[0]


def _is_shouted_note(row: str) -> bool:
    return bool(_SHOUTED.fullmatch(row)) and names_sound(row)


def _without_highlights(captions: list[_Caption]) -> list[_Caption]:
    """Join the cues that show one text, each with a later word of it marked."""
    joined: list[_Caption] = []
    for caption in captions:
        if joined and _moves_highlight(joined[-1], caption):
            highlight = joined[-1].highlight if caption.highlight is None else caption.highlight
            joined[-1] = joined[-1]._replace(end=caption.end, highlight=highlight)
        else:
            joined.append(caption)
    return joined


def _moves_highlight(before: _Caption, caption: _Caption) -> bool:
    if before.rows != caption.rows or not _follows(before, caption):
        return False
    if before.highlight is None or caption.highlight is None:  # a pause between two words
        return before.highlight != caption.highlight
    return caption.highlight > before.highlight


def _unrolled(captions: list[_Caption]) -> list[_Caption]:
    """Where captions roll up or grow word by word, keep of each only what is new.

    In other files, a line that comes again was said again.
    """
    pairs = list(itertools.pairwise(captions))
    rolling = sum(0 < _rows_repeated(*pair) < len(pair[1].rows) for pair in pairs)
    growing = sum(_grows(*pair) for pair in pairs)
    # One line that comes again proves nothing, unless every caption goes on from the one before.
    all_go_on = all(_rows_repeated(*pair) or _grows(*pair) for pair in pairs)
    is_rolling = rolling > max(_ROLLING_SHARE * len(pairs), 0 if all_go_on else 1)
    is_growing = growing > max(_ROLLING_SHARE * len(pairs), 1)
    kept = captions[:1]
    for before, caption in pairs:
        repeated = _rows_repeated(before, caption)
        if is_growing and _grows(before, caption):
            rows = caption.rows[len(before.rows) - len(kept[-1].rows) :]
            kept[-1] = kept[-1]._replace(end=caption.end, rows=rows)
        elif not is_rolling and caption.end - caption.start > _FLASH_SECONDS:
            kept.append(caption)
        elif repeated < len(caption.rows):
            kept.append(caption._replace(rows=caption.rows[repeated:]))
        elif caption.end - caption.start <= _FLASH_SECONDS:
            kept[-1] = kept[-1]._replace(end=max(caption.end, kept[-1].end))
    return kept


def _rows_repeated(before: _Caption, caption: _Caption) -> int:
    """How many of a caption's first rows are the last ones of the caption before."""
    counts = range(min(len(before.rows), len(caption.rows)), 0, -1)
    return next((count for count in counts if before.rows[-count:] == caption.rows[:count]), 0)


def _grows(before: _Caption, caption: _Caption) -> bool:
    """Whether a caption is the one before, with more words in its last row."""
    is_longer = caption.rows[-1].startswith(before.rows[-1] + " ")
    return is_longer and before.rows[:-1] == caption.rows[:-1] and _follows(before, caption)


def _follows(before: _Caption, caption: _Caption) -> bool:
    return before.start <= caption.start <= before.end + _PAUSE_SECONDS


def _turns(caption: _Caption, conventions: Conventions) -> tuple[Turn, ...]:
    found = transcripts.joined_turns(
        turn
        for row in caption.rows
        for turn in conventions.turns(transcripts.without_times(row), has_dashes=row[0] in "-–—‐")
    )
    spoken = []
    for turn in found:
        text = without_notes(_LYRICS.sub(" ", turn.text.strip()), is_caption=True)
        if any(map(str.isalnum, text)):
            spoken.append(Turn(turn.speaker, " ".join(text.split()), caption.line, turn.opens))
    return tuple(spoken)


def _with_speakers_carried(cues: list[Cue]) -> list[Cue]:
    """Give a cue without a label the speaker of the one before, if that one surely goes on.

    A file that labels its first cue and has no dashes labels every change of speaker. A film's
    subtitles name only who is out of sight, so there a label holds to the end of its sentence.
    """
    turns = [turn for cue in cues for turn in cue.turns]
    labels_all = bool(turns and turns[0].speaker) and all(t.speaker for t in turns if t.opens)
    carried = cues[:1]
    for cue in cues[1:]:
        before = carried[-1].turns[-1]
        first, *others = cue.turns
        goes_on = labels_all or before.text[-1].isalnum() or before.text.endswith(",")
        if before.speaker and goes_on and not first.opens:
            cue = cue._replace(turns=(first._replace(speaker=before.speaker), *others))
        carried.append(cue)
    return carried


def _seconds(hours: str | None, minutes: str, seconds: str, fraction: str) -> float:
    return float(f"{int(hours or 0) * 3600 + int(minutes) * 60 + int(seconds)}.{fraction}")
