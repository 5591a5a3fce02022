"""Report what a tokenizer would lose of a corpus, extend its vocabulary, or train a new one."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jsonargparse import ArgumentParser

from ttsdata.cli.options import (
    add_corpus_options,
    add_reading_options,
    add_text_options,
    corpus_from,
    frontend_from,
)
from ttsdata.cli.parser import command_parser, print_result
from ttsdata.errors import TextError, UsageError, warn

if TYPE_CHECKING:
    from ttsdata.corpus import Corpus
    from ttsdata.frontend import Change, SpokenTexts, TextFrontend, TextReport

_ACTIONS = {
    "report": "list the characters that the tokenizer lacks, with counts and examples",
    "extend": "add the language's alphabet, and all that would be lost, to SpeechT5's vocabulary",
    "train": "train a SentencePiece model on the transcripts",
}
_CONTEXT = 20  # characters on either side of an example
_SHOWN = 200

Outcome = tuple[dict[str, Any], list[str]]


def main(argv: list[str]) -> int:
    chooser = ArgumentParser(
        prog="ttsdata vocab",
        usage="ttsdata vocab {report,extend,train} CORPUS [OUT] [options]",
        description=__doc__,
        epilog="`ttsdata vocab ACTION --help` lists an action's options.",
    )
    summary = "; ".join(f"{name}: {does}" for name, does in _ACTIONS.items())
    chooser.add_argument("action", choices=list(_ACTIONS), help=summary)
    action = chooser.parse_args(argv[:1]).action
    args = _parser(action).parse_args(argv[1:])
    if action != "report":
        _check_output(args)
    result, lines = {"report": _report, "extend": _extend, "train": _train}[action](args)
    print_result(args, result, *lines)
    return 0


def _parser(action: str) -> ArgumentParser:
    parser = command_parser(f"vocab {action}", _ACTIONS[action])
    add_corpus_options(parser)
    add = parser.add_argument
    if action != "report":
        add("output", metavar="OUT", help="the folder to save to, for tokenizer= or --tokenizer")
        add("--force", action="store_true", help="write into a folder that is not empty")
    if action == "extend":
        add("--characters", metavar="TEXT", default="", help="add these too")
    if action == "train":
        add("--type", choices=("char", "unigram", "bpe"), default="char", help="the kind of model")
        add("--size", type=int, help="the most pieces of a unigram or BPE model; 1000 if left out")
        add_reading_options(add)
    else:
        add_text_options(parser)
    return parser


def _check_output(args: Any) -> None:
    output = Path(args.output).expanduser()
    if output.is_file():
        raise UsageError(f"{output} is a file. End the command with a folder to save to.")
    if any(output.glob("*.safetensors")):
        raise UsageError(
            f"{output} holds a trained model, which needs the vocabulary that it has. "
            f"Name a new folder."
        )
    if output.is_dir() and any(output.iterdir()) and not args.force:
        raise UsageError(f"{output} is not empty. Name a new folder, or pass --force.")


def _report(args: Any) -> Outcome:
    frontend = frontend_from(args)
    corpus = _corpus(args)
    report = _read(frontend, corpus).report
    characters: list[dict[str, Any]] = []
    for change in report.changes:
        examples = [_example(corpus[id].text, change) for id in change.ids]
        characters.append(dataclasses.asdict(change) | {"examples": examples})
    lines = [
        f"{row['count']:>9,}  {row['character']!r:<6} {_code(row['character']):<8} "
        f"{row['language']:<4}{_outcome(row):<18}{row['ids'][0]}: {row['examples'][0]}"
        for row in characters
    ]
    refusal = report.refusal()
    lost = sum(change.count for change in report.changes if change.fate == "unknown")
    lines.append(
        f"{len(corpus):,} transcripts with {report.letters:,} letters. The tokenizer lacks "
        f"{len({row['character'] for row in characters}):,} of their characters. "
        f"Left unknown after normalising: {lost:,}."
    )
    if refusal:
        lines.append(f"Training would refuse this corpus. {refusal}")
    lines += [notice for notice in report.notices().values() if notice != refusal]
    result = {"utterances": len(corpus), "letters": report.letters, "unknown": lost}
    return result | {"refusal": refusal, "characters": characters}, lines


def _extend(args: Any) -> Outcome:
    from ttsdata.frontend.scripts import alphabet, other_script
    from ttsdata.frontend.vocabulary import missing_characters
    from ttsdata.tokenizers import SpeechT5Tokenizer

    frontend = frontend_from(args)
    old = frontend.tokenizer
    if not isinstance(old, SpeechT5Tokenizer):
        raise UsageError(
            f"Only a SpeechT5Tokenizer can be extended, and {args.tokenizer} is a "
            f"{type(old).__name__}. `ttsdata vocab train` makes a new vocabulary."
        )
    corpus = _corpus(args)
    languages = _adopt_language(frontend, corpus, args)
    missing = missing_characters(_first_report(frontend, corpus), languages)
    new = frontend.tokenizer = old.extended([*missing, args.characters])
    _read(frontend, corpus).report.enforce()
    frontend.save(args.output)
    added = {piece: id for piece, id in new.get_vocab().items() if id >= len(old)}
    shown = " ".join(list(added)[:_SHOWN]) + (" …" if len(added) > _SHOWN else "")
    lines = [f"Added {len(added):,} characters: {shown}" if added else "Nothing to add."]
    if languages == ["en"] and not args.language and other_script("".join(added)):
        lines.append("No language was named. With --language, its whole alphabet is added.")
    lines += [
        f"No alphabet is known for {name!r}, so a letter that the corpus lacks has no id. "
        "Correct --language, or list the alphabet in --characters."
        for name in languages
        if not alphabet(name)
    ]
    lines.append(_saved(args, len(new)))
    return {"path": args.output, "size": len(new), "added": added}, lines


def _train(args: Any) -> Outcome:
    from ttsdata.frontend.vocabulary import train_vocabulary, training_texts
    from ttsdata.tokenizers.sentencepiece_model import changes_sound

    # SpeechT5's holds the settings until the new one takes its place, and shows what needs care.
    args.tokenizer = "speecht5"
    args.fold_letters = False
    frontend = frontend_from(args)
    corpus = _corpus(args)
    _adopt_language(frontend, corpus, args)
    report = _first_report(frontend, corpus)
    apart = sorted({c.character for c in report.changes if changes_sound(c.character[0])})
    rows = (
        (text, language or frontend.language)
        for batch in corpus.table.select(["text", "language"]).to_batches(1024)
        for text, language in zip(*batch.to_pydict().values(), strict=True)
    )
    texts = training_texts(rows, frontend, report.marks_in_words())
    frontend.tokenizer = train_vocabulary(texts, args.type, args.size, apart)
    reading = _read(frontend, corpus)
    reading.report.enforce()
    frontend.save(args.output)
    size = len(frontend.tokenizer)
    mean = float(reading.tokens.mean())
    lines = [f"Trained a {args.type} model on {len(corpus):,} transcripts: {mean:.1f} tokens each."]
    if args.size is not None and size < args.size:
        lines.append(f"The text holds only {size:,} pieces, not {args.size:,}.")
    lines.append(_saved(args, size))
    return {"path": args.output, "type": args.type, "size": size, "mean_tokens": mean}, lines


def _corpus(args: Any) -> "Corpus":
    corpus = corpus_from(args, require_audio=False)
    if skipped := len(corpus.problem_table):
        warn(f"Rows skipped: {skipped:,}. The first: {corpus.problems[0]}")
    return corpus


def _adopt_language(frontend: "TextFrontend", corpus: "Corpus", args: Any) -> list[str]:
    """The corpus's languages. Unless one was asked for, the commonest is the one to save."""
    from ttsdata.frontend import languages_by_count

    languages = languages_by_count(corpus.table["language"], frontend.language)
    if not args.language and not corpus.table["language"].null_count:
        frontend.language = languages[0]
    return languages


