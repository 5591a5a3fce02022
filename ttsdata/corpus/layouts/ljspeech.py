"""LJSpeech: `metadata.csv` with id|raw|normalised and no quoting, and `wavs/{id}.wav`."""

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa

from ttsdata.corpus.export.clips import ExportedClip
from ttsdata.corpus.layouts import filelist
from ttsdata.corpus.parsing.contents import TWO_TEXTS
from ttsdata.corpus.scan import FileHead, Scan


def fits_file(head: FileHead) -> bool:
    """Piper uses the same file name for id|speaker|text, which is a filelist."""
    if head.name != "metadata.csv" or not filelist.fits_file(head):
        return False
    sample = filelist.ListSample(head)
    return sample.readings == [TWO_TEXTS] and not sample.may_lack_text


def read(path: str, scan: Scan) -> None:
    filelist.read(path, scan, TWO_TEXTS)


def write(clips: Iterable[ExportedClip], folder: Path, kept: pa.Schema) -> None:
    with open(folder / "metadata.csv", "x", encoding="utf-8", newline="\n") as file:
        for clip in clips:
            clip.save(folder, "wavs")
            file.write(f"{clip.stem}|{clip.text}|{clip.text}\n")
