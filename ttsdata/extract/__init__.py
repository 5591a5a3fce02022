"""What is computed once from each clip: the interface, and a file for each of ours."""

from ttsdata.extract.extractor import Extractor, ExtractorInput, ExtraLayout

__all__ = ["ExtraLayout", "Extractor", "ExtractorInput"]
