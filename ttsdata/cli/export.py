"""Write a corpus in another layout or for a trainer, with its own copy of the audio."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from ttsdata.cli.options import (
    add_check_options,
    add_corpus_options,
    corpus_from,
    decisions_from,
    report_from,
    with_flags,
)
from ttsdata.cli.parser import changed_flags, command_parser, print_result
from ttsdata.errors import CorpusError, UsageError

if TYPE_CHECKING:
    from ttsdata.check import Finding
    from ttsdata.corpus import Corpus


def main(argv: list[str]) -> int:
    parser = command_parser("export", __doc__)
    add_corpus_options(parser)
    parser.add_argument("output", metavar="OUT", help="a folder that is new or empty")
    layouts = ("ljspeech", "jsonl", "parquet", "lhotse")
    trainers = ("piper", "matcha", "f5", "styletts2", "voxcpm")
    parser.add_argument(
        "--to", required=True, choices=layouts + trainers, help="a layout or a trainer"
    )
    parser.add_argument(
        "--val-size",
        type=int | float,
        metavar="SIZE",
        help="a share or a count to hold out, for matcha, styletts2 and voxcpm (0.02)",
    )
    parser.add_argument(
        "--drop-flagged",
        nargs="?",
        const="all",
        choices=("errors", "all"),
        help="check first, and leave out the clips with an error, or (all, if nothing follows) "
        "also those with a warning; a clip that you have kept or corrected stays",
    )
    add_check_options(parser)
    args = parser.parse_args(argv)
    if not args.drop_flagged and (flags := changed_flags(args, add_check_options)):
        raise UsageError(f"{flags[0]} is for checking the clips. Add --drop-flagged.")

    from ttsdata.export.exporting import export_corpus, unused_folder, writer_class

    unused_folder(args.output)  # before the check, which takes a while
    writer_class(args.to, args.val_size)
    corpus = corpus_from(args)
    dropped, notes = _flagged(args, corpus) if args.drop_flagged else ([], [])
    ids = {finding.id for finding in dropped}
    if dropped and len(ids) == len(corpus):
        raise CorpusError(
            f"Every clip is flagged, so there is none to export. The first: {dropped[0]} "
            "`ttsdata check` shows them all."
        )
    kept = corpus.select(exclude_ids=ids)
    export = export_corpus(kept, args.output, to=args.to, val_size=args.val_size, progress=None)
    export.problems += [problem for problem in corpus.problems if problem.id in ids]
    export.notes += notes
    lines = [f"skipped {p.id or 'a row'} ({p.kind}): {with_flags(str(p))}" for p in export.problems]
    lines += [f"dropped {f.id} ({f.kind}): {f.where}: {f.message}" for f in dropped]
    lines += [f"renamed {old!r} to {new!r}" for old, new in export.renamed.items()]
    lines += map(with_flags, export.notes)
    lines.append(
        f"Wrote {export.utterances:,} clips ({export.seconds / 3600:.2f} hours) to {export.path} "
        f"as {args.to}. Rows skipped: {len(export.problems):,}."
        + (f" Clips dropped: {len(ids):,}." if args.drop_flagged else "")
    )
    if export.commands:
        lines += ["Next:", *(f"  {command}" for command in export.commands)]
    result = asdict(export) | {"path": str(export.path), "dropped": list(map(asdict, dropped))}
    del result["seconds"]
    print_result(args, result | {"hours": export.seconds / 3600}, *lines)
    return 0


def _flagged(args: Any, corpus: "Corpus") -> tuple[list["Finding"], list[str]]:
    """The findings for which clips are left out, and the check's notes."""
    from ttsdata.corpus.decisions import Decisions
    from ttsdata.corpus.reading import ReadRequest

    report = report_from(args, corpus)
    only_errors = args.drop_flagged == "errors"
    ids = report.flagged_ids("error" if only_errors else "warning")
    notes = list(report.notes)
    decisions = Decisions.find(decisions_from(args), ReadRequest(args.corpus).sources)
    changes = decisions.changes_for([corpus.tables])
    if heard := ids.intersection(id for id, one in changes.items() if one.is_by_person):
        notes.append(f"Flagged clips that stay, since you kept or corrected them: {len(heard):,}.")
        ids -= heard
    unread = {(problem.id, problem.where) for problem in corpus.problems}
    return [
        finding
        for finding in report.findings
        if finding.id in ids
        and (finding.id, finding.where) not in unread
        and (finding.severity == "error" or not only_errors)
    ], notes
