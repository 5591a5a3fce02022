"""What every command's parser and output have in common."""

import json
from collections.abc import Mapping
from typing import Any

from jsonargparse import ArgumentParser


def command_parser(name: str, description: str | None) -> ArgumentParser:
    """A parser for `ttsdata NAME`, with `--json`."""
    parser = ArgumentParser(prog=f"ttsdata {name}", description=description)
    parser.add_argument("--json", action="store_true", help="print one JSON object on stdout")
    return parser


def print_json(result: Mapping[str, Any]) -> None:
    print(json.dumps(result, allow_nan=False))
