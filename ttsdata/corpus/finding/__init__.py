"""Where a corpus's manifests and audio files are, on a disk or at a URL."""
