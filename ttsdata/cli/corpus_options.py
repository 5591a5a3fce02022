"""The arguments that name a corpus and select from it, for every command that reads one."""

import os
import re
from typing import TYPE_CHECKING, Any

from ttsdata.errors import PathError, UsageError

if TYPE_CHECKING:
    from jsonargparse import ArgumentParser

    from ttsdata.corpus import Corpus

_KEYWORD = re.compile(
    r"(?<!\S)(format|columns|audio_root|subsets|language|encoding|keep)=((?:\w+,)+\w+)?"
    r"(?=[.,]?(?:\s|$))(?! or --)"
)


def add_corpus_options(parser: "ArgumentParser", *, default: str | None = None) -> None:
    """Add CORPUS (one or more) and its flags. A positional added later takes the last word."""
    count: dict[str, Any] = {"nargs": "*", "default": [default]} if default else {"nargs": "+"}
    parser.add_argument("corpus", **count, metavar="CORPUS", help="a folder, a manifest or a URL")
    add = parser.add_argument_group("reading the corpus").add_argument
    add("--format", metavar="NAME", help="the layout, where it is not recognised")
    add(
        "--columns",
        metavar="ROLES",
        help="the columns in order (audio,speaker,text) or by name (text=sentence)",
    )
    add("--audio-root", metavar="FOLDER", help="where the clips are, if not by the manifest")
    add("--subsets", metavar="A,B", help="the parts to read, such as train,dev")
    add("--language", metavar="CODE", help="the language of clips that name none")
    add("--encoding", metavar="NAME", default="utf-8-sig", help="of the corpus's text files")
    add("--keep", metavar="A,B", help="other columns to carry along, or all")
    add = parser.add_argument_group("selecting clips").add_argument
    add("--min-duration", type=float, metavar="SECONDS", help="leave out shorter clips")
    add("--max-duration", type=float, metavar="SECONDS", help="leave out longer clips")
    add("--speakers", metavar="A,B", help="keep only these speakers")
    add("--languages", metavar="A,B", help="keep only these languages")
    add("--exclude-ids", metavar="FILE", help="leave out the ids in this file, one a line")


def with_flags(message: str) -> str:
    """Follow each keyword of `read_corpus` that a message offers with its flag."""

    def both(keyword: re.Match[str]) -> str:
        flag = f"--{keyword[1].replace('_', '-')} {keyword[2] or ''}"
        return f"{keyword[0]} ({flag.strip()})"

    return _KEYWORD.sub(both, message)


def corpus_from(args: Any, *, require_audio: bool = True) -> "Corpus":
    """Read and select as the parsed arguments say."""
    from ttsdata.corpus import read_corpus

    selection = selection_from(args)
    corpus = read_corpus(args.corpus, require_audio=require_audio, **reading_from(args))
    selected = corpus.select(**selection)
    if len(corpus) and not len(selected):
        raise _none_selected(f"{len(corpus):,} clips", selected)
    return selected


def reading_from(args: Any) -> dict[str, Any]:
    names = ("format", "columns", "audio_root", "language", "encoding", "keep")
    return {name: getattr(args, name) for name in names} | {"subsets": _listed(args.subsets)}


def selection_from(args: Any) -> dict[str, Any]:
    return {
        "min_duration": args.min_duration,
        "max_duration": args.max_duration,
        "speakers": _listed(args.speakers),
        "languages": _listed(args.languages),
        "exclude_ids": None if args.exclude_ids is None else _ids_in(args.exclude_ids),
    }


def _none_selected(clips: str, selected: "Corpus") -> UsageError:
    problem = f" The first problem: {selected.problems[0]}" if selected.problems else ""
    return UsageError(f"The selection leaves none of the {clips}. Widen it.{problem}")


def _listed(names: str | None) -> list[str] | None:
    return None if names is None else [name.strip() for name in names.split(",") if name.strip()]


def _ids_in(path: str) -> list[str]:
    path = os.path.expanduser(path)
    if not os.path.exists(path) or os.path.isdir(path):
        raise PathError(f"--exclude-ids takes a file with one id a line, and {path} is no file.")
    try:
        with open(path, encoding="utf-8-sig") as file:
            return [line.strip() for line in file if line.strip()]
    except UnicodeError as error:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
