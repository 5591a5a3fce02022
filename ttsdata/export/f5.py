"""F5-TTS's metadata.csv: the header audio_file|text, absolute paths, and spoken text."""

import unicodedata
from pathlib import Path

from torch import Tensor

from ttsdata.corpus import Utterance
from ttsdata.errors import TextError
from ttsdata.export.trainer import Entry, TrainerWriter
from ttsdata.frontend import TextFrontend
from ttsdata.tokenizers import Tokenizer
from ttsdata.tokenizers.arguments import Ids, id_list
from ttsdata.tokenizers.base import as_tensor

_DATASET = "my_voice"


class _WithoutNumbers(Tokenizer):
    """Holds every character but digits and signs, so that a frontend spells out only those."""

    pad_token_id = 0
    unknown_id = 0x110000
    vocab_size = unknown_id + 1

    def encode(self, text: str) -> Tensor:
        return as_tensor([0x110000 if _is_sign(one) else ord(one) for one in text])

    def decode(self, ids: Ids, skip_special_tokens: bool = False) -> str:
        return "".join(chr(id) for id in id_list(ids) if id != self.unknown_id)


def _is_sign(character: str) -> bool:
    return character in "%&+@°" or unicodedata.category(character) in ("Nd", "No", "Sc")


class F5(TrainerWriter):
    name = "f5"
    rate = 24_000
    seconds = (0.3, 30)  # in place of any other clip, its dataset gives the next one
    frontend = TextFrontend(_WithoutNumbers(), lowercase=False)

    def text_for(self, row: int, utterance: Utterance) -> str:
        text = super().text_for(row, utterance)
        if left := self.spoken.unknown[row].as_py():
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
