"""Read a book's text or a talk's subtitles as a Script."""

import bisect
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from unicodedata import normalize

from ttsdata.corpus.layouts.subtitles import OVERLAP_SECONDS, OVERRUN_SECONDS, UNSPOKEN
from ttsdata.corpus.parsing.lines import text_blocks
from ttsdata.corpus.subtitles import SUBTITLE_EXTENSIONS, Cue, read_cues
from ttsdata.errors import CorpusError, UsageError
from ttsdata.segment.results import Omission, clock
from ttsdata.segment.script import Script
from ttsdata.segment.sentences import Break, Token, split_words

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


@dataclass(frozen=True)
class Text:
    """`cues` are those of a subtitle file."""

    path: Path
    script: Script
    cues: list[Cue] = field(default_factory=list)

    def timing_faults(self, seconds: float) -> Iterator[Omission]:
        """What is wrong with the cues' times, for a recording of this length."""
        ordered = sorted(self.cues, key=lambda cue: cue.start)
        pairs = itertools.pairwise(ordered)
        if overlaps := [(a, b) for a, b in pairs if a.end - b.start > OVERLAP_SECONDS]:
            first, second = overlaps[0]
            message = (
                f"the subtitles overlap in {len(overlaps):,} place(s), first at lines {first.line} "
                f"and {second.line} of {self.path.name}. The clips follow what was heard, and not "
                "these times. Listen for two people who speak at once."
            )
            yield Omission("subtitle_times", second.start, min(first.end, second.end), message)
        if late := [cue for cue in ordered if cue.end > seconds + OVERRUN_SECONDS]:
            message = (
                f"{len(late):,} subtitle(s) run past the end of the recording at {clock(seconds)}, "
                f"from line {late[0].line} of {self.path.name} on. Is the recording cut short, or "
                "are they those of another version? The clips follow what was heard."
            )
            yield Omission("subtitle_times", min(late[0].start, seconds), seconds, message)


def read_text(path: Path, language: str, encoding: str) -> Text:
    if path.suffix.lower() in _DOCUMENTS:
        raise UsageError(f"{path} is not plain text. Save it as a .txt file in UTF-8.")
    if path.suffix.lower() in SUBTITLE_EXTENSIONS:
        cues = read_cues(path, encoding)
        text = Text(path, _script_of_cues(cues, language), cues)
    elif (size := path.stat().st_size) > MAX_TEXT_BYTES:
        raise UsageError(
            f"{path} has {size:,} bytes, and a text may have {MAX_TEXT_BYTES:,}. Give the part "
            "that is read."
        )
    else:
        written = "\n".join(block for _, block in text_blocks(str(path), encoding))
        text = Text(path, Script(split_words(_unwrapped(written)), language))
    if not text.script.words:
        raise CorpusError(f"{path} has no words. To transcribe the speech instead, give no text.")
    return text


def _unwrapped(text: str) -> str:
    """Undo what a page's layout added. Every line end stays, so that lines keep their numbers."""
    text = "\n".join(_DECORATION.sub("", line) for line in normalize("NFC", text).split("\n"))
    for emphasis in _EMPHASES:
        text = emphasis.sub(r"\2", text)
    whole = set(re.findall(r"[^\W\d_]+(?:-[^\W\d_]+)*", _HYPHENATED.sub(" ", text).lower()))

    def rejoin(match: re.Match[str]) -> str:
        """The hyphen stays if the rest of the text speaks for it."""
        first, second = match[1].lower(), match[2].lower()
        is_compound = first + second not in whole and (
            f"{first}-{second}" in whole or {first, second} <= whole or match[2].istitle()
        )
        ends_line = text.startswith("\n", match.end())
        joined = f"{match[1]}{'-' * is_compound}{match[2]}{match[3]}"
        return f"\n{joined}" if ends_line else f"{joined}\n"

    return _HYPHENATED.sub(rejoin, text).replace("\u00ad", "")


def _script_of_cues(cues: list[Cue], language: str) -> Script:
    """Sentences run on from cue to cue. Only the order of the cues is used, and not their times."""
    cues = sorted(cues, key=lambda cue: cue.start)
    said = [(cue, text) for cue in cues if (text := " ".join(UNSPOKEN.sub(" ", cue.text).split()))]
    texts = [text + " " for _, text in said]
    ends = list(itertools.accumulate(map(len, texts)))
    tokens, voices, done = [], [], 0
    for token in split_words("".join(texts)):
        letter = next((n for n, character in enumerate(token.text) if character.isalnum()), 0)
        index = bisect.bisect(ends, done + letter)
        done += len(token.text)
        after = max(token.after, Break.LINE) if done >= ends[index] else token.after
        tokens.append(Token(token.text, after, said[index][0].line))
        voices.append(said[index][0].speakers)
    return Script(tokens, language, voices)
