"""The one reader of a transcript's markup: who speaks, and which of its words are said.

`HOST:` is a label wherever it stands. `Anna:` and `OPEC:` may as well start a sentence of prose,
so `Conventions` first looks at all the lines of a transcript, and then reads each of them.
"""

import html
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ttsdata.common.sound_notes import names_sound, without_notes

# Nothing changes in a text that this does not find.
MAY_HAVE_MARKUP = (
    r"^\S+( \S+)?: |(^|\s)[^\sa-z][^\s:]* ?:|^[^\s:]+ ?:|[)\]]:|^[-\[]|^\([^a-z]|\[[^a-z]"
    r"|[\n\t<>：《（【]|[㐀-鿿々]\(|,[ァ-ヿ]|SPEAKER_\d|&#?\w+;"
)
# Stands for speech that is heard and not written down.
UNTRANSCRIBED = (
    r"[\[(<]\s*(?i:(inaudible|unintelligible|indiscernible|cross-?talk|unverständlich|неразборчиво)"
    r"(\b[^\])>]{0,30})?|__|xxx+|unintel|bleep"
    r"|speak(s|ing) (in )?(\w+(ish|ese|an|ch|ic|i)|[a-z ]*language))\s*[\])>]"
    r"|<(?i:name|redacted)>|\[(?i:redacted)\]"
)
# What whisper.cpp writes where another person begins.
SPEAKER_TURN = "[SPEAKER_TURN]"
_ENTITY = re.compile(r"&(#\d+|#x[\da-fA-F]+|amp|quot|apos|lt|gt|nbsp|[lr][sd]quo|hellip|[mn]dash);")
_TYPED_NAME = re.compile(r"(\w[^:<>]{0,50}): (.*)")

_CLOCK = r"\d{1,3}:\d\d?(?::\d\d?)?(?:[.,:]\d{1,3})?"
_MOMENT = rf"(?:{_CLOCK}|\d+\.\d+s?)"
_TIMES = re.compile(
    rf"^WEBVTT\b|(?:^\d+\s{{1,3}})?{_CLOCK} *--> *{_CLOCK}"
    rf"|[\[(] *{_MOMENT} *-+> *{_MOMENT} *[\])]:?"
    rf"|\[{_CLOCK} *[-–] *{_CLOCK}\]:?|^\[{_MOMENT} *[-–,] *{_MOMENT}\]:?|<{_CLOCK}>|<\|[\d.]+\|>"
    rf"|#{_CLOCK}-\d#| ?\(\d\d:\d\d:\d\d\)(?!:| *$)|^\((?=0){_CLOCK}\):?|^\[{_CLOCK}\]:?"
    r"|^00:\d\d:\d\d(?:[.,]\d+)? +(?:- )?(?=[a-z]|.*[.!?])"
    r"|^(?:00:\d\d|0\d:\d\d:\d\d)(?:[.,]\d+)? +(?:- )?(?![AP]\.?M\b)(?=[A-Z].*[.!?])"
    r"| \[(?:00?:\d\d|\d\d:\d\d:\d\d)(?:[.,]\d+)?\](?!:| *$)"
    rf"|(?<=[.!?,]) \[{_CLOCK}\]| \[{_CLOCK}\](?= [a-z])",
    re.MULTILINE,
)
_MAY_HAVE_TIME = re.compile(r"[:.]\d|WEBVTT|<\|")
_LEADING_TIME = re.compile(
    rf"\(?{_CLOCK}(?: *[-–] *{_CLOCK})?\)?:?(?:\s*$|\s+(?:[-–|] +)?(?![\sa-z]|[AP]\.?M\b))"
)
_KANJI = "\u3400-\u9fff々"
# Grammar that shows kana in brackets to be an aside, and no reading of the word before.
_ASIDE = (
    "(?:では|じゃな[いく]|でもな|または|あるいは|もしくは|つまり"
    "|[ぁ-ゖ]*(?:かもしれ|です[)）]|でした|ません))"
)
_READINGS = re.compile(
    r"<rt>.{0,80}?(?:</rt>|(?=</ruby>))|<rp>.?</rp>|</?ruby>|</?rb>"
    rf"|(?<=[{_KANJI}])(?:《(?:[ぁ-ゖー]+|[ァ-ヿ]+)》|[(（\[](?!{_ASIDE})[ぁ-ゖー]+[)）\]])"
    r"|｜(?=[^｜《]{1,20}《)"
    r"|(?<=[。？！ぁ-ゖ]),[ァ-ヿ][ァ-ヿ、。？！?! ]*$"  # the ITA corpus's `text,reading`
)
_GIGASPEECH = {"COMMA": ",", "PERIOD": ".", "QUESTIONMARK": "?", "EXCLAMATIONPOINT": "!"}
_NAMED_MARK = re.compile(rf" *<({'|'.join(_GIGASPEECH)})>")

