"""What became of the characters that a tokenizer lacks, and whether that can be accepted."""

import dataclasses
import math
import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from ttsdata.errors import TextError, TTSDataWarning, printable

Fate = Literal["spelled out", "replaced", "lower-cased", "dropped", "folded", "unknown"]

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
class Report:
    """The changes made to some rows, out of `letters` letters in all.

    Without a normaliser (`normalized` is False) every loss is a warning.
    `unsupported` are the languages whose numbers could not be spelled out.
    """

    normalized: bool = True
    fold_letters: bool = False
    letters: int = 0
    unsupported: list[str] = field(default_factory=list)
    _changes: dict[tuple[str, Fate, str], Change] = field(default_factory=dict)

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

    def to_dict(self) -> dict[str, Any]:
        """As JSON's types."""
        content = {key: value for key, value in vars(self).items() if key != "_changes"}
        return content | {"changes": [dataclasses.asdict(change) for change in self.changes]}

    @classmethod
    def from_dict(cls, content: Mapping[str, Any]) -> Self:
        changes = [Change(**change) for change in content["changes"]]
        options = {key: value for key, value in content.items() if key != "changes"}
        return cls(**options, _changes={(c.character, c.fate, c.language): c for c in changes})

    def enforce(self) -> None:
        """Raise TextError if too much is lost, and otherwise warn of what is."""
        if refusal := self.refusal():
            raise TextError(refusal)
        _warn(self.changes)

    def refusal(self, so_far: "Tally | None" = None) -> str | None:
        """Why the text cannot be used, or None. With `so_far`, these rows are a part of more."""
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
class Tally:
    """Running counts over text that comes a batch at a time."""

    letters: int = 0
    lost: int = 0
    _told: set[tuple[str, Fate]] = field(default_factory=set)

    def enforce(self, report: Report) -> None:
        """Judge one more batch, and warn of each character once. A refused one is not counted."""
        if refusal := report.refusal(self):
            raise TextError(refusal)
        self.letters += report.letters
        self.lost += sum(change.count for change in report.lost_letters())
        _warn([c for c in report.changes if (c.character, c.fate) not in self._told])
        self._told.update((change.character, change.fate) for change in report.changes)


def is_letter(character: str) -> bool:
    """Marks count, since in many scripts they are the vowels."""
    return len(character) == 1 and unicodedata.category(character)[0] in "LM"


def _warn(changes: list[Change]) -> None:
    for fate, message in _WARNINGS.items():
        if chosen := [change for change in changes if change.fate == fate]:
            warnings.warn(message.format(_listed(chosen)), TTSDataWarning, stacklevel=4)


def _languages(changes: Iterable[Change]) -> str:
    names = sorted({repr(change.language) for change in changes})
    return f"the language{'s' * (len(names) > 1)} {', '.join(names)}"


def _listed(changes: list[Change]) -> str:
    """As in: 'ü' as 'u' (3), 'ï' as 'i' (1), in LJ001, LJ004."""
    counts: Counter[str] = Counter()
    for change in changes:
        becomes = f" as {change.becomes!r}" if change.fate == "folded" else ""
        counts[f"{change.character!r}{becomes}"] += change.count
    parts = [f"{name} ({count:,})" for name, count in counts.most_common(_LISTED)]
    if len(counts) > _LISTED:
        parts.append(f"{len(counts) - _LISTED:,} more that `ttsdata vocab report` lists")
    ids = list(dict.fromkeys(id for change in changes for id in change.ids))[:_EXAMPLES]
    return printable(", ".join(parts) + (f", for example in {', '.join(ids)}" if ids else ""))
