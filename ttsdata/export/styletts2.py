"""StyleTTS 2's train_list.txt and val_list.txt: file|phonemes|speaker number."""

import string
from pathlib import Path

from ttsdata.corpus import Corpus, Utterance
from ttsdata.errors import TextError
from ttsdata.export.trainer import WAVS, Entry, TrainerWriter, write_lines
from ttsdata.export.writer import Export
from ttsdata.frontend import TextFrontend

# Its loader drops any other character.
_SYMBOLS = set(
    ';:,.!?¡¿—…"«»“” '
    + string.ascii_letters
    + "ɑɐɒæɓʙβɔɕçɗɖðʤəɘɚɛɜɝɞɟʄɡɠɢʛɦɧħɥʜɨɪʝɭɬɫɮʟɱɯɰŋɳɲɴøɵɸθœɶʘɹɺɾɻʀʁɽʂʃʈʧʉʊʋⱱʌɣɤʍχʎʏʑʐʒʔʡʕʢǀǁǂǃ"
    + "ˈˌːˑʼʴʰʱʲʷˠˤ˞↓↑→↗↘'\u0329ᵻ"
)
_MOST_SYMBOLS = 510  # its BERT has 512 places, and the loader adds two
_STRESS = "ˈ"


class StyleTTS2(TrainerWriter):
    """Its loader takes the text as it is, and its models know only eSpeak's phonemes."""

    name = "styletts2"
    rate = 24_000
    val_size = 0.02

    def __init__(self, corpus: Corpus, export: Export) -> None:
        super().__init__(corpus, export)
        marked = sum(_STRESS in text for text in corpus.table["text"].to_pylist())
        has_phonemes = 2 * marked > len(corpus)
        self.frontend = None if has_phonemes else TextFrontend("phonemes")

    def text_for(self, row: int, utterance: Utterance) -> str:
        phonemes = super().text_for(row, utterance)
        if lacking := "".join(sorted(set(phonemes) - _SYMBOLS)):
            raise TextError(
                f"the phonemes of {utterance.id!r} have {lacking!r}, which StyleTTS 2 would drop. "
                f"Change the text."
            )
        if len(phonemes) > _MOST_SYMBOLS:
            raise TextError(
                f"{utterance.id!r} has {len(phonemes)} symbols, and StyleTTS 2 takes "
                f"{_MOST_SYMBOLS}. `ttsdata segment` cuts it."
            )
        return phonemes

    def recorded(self, entry: Entry) -> dict[str, object]:
        return super().recorded(entry) | {"text": self.corpus[entry.row].text}

    def write_lists(self, entries: list[Entry], folder: Path) -> None:
        numbers = self.number_speakers(entries, folder)
        for split in ("train", "val"):
            own = [entry for entry in entries if entry.split == split]
            lines = (f"{entry.file}|{entry.text}|{numbers[entry.speaker]}" for entry in own)
            write_lines(folder / f"{split}_list.txt", lines)
        home = self.export.path
        self.export.notes.append(
            f"In a clone of StyleTTS 2, set these data_params in Configs/config_ft.yml: "
            f"train_data: {home / 'train_list.txt'}, val_data: {home / 'val_list.txt'}, "
            f"root_path: {home / WAVS}"
        )
        self.add_command("python", "train_finetune.py", "--config_path", "Configs/config_ft.yml")
