"""Where a corpus's audio files are, on a disk or at a URL."""
