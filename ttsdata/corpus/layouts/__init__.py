"""How each layout is recognised and read, and the table of them all."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from ttsdata.corpus.layouts import (
    exported,
    filelist,
    hugging_face,
    jsonl,
    kaldi,
    lhotse,
    published,
    sidecars,
    tables,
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
    "exported": Layout(exported.read, fits_folder=exported.fits_folder),
    "libritts": Layout(
        published.read_libritts,
        lambda head: head.name.endswith(published.LIBRITTS_TABLE),
        published.fits_libritts,
        spread="tree",
    ),
    "librispeech": Layout(
        published.read_librispeech, lambda head: head.name.endswith(".trans.txt"), spread="tree"
    ),
    "arctic": Layout(
        published.read_arctic, lambda head: head.name == "txt.done.data", spread="tree"
    ),
    "kaldi": Layout(kaldi.read, lambda head: head.name == "wav.scp", spread="folder"),
    "vctk": Layout(published.read_vctk, fits_folder=published.fits_vctk),
    "arrow": Layout(hugging_face.read_arrow, fits_folder=hugging_face.fits_arrow),
    "parquet": Layout(
        hugging_face.read_parquet, lambda head: head.name.endswith(".parquet"), spread="shards"
    ),
    "webdataset": Layout(webdataset.read, webdataset.fits_file, spread="shards"),
    "lhotse": Layout(lhotse.read, lhotse.fits_file, may_fit_file=lhotse.may_fit_file),
    "commonvoice": Layout(tables.read_commonvoice, tables.fits_commonvoice),
    "ljspeech": Layout(filelist.read_ljspeech, filelist.fits_ljspeech),
    "filelist": Layout(filelist.read, filelist.fits_file, may_fit_file=filelist.may_fit_file),
    "audiofolder": Layout(tables.read_audiofolder, tables.fits_audiofolder),
    "jsonl": Layout(jsonl.read, jsonl.fits_file),
    "pairs": Layout(sidecars.read_pairs, fits_folder=sidecars.has_audio, spread="tree"),
    "subtitles": Layout(sidecars.read_subtitles, fits_folder=sidecars.has_audio, spread="tree"),
}
