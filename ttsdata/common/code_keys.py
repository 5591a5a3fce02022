"""A key for a user's function or object, which changes with most edits to it."""

import functools
import re
import types
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ttsdata.common.hashing import digest

_KEYS_BEFORE_USE: dict[str, str] = {}


def code_key(code: Any) -> str:
    """A hash of its code, and of the weights, numbers and strings that it holds.

    No such hash sees every change, so whoever caches under it also repeats a few calls.
    """
    key = digest(_identity(code, depth=4))
    return _KEYS_BEFORE_USE.get(key, key)


@contextmanager
def keeping_key(code: Any) -> Iterator[str]:
    """Yield its key, which stays as it is whatever calls change meanwhile, such as a count."""
    key = code_key(code)
    try:
        yield key
    finally:
        _KEYS_BEFORE_USE[code_key(code)] = key


def _identity(value: Any, *, depth: int) -> Any:
    """What decides a callable's results, as JSON values that are the same in every process.

    Lists, dicts and sets are taken for working state, such as logs and caches: only the torch
    modules in them count, and a table from strings to strings.
    """
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Path | bytes):
        return repr(value)
    if isinstance(value, re.Pattern):
        return [repr(value.pattern), value.flags]
    if isinstance(value, Tensor):
        return digest(value.detach().to_dense().cpu().double().numpy())
    if isinstance(value, np.ndarray | np.generic):
        return digest(np.asarray(value)) if value.dtype != object else None
    if isinstance(value, types.ModuleType | type | types.BuiltinFunctionType):
        return value.__name__
    kind = type(value).__qualname__
    if not depth or isinstance(value, set | frozenset):
        return kind
    if isinstance(value, dict) and value and all(map(_is_replacement, value.items())):
        return sorted(value.items())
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
        elif hasattr(value, "extract"):
            parts += [getattr(type(value), name, None) for name in ("extract", "load")]
    return [kind, *(_identity(part, depth=depth - 1) for part in parts)]


def _is_replacement(item: tuple[Any, Any]) -> bool:
    return isinstance(item[0], str) and isinstance(item[1], str)
