"""Matcha-TTS's train.txt and val.txt: path|text, or path|speaker number|text, with no quoting."""

import math
from pathlib import Path

import numpy as np

from ttsdata.audio.decode import load_audio
from ttsdata.audio.magnitudes import MatchaMel
from ttsdata.common.languages import base_language
from ttsdata.corpus import Corpus
from ttsdata.errors import UsageError
from ttsdata.export.trainer import WAVS, Entry, TrainerWriter, write_json, write_lines
from ttsdata.export.writer import Export


class Matcha(TrainerWriter):
    name = "matcha"
    rate = 22_050
    barred = "|\n\r"
    val_size = 0.02
    has_one_language = True

    def __init__(self, corpus: Corpus, export: Export) -> None:
        super().__init__(corpus, export)
        if any(mark in str(export.path) for mark in self.barred):
            raise UsageError(
                f"Matcha's lists cannot hold the path {str(export.path)!r}, which has a '|' or a "
                f"line break. Name another folder."
            )

    def write_lists(self, entries: list[Entry], folder: Path) -> None:
        numbers = self.number_speakers(entries, folder)

        def line(entry: Entry) -> str:
            speaker = [str(numbers[entry.speaker])] if len(numbers) > 1 else []
            return "|".join([self.path_of(entry), *speaker, entry.text])

        training = [entry for entry in entries if entry.split == "train"]
        write_lines(folder / "train.txt", map(line, training))
        write_lines(folder / "val.txt", (line(one) for one in entries if one.split == "val"))
        statistics = _statistics([folder / WAVS / entry.file for entry in training])
        write_json(folder / "statistics.json", statistics)
        self.export.notes.append("Run the command in a clone of Matcha-TTS, which has its configs.")
        is_english = base_language(self.language) == "en"
        if not is_english:
            self.export.notes.append(
                f"Matcha's cleaner reads English. Write one for {self.language!r} in "
                f"matcha/text/cleaners.py, and give its name in the command."
            )
        self.add_command(
            *("python", "matcha/train.py", "experiment=ljspeech"),
            f"data.train_filelist_path={_for_hydra(self.export.path / 'train.txt')}",
            f"data.valid_filelist_path={_for_hydra(self.export.path / 'val.txt')}",
            f"data.cleaners=[{'english_cleaners2' if is_english else 'YOUR_CLEANER'}]",
            f"data.n_spks={len(numbers)}",
            *(f"data.data_statistics.{name}={value}" for name, value in statistics.items()),
        )


def _statistics(files: list[Path]) -> dict[str, float]:
    """Return one mean and one spread of all bins."""
    mel = MatchaMel()
    sums = np.zeros(3)
    for file in files:
        values = mel(load_audio(file, mel.sample_rate)).double().numpy()
        sums += values.size, values.sum(), np.square(values).sum()
    _, mean, square = (sums / sums[0]).tolist()
    return {"mel_mean": round(mean, 6), "mel_std": round(math.sqrt(square - mean**2), 6)}


def _for_hydra(path: Path) -> str:
    """Hydra parses a value again after the shell has."""
    escaped = str(path).replace('"', '\\"').replace("${", "\\${")
    return f'"{escaped}"'
