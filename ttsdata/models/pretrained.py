"""What every use of a transformers model shares: its name, its device, and its weights' key."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from ttsdata.common.hashing import checksum, digest
from ttsdata.common.type_checks import check_type
from ttsdata.errors import UsageError, require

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
    return digest([checksum(path).hex() for path in _model_files(name)])


def weights_stamp(name: str) -> str:
    """Changes when a folder's model is written again, and reads none of it."""
    stats = (path.stat() for path in (_model_files(name) if os.path.isdir(name) else ()))
    return digest([(stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for stat in stats])


def _model_files(folder: str) -> list[Path]:
    return sorted(path for path in Path(folder).iterdir() if path.suffix in _MODEL_FILES)


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Hold back transformers' advice, which is for those who call it, and its bars from logs."""
    from transformers import logging

    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    if not sys.stderr.isatty():
        logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()
