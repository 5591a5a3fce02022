"""Long recordings to a corpus of slices."""

from ttsdata.segment.pipeline import segment_recordings

__all__ = ["segment_recordings"]
