"""A vocabulary for a new language: SpeechT5's with more letters, or one trained on the text."""

import io
import re
from collections.abc import Iterable, Iterator

import sentencepiece

from ttsdata.errors import TextError, UsageError
from ttsdata.frontend.report import TextReport
from ttsdata.frontend.settings import Normalizer
from ttsdata.frontend.spelling import normalizer_for
from ttsdata.tokenizers import SpeechT5Tokenizer
from ttsdata.tokenizers.files import first_line

DEFAULT_SIZE = 1000

_ANY_ALPHABET = 200_000


def missing_characters(report: TextReport) -> list[str]:
    """What a vocabulary must gain for nothing to be lost, the most frequent first."""
    return list(
        dict.fromkeys(
            change.character
            for change in report.changes
            if (change.fate == "unknown" and len(change.character) == 1)
            or (change.fate == "folded" and not report.fold_letters)
        )
    )


def training_texts(rows: Iterable[tuple[str, str]], normalizer: Normalizer) -> Iterator[str]:
    """(text, language) as it is spoken. A vocabulary without digits has "auto" spell them out."""
    for text, language in rows:
        if callable(normalizer):
            yield normalizer(text)
        elif normalizer == "auto" and (rules := normalizer_for(language)) is not None:
            yield rules.spell_out(text)
        else:
            yield text


def train_vocabulary(texts: Iterable[str], kind: str, size: int | None) -> SpeechT5Tokenizer:
    """A "char", "unigram" or "bpe" model with SpeechT5's special ids and every character.

    It has fewer than `size` pieces if the text does not hold so many.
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
