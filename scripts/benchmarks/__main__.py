"""Run ttsdata and its peers on the same clips, in turns, and print medians and ratios."""

import argparse
import contextlib
import dataclasses
import functools
import importlib
import json
import os
import sys
import tempfile
import traceback
import warnings
from importlib.metadata import distributions
from pathlib import Path

from benchmarks.measure import Bench, hardware
from ttsdata import TTSDataError

PARTS = (
    "pipeline",
    "padding",
    "text",
    "reading",
    "gpu",
    "learning",
    "scale",
    "layouts",
    "starting",
    "bucket",
    "compressed",
    "checksums",
    "slices",
    "parquet",
    "phonemes",
    "segmenting",
    "review",
    "voice",
    "doubts",
    "curating",
    "models",
    "networks",
    "trainers",
)
USUAL = PARTS[:4]
PACKAGES = ("ttsdata", "torch", "lhotse", "litdata", "transformers", "datasets")


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/benchmark.sh", description=__doc__)
    add = parser.add_argument
    add("corpus", nargs="?", help="the default is the sample of synthetic speech")
    add("--only", default=",".join(USUAL), help=f"all, or some of {','.join(PARTS)}")
    add("--texts", help="a corpus whose transcripts to use for padding and text; needs no audio")
    add("--hours", type=float, default=1.0, help="of audio: the corpus is cut or copied to this")
    add("--rounds", type=int, default=3, help="that each median is taken over")
    add("--clips", type=int, default=1_000_000, help="in the largest manifest and store")
    add("--size", type=float, default=1.0, help="scales the work of curating and networks")
    add("--json", action="store_true", help="print one JSON object on stdout")
    args = parser.parse_args()
    parts = PARTS if args.only == "all" else args.only.split(",")
    if unknown := set(parts) - set(PARTS):
        parser.error(f"--only takes all, or some of {','.join(PARTS)}; not {unknown.pop()!r}")
    if min(args.hours, args.rounds, args.size) <= 0 or args.clips < 1000:
        parser.error("--hours, --rounds and --size must be positive, and --clips at least 1000")

    warnings.simplefilter("ignore")
    versions = {name: found.version for name in PACKAGES for found in distributions(name=name)}
    about = hardware() | versions
    results = {part: [] for part in parts}
    failed = []
    # Rows are shown as they come, so a run that is cut short has not been in vain.
    show = functools.partial(print, file=sys.stderr if args.json else sys.stdout, flush=True)
    show(", ".join(f"{key} {value}" for key, value in about.items()))
    with tempfile.TemporaryDirectory(prefix="ttsdata-benchmark-") as scratch:
        os.environ["TTSDATA_CACHE"] = f"{scratch}/cache"
        bench = Bench(
            args.corpus, args.texts, Path(scratch), args.hours, args.rounds, args.clips, args.size
        )
        for part in parts:
            show(f"\n{part}")
            try:
                with contextlib.redirect_stdout(sys.stderr):
                    for row in importlib.import_module(f"benchmarks.{part}").run(bench):
                        results[part].append(dataclasses.asdict(row))
                        show(row)
            except TTSDataError as error:
                print(f"error: {error}", file=sys.stderr)
                failed.append(part)
            except Exception:
                traceback.print_exc()
                failed.append(part)
    if args.json:
        print(json.dumps({"machine": about, **results}))
    if failed:
        sys.exit(f"error: these parts were not finished: {', '.join(failed)}")


if __name__ == "__main__":
    main()
