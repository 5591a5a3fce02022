"""Decide by itself what is certain about a corpus, and leave the rest for review."""
