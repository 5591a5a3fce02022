"""VoxCPM's train.jsonl and val.jsonl: `audio` as an absolute path, `text` and `duration`."""

import json
from pathlib import Path

from ttsdata.export.trainer import Entry, TrainerWriter, write_lines

_CONFIG = "conf/voxcpm_v2/voxcpm_finetune_lora.yaml"


class VoxCPM(TrainerWriter):
    name = "voxcpm"
    rate = 16_000  # what VoxCPM2 encodes, though it speaks at 48 kHz
    val_size = 0.02

    def write_lists(self, entries: list[Entry], folder: Path) -> None:
        manifests = []
        for split in sorted({entry.split for entry in entries}):
            own = [entry for entry in entries if entry.split == split]
            write_lines(folder / f"{split}.jsonl", map(self._line, own))
            manifests.append(f"{split}_manifest: {self.export.path / split}.jsonl")
        self.export.notes.append(
            f"In a clone of VoxCPM, set these in {_CONFIG}: {', '.join(manifests)}"
        )
        self.add_command("voxcpm", "validate", "--manifest", self.export.path / "train.jsonl")
        self.add_command("python", "scripts/train_voxcpm_finetune.py", "--config_path", _CONFIG)

    def _line(self, entry: Entry) -> str:
        labels = {"duration": entry.labels["duration"], "speaker": entry.speaker}
        return json.dumps({"audio": self.path_of(entry), "text": entry.text, **labels})
