"""Write a corpus in another layout."""
