"""Hold a store's spectrogram and cleaning against those that a caller gives."""

from typing import Any

from ttsdata.audio.clean import Cleaning
from ttsdata.audio.mel import LogMel
from ttsdata.errors import UsageError
from ttsdata.store.store import Store


def check_same_settings(
    store: Store, mel: LogMel | None, cleaning: Cleaning | None, *, advice: str
) -> None:
    """None agrees with any. The message names only the settings that differ."""
    for name, given, own in (("mel", mel, store.mel), ("cleaning", cleaning, store.cleaning)):
        if given is not None and given.settings != own.settings:
            raise UsageError(
                f"The store at {store.path} was prepared with {name} "
                f"{_unlike(own.settings, given.settings)}, not "
                f"{_unlike(given.settings, own.settings)}. Leave {name}= out, or {advice}"
            )


def _unlike(settings: dict[str, Any], others: dict[str, Any]) -> str:
    """A cleaning lists only what is on, so it may differ just by what it lacks."""
    differing = [name for name, value in settings.items() if others.get(name, ...) != value]
    return ", ".join(f"{name}={settings[name]!r}" for name in differing or settings) or "off"
