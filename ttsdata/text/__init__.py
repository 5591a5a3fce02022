"""Written text to spoken text."""

from ttsdata.text.normalizer import RULES_VERSION, TextNormalizer
from ttsdata.text.tags import base_language

__all__ = ["RULES_VERSION", "TextNormalizer", "base_language"]
