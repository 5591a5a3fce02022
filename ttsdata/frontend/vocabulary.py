"""A vocabulary for a new language: SpeechT5's with more letters, or one trained on the text."""

import io
import re
from collections.abc import Iterable, Iterator

import sentencepiece

from ttsdata.common.languages import base_language
from ttsdata.common.sound_notes import without_notes
from ttsdata.errors import TextError, UsageError
from ttsdata.frontend.frontend import TextFrontend
from ttsdata.frontend.report import TextReport
from ttsdata.frontend.scripts import alphabet, lower, sentence_mark
from ttsdata.frontend.spelling import normalizer_for, spell_out
from ttsdata.tokenizers import SpeechT5Tokenizer
from ttsdata.tokenizers.files import first_line

DEFAULT_SIZE = 1000

_ANY_ALPHABET = 200_000


def missing_characters(report: TextReport, languages: Iterable[str]) -> list[str]:
    """What a vocabulary must gain: what the corpus would lose, then its languages' alphabets."""
    lost = [
        change.character
        for change in report.changes
        if (change.fate in ("unknown", "merged") and len(change.character) == 1)
        or (change.fate == "folded" and not report.fold_letters)
        or (change.fate == "replaced" and sentence_mark(change.character))
    ]
    found = [*lost, *report.marks_in_words()]
    if not report.fold_letters:
        found += [c.swapcase() for c in lost if len(c.swapcase()) == 1]
        found += "".join(map(alphabet, languages))
    return list(dict.fromkeys(found))


def training_texts(
    rows: Iterable[tuple[str, str]], frontend: TextFrontend, marks: str
) -> Iterator[str]:
    """Spell out (text, language) rows for a vocabulary whose only digits and signs are `marks`."""

    def lacking(word: str) -> list[str]:
        return [character for character in word if character not in marks]

    for written, language in rows:
        text = written if frontend.normalizer is None else without_notes(written)
        if callable(frontend.normalizer):
            text = frontend.normalizer(text)
        elif frontend.normalizer == "auto" and (rules := normalizer_for(language)) is not None:
            text = spell_out(text, rules, lacking)[0]
        yield lower(text, base_language(language)) if frontend.lowercase else text


def train_vocabulary(
    texts: Iterable[str], kind: str, size: int | None, apart: list[str]
) -> SpeechT5Tokenizer:
    """A "char", "unigram" or "bpe" model with SpeechT5's special ids and every character.

    It has fewer than `size` pieces if the text does not hold so many. The characters
    `apart` are spared by the rules that turn "ʰ" into "h".
    """
    if kind == "char" and size is not None:
        raise UsageError("--size is for --type unigram or bpe. A char model has every character.")
    if size is None:
        size = _ANY_ALPHABET if kind == "char" else DEFAULT_SIZE
    if not 5 <= size <= _ANY_ALPHABET * 5:
        raise UsageError(f"--size must be from 5 to {_ANY_ALPHABET * 5:,}, not {size}.")
    model = io.BytesIO()
    try:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(texts),
            model_writer=model,
            model_type=kind,
            vocab_size=size,
            hard_vocab_limit=False,
            character_coverage=1.0,
            max_sentence_length=1 << 30,
            user_defined_symbols=apart,
            bos_id=0,
            pad_id=1,
            eos_id=2,
            unk_id=3,
            minloglevel=2,
        )
    except (RuntimeError, ValueError) as error:
        if needed := re.search(r"required_chars\. \d+ vs (\d+)", str(error)):
            raise UsageError(
                f"The text's characters alone take {needed[1]} pieces. Raise --size from {size}."
            ) from None
        raise TextError(f"SentencePiece cannot train on this text: {first_line(error)}") from error
    return SpeechT5Tokenizer(model.getvalue())
