"""Time one extractor's `prepare` with whichever ttsdata is imported, also an older release."""

import pickle
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import ttsdata


def prepared(extractor: str, manifest: str, workers: int) -> tuple[float, dict[str, Any]]:
    """Return the seconds that it took, and each clip's result. A first clip pays for imports."""
    corpus = ttsdata.read_corpus(manifest)
    options = {"extract": {"it": getattr(ttsdata, extractor)(device="cpu")}, "features": False}
    with tempfile.TemporaryDirectory() as folder:
        first = corpus.select(exclude_ids=[clip.id for clip in corpus][1:])
        ttsdata.prepare(first, f"{folder}/first", num_workers=1, **options)
        start = time.perf_counter()
        ttsdata.prepare(corpus, f"{folder}/all", num_workers=workers, max_skipped=1, **options)
        seconds = time.perf_counter() - start
        examples = ttsdata.TTSDataset(f"{folder}/all", features=False)[:]
        return seconds, {one.id: one.extras["it"].numpy().copy() for one in examples}


if __name__ == "__main__":
    extractor, manifest, output = sys.argv[1:]
    Path(output).write_bytes(pickle.dumps(prepared(extractor, manifest, workers=1)))
