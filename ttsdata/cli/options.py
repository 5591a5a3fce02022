"""The flags that commands share: for the corpus, its text, its audio and its check.

Each `add_..._options` adds some to a parser, and each `..._from` builds what they describe.
"""

import os
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ttsdata.cli.parser import changed_flags
from ttsdata.errors import PathError, UsageError
from ttsdata.models.names import DEFAULT_RECOGNIZER

if TYPE_CHECKING:
    from jsonargparse import ArgumentParser

    from ttsdata.audio.clean import Cleaning
    from ttsdata.audio.mel import LogMel
    from ttsdata.check import CheckReport
    from ttsdata.corpus import Corpus
    from ttsdata.frontend import TextFrontend
    from ttsdata.store.store import Store

_KEYWORD = re.compile(
    r"(?<!\S)(format|columns|audio_root|subsets|language|encoding|keep)=((?:\w+,)+\w+)?"
    r"(?=[.,]?(?:\s|$))(?! or --)"
)


def add_corpus_options(parser: "ArgumentParser", *, default: str | None = None) -> None:
    """Add CORPUS (one or more) and its flags. A positional added later takes the last word."""
    count: dict[str, Any] = {"nargs": "*", "default": [default]} if default else {"nargs": "+"}
    parser.add_argument("corpus", **count, metavar="CORPUS", help="a folder, a manifest or a URL")
    add = parser.add_argument_group("reading the corpus").add_argument
    add("--format", metavar="NAME", help="the layout, where it is not recognised")
    add(
        "--columns",
        metavar="ROLES",
        help="the columns in order (audio,speaker,text) or by name (text=sentence)",
    )
    add("--audio-root", metavar="FOLDER", help="where the clips are, if not by the manifest")
    add("--subsets", metavar="A,B", help="the parts to read, such as train,dev")
    add("--language", metavar="CODE", help="the language of clips that name none")
    add("--encoding", metavar="NAME", default="utf-8-sig", help="of the corpus's text files")
    add("--keep", metavar="A,B", help="other columns to carry along, or all")
    add = parser.add_argument_group("selecting clips").add_argument
    add("--decisions", metavar="FILE", help="of clips to drop or correct, if not the corpus's own")
    add("--no-decisions", action="store_true", help="ignore the corpus's decisions")
    add("--min-duration", type=float, metavar="SECONDS", help="leave out shorter clips")
    add("--max-duration", type=float, metavar="SECONDS", help="leave out longer clips")
    add("--speakers", metavar="A,B", help="keep only these speakers")
    add("--languages", metavar="A,B", help="keep only these languages")
    add("--exclude-ids", metavar="FILE", help="leave out the ids in this file, one a line")


def with_flags(message: str) -> str:
    """Follow each keyword of `read_corpus` that a message offers with its flag."""

    def both(keyword: re.Match[str]) -> str:
        flag = f"--{keyword[1].replace('_', '-')} {keyword[2] or ''}"
        return f"{keyword[0]} ({flag.strip()})"

    return _KEYWORD.sub(both, message)


def corpus_from(args: Any, *, require_audio: bool = True) -> "Corpus":
    """Read and select as the parsed arguments say."""
    from ttsdata.corpus import read_corpus
    from ttsdata.store.location import is_store

    if store := next(filter(is_store, args.corpus), None):
        raise UsageError(
            f"{store} is a store, and this command reads a corpus. Give the one that the store was "
            f"prepared from. `ttsdata copy` copies a store."
        )
    selection = selection_from(args)
    corpus = read_corpus(args.corpus, require_audio=require_audio, **reading_from(args))
    selected = corpus.select(**selection)
    if len(corpus) and not len(selected):
        first = f" The first problem: {selected.problems[0]}" if selected.problems else ""
        clips = f"{len(corpus):,} clips"
        raise UsageError(f"The selection leaves none of the {clips}. Widen it.{first}")
    return selected


def source_from(args: Any) -> "Corpus | Store":
    """Open the store that is named, or else read the corpus."""
    from ttsdata.store.location import is_store

    if len(args.corpus) > 1 or not is_store(args.corpus[0]):
        return corpus_from(args)
    for flag in changed_flags(args, add_corpus_options):
        if flag not in ("--corpus", "--language", "--decisions", "--no-decisions"):
            raise UsageError(f"{flag} is for reading a corpus, and a store is checked whole.")
    from ttsdata.store.store import Store

    return Store(args.corpus[0])


def reading_from(args: Any) -> dict[str, Any]:
    names = ("format", "columns", "audio_root", "language", "encoding", "keep")
    others = {"subsets": _listed(args.subsets), "decisions": decisions_from(args)}
    return {name: getattr(args, name) for name in names} | others


def decisions_from(args: Any) -> str | bool | None:
    if args.no_decisions and args.decisions is not None:
        raise UsageError("Give --decisions or --no-decisions, not both.")
    is_off = args.no_decisions or args.decisions in ("false", "False")
    return False if is_off else args.decisions


def selection_from(args: Any) -> dict[str, Any]:
    return {
        "min_duration": args.min_duration,
        "max_duration": args.max_duration,
        "speakers": _listed(args.speakers),
        "languages": _listed(args.languages),
        "exclude_ids": None if args.exclude_ids is None else _ids_in(args.exclude_ids),
    }


def _listed(names: str | None) -> list[str] | None:
    return None if names is None else [name.strip() for name in names.split(",") if name.strip()]


def _ids_in(path: str) -> list[str]:
    path = os.path.expanduser(path)
    if not os.path.exists(path) or os.path.isdir(path):
        raise PathError(f"--exclude-ids takes a file with one id a line, and {path} is no file.")
    try:
        with open(path, encoding="utf-8-sig") as file:
            return [line.strip() for line in file if line.strip()]
    except UnicodeError as error:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error


