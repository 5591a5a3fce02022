"""Compute a corpus's spectrograms into a store. Only what the store lacks is computed."""

import dataclasses
from typing import Any

from ttsdata.cli.corpus_options import add_corpus_options, corpus_from
from ttsdata.cli.parser import command_parser, print_json
from ttsdata.errors import UsageError, printable


def main(argv: list[str]) -> int:
    parser = command_parser("prepare", __doc__)
    add_corpus_options(parser)
    parser.add_argument("output", metavar="OUT", help="a store, or a folder that is new or empty")
    add = parser.add_argument_group("what to store").add_argument
    add(
        "--mel",
        type=str | dict[str, Any],
        metavar="MEL",
        help="speecht5 (the default), hifigan, or LogMel's options as JSON",
    )
    add("--dtype", choices=("float32", "float16"), default="float32", help="of the spectrograms")
    add("--waveforms", action="store_true", help="store the samples too")
    add("--trim", action="store_true", help="cut leading and trailing silence")
    add("--margin", type=float, metavar="SECONDS", help="silence that --trim keeps (0.1)")
    add("--loudness", type=float, metavar="LUFS", help="bring every clip to this, such as -23")
    add("--speaker-embeddings", metavar="PATH", help="a .npy file, or a folder of them")
    add("--xvectors", choices=("clip", "speaker"), help="compute x-vectors, one for each of these")
    add = parser.add_argument_group("how to work").add_argument
    add("--num-workers", type=int, metavar="N", help="processes; the default is one a core")
    add("--executor", choices=("local", "ray"), default="local", help="ray joins $RAY_ADDRESS")
    add("--verify", action="store_true", help="check the shards' checksums, and repair")
    add("--max-skipped", type=float, default=0.05, metavar="SHARE", help="of unusable rows")
    args = parser.parse_args(argv)
    if args.margin is not None and not args.trim:
        raise UsageError("--margin is the silence that --trim keeps. Add --trim.")
    corpus = corpus_from(args)

    from ttsdata.audio.clean import Cleaning
    from ttsdata.store.prepare import prepare

    margin = {} if args.margin is None else {"margin": args.margin}
    cleaning = Cleaning(trim=args.trim, loudness=args.loudness, **margin)
    store = prepare(
        corpus,
        args.output,
        mel=None if args.mel is None else _mel(args.mel),
        num_workers=args.num_workers,
        dtype=args.dtype,
        max_skipped=args.max_skipped,
        cleaning=cleaning if cleaning.settings else None,
        waveforms=args.waveforms,
        speaker_embeddings=_speakers(args),
        executor=args.executor,
        verify=args.verify,
    )
    if args.json:
        print_json(
            {
                "path": str(store.path),
                "utterances": len(store),
                "hours": store.seconds / 3600,
                "computed": store.computed,
                "reused": store.reused,
                "skipped": len(store.problems),
                "problems": [dataclasses.asdict(problem) for problem in store.problems],
            }
        )
    else:
        print(
            f"{len(store):,} clips ({store.seconds / 3600:.2f} hours, {store.nbytes / 1e6:,.0f} MB)"
            f" in {printable(str(store.path))}: {store.computed:,} computed, "
            f"{store.reused:,} reused, {len(store.problems):,} skipped."
        )
    return 0


def _mel(choice: str | dict[str, Any]) -> Any:
    from ttsdata.audio.mel import LogMel

    if choice in ("speecht5", "hifigan"):
        return LogMel() if choice == "speecht5" else LogMel.hifigan()
    try:
        return LogMel(**choice)  # type: ignore[arg-type]
    except UsageError:
        raise
    except (TypeError, ValueError):
        raise UsageError(
            f"--mel is speecht5, hifigan, or JSON such as '{{\"n_mels\": 100}}' with some of "
            f"{', '.join(LogMel().settings)}; not {choice!r}."
        ) from None


def _speakers(args: Any) -> Any:
    from ttsdata.store.encoders import XVectorEncoder

    if args.xvectors is None:
        return args.speaker_embeddings
    if args.speaker_embeddings is not None:
        raise UsageError("Give --xvectors or --speaker-embeddings, not both.")
    return XVectorEncoder(per_speaker=args.xvectors == "speaker")
