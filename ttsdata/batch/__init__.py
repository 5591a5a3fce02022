"""Examples to padded, masked batches."""
