"""A local page on which to hear a corpus's clips, and keep, drop or correct them."""
