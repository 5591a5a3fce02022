"""A SpeechT5, new or pretrained, that fits a tokenizer, and the folder that a run leaves of it."""

import filecmp
import itertools
import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ttsdata.batch.spec import BatchSpec
from ttsdata.common.arrays import ceil_div
from ttsdata.dataset.history import History
from ttsdata.errors import DataError, PathError, UsageError, require, warn
from ttsdata.frontend import TextFrontend, saved_folder
from ttsdata.io.urls import is_url
from ttsdata.store.files import writing_to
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
RECOGNIZER = "SpeechT5ForSpeechToText"
# The recogniser compares its mask of padded samples, which is 0 or 1, with the pad id. With any
# other than this one, every frame has the same position, or padding has positions too.
_RECOGNIZER_PAD_ID = 1

_MARK = "ttsdata_model.json"
_VECTORS = "speakers.npy"
_SPLIT = "ttsdata_split.json"
_VERSION = 1
# What a model of another task or tokenizer has, beyond the files that every model has.
_MODEL_FILES = (
    _VECTORS,
    _SPLIT,
    "model*.safetensors",
    "spm_char.model",
    "added_tokens.json",
    "tokenizer_config.json",
    "spiece.model",
    "wordpiece.json",
    "text_tokenizer",
)


def transformers() -> ModuleType:
    return require("transformers", extra="train", purpose="Training or running SpeechT5")


def load_pretrained(class_name: str, source: str, **options: Any) -> Any:
    """`from_pretrained` of one of transformers' classes, from a hub id or a folder."""
    path = os.path.expanduser(source)
    if not os.path.isdir(path) and (path.startswith((".", "/")) or path.count("/") > 1):
        raise PathError(f"There is no model folder at {source}.")
    library = transformers()
    try:
        return getattr(library, class_name).from_pretrained(path, **options)
    except (OSError, ValueError, RuntimeError) as error:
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
    config = transformers().SpeechT5Config(
        **SMALL, reduction_factor=spec.reduction_factor, speaker_embedding_dim=spec.speaker_width
    )
    _adjust(config, changes, spec)
    config.vocab_size = len(tokenizer)
    config.update(_special_ids(class_name, tokenizer, changes))
    with _blamed_on(changes):
        return getattr(transformers(), class_name)(config)


def pretrained_model(
    class_name: str,
    source: str,
    changes: Mapping[str, Any],
    frontend: TextFrontend,
    spec: BatchSpec,
    *,
    new_embedding: bool,
) -> Any:
    """The weights at `source`, with an embedding that fits the frontend's tokenizer."""
    config = load_pretrained("SpeechT5Config", source)
    if class_name not in (config.architectures or [class_name]):
        raise UsageError(f"{source} holds a {config.architectures[0]}, not a {class_name}.")
    rows = config.vocab_size
    tokenizer = frontend.tokenizer
    special_ids = _special_ids(class_name, tokenizer, changes)
    if not new_embedding:
        _check_text_settings(source, rows, frontend)
        special_ids["decoder_start_token_id"] = config.decoder_start_token_id
    _adjust(config, changes, spec)
    if class_name == RECOGNIZER:
        config.pad_token_id = _RECOGNIZER_PAD_ID  # its layers take it when they are built
    model = load_pretrained(class_name, source, config=config, dtype=torch.float32).train()
    if new_embedding or len(tokenizer) > rows:
        _resize_embedding(model, len(tokenizer), kept=0 if new_embedding else rows)
    model.config.update(special_ids)
    model.generation_config.update(**special_ids)
    model.get_input_embeddings().padding_idx = special_ids["pad_token_id"]
    return model


