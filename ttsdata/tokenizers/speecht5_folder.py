"""The folder in which transformers keeps a SpeechT5 tokenizer."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ttsdata.errors import PathError, TextError, warn
from ttsdata.tokenizers.files import PathLike, json_bytes, pretrained_file, read_json

MODEL_FILE = "spm_char.model"
ROLES = ("bos_token", "eos_token", "unk_token", "pad_token")

_CONFIG = "tokenizer_config.json"
_ADDED = "added_tokens.json"
_SPECIAL = "special_tokens_map.json"


class Added(NamedTuple):
    """A token that is matched whole, before the model sees the text."""

    id: int
    special: bool


def read_folder(
    source: PathLike, **hub_options: Any
) -> tuple[dict[str, Any], dict[str, Added] | None]:
    """Return the settings by transformers' names, and the added tokens if the folder says any."""

    def read(name: str) -> dict[str, Any]:
        file = pretrained_file(source, name, **hub_options)
        return {} if file is None else read_json(file)

    model = pretrained_file(source, MODEL_FILE, **hub_options)
    if model is None:
        raise PathError(
            f"Found no {MODEL_FILE} in {source}: it is not a SpeechT5 tokenizer, or cannot be "
            "reached. `load_tokenizer` opens the other kinds."
        )
    config = read(_CONFIG)
    # Older folders spread their tokens over two more files.
    older = "added_tokens_decoder" not in config
    config |= read(_SPECIAL) if older else {}
    numbered = read(_ADDED) if older else {}
    if config.get("normalize"):
        warn(
            f"{source} asks for transformers' normalize=True, which misreads numbers and is not "
            "applied. TextFrontend and the collators spell numbers out."
        )
    try:
        options: dict[str, Any] = {role: _text(config[role]) for role in ROLES if config.get(role)}
        mask = _text(config["mask_token"]) if config.get("mask_token") else None
        special = {mask, *map(_text, config.get("additional_special_tokens") or ())}
        added = {token: Added(int(index), token in special) for token, index in numbered.items()}
        for index, token in config.get("added_tokens_decoder", {}).items():
            added[_text(token)] = Added(int(index), bool(token.get("special")))
        options["sp_model_kwargs"] = dict(config.get("sp_model_kwargs") or {})
        options["model_max_length"] = int(config.get("model_max_length") or 0)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise TextError(f"The tokenizer's JSON files in {source} are damaged: {error!r}.") from None
    return options | {"vocab_file": model, "mask_token": mask}, added if config or added else None


def folder_files(
    model: bytes, size: int, added: Mapping[str, Added], settings: Mapping[str, Any]
) -> dict[str, bytes]:
    """The folder's files, for a model of `size` pieces."""
    in_order = sorted(added.items(), key=lambda item: item[1].id)
    flags = dict.fromkeys(("lstrip", "rstrip", "single_word"), False)
    decoder = {
        index: {"content": token, **flags, "normalized": not special, "special": special}
        for token, (index, special) in in_order
    }
    config = {"tokenizer_class": "SpeechT5Tokenizer", **settings, "added_tokens_decoder": decoder}
    return {
        MODEL_FILE: model,
        _ADDED: json_bytes({token: index for token, (index, _) in in_order if index >= size}),
        _CONFIG: json_bytes(config),
    }


def _text(token: Any) -> str:
    return token if isinstance(token, str) else str(token["content"])
