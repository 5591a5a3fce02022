"""Epochs for other models: stored codes with a reference, and augmented speech."""

import dataclasses
import math
import random
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from lhotse import CutSet, NumpyFilesWriter, Recording, RecordingSet
from lhotse.dataset import CutMix, OnTheFlyFeatures, PerturbSpeed, ReverbWithImpulseResponse
from lhotse.dataset.collation import TokenCollater, collate_custom_field
from torch import Tensor, arange
from torch.utils.data import DataLoader, Dataset

from benchmarks import lhotse_peer
from benchmarks.measure import Bench, Clip, Row, cores
from benchmarks.pipeline import UNIT
from ttsdata import Extractor, Noise, Reference, Reverb, Speed, TTSDataModule, load_audio, prepare

RATE, CODE_SECONDS, CODEBOOKS = 16_000, 0.08, 8


def run(bench: Bench) -> Iterator[Row]:
    folder = bench.new_folder()
    clips = _at_our_rate(bench, folder)

    def epoch(loader: Iterable[Any]) -> Callable[[], None]:
        def once() -> None:
            rows = sum(len(batch["input_ids"]) for batch in loader)
            assert rows == len(clips), f"an epoch had {rows} of {len(clips)} clips"

        next(iter(loader))
        return once

    def ours(source: Any, **options: Any) -> Callable[[], None]:
        data = TTSDataModule(source, val_size=0, num_workers=0, **options)
        return epoch(data.train_dataloader())

    def theirs(batches: Dataset[Any]) -> Callable[[], None]:
        return epoch(DataLoader(batches, None, sampler=lhotse_peer.sampler(cuts)))

    def race(work: str, contenders: dict[str, Callable[[], None]]) -> Row:
        with cores(1):
            return bench.race(work, UNIT, bench.seconds, contenders, clock=time.process_time)

    extract = {"codes": Extractor(_codes, version=1)}
    store = prepare(folder, bench.new_folder(), extract=extract, features=False)
    cuts = _with_codes(clips, bench.new_folder())
    # Our budget counts the references and Lhotse's does not, so this gives as many clips a batch.
    budget = 200 * (1 + max(clip.seconds for clip in clips) * len(clips) / bench.seconds)
    options = {"features": False, "transforms": [Reference("codes")]}
    contenders = {
        "ttsdata": ours(store, max_batch_seconds=budget, **options),
        "Lhotse": theirs(_CodesAndReferences(cuts)),
        "ttsdata, 200 s with the references": ours(store, **options),
    }
    yield race("epoch of stored codes with references, one core", contenders)

    noises, rooms = _sounds(bench.new_folder(), bench.new_folder())
    augment = [Speed(0.9, 1.1), Reverb(rooms), Noise(noises, snr_db=(10, 30))]
    cuts = lhotse_peer.read(clips)
    contenders = {
        "ttsdata": ours(folder, augment=augment),
        "Lhotse": theirs(_Augmented(cuts, noises, rooms)),
        "ttsdata, from the WAV files": ours(folder, augment=augment, precompute=False),
    }
    yield race("epoch with speed, reverberation and noise, one core", contenders)


def _at_our_rate(bench: Bench, folder: Path) -> list[Clip]:
    """So that Lhotse does not resample in every epoch what ttsdata resamples once."""
    clips = [dataclasses.replace(c, path=folder / "wavs" / c.path.name) for c in bench.clips]
    (folder / "wavs").mkdir()
    for number, (clip, original) in enumerate(zip(clips, bench.clips, strict=True)):
        samples = load_audio(original.path, RATE)
        samples[0] = number % 2**14 / 2**15
        soundfile.write(clip.path, samples, RATE, "PCM_16")
    (folder / "metadata.csv").write_bytes((bench.folder / "metadata.csv").read_bytes())
    return clips


def _codes(samples: Any) -> np.ndarray:
    """Of the shape and type of Mimi's. Encoding is no part of an epoch."""
    frames = math.ceil(len(samples) / RATE / CODE_SECONDS)
    return np.random.default_rng(len(samples)).integers(2048, size=(frames, CODEBOOKS))


def _with_codes(clips: list[Clip], folder: Path) -> CutSet:
    cuts = lhotse_peer.read(clips)
    with NumpyFilesWriter(folder) as writer:
        for cut in cuts:
            codes = _codes(range(cut.num_samples))
            cut.codes = writer.store_array(cut.id, codes, frame_shift=CODE_SECONDS, temporal_dim=0)
    return cuts


def _sounds(noises: Path, rooms: Path) -> tuple[Path, Path]:
    """Eight noises of 30 s, and eight responses of half a second."""
    rng = np.random.default_rng(0)
    for number in range(8):
        soundfile.write(noises / f"{number}.wav", rng.normal(0, 0.05, 30 * RATE), RATE)
        response = rng.normal(0, 0.1, RATE // 2) * np.exp(-np.linspace(0, 7, RATE // 2))
        soundfile.write(rooms / f"{number}.wav", np.append(0.9, response), RATE)
    return noises, rooms


class _CodesAndReferences(Dataset[dict[str, Tensor]]):
    """All clips are one speaker's, so a reference is any other clip."""

    def __init__(self, cuts: CutSet) -> None:
        self._tokens, self._cuts = TokenCollater(cuts), list(cuts)

    def __getitem__(self, cuts: CutSet) -> dict[str, Tensor]:
        others = [next(o for o in random.sample(self._cuts, 2) if o.id != cut.id) for cut in cuts]
        batch = {}
        for name, (values, lengths) in {
            "input_ids": self._tokens(cuts),
            "codes": collate_custom_field(cuts, "codes", pad_value=0),
            "reference": collate_custom_field(others, "codes", pad_value=0),
        }.items():
            batch |= {name: values, f"{name}_mask": arange(values.shape[1]) < lengths[:, None]}
        return batch


class _Augmented(lhotse_peer.Batches):
    def __init__(self, cuts: CutSet, noises: Path, rooms: Path) -> None:
        super().__init__(cuts, OnTheFlyFeatures(lhotse_peer.extractor()))
        noise_cuts = CutSet.from_cuts(r.to_cut() for r in _recordings(noises))
        self._steps = [
            PerturbSpeed([0.9, 1.1], p=1),
            ReverbWithImpulseResponse(_recordings(rooms), p=1),
            CutMix(noise_cuts, snr=(10, 30), p=1, pad_to_longest=False, random_mix_offset=True),
        ]

    def __getitem__(self, cuts: CutSet) -> dict[str, Tensor]:
        for step in self._steps:
            cuts = step(cuts)
        return super().__getitem__(cuts)


def _recordings(folder: Path) -> RecordingSet:
    return RecordingSet.from_recordings(map(Recording.from_file, sorted(folder.iterdir())))
