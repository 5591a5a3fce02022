"""What is noticed of whole texts and words, and what is then said to the user."""

from dataclasses import dataclass, field
from typing import Literal

from ttsdata.errors import printable

RemarkKind = Literal["doubt", "capitals", "marked word", "other script", "no phonemes"]

_EXAMPLES, _LONGEST_QUOTE = 3, 60
# Buckwalter has a sign in about a third of its words, and pinyin a digit in all.
_SOME_WORDS = 0.2
_ENOUGH_TO_WARN, _ENOUGH_TO_REFUSE = 4, 50


@dataclass
class Remark:
    """One kind of thing in one language: how often it was seen, and the first [id, quote] pairs."""

    kind: RemarkKind
    language: str
    count: int = 0
    examples: list[list[str]] = field(default_factory=list)
    #: The distinct digits and signs of marked words.
    marks: str = ""

    def add(self, count: int, examples: list[list[str]], marks: str) -> None:
        self.count += count
        self.examples += examples[: _EXAMPLES - len(self.examples)]
        self.marks = "".join(sorted({*self.marks, *marks}))


def remark_refusal(remarks: list[Remark], words: int) -> str | None:
    """Why the texts cannot be used, or None."""
    if (found := _total(remarks, "other script")).count:
        return (
            f"Text that is not in Latin letters would be read in English, in {_texts(found)}: "
            f"{_quoted(found)}. Pass language= or --language, and give the same language to a "
            'TextNormalizer if you use one. If English is meant, pass language="en".'
        )
    if (found := _total(remarks, "no phonemes")).count:
        faults = "; ".join(f"{id}: {fault}" if id else fault for id, fault in found.examples)
        return printable(f"There are no phonemes for {_texts(found)}. {faults}.")
    found = _total(remarks, "marked word")
    is_grave = found.count >= _ENOUGH_TO_REFUSE and found.count >= _SOME_WORDS * words
    return _marked_words(found, words) if is_grave else None


def remark_warnings(remarks: list[Remark], rows: int, words: int) -> dict[RemarkKind, str]:
    messages: dict[RemarkKind, str] = {}
    if marks_in_words(remarks, words):
        messages["marked word"] = _marked_words(_total(remarks, "marked word"), words)
    if (found := _total(remarks, "doubt")).count:
        messages["doubt"] = (
            f"The reading of {found.count:,} of {rows:,} texts is partly a guess, as of "
            f"{_quoted(found)}. `ttsdata check` lists them as uncertain_reading. Write them out "
            "as they are spoken, or leave them out with `ttsdata export --drop-flagged`."
        )
    if (found := _total(remarks, "capitals")).count > rows / 2:
        messages["capitals"] = (
            f"{found.count:,} of {rows:,} texts are in capitals, such as {_quoted(found)}. "
            "Pretrained models and eSpeak expect lower case or mixed case. Pass lowercase=True "
            "or --lowercase, or lowercase=False to keep the capitals."
        )
    return messages


def marks_in_words(remarks: list[Remark], words: int) -> str:
    """The digits and signs that are letters in this corpus, if it has such."""
    found = _total(remarks, "marked word")
    return found.marks if found.count >= max(_ENOUGH_TO_WARN, _SOME_WORDS * words) else ""


def _marked_words(found: Remark, words: int) -> str:
    return (
        f"{found.count:,} of {words:,} words have digits or signs inside ({found.marks}), such as "
        f"{_quoted(found)}. These look like tones, stress marks or letters, but the tokenizer "
        "lacks them, so they are spelled out or lost. To keep them, add them with `ttsdata vocab "
        "extend`, or use a PhonemeTokenizer. To spell them out, pass a TextNormalizer."
    )


def _total(remarks: list[Remark], kind: RemarkKind) -> Remark:
    total = Remark(kind, "")
    for remark in remarks:
        if remark.kind == kind:
            total.add(remark.count, remark.examples, remark.marks)
    return total


def _texts(remark: Remark) -> str:
    return f"{remark.count:,} text{'s' * (remark.count != 1)}"


def _quoted(remark: Remark) -> str:
    """As in: '3/4' in LJ001, '5s' in LJ004."""
    return printable(
        ", ".join(
            repr(quote[:_LONGEST_QUOTE] + "…" * (len(quote) > _LONGEST_QUOTE))
            + (f" in {id}" if id else "")
            for id, quote in remark.examples
        )
    )
