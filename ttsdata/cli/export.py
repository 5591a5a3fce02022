"""Write a corpus in another layout, as a folder that stands alone and can be moved."""

import dataclasses
import sys
from typing import TYPE_CHECKING

from ttsdata.cli.corpus_options import add_corpus_options, corpus_from
from ttsdata.cli.parser import command_parser, print_json
from ttsdata.errors import printable

if TYPE_CHECKING:
    from ttsdata.corpus import Export


def main(argv: list[str]) -> int:
    parser = command_parser("export", __doc__)
    add_corpus_options(parser)
    parser.add_argument("output", metavar="OUT", help="a folder that is new or empty")
    layouts = ("ljspeech", "jsonl", "parquet", "lhotse")
    parser.add_argument("--to", required=True, choices=layouts, help="the layout to write")
    args = parser.parse_args(argv)

    from ttsdata.corpus import export_corpus

    export = export_corpus(corpus_from(args), args.output, to=args.to, progress=sys.stderr.isatty())
    if args.json:
        print_json(
            {
                "path": str(export.path),
                "utterances": export.utterances,
                "hours": export.seconds / 3600,
                "problems": [dataclasses.asdict(problem) for problem in export.problems],
                "renamed": export.renamed,
                "notes": export.notes,
            }
        )
    else:
        _print_summary(export, args.to)
    return 0


def _print_summary(export: "Export", layout: str) -> None:
    lines = [f"skipped {p.id or 'a row'} ({p.kind}): {p}" for p in export.problems]
    lines += [f"renamed {old!r} to {new!r}" for old, new in export.renamed.items()]
    lines += export.notes
    lines.append(
        f"Wrote {export.utterances:,} clips ({export.seconds / 3600:.2f} hours) to {export.path} "
        f"as {layout}. Rows skipped: {len(export.problems):,}."
    )
    if layout == "lhotse":
        lines.append(
            "Its audio paths are relative. In Lhotse, call "
            f".with_recording_path_prefix({str(export.path)!r}) on the cuts."
        )
    for line in lines:
        print(printable(line).replace("\n", "\\n"))
