"""A SpeechT5, new or pretrained, that fits a tokenizer."""

import json
import os
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import ModuleType
from typing import Any

import torch

from ttsdata.errors import PathError, TTSDataWarning, UsageError, require
from ttsdata.spec import BatchSpec
from ttsdata.tokenizers import SpeechT5Tokenizer, Tokenizer

# Small enough to learn something on a CPU within a minute.
SMALL = {
    "hidden_size": 128,
    "encoder_layers": 2,
    "decoder_layers": 2,
    "encoder_attention_heads": 2,
    "decoder_attention_heads": 2,
    "encoder_ffn_dim": 256,
    "decoder_ffn_dim": 256,
    "speech_decoder_prenet_units": 64,
    "speech_decoder_postnet_units": 64,
    "speech_decoder_postnet_layers": 2,
    "conv_dim": [32] * 7,
    "num_conv_pos_embeddings": 16,
}
# A dropped layer stops DDP on unused parameters, and can break the guided attention loss.
_NO_LAYERDROP = {"encoder_layerdrop": 0.0, "decoder_layerdrop": 0.0}


def transformers() -> ModuleType:
    return require("transformers", extra="train", purpose="Training or running SpeechT5")


def load_pretrained(class_name: str, source: str, **options: Any) -> Any:
    """`from_pretrained` of one of transformers' classes, from a hub id or a folder."""
    path = os.path.expanduser(source)
    if not os.path.isdir(path) and (path.startswith((".", "/")) or path.count("/") > 1):
        raise PathError(f"There is no model folder at {source}.")
    try:
        return getattr(transformers(), class_name).from_pretrained(path, **options)
    except (OSError, ValueError, RuntimeError) as error:
        if isinstance(error, UsageError):
            raise
        raise UsageError(
            f"Cannot load {source!r} as a {class_name}: {error}\n"
            f"Give a hub id that this machine can reach, or a folder from `save_pretrained`."
        ) from error


def model_from_config(class_name: str, config_json: str) -> Any:
    config = transformers().SpeechT5Config.from_dict(json.loads(config_json))
    return getattr(transformers(), class_name)(config)


def new_model(
    class_name: str, changes: Mapping[str, Any], tokenizer: Tokenizer, spec: BatchSpec
) -> Any:
    """Random weights at the SMALL size, unless `changes` say otherwise."""
    fitted = {
        "reduction_factor": spec.reduction_factor,
        "speaker_embedding_dim": spec.speaker_width,
    }
    config = transformers().SpeechT5Config(**SMALL, **fitted)
    _adjust(config, changes, spec)
    config.vocab_size, config.pad_token_id = len(tokenizer), tokenizer.pad_token_id
    with _blamed_on(changes):
        return getattr(transformers(), class_name)(config)


def pretrained_model(
    class_name: str,
    source: str,
    changes: Mapping[str, Any],
    tokenizer: Tokenizer,
    spec: BatchSpec,
    *,
    new_embedding: bool,
) -> Any:
    config = load_pretrained("SpeechT5Config", source)
    if class_name not in (config.architectures or [class_name]):
        raise UsageError(f"{source} holds a {config.architectures[0]}, not a {class_name}.")
    rows, name = config.vocab_size, type(tokenizer).__name__
    if len(tokenizer) > rows and not (new_embedding or _extends_speecht5(tokenizer, rows)):
        raise UsageError(
            f"The {name} has {len(tokenizer)} ids, but the embedding of {source} has {rows} rows. "
            f"Use the model's own tokenizer, add letters to it with `ttsdata vocab extend`, "
            f"or pass new_embedding=True to learn the embedding afresh."
        )
    if len(tokenizer) < rows and not new_embedding:
        warnings.warn(
            f"The {name} has {len(tokenizer)} ids, and {source} was trained with {rows}. Pass the "
            f"model's folder as the tokenizer too, or new_embedding=True if the change is meant.",
            TTSDataWarning,
            stacklevel=2,
        )
    _adjust(config, changes, spec)
    model = load_pretrained(class_name, source, config=config, dtype=torch.float32).train()
    if new_embedding or len(tokenizer) > rows:
        _resize_embedding(model, tokenizer, kept=0 if new_embedding else rows)
    return model


def _adjust(config: Any, changes: Mapping[str, Any], spec: BatchSpec) -> None:
    if unknown := sorted(name for name in changes if not hasattr(config, name)):
        raise UsageError(f"config= has {unknown[0]!r}, which is no setting of SpeechT5Config.")
    with _blamed_on(changes):
        config.update({**_NO_LAYERDROP, **changes})
    # Positions are sines and not weights, so there can always be more.
    steps = -(-spec.max_frames // config.reduction_factor)
    config.max_text_positions = max(config.max_text_positions, spec.max_tokens)
    config.max_speech_positions = max(config.max_speech_positions, steps)


@contextmanager
def _blamed_on(changes: Mapping[str, Any]) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # transformers, its hub library and torch each have their own kinds
        if not changes:
            raise
        raise UsageError(f"config={dict(changes)} makes no SpeechT5: {error}") from error


def _extends_speecht5(tokenizer: Tokenizer, rows: int) -> bool:
    released = SpeechT5Tokenizer()
    return (
        isinstance(tokenizer, SpeechT5Tokenizer)
        and rows >= released.vocab_size
        and released.get_vocab().items() <= tokenizer.get_vocab().items()
    )


def _resize_embedding(model: Any, tokenizer: Tokenizer, *, kept: int) -> None:
    """Rows from `kept` on are drawn with the old rows' mean and spread."""
    old = model.get_input_embeddings().weight.detach().clone()
    embedding = model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    model.config.pad_token_id = embedding.padding_idx = tokenizer.pad_token_id
    with torch.no_grad():
        fresh = embedding.weight[kept:]
        fresh.copy_(old.mean(0) + old.std(0) * torch.randn_like(fresh))
