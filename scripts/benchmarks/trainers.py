"""An epoch beside the own loaders of Piper, Matcha-TTS and F5-TTS, on one core, caches warm."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import soundfile
from torch.utils.data import DataLoader, SequentialSampler

from benchmarks.measure import Bench, Row, cores
from benchmarks.trainer_imports import make_importable
from ttsdata import TTSDataModule, load_audio

# From a batch to its spectrograms [B, bins, T] and their lengths.
Frames = Callable[[Any], tuple[Any, Any]]
BATCH_SIZE = 32  # Piper's and Matcha's default
F5_BATCH_FRAMES = 18_750  # our 200 s


def run(bench: Bench) -> Iterator[Row]:
    make_importable(os.environ["TTSDATA_TRAINERS"])
    peers: dict[str, tuple[Callable[[Bench], Iterable[Any]], Frames]] = {
        "piper": (_piper, lambda batch: (batch.spectrograms, batch.spectrogram_lengths)),
        "matcha": (_matcha, lambda batch: (batch["y"], batch["y_lengths"])),
        "f5": (_f5, lambda batch: (batch["mel"], batch["mel_lengths"])),
    }
    for name, (their_loader, frames) in peers.items():
        theirs = their_loader(bench)
        data = TTSDataModule(bench.folder, target=name, val_size=0, num_workers=0)
        loaders = {"ttsdata": data.train_dataloader(), f"{name}'s own": theirs}
        with cores(1):
            padding = {who: _padding(loader, frames) for who, loader in loaders.items()}
            epochs = {who: lambda one=one: sum(1 for _ in one) for who, one in loaders.items()}
            work = f"an epoch for {name}"
            yield bench.race(
                work, "seconds a second", bench.seconds, epochs, clock=time.process_time
            )
        yield Row(f"padding for {name}", "%", padding)


def _padding(loader: Iterable[Any], frames: Frames) -> float:
    real = 0
    padded = 0
    for spectrograms, lengths in map(frames, loader):
        real += int(lengths.sum())
        padded += len(lengths) * spectrograms.shape[2]
    return 100 * (1 - real / padded)


def _files_at(bench: Bench, rate: int) -> list[Path]:
    """The clips at the trainer's own rate, so that it need not resample."""
    folder = bench.new_folder()
    paths = [folder / clip.path.name for clip in bench.clips]
    for clip, path in zip(bench.clips, paths, strict=True):
        soundfile.write(path, load_audio(clip.path, rate), rate, "PCM_16")
    return paths


def _piper(bench: Bench) -> Iterable[Any]:
    from piper.train.vits.dataset import VitsDataModule

    folder = bench.new_folder()
    lines = [f"{clip.path}|{clip.text.replace(chr(34), '')}\n" for clip in bench.clips]
    (folder / "metadata.csv").write_text("".join(lines))
    data = VitsDataModule(
        folder / "metadata.csv",
        folder / "cache",
        "en-us",
        folder / "voice.json",
        "voice",
        validation_split=0,
        num_test_examples=0,
        trim_silence=False,
    )
    data.prepare_data()
    data.setup("fit")
    collate = data.train_dataloader().collate_fn  # its own loader would drop the last batch
    return DataLoader(data.train_dataset, BATCH_SIZE, shuffle=True, collate_fn=collate)


def _matcha(bench: Bench) -> Iterable[Any]:
    from matcha.data.text_mel_datamodule import TextMelBatchCollate, TextMelDataset

    paths = _files_at(bench, 22_050)
    filelist = bench.new_folder() / "train.txt"
    pairs = zip(paths, bench.clips, strict=True)
    filelist.write_text("".join(f"{path}|{clip.text}\n" for path, clip in pairs))
    dataset = TextMelDataset(filelist, n_spks=1, cleaners=["english_cleaners2"])
    return DataLoader(dataset, BATCH_SIZE, shuffle=True, collate_fn=TextMelBatchCollate(1))


def _f5(bench: Bench) -> Iterable[Any]:
    import datasets
    from f5_tts.model.dataset import CustomDataset, DynamicBatchSampler, collate_fn
    from f5_tts.model.utils import convert_char_to_pinyin

    seconds = [clip.seconds for clip in bench.clips]
    columns = {
        "audio_path": list(map(str, _files_at(bench, 24_000))),
        "text": convert_char_to_pinyin([clip.text for clip in bench.clips]),
        "duration": seconds,
    }
    dataset = CustomDataset(datasets.Dataset.from_dict(columns), durations=seconds)
    sampler = DynamicBatchSampler(SequentialSampler(dataset), F5_BATCH_FRAMES, random_seed=0)
    return DataLoader(dataset, batch_sampler=sampler, collate_fn=collate_fn)
