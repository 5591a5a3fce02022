"""The vocoder that a name means."""

import os
from typing import Any

from ttsdata.audio.griffin_lim import GriffinLim
from ttsdata.errors import UsageError
from ttsdata.training.models import load_pretrained
from ttsdata.training.names import GRIFFIN_LIM


def vocoder_named(name: str | os.PathLike[str]) -> Any:
    """A module from SpeechT5's spectrogram to samples: Griffin-Lim, or a `SpeechT5HifiGan`."""
    if name == GRIFFIN_LIM:
        return GriffinLim()
    try:
        return _load_hifigan(os.fspath(name))
    except UsageError as error:
        raise type(error)(
            f"{error}\nThe vocoder {GRIFFIN_LIM} needs no download. Give that name as the vocoder, "
            f"as in `ttsdata speak --vocoder {GRIFFIN_LIM}` or `ttsdata fit --model.vocoder "
            f"{GRIFFIN_LIM}`."
        ) from error


def _load_hifigan(source: str) -> Any:
    vocoder, loaded = load_pretrained("SpeechT5HifiGan", source, output_loading_info=True)
    if loaded["missing_keys"]:
        raise UsageError(f"{source} is no SpeechT5HifiGan, such as microsoft/speecht5_hifigan.")
    return vocoder
