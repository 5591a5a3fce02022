"""How rows become the tables of a corpus."""
