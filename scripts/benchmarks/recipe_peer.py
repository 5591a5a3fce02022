"""The transformers recipe: SpeechT5Processor under `datasets.map`, then random padded batches."""

from pathlib import Path
from typing import Any

import datasets
import soundfile
import soxr
import torch
import transformers
from torch.utils.data import DataLoader

from benchmarks.measure import Clip
from ttsdata import SpeechT5Tokenizer

datasets.disable_progress_bars()
transformers.logging.set_verbosity_error()


def processor(folder: Path) -> Any:
    """The released vocabulary, which our tokenizer can write out without a download."""
    SpeechT5Tokenizer().save_pretrained(folder)
    tokenizer = transformers.SpeechT5Tokenizer.from_pretrained(folder)
    return transformers.SpeechT5Processor(transformers.SpeechT5FeatureExtractor(), tokenizer)


def prepare(clips: list[Clip], process: Any, folder: Path) -> datasets.Dataset:
    def features(row: dict[str, str]) -> dict[str, Any]:
        # Not `datasets.Audio`, which needs FFmpeg: the decoder and resampler that ttsdata uses.
        audio = soxr.resample(*soundfile.read(row["path"], dtype="float32"), 16_000)
        done = process(text=row["text"], audio_target=audio, sampling_rate=16_000)
        return {"input_ids": done["input_ids"], "labels": done["labels"][0]}

    rows = datasets.Dataset.from_list([{"path": str(c.path), "text": c.text} for c in clips])
    cache = str(folder / "features.arrow")
    return rows.map(
        features, remove_columns=["path", "text"], cache_file_name=cache, new_fingerprint="features"
    )


def loader(
    dataset: datasets.Dataset, process: Any, *, batch_size: int = 32, workers: int = 0
) -> DataLoader[Any]:
    def collate(rows: list[dict[str, Any]]) -> dict[str, torch.Tensor]:
        batch = process.pad(
            input_ids=[{"input_ids": row["input_ids"]} for row in rows],
            labels=[{"input_values": row["labels"]} for row in rows],
            return_tensors="pt",
        )
        width = batch["labels"].shape[1] // 2 * 2
        mask = batch["decoder_attention_mask"][:, :width].bool()
        labels = batch["labels"][:, :width].masked_fill(~mask[..., None], -100)
        return {**batch, "labels": labels, "decoder_attention_mask": mask}

    options = {"num_workers": workers, "persistent_workers": workers > 0}
    return DataLoader(dataset, batch_size, shuffle=True, collate_fn=collate, **options)
