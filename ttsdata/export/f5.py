"""F5-TTS's metadata.csv: the header audio_file|text, absolute paths, and spoken text."""

from pathlib import Path

from ttsdata.corpus import Utterance
from ttsdata.errors import TextError
from ttsdata.export.trainer import Entry, TrainerWriter
from ttsdata.frontend import TextFrontend
from ttsdata.tokenizers import ByteTokenizer
from ttsdata.tokenizers.f5 import F5Tokenizer

_DATASET = "my_voice"


class _AnyText(ByteTokenizer):
    """With this, a frontend spells out what the target "f5" does, and changes nothing else."""

    shunned = F5Tokenizer.shunned


class F5(TrainerWriter):
    name = "f5"
    rate = 24_000
    seconds = (0.3, 30)  # in place of any other clip, its dataset gives the next one
    frontend = TextFrontend(_AnyText(), lowercase=False)

    def text_for(self, row: int, utterance: Utterance) -> str:
        text = super().text_for(row, utterance)
        if left := "".join(F5Tokenizer.shunned.findall(text)):
            raise TextError(
                f"the text of {utterance.id!r} has {left!r}, which could not be spelled out, and "
                f"F5 has no normaliser. Write it as it is said."
            )
        return text

    def write_lists(self, entries: list[Entry], folder: Path) -> None:
        rows = [(self.path_of(entry), entry.text) for entry in entries]
        self.write_csv(folder, [("audio_file", "text"), *rows])
        self.export.notes.append("Run the commands in a clone of F5-TTS, which has its vocabulary.")
        prepare = ("python", "-m", "f5_tts.train.datasets.prepare_csv_wavs")
        self.add_command(*prepare, self.export.path / "metadata.csv", f"data/{_DATASET}_pinyin")
        train = ("python", "-m", "f5_tts.train.finetune_cli")
        self.add_command(*train, "--dataset_name", _DATASET, "--finetune")
