"""A frontend as a folder: its tokenizer's files, and one JSON file of settings."""

import warnings
from pathlib import Path
from typing import Any

from ttsdata import tokenizers
from ttsdata.errors import PathError, TextError, TTSDataWarning, UsageError
from ttsdata.frontend.converter import CONVERTER_VERSION
from ttsdata.frontend.settings import AssumedLanguage, Normalizer, TextSettings
from ttsdata.text import RULES_VERSION, TextNormalizer
from ttsdata.tokenizers import Tokenizer
from ttsdata.tokenizers.files import (
    PathLike,
    json_bytes,
    read_json,
    write_files,
)

SETTINGS_FILE = "text_frontend.json"
# Version 2 added lowercase, g2p, and the note that a function is needed.
FORMAT_VERSION = 2

# These change the ids that a text gets from one and the same vocabulary.
_TOKENIZER_OPTIONS = ("add_bos", "add_eos", "eos_token_id", "interleave", "separator")

_CLASSES: dict[str, type[Tokenizer]] = {
    name: getattr(tokenizers, name) for name in tokenizers.__all__ if name != "Tokenizer"
}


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
    for name in _TOKENIZER_OPTIONS if type(old) is type(new) else ():
        if (then := getattr(old, name, None)) != (value := getattr(new, name, None)):
            found.append(f"{name}={then!r:.60}, not {value!r:.60}")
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
