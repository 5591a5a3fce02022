"""The recognisers that are used when none is named."""

DEFAULT_RECOGNIZER = "facebook/wav2vec2-base-960h"
DEFAULT_WHISPER = "openai/whisper-small"
SECOND_RECOGNIZER = "openai/whisper-base"
