"""Load a network: its name, its device, its precision, and the key of its weights."""

import importlib.util
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

from ttsdata.common.hashing import checksum, digest
from ttsdata.common.type_checks import check_type
from ttsdata.errors import UsageError, require

_MODEL_FILES = (".json", ".safetensors", ".bin")
_quiet_lock = threading.Lock()
_restorers: list[ExitStack] = []


def device_named(device: str | torch.device | None) -> str:
    """Return a device's checked name. None is the GPU if there is one."""
    if device is None:
        return "cuda" if torch.cuda.is_available() else "cpu"
    try:
        return str(torch.device(device))
    except (RuntimeError, TypeError):
        raise UsageError(f'device is such as "cpu" or "cuda:0", not {device!r}.') from None


def model_named(model: Any) -> str:
    """Return a hub id as it is, and a folder as an absolute path, which workers find too."""
    check_type("model", model, str | os.PathLike)
    name = os.path.expanduser(model)
    return os.path.abspath(name) if os.path.isdir(name) else str(name)


def config_of(name: str, *, role: str, advice: str) -> Any:
    """Return a transformers model's configuration, which costs no download of its weights."""
    with loading(name, role=role, advice=advice) as transformers:
        return transformers.AutoConfig.from_pretrained(name)


@contextmanager
def loading(name: str, *, role: str, advice: str) -> Iterator[ModuleType]:
    """Yield transformers, to load the parts of a model with. A failure becomes a UsageError.

    Args:
        name: the model's hub id or folder.
        role: what a message calls the model, such as "codec".
        advice: what to do if it cannot be loaded.
    """
    transformers = require("transformers", extra="train", purpose=f"The {role}")
    try:
        # Building a model draws random numbers, which must not change a training run.
        with quiet_transformers(), torch.random.fork_rng(devices=[]):
            yield transformers
    except Exception as error:  # the hub, safetensors and transformers each have their own
        cause = str(error).strip().partition("\n")[0]
        raise UsageError(f"Cannot load the {role} {name!r}: {cause}\n{advice}") from error


def load_network(auto_class: Any, name: str) -> tuple[Any, list[str]]:
    """Return a model in float32 and in eval mode, and the names of the weights that it lacks."""
    model, found = auto_class.from_pretrained(name, dtype=torch.float32, output_loading_info=True)
    return model.eval(), sorted(found["missing_keys"])


@contextmanager
def full_precision() -> Iterator[None]:
    """Keep float32 from being rounded to TF32 or bfloat16, which makes codes depend on the batch.

    A GPU's convolutions round by default, and many training scripts let products do so too.
    """
    backends: Any = torch.backends
    kinds = (backends.cudnn.conv, backends.cudnn.rnn, backends.cuda.matmul, backends.mkldnn.matmul)
    with ExitStack() as restoring:
        for kind in kinds:
            if kind.fp32_precision in ("tf32", "bf16"):
                restoring.callback(setattr, kind, "fp32_precision", kind.fp32_precision)
                kind.fp32_precision = "ieee"
        yield


def weights_key(name: str) -> str:
    """Return the key of a model's results: a hash of its folder, or its hub id and commit."""
    if not os.path.isdir(name):
        from transformers.utils import cached_file

        config = Path(cached_file(name, "config.json", local_files_only=True))
        return f"{name} {config.parent.name}"
    return files_key(_model_files(name))


def packaged_file(package: str, name: str, *, extra: str) -> tuple[str, str]:
    """Return the path and the key of weights in an extra's package, without importing that."""
    spec = importlib.util.find_spec(package)
    spec = spec or require(package, extra=extra, purpose="Listening to speech").__spec__
    assert spec is not None
    path = Path(str(spec.origin)).parent / name
    return str(path), f"{package} {files_key([path])}"


def files_key(files: list[Path]) -> str:
    """Return a hash of the files' contents, wherever they lie."""
    return digest([checksum(path).hex() for path in files])


def weights_stat_key(name: str) -> str:
    """Return a key that changes when a folder's model is written again, without reading it."""
    stats = (path.stat() for path in (_model_files(name) if os.path.isdir(name) else ()))
    return digest([(stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for stat in stats])


def _model_files(folder: str) -> list[Path]:
    return sorted(path for path in Path(folder).iterdir() if path.suffix in _MODEL_FILES)


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Hold back transformers' advice, which is for those who call it, and its bars from logs.

    The setting is the whole process's, so the last thread to leave restores it.
    """
    from transformers import logging

    restoring = ExitStack()
    with _quiet_lock:
        restoring.callback(logging.set_verbosity, logging.get_verbosity())
        logging.set_verbosity_error()
        if logging.is_progress_bar_enabled() and not sys.stderr.isatty():
            restoring.callback(logging.enable_progress_bar)
            logging.disable_progress_bar()
        _restorers.append(restoring)
    try:
        yield
    finally:
        with _quiet_lock:
            _restorers.pop().close()


def onnx_session(model: str | bytes, **options: Any) -> Any:
    """Open an ONNX file or graph on the CPU. `options` are those of `SessionOptions`."""
    import onnxruntime

    settings = onnxruntime.SessionOptions()
    for name, value in options.items():
        setattr(settings, name, value)
    return onnxruntime.InferenceSession(model, settings, providers=["CPUExecutionProvider"])
