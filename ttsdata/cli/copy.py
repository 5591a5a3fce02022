"""Copy a store to or from a bucket. The copy is whole or absent, and a second run carries on."""

from ttsdata.cli.parser import command_parser, print_result


def main(argv: list[str]) -> int:
    parser = command_parser("copy", __doc__)
    parser.add_argument("source", metavar="STORE", help="a store's folder or URL")
    parser.add_argument("output", metavar="URL", help="a new URL or folder, or an earlier copy")
    parser.add_argument("--verify", action="store_true", help="check what is there, and repair")
    args = parser.parse_args(argv)

    from ttsdata.store.write.copy import copy_store

    store = copy_store(args.source, args.output, verify=args.verify)
    result = {"path": str(store.path), "utterances": len(store), "bytes": store.nbytes}
    line = f"{len(store):,} clips ({store.nbytes / 1e6:,.0f} MB) are in {store.path}."
    print_result(args, result, line)
    return 0
