"""The former home of `Normalizer`."""

from ttsdata.frontend.settings import Normalizer

__all__ = ["Normalizer"]
