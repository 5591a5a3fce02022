"""What a clip costs on the fly, in shuffled order, from Parquet against WAV files."""

import time
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.measure import Bench, Row, cores
from ttsdata import TTSDataset

GROUP_ROWS = 100  # as Hugging Face writes audio
WRITERS = {
    "Parquet, Snappy": {"compression": "snappy"},
    "Parquet, uncompressed": {"compression": "none", "use_dictionary": False},
}


def run(bench: Bench) -> Iterator[Row]:
    """Processor time, from the clip's position to its spectrogram."""
    audio = [{"bytes": clip.path.read_bytes(), "path": clip.path.name} for clip in bench.clips]
    table = pa.table({"audio": audio, "text": [clip.text for clip in bench.clips]})
    sources = {"WAV files": bench.folder} | {name: bench.new_folder() for name in WRITERS}
    for name, options in WRITERS.items():
        pq.write_table(table, sources[name] / "clips.parquet", GROUP_ROWS, **options)
    datasets = {name: TTSDataset(source, precompute=False) for name, source in sources.items()}
    with cores(1):
        for number, epoch in enumerate(["the first epoch", "a later epoch"]):
            costs = dict.fromkeys(datasets, 0.0)
            for position in np.random.default_rng(number).permutation(len(table)).tolist():
                for name, dataset in datasets.items():
                    before = time.process_time()
                    dataset[position]
                    costs[name] += 1000 * (time.process_time() - before) / len(table)
            ratios = {name: costs[name] / costs["WAV files"] for name in WRITERS}
            yield Row(f"a clip in {epoch}", "ms", costs, ratios)
