"""A frontend as a folder: its tokenizer's files, and one JSON file of settings."""

import hashlib
import json
import unicodedata
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

from ttsdata import tokenizers
from ttsdata.errors import PathError, TextError, UsageError
from ttsdata.frontend.reader import READER_VERSION, Normalizer
from ttsdata.text import RULES_VERSION, TextNormalizer
from ttsdata.tokenizers import Tokenizer
from ttsdata.tokenizers.files import PathLike, json_bytes, read_json, write_files

SETTINGS_FILE = "text_frontend.json"
FORMAT_VERSION = 1

_CLASSES: dict[str, type[Tokenizer]] = {
    name: getattr(tokenizers, name) for name in tokenizers.__all__ if name != "Tokenizer"
}


class Parts(NamedTuple):
    tokenizer: Tokenizer
    normalizer: Normalizer
    language: str
    fold_letters: bool


def save(parts: Parts, folder: PathLike) -> None:
    if (foreign := _foreign(parts)) is not None:
        raise UsageError(
            f"{foreign!r:.80} is code, which a folder cannot hold. A frontend is saved with one of "
            'the six tokenizers, and "auto", None or a TextNormalizer as its normaliser.'
        )
    options, files = parts.tokenizer._saved()
    write_files(folder, {**files, SETTINGS_FILE: json_bytes(_settings(parts, options))})


def load(folder: PathLike) -> tuple[Parts, bool]:
    """The parts, and whether the rules that read text are still those that they were saved with."""
    file = Path(folder).expanduser() / SETTINGS_FILE
    if not file.is_file():
        raise PathError(
            f"There is no {file}. Give a folder that TextFrontend.save wrote, or for a tokenizer "
            "alone call TextFrontend(path)."
        )
    settings = read_json(file)
    if (version := settings.get("format_version")) != FORMAT_VERSION:
        raise TextError(
            f"{file} has format version {version!r}, and this ttsdata reads {FORMAT_VERSION}. "
            "If it is newer, upgrade ttsdata."
        )
    try:
        saved, normalizer = settings["tokenizer"], settings["normalizer"]
        parts = Parts(
            _CLASSES[saved["class"]]._load(file.parent, saved["options"]),
            TextNormalizer(**normalizer) if isinstance(normalizer, dict) else normalizer,
            settings["language"],
            settings["fold_letters"],
        )
        return parts, normalizer is None or settings["rules"] == [RULES_VERSION, READER_VERSION]
    except (KeyError, TypeError) as error:
        raise TextError(f"{file} is damaged ({error!r}). Save the frontend again.") from None


def fingerprint(parts: Parts) -> str | None:
    if _foreign(parts) is not None:
        return None
    options, files = parts.tokenizer._identity()
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    described = json.dumps([_settings(parts, options), digests, _libraries()], sort_keys=True)
    return hashlib.sha256(described.encode()).hexdigest()[:32]


@cache
def _libraries() -> list[str]:
    """The versions of the libraries whose tables decide what a text becomes."""
    names = ("anyascii", "sentencepiece", "unicode-rbnf")
    return [unicodedata.unidata_version, *map(metadata.version, names)]


def _foreign(parts: Parts) -> object:
    """The part, if any, whose behaviour its settings do not describe."""
    if type(parts.tokenizer) not in _CLASSES.values():
        return type(parts.tokenizer)
    custom = callable(parts.normalizer) and type(parts.normalizer) is not TextNormalizer
    return parts.normalizer if custom else None


def _settings(parts: Parts, options: dict[str, Any]) -> dict[str, Any]:
    normalizer: Any = parts.normalizer
    if isinstance(normalizer, TextNormalizer):
        normalizer = {"language": normalizer.language, "replacements": normalizer.replacements}
    return {
        "format_version": FORMAT_VERSION,
        "tokenizer": {"class": type(parts.tokenizer).__name__, "options": options},
        "normalizer": normalizer,
        "language": parts.language,
        "fold_letters": parts.fold_letters,
        "rules": [RULES_VERSION, READER_VERSION],
    }
