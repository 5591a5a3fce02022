"""All that needs Lightning: the data modules, SpeechT5's recipes, and speaking."""
