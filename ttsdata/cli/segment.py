"""Cut long recordings into a corpus of sentences: by their text, their subtitles, or by ear."""

from dataclasses import asdict
from pathlib import Path

from ttsdata.cli.parser import command_parser, print_result
from ttsdata.models.names import DEFAULT_RECOGNIZER, DEFAULT_WHISPER, SECOND_RECOGNIZER

_LISTED = 10


def main(argv: list[str]) -> int:
    parser = command_parser("segment", __doc__)
    add = parser.add_argument
    add("recordings", nargs="+", metavar="RECORDING", help="audio or video files, or folders")
    add("--output", required=True, metavar="FOLDER", help="for the manifest and the page")
    add(
        "--text",
        metavar="FILE",
        help="a text or subtitles, or a folder with a file for each recording; without it, the "
        "subtitles or .txt beside a recording are taken, or else it is transcribed",
    )
    add("--language", default="en", metavar="CODE", help="of the speech")
    add(
        "--model",
        metavar="NAME",
        help=f"Whisper or a CTC model; {DEFAULT_RECOGNIZER} for an English text, and otherwise "
        f"{DEFAULT_WHISPER}",
    )
    add(
        "--second-model",
        type=lambda name: None if name == "none" else name,
        default=SECOND_RECOGNIZER,
        metavar="NAME",
        help="is asked where a CTC model disagrees with the text; or none",
    )
    add(
        "--speaker",
        metavar="NAME",
        help="the one person who speaks; without it, voices are told apart",
    )
    add("--min-seconds", type=float, default=1.0, metavar="SECONDS", help="of a clip")
    add("--max-seconds", type=float, default=12.0, metavar="SECONDS", help="of a clip")
    add("--encoding", default="utf-8-sig", metavar="NAME", help="of the texts")
    add("--executor", choices=("local", "ray"), default="local", help="where the recognisers run")
    args = parser.parse_args(argv)

    from ttsdata.segment import segment_recordings
    from ttsdata.segment.folder import MANIFEST, PAGE, PROBLEMS
    from ttsdata.segment.results import clock

    names = ("text", "language", "speaker", "model", "second_model", "encoding")
    options = {name: args[name] for name in (*names, "min_seconds", "max_seconds", "executor")}
    corpus = segment_recordings(args.recordings, args.output, **options)
    seconds = sum(clip.duration or 0.0 for clip in corpus)
    folder = Path(args.output)
    result = {
        "clips": len(corpus),
        "seconds": round(seconds, 3),
        "manifest": str(folder / MANIFEST),
        "page": str(folder / PAGE),
        "problems": list(map(asdict, corpus.problems)),
    }
    lines = [f"{problem.kind}: {problem}" for problem in corpus.problems[:_LISTED]]
    if len(corpus.problems) > _LISTED:
        lines.append(f"All {len(corpus.problems):,} problems are in {folder / PROBLEMS}.")
    lines.append(f"{len(corpus):,} clips, {clock(seconds)} in all, are in {folder / MANIFEST}.")
    speakers = {clip.speaker for clip in corpus if clip.speaker}
    if len(speakers) > 1:
        lines.append(f"They have {len(speakers):,} speakers.")
    lines.append(f"Hear the clips with `ttsdata review`, and the rest in {folder / PAGE}.")
    print_result(args, result, *lines)
    return 0
