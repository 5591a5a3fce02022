"""Have a trained model say sentences, and count the words that a recogniser gets wrong."""

from ttsdata.cli.parser import command_parser, print_json
from ttsdata.cli.voice_options import add_voice_options, voice_from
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

    from ttsdata.training.evaluation import evaluate_voice
    from ttsdata.training.text_files import read_sentences

    sentences = read_sentences(args.sentences)
    result = evaluate_voice(
        voice_from(args),
        sentences,
        recognizer=args.recognizer,
        speaker=args.speaker,
        language=args.language,
    )
    if args.json:
        print_json(result.to_dict())
    else:
        print(result)
    return 0
