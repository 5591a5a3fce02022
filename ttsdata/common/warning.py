"""Tell the user of something that was skipped or changed."""

import warnings

from ttsdata.errors import TTSDataWarning


def warn(message: str) -> None:
    warnings.warn(message, TTSDataWarning, stacklevel=3)
