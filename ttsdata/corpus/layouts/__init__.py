"""One module a layout.

Each has `read(path, scan)`, which gives the rows of one manifest, shard or folder to `add_row`.
To recognise one, it has `fits_file(head)` or `fits_folder(folder, files)`, or both, and perhaps
`may_fit_file(head)`, which counts only where nothing else fits.
"""

from types import ModuleType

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

# Where two fit the same file, the earlier is the more particular.
LAYOUTS: dict[str, ModuleType] = {
    module.__name__.rpartition(".")[2]: module
    for module in (
        *(libritts, librispeech, arctic, kaldi, vctk, arrow, parquet, webdataset, lhotse),
        *(commonvoice, ljspeech, filelist, audiofolder, jsonl, pairs, subtitles),
    )
}
