"""Have a trained model say sentences, and count the words that a recogniser gets wrong."""

from ttsdata.cli.parser import command_parser, print_result
from ttsdata.cli.speak import add_voice_options
from ttsdata.training.names import GRIFFIN_LIM


def main(argv: list[str]) -> int:
    parser = command_parser("evaluate", __doc__)
    add_voice_options(parser, vocoder=GRIFFIN_LIM)
    parser.add_argument("sentences", help="a UTF-8 file with one sentence on each line")
    parser.add_argument(
        "--recognizer",
        help="a hub id or a folder; the default is wav2vec 2.0 for English, and otherwise Whisper",
    )
    args = parser.parse_args(argv)

    from ttsdata.training.evaluation import evaluate_voice, read_sentences
    from ttsdata.training.voice import Voice

    sentences = read_sentences(args.sentences)
    result = evaluate_voice(
        Voice(args.model, vocoder=args.vocoder),
        sentences,
        recognizer=args.recognizer,
        speaker=args.speaker,
        language=args.language,
    )
    print_result(args, result.to_dict(), *str(result).splitlines())
    return 0
