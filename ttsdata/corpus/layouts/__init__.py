"""One module a layout, and the table of them all."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from ttsdata.corpus.layouts import (
    arctic,
    arrow,
    audiofolder,
    commonvoice,
    filelist,
    jsonl,
    kaldi,
    lhotse,
    librispeech,
    libritts,
    ljspeech,
    pairs,
    parquet,
    subtitles,
    vctk,
    webdataset,
)
from ttsdata.corpus.parsing.scan import FileHead, Scan


class Layout(NamedTuple):
    """How a layout is recognised and read.

    Attributes:
        read: gives the rows of one manifest, shard or folder to `scan.rows.add`.
        fits_file, fits_folder: recognise it. Without `fits_file`, it is a folder and no file.
        may_fit_file: counts only where nothing else fits.
        spread: what one subset is made of: a named file, a folder, numbered shards, or a tree.
    """

    read: Callable[[str, Scan], None]
    fits_file: Callable[[FileHead], bool] | None = None
    fits_folder: Callable[[str, list[str]], bool] | None = None
    may_fit_file: Callable[[FileHead], bool] | None = None
    spread: Literal["file", "folder", "shards", "tree"] = "file"


# Where two fit the same file, the earlier is the more particular.
LAYOUTS = {
    "libritts": Layout(libritts.read, libritts.fits_file, libritts.fits_folder, spread="tree"),
    "librispeech": Layout(librispeech.read, librispeech.fits_file, spread="tree"),
    "arctic": Layout(arctic.read, arctic.fits_file, spread="tree"),
    "kaldi": Layout(kaldi.read, kaldi.fits_file, spread="folder"),
    "vctk": Layout(vctk.read, fits_folder=vctk.fits_folder),
    "arrow": Layout(arrow.read, fits_folder=arrow.fits_folder),
    "parquet": Layout(parquet.read, parquet.fits_file, spread="shards"),
    "webdataset": Layout(webdataset.read, webdataset.fits_file, spread="shards"),
    "lhotse": Layout(lhotse.read, lhotse.fits_file, may_fit_file=lhotse.may_fit_file),
    "commonvoice": Layout(commonvoice.read, commonvoice.fits_file),
    "ljspeech": Layout(ljspeech.read, ljspeech.fits_file),
    "filelist": Layout(filelist.read, filelist.fits_file, may_fit_file=filelist.may_fit_file),
    "audiofolder": Layout(audiofolder.read, audiofolder.fits_file),
    "jsonl": Layout(jsonl.read, jsonl.fits_file),
    "pairs": Layout(pairs.read, fits_folder=pairs.fits_folder, spread="tree"),
    "subtitles": Layout(subtitles.read, fits_folder=pairs.fits_folder, spread="tree"),
}
