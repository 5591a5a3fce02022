"""Say a text with a trained model, a sentence at a time, into a WAV file."""

import io
import os
from pathlib import Path

import soundfile
from jsonargparse import ArgumentParser

from ttsdata.cli.parser import command_parser, print_result
from ttsdata.errors import PathError, UsageError
from ttsdata.training.names import HIFIGAN

_MARK = "Spoken by ttsdata"


def main(argv: list[str]) -> int:
    parser = command_parser("speak", __doc__)
    add_voice_options(parser, vocoder=HIFIGAN)
    parser.add_argument("text", help="what to say, or the path of a .txt file that holds it")
    parser.add_argument("output", help="the WAV file to write")
    parser.add_argument("--seed", type=int, default=0, help="another one gives another take")
    parser.add_argument("--force", action="store_true", help="replace any file, not only a take")
    args = parser.parse_args(argv)

    from ttsdata.io.files import read_text
    from ttsdata.training.voice import Voice, seeded

    output = Path(args.output).expanduser()
    if output.is_dir() or not output.parent.is_dir():
        raise PathError(f"Cannot write {output}. Name a file in a folder that exists.")
    if not args.force and not _may_replace(output):
        raise UsageError(
            f"{output} exists, and `ttsdata speak` did not mark it as its own. "
            f"Name another file, or pass --force."
        )
    is_file = args.text.lower().endswith(".txt") and (
        " " not in args.text or os.path.isfile(os.path.expanduser(args.text))
    )
    text = read_text(args.text) if is_file else args.text
    voice = Voice(args.model, vocoder=args.vocoder)
    with seeded(str(args.seed), voice.model.device):
        samples = voice.speak(text, speaker=args.speaker, language=args.language)
    wav = io.BytesIO()
    with soundfile.SoundFile(wav, "w", voice.sample_rate, channels=1, format="WAV") as file:
        file.write(samples)
        file.comment = _MARK  # after the samples, so that the header is the plain one of 44 bytes
    output.write_bytes(wav.getbuffer())  # unlike libsndfile, Python says why it cannot
    seconds = len(samples) / voice.sample_rate
    result = {"output": str(output), "seconds": seconds}
    print_result(args, result, f"Wrote {seconds:.1f} seconds to {output}")
    return 0


def add_voice_options(parser: ArgumentParser, *, vocoder: str) -> None:
    """The options of the commands that run a trained model."""
    add = parser.add_argument
    add("model", help="the folder that `ttsdata fit` wrote")
    add(
        "--vocoder",
        default=vocoder,
        help="griffin-lim, which needs no download, or a SpeechT5HifiGan's hub id or folder",
    )
    add("--speaker", help="a name from the corpus; the default is the one with the most speech")
    add("--language", help="of the text; the default is the one that the model was trained in")


def _may_replace(output: Path) -> bool:
    """Whether the path holds nothing, or an earlier take, which can be made again."""
    if not output.is_file() or not output.stat().st_size:
        return True
    try:
        with soundfile.SoundFile(output) as file:
            return bool(file.comment == _MARK)
    except (soundfile.SoundFileError, TypeError):  # TypeError is for a name that ends in .raw
        return False
