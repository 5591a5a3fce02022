"""A tokenizer from a short name, a file, a folder, the hub or a Piper voice."""

import os
import tempfile
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ttsdata.errors import PathError, TextError, UsageError, UsageTypeError, require
from ttsdata.frontend.settings import (
    SETTINGS_FILE,
    Normalizer,
    TextSettings,
    load_settings,
    read_saved,
)
from ttsdata.tokenizers import (
    ByteTokenizer,
    NullTokenizer,
    PhonemeTokenizer,
    PretrainedTextTokenizer,
    SpeechT5Tokenizer,
    SPieceTokenizer,
    Tokenizer,
    WordPieceTokenizer,
)
from ttsdata.tokenizers.files import PathLike, is_hub_id, pretrained_file
from ttsdata.tokenizers.phoneme import BOS, EOS, PAD
from ttsdata.tokenizers.pretrained import load_transformers_tokenizer
from ttsdata.tokenizers.sentencepiece_model import SentencePieceModel
from ttsdata.tokenizers.speecht5 import MODEL_FILE

_SHORT_NAMES: dict[str, Callable[[], Tokenizer]] = {
    "speecht5": SpeechT5Tokenizer,
    "byte": ByteTokenizer,
    "phonemes": PhonemeTokenizer,
    "ipa": PhonemeTokenizer,
}
_TRANSFORMERS_FILES = ("tokenizer.json", "tokenizer_config.json")
_PIPER_SPECIAL = {"_": PAD, "^": BOS, "$": EOS}
_CHOICES = (
    "speecht5, byte, phonemes, ipa, null:SIZE, a saved folder, a SentencePiece .model, a "
    "WordPiece vocab.txt or .json, or a hub id such as openai-community/gpt2"
)


def load_tokenizer(name_or_path: PathLike) -> Tokenizer:
    """Open a short name such as "speecht5", a vocabulary file, a saved folder or a hub id.

    A short name wins over a folder of that name: write "./byte" for the folder.
    """
    if not isinstance(name_or_path, str | os.PathLike):
        raise UsageTypeError(f"A tokenizer is named by {_CHOICES}, not by {name_or_path!r:.60}.")
    name = name_or_path.lower() if isinstance(name_or_path, str) else ""
    if name in _SHORT_NAMES:
        return _SHORT_NAMES[name]()
    kind, _, size = name.partition(":")
    if kind == "null":
        if not size.isdecimal():
            raise UsageError("The null tokenizer needs its number of ids, as in null:1024.")
        return NullTokenizer(int(size))
    path = Path(os.path.expanduser(name_or_path))
    if name_or_path and os.path.isfile(path):
        return _from_file(path)
    if name_or_path and os.path.isdir(path):
        return _from_folder(path)
    if not is_hub_id(name_or_path):
        raise PathError(f"There is no tokenizer {str(name_or_path)!r}. Give {_CHOICES}.")
    return _from_folder(name_or_path)


def saved_folder(name: object) -> Path | None:
    """The folder of saved text settings that `name` stands for as a tokenizer, if any."""
    if not isinstance(name, str | os.PathLike) or not os.fspath(name):
        return None
    if isinstance(name, str) and name.lower() in _SHORT_NAMES:
        return None
    if is_hub_id(name) and pretrained_file(name, SETTINGS_FILE):
        hub = require("huggingface_hub", extra="train", purpose=f"Fetching {name}")
        return Path(hub.snapshot_download(name, allow_patterns=["*.json", "*.model", "*.txt"]))
    path = Path(os.path.expanduser(name))
    if path.name in (SETTINGS_FILE, MODEL_FILE, "tokenizer_config.json"):
        path = path.parent
    return path if os.path.isfile(path / SETTINGS_FILE) else None


def settings_of(tokenizer: Any, normalizer: Normalizer) -> TextSettings:
    """The tokenizer, with the settings that it brings. `normalizer` is the caller's."""
    if folder := saved_folder(tokenizer):
        return load_settings(folder, normalizer)
    is_phonemes = isinstance(tokenizer, str) and tokenizer.lower() == "phonemes"
    return TextSettings(_as_tokenizer(tokenizer), g2p="espeak" if is_phonemes else None)


