"""LJSpeech: `metadata.csv` with id|raw|normalised and no quoting, and `wavs/{id}.wav`."""

from collections.abc import Iterable
from pathlib import Path

from ttsdata.corpus.clips import Clip
from ttsdata.corpus.context import Head, Reading
from ttsdata.corpus.layouts import filelist


def fits_file(head: Head) -> bool:
    """Piper uses the same file name for id|speaker|text, which is a filelist."""
    return (
        head.name == "metadata.csv"
        and filelist.fits_file(head)
        and filelist.readings(head) == [filelist.TWO_TEXTS]
    )


def read(path: str, reading: Reading) -> None:
    filelist.read(path, reading, filelist.TWO_TEXTS)


def write(clips: Iterable[Clip], folder: Path) -> None:
    with open(folder / "metadata.csv", "x", encoding="utf-8", newline="\n") as file:
        for clip in clips:
            clip.save(folder, "wavs")
            file.write(f"{clip.stem}|{clip.text}|{clip.text}\n")
