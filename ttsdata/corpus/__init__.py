"""Layouts on disk to one table, and back. Nothing here imports torch."""

from ttsdata.corpus.corpus import Corpus, Utterance
from ttsdata.corpus.export.exporting import Export, export_corpus
from ttsdata.corpus.reading import as_corpus, read_corpus, read_in_parts
from ttsdata.corpus.row import Problem
from ttsdata.corpus.rows.schema import PROBLEM_SCHEMA, SKIPPED_SCHEMA

__all__ = [
    "PROBLEM_SCHEMA",
    "SKIPPED_SCHEMA",
    "Corpus",
    "Export",
    "Problem",
    "Utterance",
    "as_corpus",
    "export_corpus",
    "read_corpus",
    "read_in_parts",
]
