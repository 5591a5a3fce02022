"""The public attributes of a user's object, as JSON values that its results are filed under."""

import dataclasses
import enum
import functools
import os
import re
import types
from collections import abc
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
import torch

from ttsdata.common.code_keys import code_key
from ttsdata.common.hashing import digest

_DEEPEST = 8
_NUMBERS = complex | Decimal | Fraction
_SHOWN_BY_REPR = _NUMBERS | bytes | bytearray | range | slice | enum.Enum | np.dtype | torch.dtype
# By the class, the attribute and its value after a run: its value before that run.
_BEFORE_USE: dict[tuple[type, str, str], Any] = {}


def attributes_of(owner: Any, *, base: type, kinds: Any = object) -> dict[str, Any]:
    """Return what `owner` and its classes below `base` hold: numbers, strings, and these `kinds`.

    Models and empty containers are left out.
    """
    found = {}
    for name, value in _public(owner, base).items():
        if _is_plain(value):
            found[name] = _plain(value)
        elif isinstance(value, kinds):
            described = _described(value, _DEEPEST, owner)
            described = _BEFORE_USE.get((type(owner), name, digest(described)), described)
            if described is not None:
                found[name] = described
    return found


@contextmanager
def keeping_attributes(owner: Any, *, base: type) -> Iterator[None]:
    """Take a container that changes meanwhile for a log or a cache, which counts as it was."""
    before = attributes_of(owner, base=base)
    try:
        yield
    finally:
        for name, value in _public(owner, base).items():
            if not _is_plain(value):
                after = digest(_described(value, _DEEPEST, owner))
                _BEFORE_USE[type(owner), name, after] = before.get(name)


def _public(owner: Any, base: type) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for kind in reversed(type(owner).__mro__):
        if kind not in base.__mro__:
            # Methods and properties are code, for which there is the version.
            found |= {name: one for name, one in vars(kind).items() if not _is_member(one)}
    found |= vars(owner)
    return {name: value for name, value in found.items() if not name.startswith("_")}


def _is_member(value: Any) -> bool:
    return isinstance(value, type) or hasattr(value, "__get__")


def _is_plain(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_plain, value))
    return value is None or isinstance(
        value, str | int | float | os.PathLike | np.number | np.bool_
    )


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_plain, value))
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    return value.item() if isinstance(value, np.generic) else value


def _described(value: Any, depth: int, owner: Any) -> Any:
    """Return JSON values that are the same in every process, or None for what is no option."""
    if _is_plain(value):
        return "None" if value is None else _plain(value)
    if not depth or value is owner:
        return None
    if isinstance(value, _SHOWN_BY_REPR):
        return repr(value)
    if isinstance(value, re.Pattern):
        return code_key(value)
    if isinstance(value, torch.Tensor):
        return [list(value.shape), str(value.dtype), code_key(value)]
    if isinstance(value, np.ndarray) and value.dtype != object:
        return [list(value.shape), str(value.dtype), digest(value)]
    if callable(value) and hasattr(value, "__name__"):
        is_lambda = value.__name__ == "<lambda>"
        name = code_key(value.__code__) if is_lambda else value.__name__
        held = _described(_held_by(value), depth - 1, owner)
        return name if held is None else [name, held]
    parts = [_described(part, depth - 1, owner) for part in _parts(value)]
    if all(part is None for part in parts):
        return None
    return sorted(parts, key=repr) if isinstance(value, abc.Set) else parts


def _parts(value: Any) -> list[Any]:
    """Return what a container or a record of options holds. Other objects have no parts."""
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, abc.Sequence | abc.Set | np.ndarray):
        return list(value)
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if dataclasses.is_dataclass(value):
        fields = {one.name: getattr(value, one.name, None) for one in dataclasses.fields(value)}
    elif isinstance(getattr(value, "settings", None), dict):  # such as a LogMel
        fields = value.settings
    else:
        is_code = isinstance(value, types.ModuleType | type | torch.nn.Module)
        fields = {} if is_code else getattr(value, "__dict__", {})
    if any(name.startswith("_") for name in fields):  # what else it holds may be working state
        fields = {name: one for name, one in fields.items() if name[0] != "_" and _is_plain(one)}
    return [type(value).__name__, fields] if fields else []


def _held_by(function: Any) -> list[Any]:
    """Return a method's object, or the values that a function took from the one that made it."""
    if isinstance(function, types.MethodType):
        return [function.__self__]
    held = []
    for cell in getattr(function, "__closure__", None) or ():
        with suppress(ValueError):  # a variable that has no value yet
            held.append(cell.cell_contents)
    return held
