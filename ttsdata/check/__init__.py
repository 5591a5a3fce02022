"""Findings about a corpus, and their report."""

from ttsdata.check.checking import check_corpus
from ttsdata.check.findings import Finding
from ttsdata.check.report import Report

__all__ = ["Finding", "Report", "check_corpus"]
