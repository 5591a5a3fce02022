"""The options of the commands that run a trained model."""

from typing import TYPE_CHECKING

from jsonargparse import ArgumentParser, Namespace

if TYPE_CHECKING:
    from ttsdata.training.voice import Voice


def add_voice_options(parser: ArgumentParser, *, vocoder: str) -> None:
    add = parser.add_argument
    add("model", help="the folder that `ttsdata fit` wrote")
    add(
        "--vocoder",
        default=vocoder,
        help="griffin-lim, which needs no download, or a SpeechT5HifiGan's hub id or folder",
    )
    add("--speaker", help="a name from the corpus; the default is the one with the most speech")
    add("--language", help="of the text; the default is the one that the model was trained in")


def voice_from(args: Namespace) -> "Voice":
    from ttsdata.training.voice import Voice

    return Voice(args.model, vocoder=args.vocoder)