def _first_report(frontend: "TextFrontend", corpus: "Corpus") -> "TextReport":
    """What the corpus needs of a vocabulary. No vocabulary mends a language that is not named."""
    report = _read(frontend, corpus).report
    if refusal := report.script_refusal():
        raise TextError(refusal)
    if report.unsupported:
        warn(
            f"There are no rules for numbers in {', '.join(map(repr, report.unsupported))}, so the "
            "corpus's digits and signs become letters of the vocabulary. A voice learns numbers "
            "better from words: correct --language, or write them out in the transcripts."
        )
    return report


def _read(frontend: "TextFrontend", corpus: "Corpus") -> "SpokenTexts":
    return frontend.read(
        corpus.table["text"], corpus.table["language"], ids=corpus.table["id"], num_workers=None
    )


def _example(text: str, change: "Change") -> str:
    """The words around the character. It may be absent, where a number's reading brought it."""
    at = max(text.find(change.character), 0)
    start = max(at - _CONTEXT, 0)
    stop = at + _CONTEXT
    return "…" * (start > 0) + text[start:stop] + "…" * (stop < len(text))


def _code(character: str) -> str:
    return f"U+{ord(character):04X}" if len(character) == 1 else "a word"


def _outcome(row: dict[str, Any]) -> str:
    has_stand_in = row["fate"] in ("folded", "merged", "replaced")
    return f"{row['fate']} {row['becomes']!r} " if has_stand_in else str(row["fate"])


def _saved(args: Any, size: int) -> str:
    return f"Saved {size:,} ids to {args.output}. Use it as tokenizer= or --tokenizer."
