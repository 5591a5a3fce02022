"""Show the spoken text, pieces and ids of each argument, or of each line of standard input."""

import sys

from ttsdata.cli.options import add_text_options, frontend_from
from ttsdata.cli.parser import command_parser, print_result
from ttsdata.errors import TextError, UsageError


def main(argv: list[str]) -> int:
    parser = command_parser("tokenize", __doc__)
    parser.add_argument("text", nargs="*", metavar="TEXT", help="a sentence, in quotes")
    parser.add_argument("--language", metavar="CODE", help="the text's language, if not English")
    add_text_options(parser)
    args = parser.parse_args(argv)

    from_input = not args.text or args.text == ["-"]
    if not args.text and sys.stdin.isatty():
        raise UsageError('Give a text, as in `ttsdata tokenize "£5 in 1850"`, or pipe lines in.')
    frontend = frontend_from(args)
    written = _input_lines() if from_input else args.text
    names = [f"{'line' if from_input else 'text'} {row + 1}" for row in range(len(written))]
    spoken = frontend.read_batch(written, ids=names)
    results = []
    lines = []
    for text, said in zip(written, spoken, strict=True):
        ids = frontend.tokenizer.encode_rows([said], sample=False).ids.tolist()
        pieces = frontend.tokenizer.pieces(ids)
        results.append({"text": text, "spoken": said, "pieces": pieces, "ids": ids})
        lines += [f"text    {text}", f"spoken  {said}", f"pieces  {' '.join(pieces)}"]
        lines += [f"ids     {' '.join(map(str, ids))}", ""]
    print_result(args, {"texts": results}, *lines[:-1])
    return 0


def _input_lines() -> list[str]:
    try:
        return [line.decode("utf-8-sig") for line in sys.stdin.buffer.read().splitlines()]
    except UnicodeError as error:
        raise TextError(f"Standard input is not UTF-8 text ({error}). Convert it.") from None
