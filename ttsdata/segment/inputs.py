"""Find the recordings that a call names, and read each one's text or subtitles as a Script."""

import bisect
import itertools
import os
import re
import statistics
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unicodedata import normalize

from ttsdata.common.hashing import checksum, digest
from ttsdata.common.languages import base_language
from ttsdata.corpus.finding.names import name_key, recordings_by_key
from ttsdata.corpus.layouts.sidecars import (
    OVERLAP_SECONDS,
    OVERRUN_SECONDS,
    subtitles_by_recording,
)
from ttsdata.corpus.parsing.lines import text_blocks
from ttsdata.corpus.subtitles import SUBTITLE_EXTENSIONS, Cue, are_audacity_labels, read_cues
from ttsdata.corpus.transcripts import Turn, read_turns
from ttsdata.errors import CorpusError, PathError, UsageError, UsageTypeError
from ttsdata.segment.results import Clip, Omission, clock
from ttsdata.segment.script import Break, Paragraph, Script, Token, split_words

# A million words, which take over a hundred hours to read.
MAX_TEXT_BYTES = 6_000_000
_DOCUMENTS = (".pdf", ".epub", ".mobi", ".doc", ".docx", ".odt", ".rtf", ".htm", ".html")
# A line of ornaments, or Markdown's mark of a heading, a quotation or an item.
_DECORATION = re.compile(r"^[\W_]*?$|^ *(?:(?:#+|[>*]) +)+", re.MULTILINE)
# Marks that open before a word and close within its paragraph: _italics_, *this* and **bold**.
_EMPHASES = [
    re.compile(rf"(?<![^\W_]|[{mark}])([{mark}]{{1,3}})(?!\s)((?:(?!\n\n)[^{mark}])+)(?<!\s)\1")
    for mark in "*_"
]
_HYPHENATED = re.compile(r"\b([^\W\d_]+)[-\u00ad] *\n *([^\W\d_]+)(\S*) *")
_FOOTNOTE = re.compile(
    r"""
    \[(?: \d{1,3}(?:[,–-]\ ?\d{1,3})* | \^\w+ | [*†‡]+ | Pg\ \w+ )\] | \{\d{1,3}\}
    # Right after a word, though not in "m²", "book[s]" or "f***".
    | (?<=[^\W\d_]{3}) (?: [⁰¹²³⁴-⁹]+ | \[(?:[a-cA-C]|[ivx]{2,4})\] | \(\d\d?\) | [†‡*] ) (?![\w*])
    # Right after its punctuation.
    | (?<=\S[.,;:!?”’")]) (?: [⁰¹²³⁴-⁹]+ | \[(?:[a-zA-Z]|[ivx]+)\] | \(\d\d?\) | [†‡*]+ ) (?!\w)
    # A raised number that has lost its height, though not in "3.5" or "vol.2".
    | (?: (?<=[a-z]{4}[.,;!?]) | (?<=[.,;!?]”) ) \d\d? (?=\s|$)
    """,
    re.VERBOSE,
)
_RAISED_NUMBER = re.compile(r"(?:(?<=[^\W\d_]{3})|(?<=[.,;:!?”]))<sup>\d{1,3}</sup>")
# No text is wrapped wider than this. A wrapped line fills this share of the usual width.
_WIDEST_WRAP = 140
_FULL_LINE = 0.8


def find_recordings(recordings: Any) -> list[Path]:
    """Files as they are named, and the audio and video files below each folder."""
    is_one = isinstance(recordings, str | bytes | os.PathLike)
    found: list[Path] = []
    for named in [recordings] if is_one or not isinstance(recordings, Iterable) else recordings:
        path = _existing(named, "recording")
        if not path.is_dir():
            found.append(path)
            continue
        before = len(found)
        for folder, folders, files in os.walk(path):
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            shown = sorted(name for name in files if not name.startswith("."))
            found += [Path(folder, name) for name in recordings_by_key(shown).values()]
        if len(found) == before:
            raise PathError(f"There is no audio or video file in {path}.")
    if not found:
        raise UsageError("The list of recordings is empty. Give at least one file or folder.")
    return list(dict.fromkeys(found))


def find_texts(recordings: list[Path], text: Any, language: str) -> dict[Path, Path | None]:
    """Return each recording's text: one file for all, its own in a folder, or that beside it."""
    if text is None:
        return {
            path: _own_text(path, path.parent, language, ())
            or _own_text(path, path.parent, language, (".txt",))
            for path in recordings
        }
    given = _existing(text, "text")
    if not given.is_dir():
        return dict.fromkeys(recordings, given)
    own = {path: _own_text(path, given, language, (".txt", ".md")) for path in recordings}
    lacking = [path for path, found in own.items() if found is None]
    if lacking:
        raise PathError(
            f"{given} has no text for {len(lacking):,} of the recordings, such as "
            f"{lacking[0].name} (looked for {lacking[0].stem}.txt, .srt and .vtt). Name each "
            "text as its recording, or give one file for all."
        )
    return own