def piper_tokenizer(config: dict[str, Any], file: PathLike | None) -> tuple[PhonemeTokenizer, str]:
    """The tokenizer and the language of a Piper voice, from the contents of its .onnx.json."""
    kind = config.get("phoneme_type", "espeak")
    if kind != "espeak" or config.get("phoneme_map"):
        uses = "a phoneme_map" if kind == "espeak" else f"the phoneme_type {kind!r}"
        raise TextError(f"{file} has {uses}. Only voices on eSpeak's own phonemes are supported.")
    try:
        voice = config["espeak"]["voice"].lower()
        clusters = {"".join(cluster) for cluster in config.get("vowel_clusters") or ()}
        # Piper decomposes its phonemes, so it never uses an entry such as "ç".
        ids = {
            _PIPER_SPECIAL.get(symbol, symbol): index
            for symbol, (index,) in config["phoneme_id_map"].items()
            if len(unicodedata.normalize("NFD", symbol)) == 1 or symbol in clusters
        }
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise TextError(
            f"{file} is not the .onnx.json of a Piper voice, with espeak.voice and a "
            f"phoneme_id_map of one id for each symbol ({error!r})."
        ) from None
    # To eSpeak, "en" alone is British.
    return PhonemeTokenizer(ids, interleave=True), "en-gb" if voice == "en" else voice


def _as_tokenizer(tokenizer: Any) -> Tokenizer:
    """One of ours from None, a name, a path, or a tokenizer of transformers'."""
    if tokenizer is None:
        return SpeechT5Tokenizer()
    if isinstance(tokenizer, Tokenizer):
        return tokenizer
    if isinstance(tokenizer, str | os.PathLike):
        return load_tokenizer(tokenizer)
    ancestors = {kind.__name__ for kind in type(tokenizer).__mro__}
    if "SpeechT5Processor" in ancestors:
        return _as_tokenizer(tokenizer.tokenizer)
    if "SpeechT5Tokenizer" in ancestors:
        with tempfile.TemporaryDirectory() as folder:
            tokenizer.save_pretrained(folder)
            return SpeechT5Tokenizer.from_pretrained(folder)
    if "PreTrainedTokenizerBase" in ancestors:
        raise UsageTypeError(
            f"{type(tokenizer).__name__} is a tokenizer of transformers'. Pass "
            "PretrainedTextTokenizer(tokenizer), with add_bos=False if it has no BOS token."
        )
    raise UsageTypeError(
        f"The tokenizer must be a ttsdata.Tokenizer, or {_CHOICES}. It is {tokenizer!r:.60}."
    )


def _from_file(file: Path) -> Tokenizer:
    if file.name in (SETTINGS_FILE, *_TRANSFORMERS_FILES):
        return _from_folder(file.parent)
    if file.suffix.lower() in (".txt", ".json"):
        return WordPieceTokenizer(file)
    model = SentencePieceModel(file)
    if model.by_character and model.vocab.keys() >= {"<s>", "</s>", "<pad>", "<unk>"}:
        return SpeechT5Tokenizer(file)
    return SPieceTokenizer(file, add_eos=model.processor.eos_id() >= 0)


def _from_folder(source: PathLike) -> Tokenizer:
    """Open a folder, or a model on the hub, by the files that it holds."""
    if saved := saved_folder(source):
        return read_saved(saved)[0]
    if pretrained_file(source, MODEL_FILE):
        return SpeechT5Tokenizer.from_pretrained(source)
    folder = Path(source)
    if is_hub_id(source) or any((folder / name).is_file() for name in _TRANSFORMERS_FILES):
        tokenizer = load_transformers_tokenizer(source)
        return PretrainedTextTokenizer(tokenizer, add_bos=tokenizer.bos_token_id is not None)
    files = sorted([*folder.glob("*.model"), *folder.glob("vocab.txt")])
    if len(files) != 1:
        found = f"several: {', '.join(file.name for file in files)}" if files else "no tokenizer"
        raise TextError(f"{folder} holds {found}. Give {_CHOICES}.")
    return _from_file(files[0])
