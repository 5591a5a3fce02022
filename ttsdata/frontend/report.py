"""What became of the characters that a tokenizer lacks, and whether that can be accepted."""

import dataclasses
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from ttsdata.errors import TextError, printable, shortened, warn
from ttsdata.frontend.scripts import is_letter
from ttsdata.tokenizers import Tokenizer

Fate = Literal["spelled out", "replaced", "lower-cased", "dropped", "merged", "folded", "unknown"]
RemarkKind = Literal["doubt", "capitals", "marked word", "other script", "no phonemes"]

ENGLISH = "en"
MAX_LOST_LETTERS = 0.01

_EXAMPLES = 3
_LISTED = 12
# Buckwalter has a sign in about a third of its words, and pinyin a digit in all.
_MARKED_SHARE = 0.2
_MARKED_TO_WARN = 4
_MARKED_TO_REFUSE = 50
_FOLD = "fold them to plain letters with TextFrontend(fold_letters=True) or --fold-letters"
_WARNINGS: dict[Fate, str] = {
    "unknown": "The tokenizer lacks these, so they become its unknown token and go unspoken: {}. "
    "Correct the text, give them a reading with TextNormalizer(replacements=...), or {extend}.",
    "folded": "Folded letters that the tokenizer lacks: {}. If the text is not English, pass "
    "language=. To keep them, {extend}.",
    "merged": "The tokenizer gives these no id of their own, and reads them as others: {}. "
    "To keep them apart, {extend}.",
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


@dataclass
class Remark:
    """Something noticed of texts or words in one language, with the first [id, quote] pairs."""

    kind: RemarkKind
    language: str
    count: int = 0
    examples: list[list[str]] = field(default_factory=list)
    #: The distinct digits and signs of marked words.
    marks: str = ""

    def add(self, later: "Remark") -> None:
        self.count += later.count
        self.examples += later.examples[: _EXAMPLES - len(self.examples)]
        self.marks = "".join(sorted({*self.marks, *later.marks}))

    @property
    def texts(self) -> str:
        return "1 text" if self.count == 1 else f"{self.count:,} texts"

    @property
    def quoted(self) -> str:
        """The examples, as in: '3/4' in LJ001, '5s' in LJ004."""
        quotes = [repr(shortened(quote, 60)) + (id and f" in {id}") for id, quote in self.examples]
        return printable(", ".join(quotes))


@dataclass
class RunningLosses:
    """Running counts over text that comes a batch at a time."""

    letters: int = 0
    lost: int = 0
    #: What has been warned of: a kind of remark, or a character with its fate.
    told: set[RemarkKind | tuple[str, Fate]] = field(default_factory=set)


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
    #: How to keep lacking characters, for messages.
    extend: str = Tokenizer.how_to_extend

    @property
    def changes(self) -> list[Change]:
        """The most frequent first."""
        return sorted(self._changes.values(), key=lambda c: (-c.count, c.character, c.language))

    def add_change(self, change: Change) -> None:
        key = (change.character, change.fate, change.language)
        if key not in self._changes:
            self._changes[key] = dataclasses.replace(change, count=0, ids=[])
        total = self._changes[key]
        total.count += change.count
        if len(total.ids) < _EXAMPLES:
            total.ids = list(dict.fromkeys(total.ids + change.ids))[:_EXAMPLES]

    def add_remark(self, remark: Remark) -> None:
        for total in self.remarks:
            if total.kind == remark.kind and total.language == remark.language:
                total.add(remark)
                return
        self.remarks.append(remark)

    def merge(self, later: "TextReport") -> None:
        """Add the report of the rows that follow these."""
        self.letters += later.letters
        self.rows += later.rows
        self.words += later.words
        self.unsupported = list(dict.fromkeys(self.unsupported + later.unsupported))
        for change in later.changes:
            self.add_change(change)
        for remark in later.remarks:
            self.add_remark(remark)

    def in_language(self, language: str) -> Self:
        """The changes and remarks of one language, against the totals of all."""
        changes = {key: c for key, c in self._changes.items() if c.language == language}
        remarks = [remark for remark in self.remarks if remark.language == language]
        return dataclasses.replace(self, _changes=changes, remarks=remarks)

    def to_dict(self) -> dict[str, Any]:
        """The report as JSON's types, for `from_dict`."""
        content = dataclasses.asdict(self)
        del content["_changes"]
        return content | {"changes": list(map(dataclasses.asdict, self.changes))}

    @classmethod
    def from_dict(cls, content: Mapping[str, Any]) -> Self:
        fields = dict(content)
        fields["remarks"] = [Remark(**remark) for remark in fields["remarks"]]
        changes = [Change(**change) for change in fields.pop("changes")]
        return cls(**fields, _changes={(c.character, c.fate, c.language): c for c in changes})

    def enforce(self, so_far: RunningLosses | None = None) -> None:
        """Raise TextError if too much is lost, and otherwise warn of what is lost or guessed.

        With `so_far`, these rows are one batch of many: unless they are refused they are counted
        there, and nothing is warned of twice.
        """
        if refusal := self.refusal(so_far):
            raise TextError(refusal)
        so_far = so_far or RunningLosses()
        so_far.letters += self.letters
        so_far.lost += sum(change.count for change in self.lost_letters())
        changes = [c for c in self.changes if (c.character, c.fate) not in so_far.told]
        for fate, message in _WARNINGS.items():
            if chosen := [change for change in changes if change.fate == fate]:
                warn(message.format(_listed(chosen), extend=self.extend))
        notices = {kind: text for kind, text in self.notices().items() if kind not in so_far.told}
        for notice in notices.values():
            warn(notice)
        so_far.told.update(notices, [(change.character, change.fate) for change in changes])

    def notices(self) -> dict[RemarkKind, str]:
        """The warnings that the remarks call for, by their kind."""
        messages: dict[RemarkKind, str] = {}
        if self.marks_in_words():
            messages["marked word"] = self._marked_words_message()
        doubts = self._total("doubt")
        if doubts.count:
            messages["doubt"] = (
                f"The reading of {doubts.count:,} of {self.rows:,} texts is partly a guess, "
                f"such as {doubts.quoted}. Write them out as they are spoken. Given the same "
                "tokenizer and language, `ttsdata check` lists them as uncertain_reading, and "
                "`ttsdata export --drop-flagged` leaves them out."
            )
        capitals = self._total("capitals")
        was_lowered = any(change.fate == "lower-cased" for change in self._changes.values())
        if capitals.count > self.rows / 2 and not was_lowered:
            messages["capitals"] = (
                f"{capitals.count:,} of {self.rows:,} texts are in capitals, such as "
                f"{capitals.quoted}. Pretrained models and eSpeak expect lower case or mixed case. "
                "Pass lowercase=True or --lowercase, or lowercase=False to keep the capitals."
            )
        return messages

    def refusal(self, so_far: RunningLosses | None = None) -> str | None:
        """Why the text cannot be used, or None. With `so_far`, these rows are a part of more."""
        if refusal := self.script_refusal():
            return refusal
        unread = self._total("no phonemes")
        if unread.count:
            faults = "; ".join(f"{id}: {fault}" if id else fault for id, fault in unread.examples)
            return printable(f"There are no phonemes for {unread.texts}. {faults}.")
        if self.marks_in_words(at_least=_MARKED_TO_REFUSE):
            return self._marked_words_message()
        return self._loss_refusal(so_far) if self.normalized else None

    def script_refusal(self) -> str | None:
        """The refusal of text in another script whose language is not named, or None."""
        found = self._total("other script")
        if not found.count:
            return None
        return (
            f"Text that is not in Latin letters would be read in English, in {found.texts}: "
            f"{found.quoted}. Pass language= or --language, and give the same language to a "
            'TextNormalizer if you use one. If English is meant, pass language="en".'
        )

    def marks_in_words(self, at_least: int = _MARKED_TO_WARN) -> str:
        """The digits and signs that serve as letters, if `at_least` words and a fifth have them."""
        found = self._total("marked word")
        return found.marks if found.count >= max(at_least, _MARKED_SHARE * self.words) else ""

    def lost_letters(self) -> list[Change]:
        """The letters that are unknown, or were folded without being asked for."""
        fates = ("unknown",) if self.fold_letters else ("unknown", "folded")
        return [c for c in self.changes if c.fate in fates and is_letter(c.character)]

    def _loss_refusal(self, so_far: RunningLosses | None) -> str | None:
        lost = self.lost_letters()
        ways = self.extend if self.fold_letters else f"{self.extend}, or {_FOLD}"
        if foreign := [change for change in lost if change.language != ENGLISH]:
            return (
                f"The tokenizer lacks letters of {_languages(foreign)}: {_listed(foreign)}. "
                "Without them words change. If that is not the language, pass language= or "
                f"--language. Otherwise {ways}."
            )
        count = sum(change.count for change in lost)
        letters = self.letters
        allowed = MAX_LOST_LETTERS * letters
        if so_far is not None:
            count += so_far.lost
            letters += so_far.letters
            # A part can be over the limit by chance: allow two standard deviations, and one word.
            allowed = MAX_LOST_LETTERS * letters + 2 * math.sqrt(MAX_LOST_LETTERS * letters) + 2
        if lost and count > allowed:
            return (
                f"The tokenizer lacks {count:,} of {letters:,} letters, which is over "
                f"{MAX_LOST_LETTERS:.0%}: {_listed(lost)}. The text was read as English; if it is "
                f"not, pass language= or --language. To go on, {ways}."
            )
        digits = [c for c in self.changes if c.fate == "unknown" and c.character.isnumeric()]
        digits = [change for change in digits if change.language in self.unsupported]
        if digits:
            return (
                f"The tokenizer lacks the digits {_listed(digits)}, and there are no rules for "
                f"numbers in {_languages(digits)}. Spell them out in the text, correct language=, "
                f"pass a normalizer= of your own, or {self.extend}."
            )
        return None

    def _marked_words_message(self) -> str:
        found = self._total("marked word")
        return (
            f"{found.count:,} of {self.words:,} words have digits or signs inside ({found.marks}), "
            f"such as {found.quoted}. These look like tones, stress marks or letters, but the "
            "tokenizer lacks them, so they are spelled out or lost. To keep them, add them with "
            "`ttsdata vocab extend`, or use a PhonemeTokenizer. To spell them out, pass a "
            "TextNormalizer."
        )

    def _total(self, kind: RemarkKind) -> Remark:
        """The remarks of one kind, over all languages."""
        total = Remark(kind, language="")
        for remark in self.remarks:
            if remark.kind == kind:
                total.add(remark)
        return total


def _languages(changes: Iterable[Change]) -> str:
    names = sorted({repr(change.language) for change in changes})
    return f"the language {names[0]}" if len(names) == 1 else f"the languages {', '.join(names)}"


def _listed(changes: list[Change]) -> str:
    """The changes for a message, as in: 'ü' as 'u' (3), 'ï' as 'i' (1), in LJ001, LJ004."""
    counts: Counter[str] = Counter()
    for change in changes:
        becomes = f" as {change.becomes!r}" if change.fate in ("folded", "merged") else ""
        counts[f"{change.character!r}{becomes}"] += change.count
    parts = [f"{name} ({count:,})" for name, count in counts.most_common(_LISTED)]
    if len(counts) > _LISTED:
        parts.append(f"{len(counts) - _LISTED:,} more that `ttsdata vocab report` lists")
    ids = list(dict.fromkeys(id for change in changes for id in change.ids))[:_EXAMPLES]
    return printable(", ".join(parts) + (f", for example in {', '.join(ids)}" if ids else ""))
