"""List what the data modules have cached, or prune it."""

import dataclasses
import math

from ttsdata.cli.parser import command_parser, print_result
from ttsdata.errors import UsageError


def main(argv: list[str]) -> int:
    parser = command_parser("cache", __doc__)
    add = parser.add_argument
    add("action", nargs="?", choices=("list", "prune"), default="list", help="list, or prune")
    add("names", nargs="*", metavar="NAME", help="entries that prune is to forget")
    add("--days", type=float, metavar="N", help="prune also forgets what is unused for so long")
    add("--all", action="store_true", help="prune forgets everything")
    add("--cache-dir", metavar="FOLDER", help="the default is $TTSDATA_CACHE, or the user's cache")
    args = parser.parse_args(argv)
    if args.days is not None and not args.days >= 0:
        raise UsageError(f"--days is a number of days, not {args.days:g}.")
    if args.action == "list" and (args.names or args.all or args.days is not None):
        raise UsageError("Names, --days and --all are for `ttsdata cache prune`.")

    from ttsdata.io.files import cache_root
    from ttsdata.store.cache import cache_bytes, list_cache, prune_cache

    root = cache_root(args.cache_dir)
    before = cache_bytes(root)
    if args.action == "prune":
        if unknown := set(args.names) - {entry.name for entry in list_cache(root)}:
            raise UsageError(f"There is no entry {min(unknown)!r}. `ttsdata cache` lists them.")
        days = 0 if args.all else math.inf if args.days is None else args.days
        prune_cache(root, days=days, names=tuple(args.names))
    entries = list_cache(root)
    size = cache_bytes(root)
    lines = [
        f"{entry.name}  {entry.clips:>9,} clips  {entry.bytes / 1e6:>8,.0f} MB  unused for "
        f"{entry.days_unused:.0f} days  {', '.join(entry.holds)}  {entry.corpus}"
        for entry in entries
    ]
    freed = f", after freeing {(before - size) / 1e6:,.0f} MB" if args.action == "prune" else ""
    lines.append(f"{len(entries)} entries, {size / 1e6:,.0f} MB in {root}{freed}.")
    listed = list(map(dataclasses.asdict, entries))
    result = {"path": str(root), "bytes": size, "freed": before - size, "entries": listed}
    print_result(args, result, *lines)
    return 0
