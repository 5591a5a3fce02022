"""The data modules and SpeechT5's recipes, which need Lightning, and speaking, which does not."""
