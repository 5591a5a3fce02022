"""From any source to one table of clips, its splits, and a dataset over it."""
