"""From written text to ids: a tokenizer with its normaliser, its phonemiser and their settings."""

from ttsdata.frontend.frontend import TextFrontend, as_frontend
from ttsdata.frontend.report import Change, TextReport
from ttsdata.frontend.settings import ASSUMED_ENGLISH, Normalizer
from ttsdata.frontend.spelling import normalizer_for
from ttsdata.frontend.spoken_texts import SpokenTexts, languages_by_count
from ttsdata.frontend.tokenizer_lookup import load_tokenizer, saved_folder

__all__ = [
    "ASSUMED_ENGLISH",
    "Change",
    "Normalizer",
    "SpokenTexts",
    "TextFrontend",
    "TextReport",
    "as_frontend",
    "languages_by_count",
    "load_tokenizer",
    "normalizer_for",
    "saved_folder",
]
