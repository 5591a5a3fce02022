"""Layouts on disk to one table. Nothing here imports torch."""

from ttsdata.corpus.corpus import Corpus, Utterance
from ttsdata.corpus.reading import as_corpus, read_corpus, read_in_parts
from ttsdata.corpus.row import Problem
from ttsdata.corpus.rows.schema import PROBLEM_SCHEMA, SKIPPED_SCHEMA

__all__ = [
    "PROBLEM_SCHEMA",
    "SKIPPED_SCHEMA",
    "Corpus",
    "Problem",
    "Utterance",
    "as_corpus",
    "read_corpus",
    "read_in_parts",
]
