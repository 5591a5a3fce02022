"""A frontend as a folder: its tokenizer's files, and one JSON file of settings."""

import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ttsdata import tokenizers
from ttsdata.errors import PathError, TextError, TTSDataWarning, UsageError, require
from ttsdata.frontend.converter import CONVERTER_VERSION
from ttsdata.frontend.settings import AssumedLanguage, Normalizer, TextSettings
from ttsdata.text import RULES_VERSION, TextNormalizer
from ttsdata.tokenizers import Tokenizer
from ttsdata.tokenizers.files import (
    PathLike,
    is_hub_id,
    json_bytes,
    pretrained_file,
    read_json,
    write_files,
)
from ttsdata.tokenizers.speecht5_folder import MODEL_FILE

SETTINGS_FILE = "text_frontend.json"
# Version 2 added lowercase, g2p, and the note that a function is needed.
FORMAT_VERSION = 2
SHORT_NAMES: dict[str, Callable[[], Tokenizer]] = {
    "speecht5": tokenizers.SpeechT5Tokenizer,
    "byte": tokenizers.ByteTokenizer,
    "phonemes": tokenizers.PhonemeTokenizer,
    "ipa": tokenizers.PhonemeTokenizer,
}

_CLASSES: dict[str, type[Tokenizer]] = {
    name: getattr(tokenizers, name) for name in tokenizers.__all__ if name != "Tokenizer"
}


def saved_folder(name: object) -> Path | None:
    """The folder of saved text settings that `name` stands for as a tokenizer, if any."""
    if not isinstance(name, str | os.PathLike) or not os.fspath(name):
        return None
    if isinstance(name, str) and name.lower() in SHORT_NAMES:
        return None
    if is_hub_id(name) and pretrained_file(name, SETTINGS_FILE):
        hub = require("huggingface_hub", extra="train", purpose=f"Fetching {name}")
        return Path(hub.snapshot_download(name, allow_patterns=["*.json", "*.model", "*.txt"]))
    path = Path(os.path.expanduser(name))
    if path.name in (SETTINGS_FILE, MODEL_FILE, "tokenizer_config.json"):
        path = path.parent
    return path if os.path.isfile(path / SETTINGS_FILE) else None


def is_ours(tokenizer: Tokenizer) -> bool:
    """Whether its saved files describe all that it does."""
    return type(tokenizer) in _CLASSES.values()


def save(settings: TextSettings, folder: PathLike) -> None:
    if not is_ours(settings.tokenizer):
        raise UsageError(
            f"{type(settings.tokenizer)!r:.80} is code, which a folder cannot hold. A frontend is "
            "saved with one of ttsdata's own tokenizers."
        )
    options, files = settings.tokenizer._saved()
    write_files(folder, {**files, SETTINGS_FILE: json_bytes(as_json(settings, options))})


def as_json(settings: TextSettings, tokenizer_options: dict[str, Any]) -> dict[str, Any]:
    normalizer: Any = settings.normalizer
    if (function := settings.function) is not None:
        normalizer = {"function": getattr(function, "__qualname__", type(function).__qualname__)}
    elif isinstance(normalizer, TextNormalizer):
        normalizer = {"language": normalizer.language, "replacements": normalizer.replacements}
    return settings._asdict() | {
        "format_version": FORMAT_VERSION,
        "tokenizer": {"class": type(settings.tokenizer).__name__, "options": tokenizer_options},
        "normalizer": normalizer,
        "rules": [RULES_VERSION, CONVERTER_VERSION],
    }


def load_saved_tokenizer(folder: Path) -> Tokenizer:
    file = folder / SETTINGS_FILE
    content = _read(file)
    try:
        saved = content["tokenizer"]
        return _CLASSES[saved["class"]]._load(folder, saved["options"])
    except (KeyError, TypeError) as error:
        raise _damaged(file, error) from None


def differences(folder: Path, settings: TextSettings) -> list[str]:
    """Where `settings` read text otherwise than those saved in the folder."""
    saved, now = _read(folder / SETTINGS_FILE), as_json(settings, {})
    found = [
        f"{name}={saved.get(name)!r:.60}, not {now[name]!r:.60}"
        for name in ("normalizer", "fold_letters", "lowercase", "g2p")
        if (saved.get(name) or None) != (now[name] or None)
    ]
    old, new = load_saved_tokenizer(folder), settings.tokenizer
    shared = range(min(old.vocab_size, new.vocab_size))
    return found + ["another vocabulary"] * (old.pieces(shared) != new.pieces(shared))


def load(folder: Path, given: Normalizer) -> TextSettings:
    """The saved settings. `given` is the caller's normaliser, which a saved function needs."""
    tokenizer, content = load_saved_tokenizer(folder), _read(folder / SETTINGS_FILE)
    try:
        normalizer, rules = content["normalizer"], content["rules"]
        if isinstance(normalizer, dict) and "function" in normalizer:
            if given == "auto":
                raise UsageError(
                    f"{folder} was saved with the function {normalizer['function']!r:.80} as its "
                    "normaliser, and a folder holds no code. Pass the same function as "
                    "normalizer=, in Python. For text that is spelled out already, `str` will do."
                )
            normalizer = None
        elif isinstance(normalizer, dict):
            language = AssumedLanguage(normalizer["language"])
            normalizer = TextNormalizer(language, replacements=normalizer["replacements"])
        settings = TextSettings(
            tokenizer,
            normalizer,
            AssumedLanguage(content["language"]),
            content["fold_letters"],
            content.get("lowercase"),
            content.get("g2p"),
        )
    except (KeyError, TypeError) as error:
        raise _damaged(folder / SETTINGS_FILE, error) from None
    if normalizer is not None and rules != [RULES_VERSION, CONVERTER_VERSION]:
        warnings.warn(
            f"{folder} was saved by a ttsdata with other rules for spelling text out. The ids "
            "are the same, but a few numbers or signs may now be read differently.",
            TTSDataWarning,
            stacklevel=4,
        )
    return settings


def check_saved(folder: PathLike) -> None:
    if not (file := Path(folder).expanduser() / SETTINGS_FILE).is_file():
        raise PathError(
            f"There is no {file}. Give a folder that TextFrontend.save wrote, or for a tokenizer "
            "alone call TextFrontend(path)."
        )


def _read(file: Path) -> dict[str, Any]:
    content = read_json(file)
    if (version := content.get("format_version")) not in range(1, FORMAT_VERSION + 1):
        raise TextError(
            f"{file} has format version {version!r}, and this ttsdata reads 1 to "
            f"{FORMAT_VERSION}. If it is newer, upgrade ttsdata."
        )
    return content


def _damaged(file: Path, error: Exception) -> TextError:
    return TextError(f"{file} is damaged ({error!r}). Save the frontend again.")