_NAME = r"[^\W\d_][\w.'’-]{0,24}(?:,? [#\w][\w.'’-]{0,24}){0,3}"
_STAMP = rf"[\[(]?{_CLOCK}[\])]?"
_LABEL = re.compile(
    r"<v(?:\.[^\s<>]+)?\s+(?P<voice>[^<>]+)>|(?P<bare>SPEAKER_\d+) (?![\d\[(: ])"
    rf"|[\[(【](?P<bracketed>{_NAME})[\])】](?: *{_STAMP}(?=\s*$|:))?(?P<colon> ?[:：])?"
    rf"|(?P<timed>{_NAME})(?:(?P<gap>  +|\t| [-–|] | (?=[\[(0]))| ){_STAMP}"
    r"(?: ?:(?!\d)|\s*$|(?<=\d)(?=\s)(?(gap)|(?!)))"
    rf"|{_CLOCK} +(?P<after_time>{_NAME})(?<!\.)$"
    rf"|\**(?P<named>{_NAME})(?: ?[\[(][^()\[\]]{{1,30}}[\])])?\** ?"
    rf"(?::\**(?=\s|$|[^\W\d_])|：)(?: *[\[(]{_CLOCK}[\])])?"
)
_NUMBERED = re.compile(
    r"(?i:speaker|spk|spkr|sprecher(?:in)?|locuteur|hablante|orador|спикер|说话人|发言人|話者|화자)"
    r"[ _#-]*(?:\d+|[A-Z])|S\d\d?"
)
_ROLE = re.compile(
    r"(?i:(?:unknown |unidentified |male |female )*(?:host|co-host|guest|man|woman|boy|girl|speaker"
    r"|narrator|interviewer|interviewee|moderator|announcer|reporter|caller|operator|agent|customer"
    r"|participant|respondent|person|voice)(?:[ _#]*\d+)?)"
)
# What prose starts with before a colon.
_PROSE = re.compile(
    r"(?i:the|an|he|she|it|we|you|they|i \w+|a \w+|my|our|this|that|and|but|so|for|in|to|from|re"
    r"|notes?|nb|n\.b|ps|p\.s|warning|caution|attention|danger|important|notice|remember|reminder"
    r"|question|answer|quote|example|tip|hint|fact|problem|solution|result|reason|summary|moral"
    r"|conclusion|update|breaking|error|alert|title|subject|source|date|time|step|rule|lesson"
    r"|chapter|part|section|book|volume|act|scene|article|figure|table|appendix|item|number|day"
    r"|exercise|definition|ingredients|first(ly)?|second(ly)?|third(ly)?|finally|next|then|now"
    r"|one|two|three|yes|no|ok(ay)?|well|look|listen|wait|stop|wanted|today|tomorrow|also|again"
    r"|recipe|name|location|address|dear|topic|status|price|total|goal|hypothesis|theorem|proof"
    r"|preface|prologue|epilogue|introduction|contents|dedication|footnote|correction|dna|unesco"
    r"|\w+day|fyi|todo|faq|nasa|nato|usa|fbi|cia|https?|hinweis|achtung|beispiel|frage|antwort"
    r"|kapitel|remarque|exemple|réponse|chapitre|nota|ejemplo|pregunta|respuesta|capítulo"
    r"|внимание|примечание|пример|вопрос|ответ|глава)\b"
    r"|注意?$|例如?$|比如|问题|第|.*[说道问答曰是]$"
)
_INITIALS = re.compile("..?|[B-DF-HJ-NP-TV-XZ]+")
_HONORIFIC = re.compile(r"(DR|MRS?|MS|PROF|SIR)\.? ")
_CAPITALS_BEFORE_COLON = re.compile(r"[^\sa-z][^a-z\s:]\**(?: ?[\[(][^:]*| #?\d+)? ?:")
_PARTICLES = {"de", "del", "da", "di", "van", "von", "der", "bin", "al"}
# Where a label may stand within a line. The mark >> is a change of speaker in itself.
_SEAM = re.compile(
    r"""(?P<change>(?:^|(?<=[.!?…"”,]))\s*>>+\s*|\s>>+ (?=[A-Z])|\s*\[SPEAKER_TURN\]\s*)"""
    r"""|[.!?…]["'”’)\]]?\s+(?!>>|\[SPEAKER_TURN)"""
    r"|^[\[(][^\])]*[\])] +(?!>>)|(?P<unmarked>(?<=[a-z,]) (?=[A-Z]{3,}(?: \d+)?: ))"
    r"|(?P<dash>^[-–—] ?)|[。！？]\s*|(?=<v[ .]|\[S(?:PEAKER_)?\d+\]|SPEAKER_\d+:)"
)
_QUESTION_AND_ANSWER = re.compile(r"Q: .*[.!?] +A: ")
# A name without a colon: below a line of times, as Teams had it, and before a speech in a play.
_TIMES_LINE = re.compile(rf"^{_CLOCK} --> {_CLOCK} *\n", re.MULTILINE)
_NAME_BELOW_TIMES = re.compile(
    rf"(?P<before>{_TIMES_LINE.pattern})(?P<name>{_NAME})(?<!\.)(?: \(.{{1,30}}\))? *(?=\n\S)",
    re.MULTILINE,
)
_NAME_IN_PLAY = re.compile(
    r"(?P<before>(?:\A|\n\n) *)(?!(?:DR|MRS?|MS|PROF)\. \w+[a-z])"
    r"(?![IVXLC]+\.|(?:ACT|SCENE|CHAPTER|PART|BOOK|STEP|RULE|LESSON|THE) )"
    r"(?P<name>(?:(?:DR|MRS?|MS|PROF)\. )?[A-Z]{3,}(?: [A-Z]{2,}){0,2})\.(?=\s)"
)
_DASH = re.compile(r"[-–—‐](?![-\d]) *")
_DASH_WITHIN = re.compile(r"""(?<=[.!?…\])])["”]? +[-–—‐] ?(?=[^\sa-zа-яё\d-])""")
_ENDS_SENTENCE = re.compile(r"""(^|[.!?…。！？:\])]["'”’]?)\s*$""")

