"""What extractors with a model share: where it runs, and what tells its weights apart."""

import os
from pathlib import Path
from typing import Any

import torch

from ttsdata.errors import UsageError, require
from ttsdata.hashing import checksum, digest
from ttsdata.options import check_type

_MODEL_FILES = (".json", ".safetensors", ".bin")


def device_named(device: str | torch.device | None) -> str:
    """None is the GPU if there is one."""
    if device is None:
        return "cuda" if torch.cuda.is_available() else "cpu"
    try:
        return str(torch.device(device))
    except (RuntimeError, TypeError):
        raise UsageError(f'device is such as "cpu" or "cuda:0", not {device!r}.') from None


def model_named(model: Any) -> str:
    """A hub id as it is, and a folder as an absolute path, which workers find too."""
    check_type("model", model, str | os.PathLike)
    name = os.path.expanduser(model)
    return os.path.abspath(name) if os.path.isdir(name) else str(name)


def config_of(name: str, *, role: str, advice: str) -> Any:
    """A transformers model's configuration, which costs no download of its weights."""
    library = require("transformers", extra="train", purpose=f"The {role}")
    try:
        return library.AutoConfig.from_pretrained(name)
    except Exception as error:  # the hub and transformers each have their own
        cause = str(error).strip().partition("\n")[0]
        raise UsageError(f"Cannot load the {role} {name!r}: {cause}\n{advice}") from error


def weights_key(name: str) -> str:
    """A folder's contents wherever it lies, or a hub id at its commit."""
    if not os.path.isdir(name):
        from transformers.utils import cached_file

        return f"{name} {Path(cached_file(name, 'config.json', local_files_only=True)).parent.name}"
    files = sorted(path for path in Path(name).iterdir() if path.suffix in _MODEL_FILES)
    return digest([checksum(path).hex() for path in files])