def add_text_options(parser: "ArgumentParser") -> None:
    """Add --tokenizer and how it reads. The command brings its own --language."""
    add = parser.add_argument_group("reading the text").add_argument
    add(
        "--tokenizer",
        metavar="NAME",
        default="speecht5",
        help="speecht5, byte, phonemes, ipa, null:SIZE, a saved folder, a .model, a vocab.txt or "
        "a hub id",
    )
    add_reading_options(add)
    add(
        "--fold-letters",
        action="store_true",
        help="fold letters that the tokenizer lacks to ASCII, in any language",
    )


def add_reading_options(add: Callable[..., Any]) -> None:
    add(
        "--normalizer",
        choices=("auto", "full", "none"),
        help="auto spells out what the tokenizer lacks, full also abbreviations, none nothing; "
        "left out, it is a saved folder's own, or else auto",
    )
    add("--lowercase", action="store_true", help="write the text in lower case")


def frontend_from(args: Any) -> "TextFrontend":
    """The frontend that the parsed arguments describe. A saved one's settings are the defaults."""
    from ttsdata.frontend import TextFrontend
    from ttsdata.text import TextNormalizer

    # `str` stands in until the language is known, and for a function that a saved folder asks for.
    initial: dict[str | None, Any] = {None: "auto", "none": None, "auto": str, "full": str}
    frontend = TextFrontend(
        args.tokenizer,
        normalizer=initial[args.normalizer],
        language=getattr(args, "language", None),
        fold_letters=args.fold_letters,
        lowercase=args.lowercase or None,
    )
    if args.normalizer in ("auto", "full"):
        is_full = args.normalizer == "full"
        frontend.normalizer = TextNormalizer(frontend.language) if is_full else "auto"
    return frontend


def add_audio_options(parser: "ArgumentParser") -> None:
    add = parser.add_argument_group("the audio").add_argument
    add(
        "--mel",
        type=str | dict[str, Any],
        metavar="MEL",
        help="speecht5 (the default), hifigan, or LogMel's options as JSON",
    )
    add("--trim", action="store_true", help="cut leading and trailing silence")
    add("--margin", type=float, metavar="SECONDS", help="silence that --trim keeps (0.1)")
    add("--loudness", type=float, metavar="LUFS", help="bring every clip to this, such as -23")


def mel_from(args: Any) -> "LogMel | None":
    """None if --mel was not given."""
    from ttsdata.audio.mel import LogMel

    if args.mel is None:
        return None
    if args.mel in ("speecht5", "hifigan"):
        return LogMel() if args.mel == "speecht5" else LogMel.hifigan()
    try:
        return LogMel(**args.mel)
    except UsageError:
        raise
    except (TypeError, ValueError):
        raise UsageError(
            f"--mel is speecht5, hifigan, or JSON such as '{{\"n_mels\": 100}}' with some of "
            f"{', '.join(LogMel().settings)}; not {args.mel!r}."
        ) from None


def cleaning_from(args: Any, defaults: dict[str, Any] | None = None) -> "Cleaning | None":
    """Return the cleaning of the flags, and of `defaults` for the rest. None if there is none."""
    from ttsdata.audio.clean import Cleaning

    flags = {"trim": args.trim or None, "margin": args.margin, "loudness": args.loudness}
    options = (defaults or {}) | {name: value for name, value in flags.items() if value is not None}
    if args.margin is not None and "trim" not in options:
        raise UsageError("--margin is the silence that --trim keeps. Add --trim.")
    return Cleaning(**options) if options else None


def add_check_options(parser: "ArgumentParser") -> None:
    """Add the text and audio options, the model's limits, --asr, --listen and --num-workers."""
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
    add("--listen", action="store_true", help="find noise, echo and wrong voices, and do --asr")
    add("--no-asr", action="store_true", help="with --listen, leave out the slow recogniser")
    add("--scorer", metavar="NAME", help="of quality: dnsmos-p808, the default, or dnsmos-p835")
    add("--speaker-encoder", metavar="MODEL", help="a SpeechBrain model's hub id or folder")
    add("--cache-dir", metavar="FOLDER", help="where to keep what the networks heard")
    add("--max-tokens", type=int, default=600, metavar="N", help="that the model takes")
    add("--max-frames", type=int, default=3752, metavar="N", help="that the model takes")
    add("--num-workers", type=int, metavar="N", help="processes; the default is one a core")
    add("--executor", choices=("local", "ray"), default="local", help="where the networks run")


def report_from(args: Any, source: "Corpus | Store") -> "CheckReport":
    """Check as the parsed arguments say."""
    options = check_options_from(args)

    from ttsdata.check import check_corpus
    from ttsdata.store.store import Store

    decisions = decisions_from(args) if isinstance(source, Store) else None
    return check_corpus(source, decisions=decisions, **options)


def check_options_from(args: Any) -> dict[str, Any]:
    if args.asr_language and not isinstance(args.asr, str):
        raise UsageError("--asr-language is the language of the model in --asr MODEL. Name one.")
    if args.asr and args.no_asr:
        raise UsageError("--asr and --no-asr contradict each other. Give one.")

    from ttsdata.batch.spec import BatchSpec

    return {
        "tokenizer": frontend_from(args),
        "mel": mel_from(args),
        "cleaning": cleaning_from(args),
        "spec": BatchSpec(max_tokens=args.max_tokens, max_frames=args.max_frames),
        "asr": False if args.no_asr else args.asr,
        "asr_language": args.asr_language or "en",
        "listen": args.listen,
        "scorer": args.scorer,
        "speaker_encoder": args.speaker_encoder,
        "cache_dir": args.cache_dir,
        "num_workers": args.num_workers,
        "executor": args.executor,
    }