# The share of lines with a label at which names that recur are labels, and at which all are.
_SOME_LINES = 0.1
_MOST_LINES = 0.5
_NEARLY_ALL = 0.8
_MOST_NAMES = 10_000


class Turn(NamedTuple):
    """What one person says without a break. `speaker` is None where no label names one.

    `line` is where it starts in its file. `opens` is whether a label, a dash, `>>` or a new
    paragraph sets it apart from the turn before.
    """

    speaker: str | None
    text: str
    line: int = 0
    opens: bool = True


class _Label(NamedTuple):
    """What may be a label. `is_in_capitals` is whether that sets it apart from the text."""

    name: str
    end: int
    is_sure: bool
    is_in_capitals: bool = False


class Conventions:
    """How one transcript is marked up. `study` all its lines before asking for `turns`.

    In `captions`, a name in capitals is a label even if it is the only one.
    """

    def __init__(self, *, captions: bool = False) -> None:
        self._captions = captions
        self._lines = 0
        self._labelled = 0
        self._timed = 0
        self._first_lines: dict[str, int] = {}
        self._sure: set[str] = set()
        self._recurring: set[str] = set()

    def study(self, lines: Iterable[str], *, among: int | None = None) -> None:
        """Count labels and times. `among` counts these lines with others that have neither."""
        count = 0
        for written in lines:
            count += 1
            line = without_times(written).strip()
            time = _LEADING_TIME.match(line)
            self._timed += bool(time)
            if time and not _label_at(line, 0):
                line = line[time.end() :]
            line = line.lstrip("->–— ")
            if label := _label_at(line, 0):
                self._labelled += 1
                follows_markup = not written.lstrip().startswith(line[:10])
                if label.is_in_capitals and (follows_markup or self._captions):
                    label = label._replace(is_sure=True)
                self._count(label, line)
            if _QUESTION_AND_ANSWER.match(line):
                self._sure |= {"Q", "A"}
            for seam in _SEAM.finditer(line) if _CAPITALS_BEFORE_COLON.search(line) else ():
                label = _label_at(line, seam.end())
                if label and label.is_in_capitals:
                    self._count(label._replace(is_sure=self._captions), line)
        self._lines += count if among is None else among

    def _count(self, label: _Label, line: str) -> None:
        """A name recurs if it is in two different lines, or twice on a line of its own."""
        if label.is_sure:
            self._sure.add(label.name)
            self._recurring.add(label.name)
        elif len(self._first_lines) < _MOST_NAMES:
            is_bare = label.end >= len(line)
            is_known = label.name in self._first_lines
            first = self._first_lines.setdefault(label.name, hash(line))
            if first != hash(line) or (is_known and is_bare):
                self._recurring.add(label.name)

    def turns(self, line: str, *, has_dashes: bool = False) -> list[Turn]:
        """The turns of one line, with their sound notes still in. The first may not open one.

        The line is `without_times` already. With `has_dashes`, a dash before a sentence is a
        change of speaker.
        """
        line = line.strip()
        time = _LEADING_TIME.match(line)
        if time and self._timed > 1 and self._timed >= _SOME_LINES * self._lines:
            label = _label_at(line, 0)
            if not (label and self._accepts(label, is_first=True)):
                line = line[time.end() :]
        if not line.isascii() or "<" in line:
            line = _READINGS.sub("", line)
            line = _NAMED_MARK.sub(lambda mark: _GIGASPEECH[mark[1]], line)
        parts = _DASH_WITHIN.split(line) if has_dashes else [line]
        found: list[Turn] = []
        for number, part in enumerate(parts):
            dash = _DASH.match(part) if has_dashes else None
            part = part[dash.end() :] if dash else part
            found += self._split(part, opens=bool(dash or number))
        return found

    def _split(self, line: str, *, opens: bool) -> Iterator[Turn]:
        speaker = None
        start = 0
        seams = _SEAM.finditer(line) if re.search(r"[:：\[<>]", line) else ()
        for seam in [None, *seams]:
            if seam and seam["unmarked"] and speaker is None:
                continue
            at = seam.end() if seam else 0
            is_change = bool(seam and seam["change"])
            label = _label_at(line, at) if at >= start else None
            is_reply = (
                label and speaker and (label.is_in_capitals or label.name in self._first_lines)
            )
            if label and not (is_change or is_reply or self._accepts(label, is_first=at == 0)):
                label = None
            if not (label or is_change):
                continue
            stop = seam.start() if seam and (is_change or seam["dash"]) else at
            if said := line[start:stop].strip():
                yield Turn(speaker, said, opens=opens)
            speaker = label.name if label else None
            start = label.end if label else at
            opens = True
        yield Turn(speaker, line[start:].strip(), opens=opens)

    def _accepts(self, label: _Label, *, is_first: bool) -> bool:
        if label.is_sure or (label.name in self._sure and (is_first or label.name.isupper())):
            return True
        are_some = self._labelled >= _SOME_LINES * self._lines
        are_most = self._labelled > _MOST_LINES * self._lines
        if label.is_in_capitals and (
            label.name in self._recurring or are_most or (are_some and self._recurring)
        ):
            return True
        # One name before most lines, but not all, is a title: nobody else says the others.
        has_several_names = len(self._sure) + len(self._first_lines) > 1
        is_dialogue = has_several_names and are_most and bool(self._recurring)
        if is_dialogue or self._labelled >= self._lines > 1:
            return is_first or label.name in self._recurring or label.name in self._first_lines
        return are_some and len(self._recurring) > 1 and label.name in self._recurring


