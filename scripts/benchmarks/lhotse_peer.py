"""Lhotse as its manual advises for speed: bucketing, and features in uncompressed NumPy files."""

from pathlib import Path
from typing import Any

from lhotse import CutSet, Fbank, FbankConfig, NumpyFilesWriter, Recording, SupervisionSegment
from lhotse.dataset import DynamicBucketingSampler, OnTheFlyFeatures, PrecomputedFeatures
from lhotse.dataset.collation import TokenCollater
from torch import Tensor, arange
from torch.utils.data import DataLoader, Dataset

from benchmarks.measure import Clip

BUCKETS = 30


def extractor() -> Fbank:
    """Lhotse's own filter bank, with SpeechT5's window, hop and number of bins."""
    return Fbank(FbankConfig(frame_length=0.064, frame_shift=0.016, num_filters=80))


def read(clips: list[Clip]) -> CutSet:
    cuts = []
    for clip in clips:
        cut = Recording.from_file(clip.path).to_cut()
        cut.supervisions = [SupervisionSegment(cut.id, cut.id, 0, cut.duration, text=clip.text)]
        cuts.append(cut)
    return CutSet.from_cuts(cuts).resample(16_000).to_eager()


def prepare(clips: list[Clip], folder: Path) -> CutSet:
    cuts = read(clips).compute_and_store_features(
        extractor(), folder / "features", storage_type=NumpyFilesWriter, progress_bar=False
    )
    cuts.to_file(folder / "cuts.jsonl")
    return cuts


def sampler(cuts: CutSet) -> DynamicBucketingSampler:
    buckets = min(BUCKETS, max(len({cut.duration for cut in cuts}) // 2, 2))
    return DynamicBucketingSampler(cuts, max_duration=200, num_buckets=buckets, shuffle=True)


class Batches(Dataset[dict[str, Tensor]]):
    """Not SpeechSynthesisDataset, which would load the audio as well."""

    def __init__(self, cuts: CutSet, features: Any) -> None:
        self._tokens, self._features = TokenCollater(cuts), features

    def __getitem__(self, cuts: CutSet) -> dict[str, Tensor]:
        (ids, tokens), (labels, frames) = self._tokens(cuts), self._features(cuts)
        return {
            "input_ids": ids,
            "attention_mask": arange(ids.shape[1]) < tokens[:, None],
            "labels": labels,
            "decoder_attention_mask": arange(labels.shape[1]) < frames[:, None],
        }


def loader(cuts: CutSet, *, stored: bool, workers: int = 0) -> DataLoader[Any]:
    batches = Batches(cuts, PrecomputedFeatures() if stored else OnTheFlyFeatures(extractor()))
    return DataLoader(
        batches, None, sampler=sampler(cuts), num_workers=workers, persistent_workers=workers > 0
    )
