"""LitData as its manual advises: shuffled once, then optimised into uncompressed chunks.

It has no spectrogram or tokenizer of its own, so it stores ours, and does no text work in an epoch.
"""

import functools
import os
from pathlib import Path
from typing import Any

os.environ["LITDATA_DISABLE_VERSION_CHECK"] = "1"  # read on import; the check would ask PyPI

import litdata
import numpy as np
import torch
from litdata.streaming import downloader
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ttsdata import Store, TextFrontend, TTSDataset

# The benchmark's server has no TLS, and LitData passes no such option on to its fastest client.
downloader._OBSTORE_CLIENT_OPTIONS["allow_http"] = True


def prepare(store: Store, folder: Path, chunk_bytes: str = "64MB") -> str:
    for name in ("CACHE", "DATA_CACHE"):
        os.environ[f"DATA_OPTIMIZER_{name}_FOLDER"] = str(folder / name.lower())
    item = functools.partial(_item, TTSDataset(store), TextFrontend())
    order, output = np.random.default_rng(0).permutation(len(store)).tolist(), folder / "chunks"
    options = {"num_workers": 1, "start_method": "fork", "reorder_files": False, "verbose": False}
    litdata.optimize(item, order, str(output), chunk_bytes=chunk_bytes, **options)
    return str(output)


def _item(dataset: TTSDataset, frontend: TextFrontend, position: int) -> dict[str, Any]:
    example = dataset[position]
    ids, speaker = frontend.encode(example.text), example.speaker_id
    return {"ids": ids, "features": example.features, "speaker": speaker}


def collate(items: list[dict[str, Any]]) -> dict[str, Tensor]:
    def padded(key: str, value: float) -> tuple[Tensor, Tensor]:
        rows = [item[key] for item in items]
        lengths = torch.tensor([len(row) for row in rows])
        return pad_sequence(rows, True, value), torch.arange(lengths.max()) < lengths[:, None]

    (ids, text_mask), (labels, mask) = padded("ids", 1), padded("features", -100)
    return {
        "input_ids": ids,
        "attention_mask": text_mask,
        "labels": labels,
        "decoder_attention_mask": mask,
        "speaker_ids": torch.tensor([item["speaker"] for item in items]),
    }


def loader(chunks: str, *, workers: int = 0, **options: Any) -> litdata.StreamingDataLoader:
    """Random batches of 32, since it cannot batch by length."""
    dataset = litdata.StreamingDataset(chunks, shuffle=True, **options)
    return litdata.StreamingDataLoader(
        dataset,
        batch_size=32,
        collate_fn=collate,
        num_workers=workers,
        persistent_workers=workers > 0,
    )