def _special_ids(
    class_name: str, tokenizer: Tokenizer, changes: Mapping[str, Any]
) -> dict[str, Any]:
    """The settings of `SpeechT5Config` that follow from the tokenizer."""
    bos = getattr(tokenizer, "bos_token_id", None)
    pad = tokenizer.pad_token_id
    end = tokenizer.end_id
    # The end token starts a text, as in the released model. Decoding drops each of these.
    starts = (end if end != pad else None, bos, pad, 0)
    ids = {
        "pad_token_id": _RECOGNIZER_PAD_ID if class_name == RECOGNIZER else pad,
        "bos_token_id": bos,
        "eos_token_id": end,
        "decoder_start_token_id": next(n for n in starts if n not in (None, _RECOGNIZER_PAD_ID)),
    }
    for name, value in ids.items():
        if changes.get(name, value) != value:
            raise UsageError(
                f"config= has {name}={changes[name]!r}, and with this tokenizer it must be "
                f"{value}. Leave it out."
            )
    return ids


def check_same_model(saved: Mapping[str, Any], config: Any, changes: Mapping[str, Any]) -> None:
    """Refuse to run a checkpoint's weights under settings that `changes` did not ask for."""
    if saved["vocab_size"] != config.vocab_size:
        raise UsageError(
            f"The checkpoint's embedding has {saved['vocab_size']} rows, and this run's has "
            f"{config.vocab_size}. Resume with the tokenizer that it started with."
        )
    now = json.loads(config.to_json_string(use_diff=False))
    of_any_model = transformers().PretrainedConfig().to_dict()
    lost = {
        name: saved[name]
        for name in sorted(saved.keys() & now.keys() - of_any_model.keys() - changes.keys())
        # Ids and positions follow from the data.
        if saved[name] != now[name] and not name.endswith(("_token_id", "_positions"))
    }
    if lost:
        raise UsageError(
            f"The checkpoint's model has {json.dumps(lost)}, and this run's has not. Resume with "
            f"the pretrained= and config= that it started with, or add those settings to config=."
        )


def set_decoding(model: Any, tokenizer: Tokenizer) -> None:
    """Have a recogniser's `generate` end and pad its rows as the tokenizer does."""
    decoding = model.generation_config
    decoding.update(eos_token_id=tokenizer.end_id, pad_token_id=tokenizer.pad_token_id)
    # Training gives the model's pad id no position, and the cache would give it one.
    text = tokenizer.decode([model.config.pad_token_id], skip_special_tokens=True)
    if text and text.isprintable():
        decoding.use_cache = False


def _check_text_settings(source: str, rows: int, frontend: TextFrontend) -> None:
    """Refuse a tokenizer whose ids would mean something else to an embedding of `rows` rows."""
    tokenizer = frontend.tokenizer
    folder = saved_folder(source)
    differences = frontend.differences(folder) if folder else []
    if len(tokenizer) > rows:
        fits = _extends_speecht5(tokenizer, rows)
    else:
        fits = len(tokenizer) == rows or folder is not None
    if not fits or "another vocabulary" in differences:
        raise UsageError(
            f"The {type(tokenizer).__name__} has {len(tokenizer)} ids, and they are not those of "
            f"{source}, whose embedding has {rows} rows. Pass the model's folder as tokenizer=, "
            f"add letters to that with `ttsdata vocab extend`, or pass new_embedding=True to "
            f"learn the embedding afresh."
        )
    if differences:
        warn(
            f"{source} was trained with {'; '.join(differences)}. To read text as it did, "
            "pass it as the data module's tokenizer= too."
        )


def _adjust(config: Any, changes: Mapping[str, Any], spec: BatchSpec) -> None:
    """Apply the user's changes to a SpeechT5Config, and make room for the longest batch."""
    unknown = sorted(name for name in changes if not hasattr(config, name))
    if unknown:
        raise UsageError(f"config= has {unknown[0]!r}, which is no setting of SpeechT5Config.")
    with _blamed_on(changes):
        config.update({**_NO_LAYERDROP, **changes})
    # Positions are sines and not weights, so there can always be more.
    steps = ceil_div(spec.max_frames, config.reduction_factor)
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


def _resize_embedding(model: Any, rows: int, *, kept: int) -> None:
    """Rows from `kept` on are drawn with the old rows' mean and spread."""
    old = model.get_input_embeddings().weight.detach().clone()
    embedding = model.resize_token_embeddings(rows, mean_resizing=False)
    with torch.no_grad():
        fresh = embedding.weight[kept:]
        fresh.copy_(old.mean(0) + old.std(0) * torch.randn_like(fresh))


