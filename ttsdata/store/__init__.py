"""Compute features and speaker vectors once, keep them safe, map them back."""
