"""Write a corpus in another layout, or as a trainer's own scripts read it."""

from ttsdata.export.exporting import export_corpus
from ttsdata.export.writer import Export

__all__ = ["Export", "export_corpus"]
