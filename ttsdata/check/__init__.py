"""Findings about a corpus, and their report."""

from ttsdata.check.checking import check_corpus
from ttsdata.check.findings import Finding
from ttsdata.check.report import CheckReport

Report = CheckReport  # its former name

__all__ = ["CheckReport", "Finding", "Report", "check_corpus"]
