"""Read the transcripts as training would, and find those that the model cannot take."""

import functools
import re
import string
from collections.abc import Iterator, Set
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from anyascii import anyascii
from numpy.typing import NDArray

from ttsdata.batch.spec import BatchSpec
from ttsdata.check.findings import Findings
from ttsdata.common.arrays import Mask, as_mask
from ttsdata.common.languages import base_language
from ttsdata.common.sound_notes import NOTE_MARKS, without_notes
from ttsdata.corpus.finding.recordings import reading_key
from ttsdata.frontend import SpokenTexts, TextFrontend
from ttsdata.frontend.scripts import is_letter
from ttsdata.frontend.settings import AssumedLanguage
from ttsdata.models.comparison import plain_words, spelled_out

_UNSAID = bytes(set(range(128)) - set((string.ascii_letters + string.digits).encode()))
_LISTED = 8
_LONGEST = 40
_STEP = 4096


@dataclass(frozen=True)
class Texts:
    """Each clip's length in spoken letters, and its language as an index into `languages`."""

    letters: NDArray[np.int32]
    language: NDArray[np.int32]
    languages: list[str]

    def language_of(self, row: int) -> str:
        return self.languages[int(self.language[row])]


def judge_texts(
    clips: pa.Table,
    frontend: TextFrontend,
    spec: BatchSpec,
    found: Findings,
    *,
    heard: Set[str] = frozenset(),
    num_workers: int | None = 0,
) -> Texts:
    spoken = frontend.read(
        clips["text"], clips["language"], ids=clips["id"], num_workers=num_workers
    )
    tags = clips["language"].fill_null(frontend.language).combine_chunks().dictionary_encode()
    bases = [base_language(tag) for tag in tags.dictionary.to_pylist()]
    languages = sorted(set(bases))
    codes = np.array([languages.index(base) for base in bases], np.int32)[tags.indices.to_numpy()]
    # The limits on speaking rate are for letters, and a digit among phonemes is a tone.
    words = clips["text"].combine_chunks() if frontend.g2p else spoken.texts
    if frontend.has_phonemes and not frontend.g2p:
        words = pc.replace_substring_regex(words, r"\pN", "")
    letters = np.fromiter(_count_letters(words, tags), np.int32, len(clips))
    texts = Texts(letters, codes, languages)
    tokens = spoken.tokens

    is_faulty = as_mask(pc.not_equal(spoken.faults, ""))
    found.add("unknown_characters", "error", is_faulty, lambda n: spoken.faults[n].as_py())
    is_blank = spoken.is_blank & ~is_faulty
    found.add("empty_text", "error", is_blank, lambda _: "nothing in the text can be spoken")
    is_wordless = ~spoken.is_blank & ~as_mask(pc.match_substring_regex(spoken.texts, r"[\pL\pN]"))
    found.add("empty_text", "warning", is_wordless, lambda _: "the text has no words")
    letters[is_blank | is_wordless] = 0
    found.add(
        "too_many_tokens",
        "error",
        tokens > spec.max_tokens,
        lambda n: f"the text makes {tokens[n]:,} tokens, and the model takes {spec.max_tokens:,}",
        tokens,
    )
    _unknown_characters(spoken, texts, is_faulty, found)
    _uncertain_readings(spoken, clips["id"], heard, found)
    stated = frontend.settings.language
    if not isinstance(stated, AssumedLanguage) and base_language(stated) not in languages:
        found.notes.append(
            f"The clips name their own language ({', '.join(languages[:_LISTED])}) and were "
            f"read in it, not in {stated!r}. A data module that is given a language reads every "
            "clip in that one."
        )
    return texts


