"""Drop the clips that are certainly bad, settle doubted readings, and leave the rest for review."""

from collections import Counter

from ttsdata.cli.options import (
    add_check_options,
    add_corpus_options,
    check_options_from,
    reading_from,
    selection_from,
    with_flags,
)
from ttsdata.cli.parser import command_parser, print_result
from ttsdata.errors import UsageError

_SHOWN = 50


def main(argv: list[str]) -> int:
    parser = command_parser("curate", __doc__)
    add_corpus_options(parser)
    parser.add_argument(
        "--drop-worst",
        type=float,
        default=0.0,
        metavar="SHARE",
        help="drop at least this share of the clips, such as 0.15, the worst first",
    )
    add_check_options(parser)
    parser.set_defaults(listen=True)
    args = parser.parse_args(argv)
    reading = reading_from(args)
    decisions = reading.pop("decisions")
    if decisions is False:
        raise UsageError("curate writes decisions. To start afresh, name a new --decisions FILE.")
    if len(args.corpus) > 1:
        raise UsageError("Each corpus has its own decisions. Curate one at a time.")

    from ttsdata.curate.curation import curate_corpus

    done = curate_corpus(
        args.corpus[0],
        decisions=decisions,
        drop_worst=args.drop_worst,
        reading=reading,
        select=selection_from(args),
        **check_options_from(args),
    )
    lines = [
        f"dropped {one.id} ({one.reason})"
        if one.action == "drop"
        else f"corrected {one.id}: {one.text}"
        for one in done.added[:_SHOWN]
    ]
    if len(done.added) > _SHOWN:
        lines.append(f"and {len(done.added) - _SHOWN:,} more")
    lines += map(with_flags, done.notes)
    reasons = Counter(one.reason for one in done.added if one.action == "drop")
    why = ", ".join(f"{count:,} {reason}" for reason, count in reasons.most_common())
    if done.added:
        lines.append(
            f"Of {done.clips:,} clips, dropped {reasons.total():,}{why and f' ({why})'} and "
            f"corrected {len(done.added) - reasons.total():,}, in {done.path}."
        )
    else:
        lines.append(f"Nothing new to decide about {done.clips:,} clips.")
    if done.doubtful:
        lines.append(f"Left for `ttsdata review`: {len(done.doubtful):,} doubtful clip(s).")
    keys = ("id", "action", "reason", "text")
    added = [{key: getattr(one, key) for key in keys} for one in done.added]
    print_result(args, vars(done) | {"added": added}, *lines)
    return 0
