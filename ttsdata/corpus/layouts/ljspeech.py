"""LJSpeech: `metadata.csv` with id|raw|normalised and no quoting, and `wavs/{id}.wav`."""

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa

from ttsdata.corpus.export.clips import ExportedClip
from ttsdata.corpus.layouts import filelist
from ttsdata.corpus.scan import FileHead, Scan


def fits_file(head: FileHead) -> bool:
    """Piper uses the same file name for id|speaker|text, which is a filelist."""
    return (
        head.name == "metadata.csv"
        and filelist.fits_file(head)
        and filelist.readings(head) == [filelist.TWO_TEXTS]
    )


def read(path: str, scan: Scan) -> None:
    filelist.read(path, scan, filelist.TWO_TEXTS)


def write(clips: Iterable[ExportedClip], folder: Path, kept: pa.Schema) -> None:
    with open(folder / "metadata.csv", "x", encoding="utf-8", newline="\n") as file:
        for clip in clips:
            clip.save(folder, "wavs")
            file.write(f"{clip.stem}|{clip.text}|{clip.text}\n")
