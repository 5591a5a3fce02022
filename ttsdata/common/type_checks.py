"""The one place where the type of an option is checked: against its annotation."""

import functools
import math
import numbers
import os
import types
import typing
from collections import abc
from dataclasses import dataclass, fields
from typing import Any, Literal, Union

import numpy as np

from ttsdata.errors import UsageError, UsageTypeError

_WORDS: dict[Any, str] = {
    bool: "True or False",
    int: "a whole number",
    float: "a number",
    str: "a string",
    os.PathLike: "a path",
    type(None): "None",
    abc.Callable: "a function",
}


@dataclass(frozen=True, kw_only=True)
class OptionGroup:
    """Options that travel together. A field that does not fit its annotation is refused by name."""

    def __post_init__(self) -> None:
        hints = _hints(type(self))
        for field in fields(self):
            value = getattr(self, field.name)
            hint = hints[field.name]
            check_type(field.name, value, hint)
            # Python's own numbers go into JSON and checkpoints, and count in a `range`.
            if isinstance(value, np.generic):
                value = value.item()
            if isinstance(value, float) and not _fits(0.5, hint):
                value = int(value)
            object.__setattr__(self, field.name, value)


def check_type(name: str, value: Any, hint: Any) -> None:
    """NumPy's numbers pass for Python's, as do 8.0 for a whole number and 0 and 1 for a bool."""
    if not _fits(value, hint):
        raise UsageTypeError(f"{name} must be {_describe(hint)}, not {value!r:.80}.")


def positive(name: str, value: Any, kind: type) -> Any:
    """Return a finite number above 0 as Python's int or float, whichever `kind` is."""
    check_type(name, value, kind)
    if not 0 < value < math.inf:
        raise UsageError(f"{name} must be positive, not {value!r}.")
    return kind(value)


_hints: Any = functools.cache(typing.get_type_hints)


def _fits(value: Any, hint: Any) -> bool:
    kind = typing.get_origin(hint) or hint
    parts = typing.get_args(hint)
    if kind in (Union, types.UnionType):
        return any(_fits(value, part) for part in parts)
    if kind is Literal:
        return isinstance(value, str) and value in parts
    if kind is bool:
        return isinstance(value, numbers.Integral | np.bool_) and value in (0, 1)
    if kind in (int, float):
        is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
        return is_number and (kind is float or value % 1 == 0)
    if kind is abc.Sequence:
        return isinstance(value, list | tuple) and all(_fits(item, parts[0]) for item in value)
    if kind is abc.Mapping:
        return isinstance(value, abc.Mapping) and all(
            _fits(key, parts[0]) and _fits(item, parts[1]) for key, item in value.items()
        )
    return kind is Any or isinstance(value, kind)


def _describe(hint: Any) -> str:
    kind = typing.get_origin(hint) or hint
    parts = typing.get_args(hint)
    if kind in (Union, types.UnionType):
        return " or ".join(map(_describe, parts))
    if kind is Literal:
        return " or ".join(map(repr, parts))
    if kind in (abc.Sequence, abc.Mapping):
        each = "" if parts[-1] is Any else f" in which each is {_describe(parts[-1])}"
        return ("a list" if kind is abc.Sequence else "a mapping by name") + each
    return _WORDS.get(kind) or f"{'an' if kind.__name__[0] in 'AEIOU' else 'a'} {kind.__name__}"
