"""LJSpeech: `metadata.csv` with id|raw|normalised and no quoting, and `wavs/{id}.wav`."""

from ttsdata.corpus.layouts import filelist
from ttsdata.corpus.parsing.headerless import TWO_TEXTS
from ttsdata.corpus.parsing.scan import FileHead, Scan


def fits_file(head: FileHead) -> bool:
    """Piper uses the same file name for id|speaker|text, which is a filelist."""
    if head.name != "metadata.csv" or not filelist.fits_file(head):
        return False
    sample = filelist.ListSample(head)
    return sample.readings == [TWO_TEXTS] and not sample.may_lack_text


def read(path: str, scan: Scan) -> None:
    filelist.read(path, scan, TWO_TEXTS)