def _count_letters(texts: pa.Array, tags: pa.Array) -> Iterator[int]:
    """Count each text in Latin letters, of which a second holds as many in any script."""
    has_digits = as_mask(pc.match_substring_regex(texts, r"\pN"))  # a byte tokenizer keeps them
    may_have_notes = as_mask(pc.match_substring_regex(texts, f"[{re.escape(NOTE_MARKS)}]"))
    for start in range(0, len(texts), _STEP):
        for row, text in enumerate(texts.slice(start, _STEP).to_pylist(), start):
            words = without_notes(text) if may_have_notes[row] else text
            if has_digits[row]:
                words = spelled_out(words, tags[row].as_py())
            latin = words if words.isascii() else "".join(map(_in_latin, words))
            yield len(latin.encode().translate(None, _UNSAID))


@functools.lru_cache(maxsize=1 << 14)
def _in_latin(character: str) -> str:
    return anyascii(character) if is_letter(character) or character.isdigit() else ""


def _unknown_characters(
    spoken: SpokenTexts, texts: Texts, is_faulty: Mask, found: Findings
) -> None:
    """Flag what the tokenizer lacks: as an error where training would refuse the corpus."""
    report = spoken.report
    refusals = {
        name: why for name in texts.languages if (why := report.in_language(name).refusal())
    }
    found.notes += refusals.values()
    folded = [c for c in report.changes if c.fate == "folded" and c.language not in refusals]
    if folded:
        listed = ", ".join(f"{c.character} as {c.becomes} ({c.count:,})" for c in folded[:_LISTED])
        more = f", and {len(folded) - _LISTED} more" if len(folded) > _LISTED else ""
        found.notes.append(f"Letters that the tokenizer lacks are folded: {listed}{more}.")

    merged = [f"{c.character!r} as {c.becomes!r}" for c in report.changes if c.fate == "merged"]
    if merged:
        found.notes.append(
            f"The tokenizer reads {', '.join(merged[:_LISTED])}. "
            "`ttsdata vocab extend` keeps them apart."
        )

    def message(row: int) -> str:
        lacking = spoken.unknown[row].as_py()
        if texts.language_of(row) in refusals and not report.fold_letters:
            lacking += spoken.folded[row].as_py()
        codes = [f"U+{ord(c):04X}" for c in lacking if not "!" <= c <= "~"][:_LISTED]
        listed = lacking if len(lacking) <= _LONGEST else f"{lacking[:_LONGEST]}…"
        return f"the tokenizer lacks {listed!r}" + (f" ({', '.join(codes)})" if codes else "")

    is_error = np.isin(texts.language, [texts.languages.index(name) for name in refusals])
    is_unknown = as_mask(pc.not_equal(spoken.unknown, ""))
    loses_words = as_mask(pc.match_substring_regex(spoken.unknown, r"[\pL\pM\pN]"))
    is_error &= loses_words | (as_mask(pc.not_equal(spoken.folded, "")) & (not report.fold_letters))
    counts = pc.utf8_length(spoken.unknown).to_numpy()
    found.add("unknown_characters", "error", is_error & ~is_faulty, message, counts)
    found.add("unknown_characters", "warning", is_unknown & ~is_error & ~is_faulty, message, counts)


def _uncertain_readings(
    spoken: SpokenTexts, ids: pa.ChunkedArray, heard: Set[str], found: Findings
) -> None:
    """Flag the normaliser's guesses, but for those that `segment` has `heard` to be right."""

    def message(row: int) -> str:
        doubts = ", ".join(f"{d!r:.40}" for d in spoken.doubts[row].as_py().split("\n")[:_LISTED])
        return f"the reading of {doubts} is a guess: {spoken.texts[row].as_py()!r:.200}"

    is_doubted = as_mask(pc.not_equal(spoken.doubts, "")).copy()
    for row in np.flatnonzero(is_doubted).tolist() if heard else ():
        letters = "".join(plain_words(spoken.texts[row].as_py()))
        is_doubted[row] = reading_key(ids[row].as_py(), letters) not in heard
    counts = pc.count_substring(spoken.doubts, "\n").to_numpy()
    found.add("uncertain_reading", "warning", is_doubted, message, counts)
    notices = spoken.report.notices()
    if "marked word" in notices:
        found.add_trait("uncertain_reading", notices["marked word"])
    if "capitals" in notices:
        found.notes.append(notices["capitals"])
