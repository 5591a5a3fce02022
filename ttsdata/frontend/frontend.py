"""TextFrontend: the one way from written text to ids, in training and in inference."""

import warnings
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from torch import Tensor

from ttsdata.errors import TTSDataWarning, UsageError
from ttsdata.frontend import saving
from ttsdata.frontend.loading import as_tokenizer
from ttsdata.frontend.reader import Normalizer, Reader, checked_rows, count_letters
from ttsdata.frontend.reading import Reading, check_columns, read_all, with_default
from ttsdata.frontend.report import ENGLISH, Tally
from ttsdata.text import TextNormalizer, base_language
from ttsdata.tokenizers import Tokenizer
from ttsdata.tokenizers.base import as_tensor, checked_text, checked_texts
from ttsdata.tokenizers.files import PathLike


class TextFrontend:
    """A tokenizer with its normaliser. No character becomes the unknown token in silence.

    Args:
        tokenizer: a Tokenizer, or what `load_tokenizer` takes. None is SpeechT5's.
        normalizer: "auto" spells out the digits and signs that the tokenizer lacks. A
            TextNormalizer or a function is applied to every text instead. After either, lacking
            punctuation is folded, and so are Latin letters in English. None changes nothing.
        language: of texts that name none. A TextNormalizer's own takes the place of "en".
        fold_letters: fold every lacking letter to ASCII, in any language and however many.
    """

    def __init__(
        self,
        tokenizer: Tokenizer | PathLike | None = None,
        *,
        normalizer: Normalizer = "auto",
        language: str = "en",
        fold_letters: bool = False,
    ) -> None:
        function = callable(normalizer) and not isinstance(normalizer, type)
        if not function and normalizer not in ("auto", None):
            raise UsageError(
                'normalizer must be "auto", None, a TextNormalizer or a function from text to '
                f"text, not {normalizer!r:.60}."
            )
        if fold_letters and normalizer is None:
            raise UsageError("normalizer=None changes no text, so it cannot fold letters.")
        if not base_language(language):
            raise UsageError(
                f'The language must be a tag such as "en" or "pt-BR", not {language!r}.'
            )
        if isinstance(normalizer, TextNormalizer) and language == ENGLISH:
            language = normalizer.language
        self.tokenizer = as_tokenizer(tokenizer)
        self.normalizer = normalizer
        self.language = language
        self.fold_letters = bool(fold_letters)
        self._tally = Tally()
        self._cached: tuple[tuple[Any, ...], Reader] | None = None

    def spoken(self, text: str, language: str | None = None) -> str:
        """The text as the tokenizer gets it. Warns of a loss, and refuses a grave one."""
        return self._judged([checked_text(text)], [language], [None], Tally())[0]

    def encode(self, text: str, language: str | None = None) -> Tensor:
        """int64 [L] for inference: the ids of `spoken`, without subword sampling."""
        return as_tensor(
            self.tokenizer.encode_rows([self.spoken(text, language)], sample=False).ids
        )

    def read(self, texts: Any, languages: Any = None, *, ids: Any = None) -> Reading:
        """Read a corpus, given as lists or Arrow arrays. Losses wait for `.report.enforce()`."""
        return read_all(self._reader(), texts, languages, ids, self.language)

    def read_batch(
        self,
        texts: Sequence[str],
        languages: Sequence[str | None] | None = None,
        *,
        ids: Sequence[str] | None = None,
    ) -> list[str]:
        """`spoken` for one batch of many. The share of lost letters is taken over all so far."""
        check_columns(texts, languages, ids)
        names = [f"row {row}" for row in range(len(texts))] if ids is None else ids
        return self._judged(checked_rows(texts, names), languages, names, self._tally)

    def batch_encode(
        self, spoken: Iterable[str], *, max_tokens: int | None = None, sample: bool = True
    ) -> tuple[Tensor, Tensor]:
        """int64 [B, L] ids and their bool mask, for text that has been read. Nothing is cut.

        A sampled segmentation longer than `max_tokens` gives way to the plain one.
        """
        texts, tokenizer = checked_texts(spoken), self.tokenizer
        rows = tokenizer._encode_rows(texts, sample)
        if sample and max_tokens is not None and rows.lengths.max(initial=0) > max_tokens:
            long = np.flatnonzero(rows.lengths > max_tokens).tolist()
            rows = rows.replaced(long, tokenizer._encode_rows([texts[row] for row in long], False))
        return rows.padded(tokenizer.pad_token_id, tokenizer._min_width)

    @property
    def fingerprint(self) -> str | None:
        """Changes with whatever alters `read`. None with a normaliser or tokenizer of your own."""
        return saving.fingerprint(self._parts())

    def save(self, folder: PathLike) -> None:
        """Write the tokenizer and the settings, beside whatever else the folder holds."""
        saving.save(self._parts(), folder)

    @classmethod
    def load(cls, folder: PathLike) -> Self:
        """Open what `save` wrote."""
        (tokenizer, normalizer, language, fold_letters), same_rules = saving.load(folder)
        if not same_rules:
            warnings.warn(
                f"{folder} was saved by a ttsdata with other rules for spelling text out. The ids "
                "are the same, but a few numbers or signs may now be read differently.",
                TTSDataWarning,
                stacklevel=2,
            )
        return cls(tokenizer, normalizer=normalizer, language=language, fold_letters=fold_letters)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_cached": None}

    def __repr__(self) -> str:
        return (
            f"TextFrontend({type(self.tokenizer).__name__}, normalizer={self.normalizer!r}, "
            f"language={self.language!r}, fold_letters={self.fold_letters})"
        )

    def _parts(self) -> saving.Parts:
        return saving.Parts(self.tokenizer, self.normalizer, self.language, self.fold_letters)

    def _reader(self) -> Reader:
        # Tokens can be added, and attributes set, after the first text was read.
        state = (*self._parts(), len(self.tokenizer))
        if self._cached is None or self._cached[0] != state:
            self._cached = state, Reader(self.tokenizer, self.normalizer, self.fold_letters)
        return self._cached[1]

    def _judged(
        self,
        texts: list[str],
        languages: Sequence[str | None] | None,
        ids: Sequence[str | None],
        tally: Tally,
    ) -> list[str]:
        reader, joined = self._reader(), "".join(texts)
        if reader.is_plain(texts, joined):
            tally.letters += count_letters(joined)
            return texts
        report = reader.new_report()
        lines = reader.read(texts, with_default(languages, self.language, len(texts)), ids, report)
        tally.enforce(report)
        return lines.texts
