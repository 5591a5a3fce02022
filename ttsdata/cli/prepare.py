"""Compute a corpus's spectrograms into a store. Only what the store lacks is computed."""

import dataclasses
import functools
from typing import Any

from ttsdata.cli.objects import add_extract_options, build_target, extractors_from
from ttsdata.cli.options import (
    add_audio_options,
    add_corpus_options,
    add_text_options,
    cleaning_from,
    frontend_from,
    mel_from,
    reading_from,
    selection_from,
)
from ttsdata.cli.parser import changed_flags, command_parser, print_result
from ttsdata.errors import UsageError


def main(argv: list[str]) -> int:
    parser = command_parser("prepare", __doc__)
    add_corpus_options(parser)
    parser.add_argument("output", metavar="OUT", help="a store, or a new or empty folder or URL")
    add_audio_options(parser)
    add = parser.add_argument_group("what to store").add_argument
    add(
        "--target",
        type=str | dict[str, Any],
        metavar="TARGET",
        help="the trainer: speecht5, piper, matcha, f5, or class_path and init_args as JSON",
    )
    add("--dtype", choices=("float32", "float16"), help="of the spectrograms (float32)")
    add("--waveforms", action="store_true", help="store the samples too")
    add("--no-features", action="store_true", help="leave the spectrograms out")
    add("--speaker-embeddings", metavar="PATH", help="a .npy file, or a folder of them")
    add("--xvectors", choices=("clip", "speaker"), help="compute x-vectors, one for each of these")
    add_extract_options(parser)
    add_text_options(parser)
    add = parser.add_argument_group("how to work").add_argument
    add("--num-workers", type=int, metavar="N", help="processes; the default is one a core")
    add("--executor", choices=("local", "ray"), default="local", help="ray joins $RAY_ADDRESS")
    add("--verify", action="store_true", help="check every shard, hash the audio, and repair")
    add("--reset", action="store_true", help="take over no option from the store that is there")
    add("--max-skipped", type=float, default=0.05, metavar="SHARE", help="of unusable rows")
    parser.set_defaults(tokenizer=None, encoding=None)  # so that a store's own can stand in
    args = parser.parse_args(argv)
    extract = extractors_from(args)
    flags = changed_flags(args, add_text_options)
    if args.tokenizer is None:
        flags.remove("--tokenizer")

    from ttsdata.batch.target import as_target
    from ttsdata.extract.array_spec import ArraySpec
    from ttsdata.store.write.corpus_parts import Source
    from ttsdata.store.write.prepare import prepare

    target = build_target(args.target, "--target")
    if flags and not ArraySpec(extract={**as_target(target).extract, **(extract or {})}).uses_text:
        raise UsageError(
            f"{flags[0]} is for an --extract that uses the text, and none is given. A store keeps "
            f"its texts as they are written, so give {flags[0]} to training."
        )
    source = Source(
        args.corpus,
        reading=_given(reading_from(args)),
        select=_given(selection_from(args)),
    )
    if target is None or flags:
        source = dataclasses.replace(source, frontend_for=functools.partial(_frontend_for, args))
    store = prepare(
        source,
        args.output,
        target=target,
        mel=mel_from(args),
        num_workers=args.num_workers,
        dtype=args.dtype,
        max_skipped=args.max_skipped,
        cleaning=_cleaning(args),
        waveforms=args.waveforms or None,
        features=False if args.no_features else None,
        speaker_embeddings=_speakers(args),
        executor=args.executor,
        verify=args.verify,
        extract=extract,
        tokenizer=args.tokenizer,
        reset=args.reset,
    )
    result = {
        "path": str(store.path),
        "utterances": len(store),
        "hours": store.seconds / 3600,
        "computed": store.computed,
        "reused": store.reused,
        "skipped": len(store.problems),
        "problems": [dataclasses.asdict(problem) for problem in store.problems],
    }
    line = (
        f"{len(store):,} clips ({store.seconds / 3600:.2f} hours, {store.nbytes / 1e6:,.0f} MB) in "
        f"{store.path}: {store.computed:,} computed, {store.reused:,} reused, "
        f"{len(store.problems):,} skipped."
    )
    print_result(args, result, line)
    return 0


def _cleaning(args: Any) -> Any:
    """Each flag of the cleaning that is left out is the store's own."""
    from ttsdata.store.header import recover_header
    from ttsdata.store.location import files_at

    header = None if args.reset else recover_header(files_at(args.output))
    return cleaning_from(args, defaults=header.cleaning if header else None)


def _given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _frontend_for(args: Any, tokenizer: str | None, *, language: str | None) -> Any:
    args = args.clone()
    args.tokenizer = tokenizer or "speecht5"
    args.language = language
    return frontend_from(args)


def _speakers(args: Any) -> Any:
    from ttsdata.models.speaker_encoders import XVectorEncoder

    if args.xvectors is None:
        return args.speaker_embeddings
    if args.speaker_embeddings is not None:
        raise UsageError("Give --xvectors or --speaker-embeddings, not both.")
    return XVectorEncoder(per_speaker=args.xvectors == "speaker")
