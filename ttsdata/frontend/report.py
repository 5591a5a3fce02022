"""What became of the characters that a tokenizer lacks, and whether that can be accepted."""

import dataclasses
import math
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from ttsdata.errors import TextError, TTSDataWarning, printable
from ttsdata.frontend.remarks import Remark, RemarkKind, remark_refusal, remark_warnings
from ttsdata.frontend.scripts import is_letter

Fate = Literal["spelled out", "replaced", "lower-cased", "dropped", "merged", "folded", "unknown"]

ENGLISH = "en"
MAX_LOST_LETTERS = 0.01

_EXAMPLES, _LISTED = 3, 12
_EXTEND = "add them to the vocabulary with `ttsdata vocab extend`"
_FOLD = "fold them to plain letters with TextFrontend(fold_letters=True) or --fold-letters"
_WARNINGS: dict[Fate, str] = {
    "unknown": "The tokenizer lacks these, so they become its unknown token and go unspoken: {}. "
    f"Correct the text, give them a reading with TextNormalizer(replacements=...), or {_EXTEND}.",
    "folded": "Folded letters that the tokenizer lacks: {}. If the text is not English, pass "
    f"language=. To keep them, {_EXTEND}.",
    "merged": "The tokenizer gives these no id of their own, and reads them as others: {}. "
    f"To keep them apart, {_EXTEND}.",
    "dropped": "Dropped punctuation that the tokenizer lacks: {}.",
    "lower-cased": "Lower-cased the text, as the tokenizer has no capitals: {}.",
}


@dataclass
class Change:
    """One character that the tokenizer lacks, in one language.

    `character` is a whole word where the word is lost though its characters are known.
    `ids` are those of the first few rows that have it.
    """

    character: str
    fate: Fate
    becomes: str
    language: str
    count: int = 0
    ids: list[str] = field(default_factory=list)

    @property
    def loses_letter(self) -> bool:
        return self.fate in ("folded", "unknown") and is_letter(self.character)


@dataclass
class TextReport:
    """The changes made to `rows` texts, of `words` words and `letters` letters in all.

    Without a normaliser (`normalized` is False) every loss is a warning.
    `unsupported` are the languages whose numbers could not be spelled out.
    """

    normalized: bool = True
    fold_letters: bool = False
    letters: int = 0
    unsupported: list[str] = field(default_factory=list)
    _changes: dict[tuple[str, Fate, str], Change] = field(default_factory=dict)
    rows: int = 0
    words: int = 0
    #: What was noticed beside single characters, such as readings that are guesses.
    remarks: list[Remark] = field(default_factory=list)

    @property
    def changes(self) -> list[Change]:
        """The most frequent first."""
        return sorted(self._changes.values(), key=lambda c: (-c.count, c.character, c.language))

    def note(
        self, character: str, fate: Fate, becomes: str, language: str, count: int, id: str | None
    ) -> None:
        key = (character, fate, language)
        if (change := self._changes.get(key)) is None:
            change = self._changes[key] = Change(character, fate, becomes, language)
        change.count += count
        if len(change.ids) < _EXAMPLES and id is not None and id not in change.ids:
            change.ids.append(id)

    def remark(
        self, kind: RemarkKind, language: str, id: str | None, quote: str, marks: str = ""
    ) -> None:
        self._remarks_of(kind, language).add(1, [[id or "", quote]], marks)

    def count_rows(self, texts: list[str]) -> None:
        self.rows += len(texts)
        self.words += len(texts) + "".join(texts).count(" ")

    def merge(self, later: "TextReport") -> None:
        """Add the report of the rows that follow these."""
        self.letters += later.letters
        self.rows += later.rows
        self.words += later.words
        self.unsupported = list(dict.fromkeys(self.unsupported + later.unsupported))
        for key, change in later._changes.items():
            mine = self._changes.setdefault(key, dataclasses.replace(change, count=0, ids=[]))
            mine.count += change.count
            mine.ids = (mine.ids + change.ids)[:_EXAMPLES]
        for remark in later.remarks:
            found = self._remarks_of(remark.kind, remark.language)
            found.add(remark.count, remark.examples, remark.marks)

    def _remarks_of(self, kind: RemarkKind, language: str) -> Remark:
        for remark in self.remarks:
            if (remark.kind, remark.language) == (kind, language):
                return remark
        self.remarks.append(Remark(kind, language))
        return self.remarks[-1]

    def in_language(self, language: str) -> Self:
        """The changes and remarks of one language, against the totals of all."""
        changes = {key: c for key, c in self._changes.items() if c.language == language}
        remarks = [remark for remark in self.remarks if remark.language == language]
        return dataclasses.replace(self, _changes=changes, remarks=remarks)

    def to_dict(self) -> dict[str, Any]:
        """As JSON's types."""
        content = {key: value for key, value in vars(self).items() if key != "_changes"}
        return content | {
            name: list(map(dataclasses.asdict, getattr(self, name)))
            for name in ("changes", "remarks")
        }

    @classmethod
    def from_dict(cls, content: Mapping[str, Any]) -> Self:
        changes = [Change(**change) for change in content["changes"]]
        options = {key: value for key, value in content.items() if key != "changes"}
        options["remarks"] = [Remark(**remark) for remark in content.get("remarks", ())]
        return cls(**options, _changes={(c.character, c.fate, c.language): c for c in changes})

    def enforce(self) -> None:
        """Raise TextError if too much is lost, and otherwise warn of what is lost or guessed."""
        if refusal := self.refusal():
            raise TextError(refusal)
        _warn(self.changes, self.notices().values())

    def notices(self) -> dict[RemarkKind, str]:
        """What the remarks call for telling, by their kind."""
        found = remark_warnings(self.remarks, self.rows, self.words)
        if any(change.fate == "lower-cased" for change in self._changes.values()):
            found.pop("capitals", None)
        return found

    def refusal(self, so_far: "RunningLosses | None" = None) -> str | None:
        """Why the text cannot be used, or None. With `so_far`, these rows are a part of more."""
        if refusal := remark_refusal(self.remarks, self.words):
            return refusal
        if not self.normalized:
            return None
        lost = self.lost_letters()
        ways = _EXTEND if self.fold_letters else f"{_EXTEND}, or {_FOLD}"
        if foreign := [change for change in lost if change.language != ENGLISH]:
            return (
                f"The tokenizer lacks letters of {_languages(foreign)}: {_listed(foreign)}. "
                "Without them words change. If that is not the language, pass language= or "
                f"--language. Otherwise {ways}."
            )
        count, letters = sum(change.count for change in lost), self.letters
        allowed = MAX_LOST_LETTERS * letters
        if so_far is not None:
            count, letters = count + so_far.lost, letters + so_far.letters
            # A part can be over the limit by chance: allow two standard deviations, and one word.
            allowed = MAX_LOST_LETTERS * letters + 2 * math.sqrt(MAX_LOST_LETTERS * letters) + 2
        if lost and count > allowed:
            return (
                f"The tokenizer lacks {count:,} of {letters:,} letters, which is over "
                f"{MAX_LOST_LETTERS:.0%}: {_listed(lost)}. The text was read as English; if it is "
                f"not, pass language= or --language. To go on, {ways}."
            )
        unknown = [
            c for c in self.changes if c.fate == "unknown" and c.language in self.unsupported
        ]
        if digits := [change for change in unknown if change.character.isnumeric()]:
            return (
                f"The tokenizer lacks the digits {_listed(digits)}, and there are no rules for "
                f"numbers in {_languages(digits)}. Spell them out in the text, correct language=, "
                f"pass a normalizer= of your own, or {_EXTEND}."
            )
        return None

    def lost_letters(self) -> list[Change]:
        """The letters that are unknown, or were folded without being asked for."""
        asked = "folded" if self.fold_letters else None
        return [change for change in self.changes if change.loses_letter and change.fate != asked]


