"""A report as one HTML file that loads nothing from elsewhere."""

from ttsdata.check.page.document import render

__all__ = ["render"]
