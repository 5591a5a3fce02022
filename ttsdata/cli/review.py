"""Hear a corpus's or a store's clips on a local page, and keep, drop or correct them."""

import functools
import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ttsdata.cli.options import (
    add_check_options,
    add_corpus_options,
    decisions_from,
    report_from,
    source_from,
)
from ttsdata.cli.parser import command_parser, print_result
from ttsdata.corpus import Corpus
from ttsdata.corpus.decisions import Decisions
from ttsdata.corpus.decisions_file import DecisionsFile
from ttsdata.corpus.reading import ReadRequest
from ttsdata.errors import CorpusError, UsageError, without_secrets
from ttsdata.review.clips import ReviewedClips
from ttsdata.review.findings import BackgroundCheck
from ttsdata.review.media import recording_of
from ttsdata.review.server import ReviewServer

if TYPE_CHECKING:
    from ttsdata.store.store import Store


def main(argv: list[str]) -> int:
    parser = command_parser("review", __doc__)
    add_corpus_options(parser)
    add_check_options(parser)
    parser.add_argument("--port", type=int, default=0, metavar="N", help="0 takes any free one")
    args = parser.parse_args(argv)
    given = decisions_from(args)
    if given is False:
        raise UsageError("review writes decisions. To leave the corpus's alone, give --decisions.")
    if len(args.corpus) > 1 and not given:
        raise UsageError("Review one corpus at a time, or name one file for all with --decisions.")
    args.decisions = None
    args.no_decisions = True  # so that the dropped clips can be brought back
    args.listen = args.listen or "cached"
    place = args.corpus[0]

    source = source_from(args)
    if isinstance(source, Corpus) and "confidence" in source.unkept_columns:  # from `segment`
        args.keep = ",".join([*source.kept_columns, "confidence"])
        source = source_from(args)
    corpus = source if isinstance(source, Corpus) else source.corpus()
    if not len(corpus):
        raise CorpusError(f"No row can be read. The first problem: {corpus.problems[0]}")
    file, read_decisions = _decisions(source, place, given)
    file.check_writable()

    check = BackgroundCheck(corpus, args.cache_dir)
    server = ReviewServer(
        ReviewedClips(corpus, check, file=file, read_decisions=read_decisions),
        functools.partial(recording_of, source),
        title=os.path.basename(os.path.abspath(without_secrets(place))),
        port=args.port,
    )
    with check.running(functools.partial(report_from, args, source)):
        saved = f"Each decision is saved at once, in {file.path}. Ctrl-C stops."
        print_result(args, {"url": server.url, "decisions": file.path}, f"Open {server.url}", saved)
        sys.stdout.flush()
        server.run()
    return 0


def _decisions(
    source: "Corpus | Store", place: str, given: Any
) -> tuple[DecisionsFile, Callable[[], Decisions]]:
    """Return the file to write to, and a function that reads what training would obey."""
    if given:
        file = DecisionsFile.of(place, given)
        return file, lambda: Decisions.find(os.path.isfile(file.path) and file.path)
    if isinstance(source, Corpus):
        file = DecisionsFile.of(place)
        return file, lambda: Decisions.find(None, ReadRequest(place).sources)
    from ttsdata.store.decisions import decisions_file_of, decisions_of

    return decisions_file_of(source), lambda: decisions_of(source, None, Decisions())