@dataclass
class RunningLosses:
    """Running counts over text that comes a batch at a time."""

    letters: int = 0
    lost: int = 0
    told: set[tuple[str, str]] = field(default_factory=set)

    def enforce(self, report: TextReport) -> None:
        """Judge one more batch, and warn of each character once. A refused one is not counted."""
        if refusal := report.refusal(self):
            raise TextError(refusal)
        self.letters += report.letters
        self.lost += sum(change.count for change in report.lost_letters())
        notices = {
            kind: say for kind, say in report.notices().items() if ("", kind) not in self.told
        }
        changes = [c for c in report.changes if (c.character, c.fate) not in self.told]
        _warn(changes, notices.values())
        self.told.update([(c.character, c.fate) for c in changes], [("", kind) for kind in notices])


# The name by which pickled frontends of the first release find it.
Tally = RunningLosses


def _warn(changes: list[Change], notices: Iterable[str]) -> None:
    for fate, message in _WARNINGS.items():
        if chosen := [change for change in changes if change.fate == fate]:
            warnings.warn(message.format(_listed(chosen)), TTSDataWarning, stacklevel=4)
    for notice in notices:
        warnings.warn(notice, TTSDataWarning, stacklevel=4)


def _languages(changes: Iterable[Change]) -> str:
    names = sorted({repr(change.language) for change in changes})
    return f"the language{'s' * (len(names) > 1)} {', '.join(names)}"


def _listed(changes: list[Change]) -> str:
    """As in: 'ü' as 'u' (3), 'ï' as 'i' (1), in LJ001, LJ004."""
    counts: Counter[str] = Counter()
    for change in changes:
        becomes = f" as {change.becomes!r}" if change.fate in ("folded", "merged") else ""
        counts[f"{change.character!r}{becomes}"] += change.count
    parts = [f"{name} ({count:,})" for name, count in counts.most_common(_LISTED)]
    if len(counts) > _LISTED:
        parts.append(f"{len(counts) - _LISTED:,} more that `ttsdata vocab report` lists")
    ids = list(dict.fromkeys(id for change in changes for id in change.ids))[:_EXAMPLES]
    return printable(", ".join(parts) + (f", for example in {', '.join(ids)}" if ids else ""))