def read_turns(transcript: str) -> list[Turn]:
    """A turn for each label and paragraph of a plain text, without labels, times and notes.

    A label holds until the next. Line ends within a turn stay, so that lines can be counted.
    """
    transcript = _with_bare_names(transcript)
    lines = transcript.split("\n")
    pairs = zip(["", *lines], lines, strict=False)
    conventions = Conventions()
    conventions.study(
        line
        for before, line in pairs
        if line.strip() and (":" in line or _ENDS_SENTENCE.search(before[-9:]))
    )
    found: list[tuple[Turn, list[str]]] = []
    speaker = None
    before = ""
    for number, line in enumerate(without_times(transcript).split("\n"), 1):
        if _DASH.match(line) and _ENDS_SENTENCE.search(before[-9:]):
            line = line.removeprefix("- ")
            before = ""
        for turn in conventions.turns(line):
            if turn.opens:
                speaker = turn.speaker
            if turn.opens or not before.strip():
                found.append((Turn(speaker, "", number), []))
            found[-1][1].append(turn.text)
        before = lines[number - 1]
    turns = []
    for turn, parts in found:
        text = without_notes("\n".join(parts))
        blank_lines = text[: len(text) - len(text.lstrip())].count("\n")
        if text.strip():
            turns.append(turn._replace(text=text.strip(), line=turn.line + blank_lines))
    return turns


def joined_turns(turns: Iterable[Turn]) -> list[Turn]:
    """The turns of several lines, with each that only goes on added to the one before."""
    found: list[Turn] = []
    for turn in turns:
        if found and (not turn.opens or (turn.speaker and turn.speaker == found[-1].speaker)):
            found[-1] = found[-1]._replace(text=f"{found[-1].text} {turn.text}".strip())
        else:
            found.append(turn)
    return found


