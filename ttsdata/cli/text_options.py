"""The arguments that choose a tokenizer and how text is read, for every command that needs one."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jsonargparse import ArgumentParser

    from ttsdata.frontend import TextFrontend


def add_text_options(parser: "ArgumentParser") -> None:
    """Add --tokenizer, --normalizer and --fold-letters. The command brings its own --language."""
    add = parser.add_argument_group("reading the text").add_argument
    add(
        "--tokenizer",
        metavar="NAME",
        default="speecht5",
        help="speecht5, byte, null:SIZE, a saved folder, a .model, a vocab.txt or a hub id",
    )
    add_normalizer_option(add)
    add(
        "--fold-letters",
        action="store_true",
        help="fold letters that the tokenizer lacks to ASCII, in any language",
    )


def add_normalizer_option(add: Callable[..., Any]) -> None:
    add(
        "--normalizer",
        choices=("auto", "full", "none"),
        help="auto spells out what the tokenizer lacks, full also abbreviations, none nothing; "
        "left out, it is a saved folder's own, or else auto",
    )


def frontend_from(args: Any) -> "TextFrontend":
    """The frontend that the parsed arguments describe. A saved one's settings are the defaults."""
    from ttsdata.frontend import TextFrontend
    from ttsdata.frontend.saving import SETTINGS_FILE
    from ttsdata.text import TextNormalizer

    name = args.tokenizer
    saved = name not in ("speecht5", "byte") and os.path.isfile(os.path.join(name, SETTINGS_FILE))
    base = TextFrontend.load(name) if saved else TextFrontend(name)
    language = getattr(args, "language", None) or base.language
    normalizers: dict[str | None, Any] = {None: base.normalizer, "auto": "auto", "none": None}
    return TextFrontend(
        base.tokenizer,
        normalizer=TextNormalizer(language)
        if args.normalizer == "full"
        else normalizers[args.normalizer],
        language=language,
        fold_letters=args.fold_letters or (base.fold_letters and args.normalizer != "none"),
    )
