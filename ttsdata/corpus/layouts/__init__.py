"""One module a layout.

Each has `read(path, scan)`, which adds the rows of one manifest, shard or folder. It also
has `fits_file(head)` or `fits_folder(folder, files)`, or both, to recognise one. Those that
can be exported have `write(clips, folder, kept)`; `kept` is the schema of the clips' extras.
"""

from types import ModuleType

from ttsdata.corpus.layouts import (
    arctic,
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
        *(libritts, librispeech, arctic, kaldi, vctk, parquet, webdataset, lhotse, commonvoice),
        *(ljspeech, filelist, audiofolder, jsonl, pairs, subtitles),
    )
}
