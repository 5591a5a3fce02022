"""Long recordings to a corpus of slices."""