def _own_text(recording: Path, folder: Path, language: str, kinds: tuple[str, ...]) -> Path | None:
    """Find the text of a recording's name. Subtitles in another language are not what is said."""
    names = sorted(os.listdir(folder))
    key = name_key(recording.name)
    names = [name for name in names if name_key(name).startswith(key)]
    plain = [name for name in names if name_key(name) == key and name.lower().endswith(kinds)]
    subtitles = subtitles_by_recording([recording.name, *names]).values()
    fitting = [
        name
        for files in subtitles
        for tag, name in files.items()
        if name_key(name) == key or name_key(name_key(name)) == key
        if tag is None or base_language(tag) == base_language(language)
    ]
    return next((folder / name for name in [*plain, *fitting]), None)


def _existing(named: Any, what: str) -> Path:
    if not isinstance(named, str | os.PathLike):
        raise UsageTypeError(f"A {what} is given by its path, not as {named!r:.60}.")
    path = os.path.abspath(os.path.expanduser(named))
    if not os.fspath(named) or not os.path.exists(path):
        advice = "Download it first." if "://" in str(named) else "Give a file or a folder."
        raise PathError(f"There is no {what} at {os.fspath(named)!r:.200}. {advice}")
    return Path(os.path.realpath(os.path.dirname(path)), os.path.basename(path))


@dataclass(frozen=True)
class Text:
    """A text file. `key` is a hash of it as it was read, and only subtitles have `cues`."""

    path: Path
    key: str
    script: Script
    cues: list[Cue]

    def timing_faults(self, seconds: float) -> Iterator[Omission]:
        """What is wrong with the cues' times, for a recording of this length."""
        ordered = sorted(self.cues, key=lambda cue: cue.start)
        pairs = itertools.pairwise(ordered)
        overlaps = [(a, b) for a, b in pairs if a.end - b.start > OVERLAP_SECONDS]
        if overlaps:
            first, second = overlaps[0]
            message = (
                f"the subtitles overlap in {len(overlaps):,} place(s), first at lines {first.line} "
                f"and {second.line} of {self.path.name}. The clips follow what was heard, and not "
                "these times."
            )
            yield Omission("subtitle_times", second.start, min(first.end, second.end), message)
        late = [cue for cue in ordered if cue.end > seconds + OVERRUN_SECONDS]
        if late:
            message = (
                f"{len(late):,} subtitle(s) run past the end of the recording at {clock(seconds)}, "
                f"from line {late[0].line} of {self.path.name} on. Is the recording cut short, or "
                "are they those of another version? The clips follow what was heard."
            )
            yield Omission("subtitle_times", min(late[0].start, seconds), seconds, message)

    def without_crosstalk(self, clips: list[Clip]) -> tuple[list[Clip], list[Omission]]:
        """Leave out the clips during which a cue lies wholly within another speaker's."""
        asides = []
        outer = None
        for cue in sorted(self.cues, key=lambda cue: (cue.start, -cue.end)):
            if outer is None or cue.end > outer.end:
                outer = cue
            elif cue.speakers and outer.speakers and cue.speakers != outer.speakers:
                asides.append(cue)
        kept = []
        omissions = []
        for clip in clips:
            aside = next((c for c in asides if c.start < clip.end and clip.start < c.end), None)
            if aside is None:
                kept.append(clip)
            else:
                message = (
                    f'two people speak at once during "{clip.text}" ({self.path.name}, line '
                    f"{aside.line})."
                )
                omissions.append(Omission("several_speakers", clip.start, clip.end, message))
        return kept, omissions


def read_text(path: Path, language: str, encoding: str) -> Text:
    if path.suffix.lower() in _DOCUMENTS:
        raise UsageError(f"{path} is not plain text. Save it as a .txt file in UTF-8.")
    is_subtitles = path.suffix.lower() in SUBTITLE_EXTENSIONS
    size = path.stat().st_size
    if size > MAX_TEXT_BYTES and not is_subtitles:
        raise UsageError(
            f"{path} has {size:,} bytes, and a text may have {MAX_TEXT_BYTES:,}. Give the part "
            "that is read."
        )
    blocks = () if is_subtitles else text_blocks(str(path), encoding)
    written = normalize("NFC", "\n".join(block for _, block in blocks))
    if is_subtitles or are_audacity_labels(written.split("\n")):
        cues = read_cues(path, encoding)
        script = Script(_tokens_of_cues(cues), language)
    else:
        cues = []
        script = Script(_tokens_of_prose(written), language)
    if not script.words:
        raise CorpusError(f"{path} has no words. To transcribe the speech instead, give no text.")
    return Text(path, digest(checksum(path).hex(), encoding, len(script.words)), script, cues)