def with_typed_names(lines: list[str]) -> list[str]:
    """Where nearly all lines start with `x: `, as in a meeting, mark any x as a voice."""
    matches = [_TYPED_NAME.fullmatch(line) for line in lines]
    names = [match[1] for match in matches if match and not _PROSE.match(match[1])]
    if len(names) < _NEARLY_ALL * len(lines) or len(set(names)) == len(names):
        return lines
    if len(set(names)) == 1 and len(names) < len(lines):  # a title
        return lines
    return [
        f"<v {match[1]}>{match[2]}"
        if match and not _PROSE.match(match[1]) and not _label_at(line, 0)
        else line
        for line, match in zip(lines, matches, strict=True)
    ]


def without_entities(text: str) -> str:
    """The text with `&#39;` and the like read, which scraped transcripts have, at times twice."""
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text.replace("&amp;#", "&#"))


def is_numbered(speaker: str) -> bool:
    """Whether a label such as SPEAKER_00 or MAN 1 means another person in each recording."""
    is_role = bool(_ROLE.fullmatch(speaker))
    return bool(_NUMBERED.fullmatch(speaker)) or (is_role and speaker[-1].isdigit())


def without_times(text: str) -> str:
    """The text without the times that no prose has. Line ends stay."""
    if not _MAY_HAVE_TIME.search(text):
        return text
    return _TIMES.sub(lambda time: "\n" * time[0].count("\n"), text)


def _with_bare_names(transcript: str) -> str:
    """Mark names without a colon as voices, if they follow every time or open most paragraphs."""
    voice = r"\g<before><v \g<name>>"
    names = [match["name"] for match in _NAME_BELOW_TIMES.finditer(transcript)]
    are_names = all(_is_name(name) and name not in (name.upper(), name.lower()) for name in names)
    if are_names and len(names) == len(_TIMES_LINE.findall(transcript)) > 1:
        return _NAME_BELOW_TIMES.sub(voice, transcript)
    parts = Counter(match["name"] for match in _NAME_IN_PLAY.finditer(transcript))
    cast = {name: count for name, count in parts.items() if not _PROSE.fullmatch(name)}
    paragraphs = len(re.split(r"\n\n+", transcript.strip()))
    speeches = sum(cast.values())
    if 1 < len(cast) < speeches and speeches > _MOST_LINES * paragraphs:
        return _NAME_IN_PLAY.sub(
            lambda match: match.expand(voice) if match["name"] in cast else match[0], transcript
        )
    return transcript


def _label_at(line: str, at: int) -> _Label | None:
    """The label that may stand here, by its form alone."""
    match = _LABEL.match(line, at)
    if match is None:
        return None
    names = match.group("voice", "bare", "bracketed", "timed", "after_time", "named")
    name = next(filter(None, names)).strip()
    rest = line[match.end() :].lstrip()
    is_bracketed_only = bool(match["bracketed"]) and match[0][-1] in "])】" and ":" not in match[0]
    if match["voice"] or _NUMBERED.fullmatch(name):
        return _Label(name, match.end(), is_sure=True)
    if _PROSE.match(name) or (match["bracketed"] and names_sound(name)):
        return None
    if _ROLE.fullmatch(name):
        starts_sentence = name[0].isupper() and not rest[:1].islower()
        is_sure = name.isupper() or name[-1].isdigit() or starts_sentence
        return _Label(name, match.end(), is_sure and not is_bracketed_only)
    if not _is_name(name) or (is_bracketed_only and (not rest or rest[0].islower())):
        return None
    if match["named"] and not name.isupper() and rest.startswith(tuple('"“«„「')):
        return None
    if not match["named"]:
        is_sure = not is_bracketed_only and bool(match["bracketed"] or match["gap"])
        return _Label(name, match.end(), is_sure)
    is_shouted = rest.isupper() and len(rest.split()) > 2
    is_in_capitals = name.isupper() and not _INITIALS.fullmatch(name) and not is_shouted
    is_sure = is_in_capitals and bool(_HONORIFIC.match(name))
    return _Label(name, match.end(), is_sure, is_in_capitals)


def _is_name(name: str) -> bool:
    """Whether every word has a capital, or the name is a short one in a script without them."""
    words = name.split()
    if name.lower() == name.upper():
        return len(words) <= 2 and len(name) <= 12
    if re.search(r"[a-z]{4}\. ", name):
        return False
    return all(
        word[0].isupper() or word in _PARTICLES or (name.isupper() and word.strip("#").isdecimal())
        for word in words
    )
