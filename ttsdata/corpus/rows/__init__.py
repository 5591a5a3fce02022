"""What a row is, what it means, and how rows become a table."""
