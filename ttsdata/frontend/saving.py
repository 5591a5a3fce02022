"""Text settings as a folder (the tokenizer's files and one JSON file), and as a hash."""

import unicodedata
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import xxhash

from ttsdata import tokenizers
from ttsdata.common.code_keys import code_key
from ttsdata.common.hashing import digest
from ttsdata.errors import PathError, TextError, UsageError, warn
from ttsdata.frontend.converter import CONVERTER_VERSION
from ttsdata.frontend.settings import AssumedLanguage, Normalizer, TextSettings
from ttsdata.text import RULES_VERSION, TextNormalizer
from ttsdata.tokenizers import Tokenizer
from ttsdata.tokenizers.files import PathLike, json_bytes, read_json, write_files

SETTINGS_FILE = "text_frontend.json"
# Version 2 added lowercase, g2p, and the note that a function is needed.
FORMAT_VERSION = 2

# These change the ids that a text gets from one and the same vocabulary.
_TOKENIZER_OPTIONS = ("add_bos", "add_eos", "eos_token_id", "interleave", "separator")

_CLASSES: dict[str, type[Tokenizer]] = {
    name: getattr(tokenizers, name) for name in tokenizers.__all__ if name != "Tokenizer"
}


def is_ours(tokenizer: Tokenizer) -> bool:
    """Whether the tokenizer is of one of our classes, so that its files say all that it does."""
    return type(tokenizer) in _CLASSES.values()


def save(settings: TextSettings, folder: PathLike) -> None:
    if not is_ours(settings.tokenizer):
        raise UsageError(
            f"{type(settings.tokenizer)!r:.80} is code, which a folder cannot hold. A frontend is "
            "saved with one of ttsdata's own tokenizers."
        )
    options, files = settings.tokenizer.to_saved()
    write_files(folder, {**files, SETTINGS_FILE: json_bytes(_as_json(settings, options))})


def _as_json(settings: TextSettings, tokenizer_options: dict[str, Any]) -> dict[str, Any]:
    normalizer: Any = settings.normalizer
    function = settings.function
    if function is not None:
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
        return _CLASSES[saved["class"]].load_saved(folder, saved["options"])
    except (KeyError, TypeError) as error:
        raise _damaged(file, error) from None


def differences(folder: Path, settings: TextSettings) -> list[str]:
    """Where `settings` read text otherwise than those saved in the folder."""
    saved = _read(folder / SETTINGS_FILE)
    now = _as_json(settings, tokenizer_options={})
    found = [
        f"{name}={saved.get(name)!r:.60}, not {now[name]!r:.60}"
        for name in ("normalizer", "fold_letters", "lowercase", "g2p")
        if (saved.get(name) or None) != (now[name] or None)
    ]
    old = load_saved_tokenizer(folder)
    new = settings.tokenizer
    if type(old) is type(new):
        found += [
            f"{name}={getattr(old, name)!r:.60}, not {getattr(new, name)!r:.60}"
            for name in _TOKENIZER_OPTIONS
            if getattr(old, name, None) != getattr(new, name, None)
        ]
    shared = range(min(old.vocab_size, new.vocab_size))
    if old.pieces(shared) != new.pieces(shared):
        found.append("another vocabulary")
    return found


def load(folder: Path, given: Normalizer) -> TextSettings:
    """The saved settings. `given` is the caller's normaliser, which a saved function needs."""
    tokenizer = load_saved_tokenizer(folder)
    content = _read(folder / SETTINGS_FILE)
    try:
        normalizer = content["normalizer"]
        rules = content["rules"]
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
            normalizer=normalizer,
            language=AssumedLanguage(content["language"]),
            fold_letters=content["fold_letters"],
            lowercase=content.get("lowercase"),
            g2p=content.get("g2p"),
        )
    except (KeyError, TypeError) as error:
        raise _damaged(folder / SETTINGS_FILE, error) from None
    if normalizer is not None and rules != [RULES_VERSION, CONVERTER_VERSION]:
        warn(
            f"{folder} was saved by a ttsdata with other rules for spelling text out. The ids "
            "are the same, but a few numbers or signs may now be read differently."
        )
    return settings


def checked_folder(folder: PathLike) -> Path:
    file = Path(folder).expanduser() / SETTINGS_FILE
    if not file.is_file():
        raise PathError(
            f"There is no {file}. Give a folder that TextFrontend.save wrote, or for a tokenizer "
            "alone call TextFrontend(path)."
        )
    return file.parent


def fingerprint(settings: TextSettings, **fixed: Any) -> str:
    """Return a hash of all that decides the ids. `fixed` replaces entries of the saved settings."""
    tokenizer = settings.tokenizer
    if is_ours(tokenizer):
        options, files = tokenizer.identity()
        vocabulary: Any = {name: xxhash.xxh3_128_hexdigest(data) for name, data in files.items()}
    else:
        options = {}
        vocabulary = _user_tokenizer_key(tokenizer)
    code = None if settings.function is None else code_key(settings.function)
    return digest(_as_json(settings, options) | fixed, vocabulary, code, _libraries(settings.g2p))


def _user_tokenizer_key(tokenizer: Tokenizer) -> list[Any]:
    methods = [
        member
        for kind in type(tokenizer).__mro__
        if not kind.__module__.startswith(("ttsdata.", "abc", "builtins"))
        for member in vars(kind).values()
        if callable(member)
    ]
    tables = [repr(value) for value in vars(tokenizer).values() if isinstance(value, dict | list)]
    return [len(tokenizer), code_key(tokenizer), code_key(tuple(methods)), tables]


@cache
def _libraries(g2p: str | None) -> list[str]:
    """The versions of the libraries whose tables decide what a text becomes."""
    names = ["anyascii", "babel", "sentencepiece", "unicode-rbnf"]
    names += ["espeakng-loader", "phonemizer"] if g2p else []
    return [unicodedata.unidata_version, *map(metadata.version, names)]


def _read(file: Path) -> dict[str, Any]:
    content = read_json(file)
    version = content.get("format_version")
    if version not in range(1, FORMAT_VERSION + 1):
        raise TextError(
            f"{file} has format version {version!r}, and this ttsdata reads 1 to "
            f"{FORMAT_VERSION}. If it is newer, upgrade ttsdata."
        )
    return content


def _damaged(file: Path, error: Exception) -> TextError:
    return TextError(f"{file} is damaged ({error!r}). Save the frontend again.")
