"""The arguments that say how a corpus is checked, for every command that checks one."""

from typing import TYPE_CHECKING, Any

from ttsdata.cli.audio_options import add_audio_options, cleaning_from, mel_from
from ttsdata.cli.text_options import add_text_options, frontend_from
from ttsdata.errors import UsageError
from ttsdata.models.names import DEFAULT_RECOGNIZER

if TYPE_CHECKING:
    from jsonargparse import ArgumentParser

    from ttsdata.check import CheckReport
    from ttsdata.corpus import Corpus
    from ttsdata.store.store import Store


def add_check_options(parser: "ArgumentParser") -> None:
    """Add the text and audio options, the model's limits, --asr and --num-workers."""
    add_text_options(parser)
    add_audio_options(parser)
    add = parser.add_argument_group("checking").add_argument
    add(
        "--asr",
        nargs="?",
        const=True,
        metavar="MODEL",
        help="compare the transcripts with a recogniser's: a hub id or a folder, "
        f"{DEFAULT_RECOGNIZER} if none follows",
    )
    add("--asr-language", metavar="CODE", help="of a recogniser that knows only one (en)")
    add("--max-tokens", type=int, default=600, metavar="N", help="that the model takes")
    add("--max-frames", type=int, default=3752, metavar="N", help="that the model takes")
    add("--num-workers", type=int, metavar="N", help="processes; the default is one a core")


def report_from(args: Any, source: "Corpus | Store") -> "CheckReport":
    """Check as the parsed arguments say."""
    if args.asr_language and not isinstance(args.asr, str):
        raise UsageError("--asr-language is the language of the model in --asr MODEL. Name one.")

    from ttsdata.batch.spec import BatchSpec
    from ttsdata.check import check_corpus

    return check_corpus(
        source,
        tokenizer=frontend_from(args),
        mel=mel_from(args),
        cleaning=cleaning_from(args),
        spec=BatchSpec(max_tokens=args.max_tokens, max_frames=args.max_frames),
        asr=args.asr,
        asr_language=args.asr_language or "en",
        num_workers=args.num_workers,
    )
