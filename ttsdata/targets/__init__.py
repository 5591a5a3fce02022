"""What each trainer wants of its batches, in a file for each."""
