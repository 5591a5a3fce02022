"""Findings about a corpus, and their report."""

from ttsdata.check.findings import Finding
from ttsdata.check.pipeline import check_corpus
from ttsdata.check.report import CheckReport

__all__ = ["CheckReport", "Finding", "check_corpus"]
