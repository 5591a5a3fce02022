"""The arguments that choose a tokenizer and how text is read, for every command that needs one."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jsonargparse import ArgumentParser

    from ttsdata.frontend import TextFrontend


def add_text_options(parser: "ArgumentParser") -> None:
    """Add --tokenizer and how it reads. The command brings its own --language."""
    add = parser.add_argument_group("reading the text").add_argument
    add(
        "--tokenizer",
        metavar="NAME",
        default="speecht5",
        help="speecht5, byte, phonemes, ipa, null:SIZE, a saved folder, a .model, a vocab.txt or "
        "a hub id",
    )
    add_reading_options(add)
    add(
        "--fold-letters",
        action="store_true",
        help="fold letters that the tokenizer lacks to ASCII, in any language",
    )


def add_reading_options(add: Callable[..., Any]) -> None:
    add(
        "--normalizer",
        choices=("auto", "full", "none"),
        help="auto spells out what the tokenizer lacks, full also abbreviations, none nothing; "
        "left out, it is a saved folder's own, or else auto",
    )
    add("--lowercase", action="store_true", help="write the text in lower case")


def frontend_from(args: Any) -> "TextFrontend":
    """The frontend that the parsed arguments describe. A saved one's settings are the defaults."""
    from ttsdata.frontend import TextFrontend
    from ttsdata.text import TextNormalizer

    # `str` stands in until the language is known, and for a function that a saved folder asks for.
    initial: dict[str | None, Any] = {None: "auto", "none": None, "auto": str, "full": str}
    frontend = TextFrontend(
        args.tokenizer,
        normalizer=initial[args.normalizer],
        language=getattr(args, "language", None),
        fold_letters=args.fold_letters,
        lowercase=args.lowercase or None,
    )
    if args.normalizer in ("auto", "full"):
        is_full = args.normalizer == "full"
        frontend.normalizer = TextNormalizer(frontend.language) if is_full else "auto"
    return frontend
