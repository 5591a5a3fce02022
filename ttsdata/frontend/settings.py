"""The choices that decide what a text becomes: checked, hashed, and saved as a folder.

The folder holds the tokenizer's files and one JSON file.
"""

import unicodedata
from collections.abc import Callable
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any, Literal, NamedTuple

import xxhash
import yaml

from ttsdata import tokenizers
from ttsdata.common.code_keys import code_key
from ttsdata.common.hashing import digest
from ttsdata.common.languages import check_language
from ttsdata.errors import PathError, TextError, UsageError, UsageTypeError, warn
from ttsdata.text import RULES_VERSION, TextNormalizer
from ttsdata.tokenizers import PhonemeTokenizer, Tokenizer
from ttsdata.tokenizers.files import PathLike, json_bytes, read_json, write_files

# Caches of spoken text are keyed by this. Raise it whenever folding or the report changes.
CONVERTER_VERSION = 5

SETTINGS_FILE = "text_frontend.json"
# Version 2 added lowercase, g2p, and the note that a function is needed.
FORMAT_VERSION = 2

# These change the ids that a text gets from one and the same vocabulary.
_TOKENIZER_OPTIONS = ("add_bos", "add_eos", "eos_token_id", "interleave", "separator")

_CLASSES: dict[str, type[Tokenizer]] = {
    name: getattr(tokenizers, name) for name in tokenizers.__all__ if name != "Tokenizer"
}

Normalizer = Literal["auto"] | TextNormalizer | Callable[[str], str] | None


class AssumedLanguage(str):
    """A language that neither the caller nor a clip stated: the default, or a saved one."""


ASSUMED_ENGLISH = AssumedLanguage("en")

# A saved config then says `language: null`, and so states no language when it is read again.
yaml.SafeDumper.add_representer(AssumedLanguage, lambda dumper, _: dumper.represent_none(None))


class TextSettings(NamedTuple):
    """A TextFrontend's options at one moment. The fields are named as in a saved folder."""

    tokenizer: Tokenizer
    normalizer: Normalizer = "auto"
    language: str = ASSUMED_ENGLISH
    fold_letters: bool = False
    lowercase: bool | None = None
    g2p: str | None = None

    @property
    def function(self) -> Callable[[str], str] | None:
        """The normaliser, if it is a user's code."""
        is_ours = type(self.normalizer) is TextNormalizer
        return self.normalizer if callable(self.normalizer) and not is_ours else None

    @property
    def has_phonemes(self) -> bool:
        """Whether the tokenizer is given phonemes, made here or written in the text."""
        return self.g2p is not None or isinstance(self.tokenizer, PhonemeTokenizer)

    @property
    def reads_words(self) -> bool:
        """Whether the written text is words, and not phonemes."""
        return self.g2p is not None or not isinstance(self.tokenizer, PhonemeTokenizer)

    @property
    def has_our_tokenizer(self) -> bool:
        """Whether the tokenizer is of one of our classes, so that its files say all it does."""
        return type(self.tokenizer) in _CLASSES.values()

    @property
    def has_user_code(self) -> bool:
        return self.function is not None or not self.has_our_tokenizer

    def check(self) -> None:
        """Refuse a bad value, and options that do not go together."""
        is_function = callable(self.normalizer) and not isinstance(self.normalizer, type)
        is_function |= self.normalizer is str
        if not is_function and self.normalizer not in ("auto", None):
            raise UsageError(
                'normalizer must be "auto", None, a TextNormalizer or a function from text to '
                f"text, not {self.normalizer!r:.60}."
            )
        if self.fold_letters and self.normalizer is None:
            raise UsageError("normalizer=None changes no text, so it cannot fold letters.")
        if self.fold_letters and self.has_phonemes:
            raise UsageError("Phonemes are never folded. Leave fold_letters out.")
        if self.g2p and getattr(self.tokenizer, "separator", None):
            raise UsageError("eSpeak writes IPA with no separator, so the tokenizer can have none.")
        if not isinstance(self.lowercase, bool | None):
            raise UsageTypeError(f"lowercase is True, False or None, not {self.lowercase!r:.60}.")
        if self.g2p not in (None, "espeak", "piper", "matcha"):
            raise UsageError(f'g2p is "espeak", "piper", "matcha" or None, not {self.g2p!r:.60}.')
        check_language(self.language)

    def save(self, folder: PathLike) -> None:
        if not self.has_our_tokenizer:
            raise UsageError(
                f"{type(self.tokenizer)!r:.80} is code, which a folder cannot hold. A frontend is "
                "saved with one of ttsdata's own tokenizers."
            )
        options, files = self.tokenizer.to_saved()
        write_files(folder, {**files, SETTINGS_FILE: json_bytes(self._as_json(options))})

    def fingerprint(self, **fixed: Any) -> str:
        """Return a hash of all that decides the ids. `fixed` replaces entries of the JSON file."""
        if self.has_our_tokenizer:
            options, files = self.tokenizer.identity()
            vocabulary: Any = {name: xxhash.xxh3_128_hexdigest(files[name]) for name in files}
        else:
            options = {}
            vocabulary = _user_tokenizer_key(self.tokenizer)
        code = None if self.function is None else code_key(self.function)
        return digest(self._as_json(options) | fixed, vocabulary, code, _libraries(self.g2p))

    def differences(self, folder: Path) -> list[str]:
        """Where these settings read text otherwise than those saved in the folder."""
        old, saved = read_saved(folder)
        new = self.tokenizer
        now = self._as_json(tokenizer_options={})
        found = [
            f"{name}={saved.get(name)!r:.60}, not {now[name]!r:.60}"
            for name in ("normalizer", "fold_letters", "lowercase", "g2p")
            if (saved.get(name) or None) != (now[name] or None)
        ]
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

    def _as_json(self, tokenizer_options: dict[str, Any]) -> dict[str, Any]:
        normalizer: Any = self.normalizer
        if self.function is not None:
            name = getattr(normalizer, "__qualname__", type(normalizer).__qualname__)
            normalizer = {"function": name}
        elif isinstance(normalizer, TextNormalizer):
            normalizer = {"language": normalizer.language, "replacements": normalizer.replacements}
        return self._asdict() | {
            "format_version": FORMAT_VERSION,
            "tokenizer": {"class": type(self.tokenizer).__name__, "options": tokenizer_options},
            "normalizer": normalizer,
            "rules": [RULES_VERSION, CONVERTER_VERSION],
        }


def read_saved(folder: Path) -> tuple[Tokenizer, dict[str, Any]]:
    """Return a saved folder's tokenizer, and the contents of its JSON file."""
    file = folder / SETTINGS_FILE
    content = read_json(file)
    version = content.get("format_version")
    if version not in range(1, FORMAT_VERSION + 1):
        raise TextError(
            f"{file} has format version {version!r}, and this ttsdata reads 1 to "
            f"{FORMAT_VERSION}. If it is newer, upgrade ttsdata."
        )
    try:
        saved = content["tokenizer"]
        return _CLASSES[saved["class"]].load_saved(folder, saved["options"]), content
    except (KeyError, TypeError) as error:
        raise _damaged(file, error) from None


def load_settings(folder: Path, given: Normalizer) -> TextSettings:
    """The saved settings. `given` is the caller's normaliser, which a saved function needs."""
    tokenizer, content = read_saved(folder)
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


def _damaged(file: Path, error: Exception) -> TextError:
    return TextError(f"{file} is damaged ({error!r}). Save the frontend again.")
