"""TextNormalizer."""

import re

from ttsdata.errors import UsageError
from ttsdata.text.tags import base_language

RULES_VERSION = 1


class TextNormalizer:
    def __init__(self, language: str = "en", *, replacements: dict[str, str] | None = None) -> None:
        from unicode_rbnf import RbnfEngine

        self.language = language
        self.replacements = dict(replacements or {})
        if base_language(language) not in RbnfEngine.get_supported_languages():
            raise UsageError(f"No rules for the language {language!r}.")
        self._engine = RbnfEngine.for_language(base_language(language))

    def __call__(self, text: str) -> str:
        return self.spell_out(text)

    def spell_out(self, text: str) -> str:
        for written, spoken in self.replacements.items():
            text = text.replace(written, spoken)
        text = re.sub(r"£([\d,]*\d)", r"\1 pounds", text).replace("&", "and")
        return re.sub(r"\d{1,12}", lambda m: self._engine.format_number(int(m[0])).text, text)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TextNormalizer) and (self.language, self.replacements) == (
            other.language,
            other.replacements,
        )
