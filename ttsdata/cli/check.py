"""Find what is wrong with a corpus or a store. Exit status 1 means that there are errors."""

import os
import sys
from pathlib import Path

from ttsdata.cli.options import (
    add_check_options,
    add_corpus_options,
    report_from,
    source_from,
    with_flags,
)
from ttsdata.cli.parser import command_parser, print_json
from ttsdata.errors import PathError, UsageError, printable, without_secrets
from ttsdata.io.urls import is_url


def main(argv: list[str]) -> int:
    parser = command_parser("check", __doc__)
    add_corpus_options(parser)
    add_check_options(parser)
    add = parser.add_argument_group("the report").add_argument
    add("--html", metavar="FILE", help="write the report as a page, with charts")
    add("--all", action="store_true", help="list every finding, not ten of each kind")
    args = parser.parse_args(argv)
    page = None if args.html is None else _writable(Path(args.html).expanduser())

    report = report_from(args, source_from(args))
    if page:
        title = ", ".join(map(_name, args.corpus))
        report.write_html(page, title=title)
    if args.json:
        print_json(report.to_dict())
    else:
        print(with_flags(report.to_text(most=None if args.all else 10)))
    if page:
        print(f"Wrote {printable(str(page))}", file=sys.stderr)
    return 1 if report.errors else 0


def _writable(page: Path) -> Path:
    """Refuse before the work is done, and never write over a manifest or a clip."""
    if page.is_dir():
        raise UsageError(f"--html takes a file, and {page} is a folder. Try {page / 'check.html'}.")
    if not page.parent.is_dir():
        raise PathError(f"--html: there is no folder {page.parent}. Create it first.")
    if page.is_file() and page.stat().st_size and page.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"--html would overwrite {page}. Give a name that ends in .html.")
    return page


def _name(path: str) -> str:
    if is_url(path):
        return without_secrets(path)
    corpus = Path(os.path.abspath(path))
    return corpus.name if corpus.is_dir() else f"{corpus.parent.name}/{corpus.name}"
