"""Long recordings to a corpus of slices."""

from ttsdata.segment.segmenting import segment_recordings

__all__ = ["segment_recordings"]
