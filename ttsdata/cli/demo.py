"""Prepare a corpus, train a small SpeechT5 on it for a minute, and draw and play one batch."""

import sys
from pathlib import Path

from ttsdata.cli.options import add_corpus_options, corpus_from
from ttsdata.cli.parser import command_parser, print_result
from ttsdata.errors import UsageError, printable, require

SAMPLE = Path(__file__).parent.parent / "sample"
_MARK = ".ttsdata-demo"
_WRITTEN = ("store", "batch.png", "clip.wav")


def main(argv: list[str]) -> int:
    parser = command_parser("demo", __doc__)
    add_corpus_options(parser, default=str(SAMPLE))
    parser.add_argument("--seconds", type=float, default=60.0, help="to train for")
    parser.add_argument("--steps", type=int, help="train for so many steps instead")
    parser.add_argument(
        "--output", default="ttsdata-demo", help="for the store, the picture and the clip"
    )
    args = parser.parse_args(argv)
    if not 0 < args.seconds < 1e6 or (args.steps is not None and args.steps < 1):
        raise UsageError("--seconds and --steps must be positive.")
    corpus = corpus_from(args)
    output = Path(args.output).expanduser()
    require("transformers", extra="train", purpose="The demo")

    from ttsdata.store.write.prepare import prepare
    from ttsdata.training.demo import run_demo

    def say(line: str) -> None:
        print(printable(line), file=sys.stderr if args.json else sys.stdout, flush=True)

    if args.corpus == [str(SAMPLE)]:
        say("Using the sample of synthetic speech. For your own corpus: ttsdata demo CORPUS")
    _claim(output)
    store = prepare(corpus, output / "store", progress=True)
    print_result(args, run_demo(store, output, seconds=args.seconds, steps=args.steps, say=say))
    return 0


def _claim(output: Path) -> None:
    """Refuse to write over files of the user's. A folder with all of the demo's is the demo's."""
    taken = [name for name in _WRITTEN if (output / name).exists()]
    if 0 < len(taken) < len(_WRITTEN) and not (output / _MARK).exists():
        raise UsageError(
            f"The demo would write over {output / taken[0]}, which it did not make. "
            f"Give another --output."
        )
    output.mkdir(parents=True, exist_ok=True)
    (output / _MARK).touch()