def _tokens_of_prose(written: str) -> list[Token]:
    """The words of a book or a transcript, each with its line in the file and its paragraph."""
    lines = _spoken_lines(_RAISED_NUMBER.sub("", written))
    tokens = split_words(_unwrapped("\n".join(line.text for line in lines)))
    pairs = list(itertools.pairwise(tokens))
    starts = {after.line for before, after in pairs if after.line > before.line + 1}
    tokens_in_file = [token._replace(line=lines[token.line - 1].line) for token in tokens]
    unmarked = set(_first_lines(tokens_in_file, written.split("\n")))
    placed = []
    number = 0
    for before, token in itertools.pairwise([*tokens[:1], *tokens]):
        line = lines[token.line - 1]
        if token.line > before.line and (token.line in starts or line.line in unmarked):
            number += 1
        placed.append(token._replace(line=line.line, paragraph=Paragraph(number, line.speaker)))
    return placed


def _spoken_lines(written: str) -> list[Turn]:
    """Each line of each turn by itself, with an empty line between two paragraphs or turns."""
    lines: list[Turn] = []
    has_capitals = not written.islower()
    for turn in read_turns(written):
        if lines and not (has_capitals and _runs_on(lines[-1], turn)):
            lines.append(turn._replace(text=""))
        for number, text in enumerate(turn.text.split("\n"), turn.line):
            if text.strip():
                lines.append(Turn(turn.speaker, text, number))
    return lines


def _runs_on(before: Turn, turn: Turn) -> bool:
    """Whether a gap is in the middle of a sentence, as at the end of a page."""
    is_open = before.text[-1].isalnum() or before.text[-1] in ",-"
    return is_open and turn.text[0].islower() and before.speaker == turn.speaker


def _first_lines(tokens: list[Token], lines: list[str]) -> Iterator[int]:
    """The lines that start a paragraph with no empty line before them.

    Such a line follows the end of a sentence, and is indented or was not wrapped.
    """
    line_ends = [(a, b) for a, b in itertools.pairwise(tokens) if b.line == a.line + 1]
    widths = [len(line.rstrip()) for line in lines]
    indents = [len(line) - len(line.lstrip()) for line in lines]
    wrapped = [widths[last.line - 1] for last, _ in line_ends if last.after < Break.SENTENCE]
    is_wrapped = 3 * len(wrapped) > len(line_ends)
    usual = statistics.median(wrapped) if is_wrapped else max(widths)
    for last, first in line_ends:
        had_room = widths[last.line - 1] + len(first.text) < _FULL_LINE * usual
        is_indented = indents[first.line - 1] > indents[last.line - 1]
        if last.after is Break.SENTENCE and (had_room or is_indented or usual > _WIDEST_WRAP):
            yield first.line


def _without_marks(text: str) -> str:
    """Leave out the marks of emphasis and of footnotes."""
    for emphasis in _EMPHASES:
        text = emphasis.sub(r"\2", text)
    return _FOOTNOTE.sub("", text)


def _unwrapped(text: str) -> str:
    """Undo what a page's layout added. Every line end stays, so that lines keep their numbers."""
    text = "\n".join(_DECORATION.sub("", line) for line in text.split("\n"))
    text = _without_marks(text)
    whole = set(re.findall(r"[^\W\d_]+(?:-[^\W\d_]+)*", _HYPHENATED.sub(" ", text).lower()))

    def rejoin(match: re.Match[str]) -> str:
        """The hyphen stays if the rest of the text speaks for it."""
        first = match[1].lower()
        second = match[2].lower()
        is_compound = first + second not in whole and (
            f"{first}-{second}" in whole or {first, second} <= whole or match[2].istitle()
        )
        ends_line = text.startswith("\n", match.end())
        joined = f"{match[1]}{'-' if is_compound else ''}{match[2]}{match[3]}"
        return f"\n{joined}" if ends_line else f"{joined}\n"

    return _HYPHENATED.sub(rejoin, text).replace("\u00ad", "")


def _tokens_of_cues(cues: list[Cue]) -> list[Token]:
    """Return the words of subtitles in the cues' order. Sentences run on from cue to cue."""
    paragraphs: list[list[Turn]] = []
    for cue in sorted(cues, key=lambda cue: cue.start):
        for turn in cue.turns:
            is_unnamed_other = turn.opens and turn.speaker is None
            if not paragraphs or is_unnamed_other or turn.speaker != paragraphs[-1][0].speaker:
                paragraphs.append([])
            paragraphs[-1].append(turn._replace(line=cue.line))
    tokens = []
    for number, turns in enumerate(paragraphs):
        paragraph = Paragraph(number, turns[0].speaker)
        texts = [" ".join(_without_marks(turn.text).split()) + " " for turn in turns]
        ends = list(itertools.accumulate(map(len, texts)))
        done = 0
        for token in split_words("".join(texts)):
            letter = next((n for n, character in enumerate(token.text) if character.isalnum()), 0)
            index = bisect.bisect(ends, done + letter)
            done += len(token.text)
            after = max(token.after, Break.LINE) if done >= ends[index] else token.after
            tokens.append(Token(token.text, after, turns[index].line, paragraph))
    return tokens
