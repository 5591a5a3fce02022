"""The former home of these names."""

from ttsdata.frontend.settings import Normalizer
from ttsdata.frontend.spelling import normalizer_for

__all__ = ["Normalizer", "normalizer_for"]