def check_free(given: Any, frontend: TextFrontend) -> Path:
    """Find out before training whether the model can be written to a folder, and return that."""
    if is_url(given):
        raise UsageError(
            f"The model cannot be written to {given} because that is a URL. "
            f"Give a local folder as output_dir, and upload it afterwards."
        )
    folder = Path(given).expanduser()
    is_empty = folder.is_dir() and all(p.name.startswith(".") for p in folder.iterdir())
    if folder.exists() and not is_empty and not (folder / _MARK).is_file():
        raise UsageError(
            f"{folder} holds files that are not a model from ttsdata. Choose another output_dir."
        )
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=folder) as trial:
            frontend.save(trial)
    return folder


def write_model(
    folder: Path,
    model: Any,
    frontend: TextFrontend,
    speakers: Mapping[str | None, Tensor],
    history: History | None = None,
) -> None:
    """Write a model, and move one that is in the folder to `earlier/1`, `earlier/2` and so on.

    Everything is written beside first, so a full disk leaves the earlier model where it is.
    The first of `speakers` is the default. A recogniser has none.
    """
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=folder) as name:
            scratch = Path(name)
            model.save_pretrained(scratch)
            transformers().SpeechT5FeatureExtractor().save_pretrained(scratch)
            frontend.save(scratch)
            mark = {"version": _VERSION, "speakers": list(speakers)}
            (scratch / _MARK).write_text(json.dumps(mark, indent=2) + "\n", encoding="utf-8")
            if history is not None:
                (scratch / _SPLIT).write_text(json.dumps(history.state), encoding="utf-8")
            if speakers:
                np.save(scratch / _VECTORS, torch.stack(list(speakers.values())).numpy())
            names = sorted(os.listdir(scratch), key=lambda name: name != _MARK)
            unchanged, _, _ = filecmp.cmpfiles(scratch, folder, names, shallow=False)
            if unchanged == names:
                return
            earlier = _set_aside(folder, names)
            for name in names:
                os.replace(scratch / name, folder / name)
    if earlier is not None:
        warn(f"{folder} held a model already, which is now in {earlier}.")


def _set_aside(folder: Path, new_names: list[str]) -> Path | None:
    """Move the folder's model, and any other file that is in a new one's way. Returns where to."""
    has_model = (folder / _MARK).is_file()
    paths = [
        path
        for path in folder.iterdir()
        if path.name in new_names or (has_model and any(map(path.match, _MODEL_FILES)))
    ]
    if not paths:
        return None
    places = (folder / "earlier" / str(number) for number in itertools.count(1))
    earlier = next(place for place in places if not place.exists())
    earlier.mkdir(parents=True)
    for path in paths:
        # The mark also stays, so that the folder is known as ours whenever the run is killed.
        move = shutil.copy if path.name == _MARK else shutil.move
        move(path, earlier / path.name)
    return earlier


def read_speakers(folder: Path) -> dict[str | None, Tensor]:
    """Each speaker's vector, by name, from a folder that `write_model` wrote."""
    try:
        mark = json.loads((folder / _MARK).read_bytes())
        if mark["version"] != _VERSION:
            raise UsageError(f"{folder} is from a newer ttsdata. Upgrade this one.")
        vectors = torch.from_numpy(np.load(folder / _VECTORS, allow_pickle=False))
        return dict(zip(mark["speakers"], vectors, strict=True))
    except UsageError:
        raise
    except (OSError, ValueError, KeyError) as error:
        raise DataError(f"{folder} is not a voice that `ttsdata fit` wrote: {error}") from None


def read_history(source: str | None) -> History | None:
    """What a pretrained model has trained on. None for a model that is not from ttsdata."""
    folder = saved_folder(source)
    if folder is None or not (folder / _MARK).is_file():
        return None
    try:
        return History.from_state(json.loads((folder / _SPLIT).read_bytes()))
    except FileNotFoundError:
        return History.unknown()
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise DataError(
            f"Cannot read {folder / _SPLIT}, the record of the model's training clips: {error}. "
            f"Copy it again, or delete it and pass val_data= with new speech."
        ) from None
