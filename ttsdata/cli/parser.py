"""What every command's parser and output have in common."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from jsonargparse import ArgumentParser

from ttsdata.errors import one_line


def command_parser(name: str, description: str | None) -> ArgumentParser:
    """A parser for `ttsdata NAME`, with `--json`."""
    parser = ArgumentParser(prog=f"ttsdata {name}", description=description)
    parser.add_argument("--json", action="store_true", help="print one JSON object on stdout")
    return parser


def changed_flags(args: Any, add_options: Callable[[ArgumentParser], None]) -> list[str]:
    """Those of the flags from `add_options` that `args` does not have at their defaults."""
    parser = ArgumentParser()
    add_options(parser)
    changed = (name for name, default in parser.get_defaults().items() if args[name] != default)
    return ["--" + name.replace("_", "-") for name in changed]


def print_json(result: Mapping[str, Any]) -> None:
    print(json.dumps(result, allow_nan=False))


def print_result(args: Any, result: Mapping[str, Any], *lines: str) -> None:
    """Print `result` for --json, or else the lines, with their control characters spelled out."""
    if args.json:
        print_json(result)
    else:
        for line in lines:
            print(one_line(line))
