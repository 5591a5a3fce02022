"""Written text to spoken text."""

from ttsdata.text.normalizer import RULES_VERSION, TextNormalizer

__all__ = ["RULES_VERSION", "TextNormalizer"]
