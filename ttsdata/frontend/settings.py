"""The choices that decide what a text becomes."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import yaml

from ttsdata.common.languages import check_language
from ttsdata.errors import UsageError, UsageTypeError
from ttsdata.text import TextNormalizer
from ttsdata.tokenizers import PhonemeTokenizer, Tokenizer

Normalizer = Literal["auto"] | TextNormalizer | Callable[[str], str] | None


class AssumedLanguage(str):
    """A language that neither the caller nor a clip stated: the default, or a saved one."""


ASSUMED_ENGLISH = AssumedLanguage("en")

# A saved config then says `language: null`, and so states no language when it is read again.
yaml.SafeDumper.add_representer(AssumedLanguage, lambda dumper, _: dumper.represent_none(None))


class TextSettings(NamedTuple):
    """A TextFrontend's options at one moment. The fields are named as in a saved folder."""

    tokenizer: Tokenizer
    normalizer: Normalizer = "auto"
    language: str = ASSUMED_ENGLISH
    fold_letters: bool = False
    lowercase: bool | None = None
    g2p: str | None = None

    @property
    def function(self) -> Callable[[str], str] | None:
        """The normaliser, if it is a user's code."""
        is_ours = type(self.normalizer) is TextNormalizer
        return self.normalizer if callable(self.normalizer) and not is_ours else None

    @property
    def has_phonemes(self) -> bool:
        """Whether the tokenizer is given phonemes, made here or written in the text."""
        return self.g2p is not None or isinstance(self.tokenizer, PhonemeTokenizer)

    @property
    def reads_words(self) -> bool:
        """Whether the written text is words, and not phonemes."""
        return self.g2p is not None or not isinstance(self.tokenizer, PhonemeTokenizer)

    def check(self) -> None:
        """Refuse a bad value, and options that do not go together."""
        is_function = callable(self.normalizer) and not isinstance(self.normalizer, type)
        is_function |= self.normalizer is str
        if not is_function and self.normalizer not in ("auto", None):
            raise UsageError(
                'normalizer must be "auto", None, a TextNormalizer or a function from text to '
                f"text, not {self.normalizer!r:.60}."
            )
        if self.fold_letters and self.normalizer is None:
            raise UsageError("normalizer=None changes no text, so it cannot fold letters.")
        if self.fold_letters and self.has_phonemes:
            raise UsageError("Phonemes are never folded. Leave fold_letters out.")
        if self.g2p and getattr(self.tokenizer, "separator", None):
            raise UsageError("eSpeak writes IPA with no separator, so the tokenizer can have none.")
        if not isinstance(self.lowercase, bool | None):
            raise UsageTypeError(f"lowercase is True, False or None, not {self.lowercase!r:.60}.")
        if self.g2p not in (None, "espeak", "piper", "matcha"):
            raise UsageError(f'g2p is "espeak", "piper", "matcha" or None, not {self.g2p!r:.60}.')
        check_language(self.language)
