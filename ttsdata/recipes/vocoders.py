"""The vocoder that a name means."""

import os
from typing import Any

from ttsdata.audio.griffin_lim import GriffinLim
from ttsdata.errors import UsageError
from ttsdata.recipes.models import load_vocoder
from ttsdata.recipes.names import GRIFFIN_LIM


def vocoder_named(name: str | os.PathLike[str]) -> Any:
    """A module from SpeechT5's spectrogram to samples: Griffin-Lim, or a `SpeechT5HifiGan`."""
    if name == GRIFFIN_LIM:
        return GriffinLim()
    try:
        return load_vocoder(os.fspath(name))
    except UsageError as error:
        raise type(error)(
            f"{error}\nThe vocoder {GRIFFIN_LIM} needs no download. Give that name as the vocoder, "
            f"as in `ttsdata speak --vocoder {GRIFFIN_LIM}` or `ttsdata fit --model.vocoder "
            f"{GRIFFIN_LIM}`."
        ) from error
