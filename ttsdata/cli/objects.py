"""Build the extractors and transforms that --extract or a config names.

An object is written as a name, or as a mapping with `class_path` and `init_args`. A name is one
of ours, such as Pitch, or the import path of a class, a function or an object.
"""

import inspect
import os
import pkgutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from jsonargparse import ArgumentParser

import ttsdata
from ttsdata.errors import TTSDataError, UsageError

_EXTRACTORS = ("Codec", "Durations", "Energy", "Pitch")
_TRANSFORMS = ("Crop", "Noise", "Reference", "Reverb", "Speed", "Standardize", "Tokenize")


def add_extract_options(parser: ArgumentParser) -> None:
    parser.add_argument_group("extras").add_argument(
        "--extract",
        action="append",
        metavar="EXTRAS",
        help="such as pitch,energy,durations,codes=codec or mine=my_module.function; or for "
        "options, a YAML file or JSON with class_path and init_args by name; may be repeated",
    )


def extractors_from(args: Any) -> dict[str, Any] | None:
    """None if --extract was not given."""
    if args.extract is None:
        return None
    extractors: dict[str, Any] = {}
    for name, written in (pair for given in args.extract for pair in _named_in(given)):
        if name in extractors:
            raise UsageError(f"--extract has two extras called {name!r}. Write NAME= before one.")
        extractors[name] = _build_extractor(written, f"--extract {name}")
    return extractors


def _named_in(given: str) -> list[tuple[str, Any]]:
    is_file = given.lower().endswith((".yaml", ".yml", ".json"))
    if not (is_file or given.lstrip().startswith("{")):
        parts = [part.strip().rpartition("=") for part in given.split(",")]
        return [
            (name.strip() or one.rpartition(".")[2].lower(), one.strip()) for name, _, one in parts
        ]
    try:
        written = yaml.safe_load(Path(given).expanduser().read_bytes() if is_file else given)
    except (OSError, yaml.YAMLError) as error:
        raise UsageError(f"--extract cannot read {given!r:.80}: {error}") from None
    if not isinstance(written, dict) or "class_path" in written:
        raise UsageError(
            f"--extract {given:.80} must map names to extractors, as in "
            f"{{codes: {{class_path: Codec, init_args: {{codebooks: 4}}}}}}."
        )
    return [(str(name), one) for name, one in written.items()]


def with_objects(options: Mapping[str, Any]) -> dict[str, Any]:
    """A data module's options from a config, with its extractors and transforms built."""
    built = dict(options)
    built["target"] = build_target(options.get("target"), "data.target")
    extract = options.get("extract")
    if extract:
        built["extract"] = {
            name: _build_extractor(one, f"data.extract.{name}") for name, one in extract.items()
        }
    for key in ("augment", "transforms"):
        steps = enumerate(options.get(key) or (), start=1)
        built[key] = [_build(one, f"data.{key}, item {n}", _TRANSFORMS) for n, one in steps] or None
    return built


def build_target(written: Any, place: str) -> Any:
    """A name such as piper is left to `target=`."""
    is_name = isinstance(written, str) and "." not in written and ":" not in written
    return written if written is None or is_name else _build(written, place)


def _build_extractor(written: Any, place: str) -> Any:
    built = _build(written, place, _EXTRACTORS)
    is_function = callable(built) and not type(built).__module__.startswith("ttsdata.")
    if not (is_function or isinstance(built, ttsdata.Extractor)):
        raise UsageError(
            f"{place}: {type(built).__name__} is no extractor. Give one of "
            f"{', '.join(_EXTRACTORS)}, an Extractor of your own, or a function of the samples."
        )
    return built


def _build(written: Any, place: str, usual: tuple[str, ...] = ()) -> Any:
    """The object that is written at `place`. `usual` are the names that an error suggests."""
    written = {"class_path": written} if isinstance(written, str) else written
    is_whole = isinstance(written, Mapping) and isinstance(written.get("class_path"), str)
    if not is_whole or written.keys() - {"class_path", "init_args"}:
        raise UsageError(
            f"{place}: write a name, or class_path with the options under init_args, "
            f"not {written!r:.100}."
        )
    found = _find(written["class_path"], place, usual)
    options = written.get("init_args") or {}
    if not isinstance(options, Mapping) or (options and not isinstance(found, type)):
        raise UsageError(f"{place}: init_args is a mapping of a class's options, by name.")
    if not isinstance(found, type):
        return found
    options = {
        key: _build(value, f"{place}, {key}") if _is_object(key, value) else value
        for key, value in options.items()
    }
    try:
        inspect.signature(found).bind(**options)
    except TypeError as error:
        names = ", ".join(inspect.signature(found).parameters) or "nothing"
        raise UsageError(f"{place}: {found.__name__} {error}. Its init_args are {names}.") from None
    try:
        return found(**options)
    except TTSDataError as error:
        error.args = (f"{place}: {error.args[0]}",)
        raise


def _is_object(key: str, value: Any) -> bool:
    """An option that is an object itself, such as a tokenizer or an Extractor's function."""
    if isinstance(value, Mapping):
        return "class_path" in value
    return key == "function" and isinstance(value, str)


def _find(name: str, place: str, usual: tuple[str, ...]) -> Any:
    if "." not in name and ":" not in name:
        ours = {one.lower(): one for one in dir(ttsdata) if one[0].isupper()}
        if name.lower() not in ours:
            names = f"one of {', '.join(usual)}, or " if usual else ""
            raise UsageError(f"{place}: {name!r} is unknown. Give {names}a path such as mine.Name.")
        return getattr(ttsdata, ours[name.lower()])
    if os.getcwd() not in sys.path:  # last, so that no file there hides a package
        sys.path.append(os.getcwd())
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise UsageError(
            f"{place}: cannot import {name!r} ({error}). Its module must be installed, or lie in "
            f"the current folder."
        ) from None
