"""Find the command, run it, and turn a user's mistake into a message and an exit status."""

import argparse
import importlib
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from ttsdata import __version__
from ttsdata.cli.options import with_flags
from ttsdata.errors import TTSDataError, TTSDataWarning, UsageError, printable

COMMANDS = {
    "demo": "prepare a corpus and train a small SpeechT5 on it for a minute",
    "segment": "cut long recordings into a corpus of sentences",
    "check": "find what is wrong with a corpus before training",
    "review": "hear the clips on a local page, and keep, drop or correct them",
    "curate": "drop the clips that are certainly bad, and settle doubted readings",
    "prepare": "compute a corpus's spectrograms into a store",
    "copy": "copy a store to or from a bucket",
    "cache": "list what the data modules have cached, or prune it",
    "tokenize": "show the spoken text, pieces and ids of a text",
    "vocab": "report on, extend or train a vocabulary",
    "export": "write a corpus in another layout",
    "fit": "train SpeechT5 from a packaged config or a config file",
    "speak": "say a text with a trained model, into a WAV file",
    "evaluate": "score how well a recogniser understands a trained model",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Exit status: 0 for success, 1 for bad data, 2 for a wrong call."""
    arguments = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(
        prog="ttsdata",
        usage="ttsdata COMMAND [options]",
        description="From recordings to batches for training speech synthesis.\n\ncommands:\n"
        + "\n".join(f"  {name:<10}{summary}" for name, summary in COMMANDS.items()),
        epilog="`ttsdata COMMAND --help` lists a command's options.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=__version__)
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND", help="one of the above")
    command = parser.parse_args(arguments[:1] or ["--help"]).command
    try:
        with warnings.catch_warnings():
            _print_our_warnings_plainly(command)
            return int(importlib.import_module(f"ttsdata.cli.{command}").main(arguments[1:]))
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (TTSDataError, OSError) as error:
        print(f"ttsdata {command}: error: {_worded(error, command)}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        print(f"ttsdata {command}: interrupted", file=sys.stderr)
        return 130


def _worded(message: object, command: str) -> str:
    """A message with flags in place of Python's keywords. `fit` has keys, and keeps them."""
    text = printable(str(message))
    return text if command == "fit" else with_flags(text)


def _print_our_warnings_plainly(command: str) -> None:
    show_others = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *rest: Any, **more: Any) -> None:
        if issubclass(category, TTSDataWarning):
            print(f"warning: {_worded(message, command)}", file=sys.stderr)
        else:
            show_others(message, category, *rest, **more)

    warnings.showwarning = show
    warnings.simplefilter("default", TTSDataWarning)
