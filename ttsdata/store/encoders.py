"""Speaker encoders, and how to tell one from another."""

import functools
import types
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ttsdata.errors import UsageError, require
from ttsdata.store.files import checksum
from ttsdata.store.keys import digest

_KEYS_BEFORE_USE: dict[str, str] = {}


class SpeakerEncoder:
    """Any function from a float32 tensor [N] at 16 kHz to a vector, with options.

    Args:
        encode: the function, or a torch module.
        per_speaker: give every clip the mean of its speaker's vectors, not its own.
        name: what the stored vectors are filed under. None is a hash of the function's code
            and of the weights, numbers and strings that it holds.
    """

    def __init__(
        self, encode: Callable[[Tensor], Any], *, per_speaker: bool = False, name: str | None = None
    ) -> None:
        self._encode = encode
        self.per_speaker = per_speaker
        self.name = name

    @contextmanager
    def in_use(self) -> Iterator[str]:
        """Yield the key of its vectors. What calls change in it, such as a count, keeps the key."""
        key = self._key()
        try:
            yield key
        finally:
            _KEYS_BEFORE_USE[self._key()] = key

    def _key(self) -> str:
        key = digest(_identity(self._encode, depth=4) if self.name is None else self.name)
        return _KEYS_BEFORE_USE.get(key, key)

    def __call__(self, waveform: Tensor | NDArray[np.float32]) -> Any:
        with torch.no_grad():
            return self._encode(torch.as_tensor(waveform))


class XVectorEncoder(SpeakerEncoder):
    """SpeechBrain's x-vectors, L2-normalised: what the released SpeechT5 was trained on.

    The model is loaded when the first vector is needed.

    Args:
        source: a hub id, or a folder with SpeechBrain's `hyperparams.yaml` and weights.
        per_speaker: give every clip the mean of its speaker's vectors, not its own.
        device: where to run. None is the GPU if there is one.
    """

    def __init__(
        self,
        source: str = "speechbrain/spkrec-xvect-voxceleb",
        *,
        per_speaker: bool = False,
        device: str | None = None,
    ) -> None:
        files = sorted(path for path in Path(source).glob("*") if path.is_file())
        version = digest([checksum(path).hex() for path in files]) if files else source
        super().__init__(self._x_vector, per_speaker=per_speaker, name=f"x-vector {version}")
        self.source, self.device = source, device

    @functools.cached_property
    def _model(self) -> Any:
        module = "speechbrain.inference.classifiers"
        classifiers = require(module, extra="speechbrain", purpose="XVectorEncoder")
        device = self.device or ("cuda:0" if torch.cuda.is_available() else "cpu")
        try:
            return classifiers.EncoderClassifier.from_hparams(
                source=self.source, run_opts={"device": device}
            )
        except Exception as error:  # the hub, HyperPyYAML and torch each have their own kinds
            raise UsageError(
                f"Cannot load the x-vector model {self.source!r}: {error}\nDownload it and pass "
                f"its folder, or pass speaker_embeddings= a folder of .npy files."
            ) from error

    def _x_vector(self, waveform: Tensor) -> Tensor:
        vector = self._model.encode_batch(waveform[None]).reshape(-1)
        return torch.nn.functional.normalize(vector, dim=0)


def _identity(value: Any, *, depth: int) -> Any:
    """What decides a callable's results, as JSON values that are the same in every process.

    Lists, dicts and sets are taken for working state, such as logs and caches: only the torch
    modules in them count.
    """
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Path | bytes):
        return repr(value)
    if isinstance(value, Tensor):
        return digest(value.detach().to_dense().cpu().double().numpy())
    if isinstance(value, np.ndarray | np.generic):
        return digest(np.asarray(value)) if value.dtype != object else None
    if isinstance(value, types.ModuleType | type | types.BuiltinFunctionType):
        return value.__name__
    kind = type(value).__qualname__
    if not depth or isinstance(value, set | frozenset):
        return kind
    if isinstance(value, list | dict):
        held = value.values() if isinstance(value, dict) else value
        return [_identity(item, depth=depth) for item in held if isinstance(item, torch.nn.Module)]
    parts: list[Any]
    if isinstance(value, tuple):
        return [_identity(item, depth=depth) for item in value]
    if isinstance(value, types.CodeType):
        return [value.co_code.hex(), value.co_names, _identity(value.co_consts, depth=depth)]
    if isinstance(value, types.FunctionType):
        parts = [value.__code__, value.__defaults__, tuple((value.__kwdefaults__ or {}).items())]
        parts += [cell.cell_contents for cell in value.__closure__ or ()]
        parts += [value.__globals__.get(name) for name in value.__code__.co_names]
    elif isinstance(value, types.MethodType):
        parts = [value.__func__, value.__self__]
    elif isinstance(value, functools.partial):
        parts = [value.func, value.args, tuple(value.keywords.items())]
    else:
        parts = [tuple(sorted(getattr(value, "__dict__", {}).items()))]
        if isinstance(value, torch.nn.Module):
            parts += [type(value).forward, *value.state_dict().values()]
        elif callable(value):
            parts.append(type(value).__call__)
    return [kind, *(_identity(part, depth=depth - 1) for part in parts)]
