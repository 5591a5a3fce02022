"""The flags for the spectrogram and for cleaning, which `prepare` and `check` share."""

from typing import TYPE_CHECKING, Any

from ttsdata.errors import UsageError

if TYPE_CHECKING:
    from jsonargparse import ArgumentParser

    from ttsdata.audio.clean import Cleaning
    from ttsdata.audio.mel import LogMel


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
