"""A tokenizer with its normaliser: what it would lose, token lengths, saving and loading."""

from ttsdata.frontend.frontend import TextFrontend
from ttsdata.frontend.loading import load_tokenizer
from ttsdata.frontend.reading import Reading
from ttsdata.frontend.report import Change, Report

__all__ = ["Change", "Reading", "Report", "TextFrontend", "load_tokenizer"]
