"""Written text to phonemes, or phonemes as they are. A symbol without an id is a fault."""

from ttsdata.errors import TextError
from ttsdata.frontend import espeak
from ttsdata.frontend.converter import TextConverter
from ttsdata.frontend.folding import lower
from ttsdata.frontend.row import RowInProgress
from ttsdata.frontend.scripts import MARK
from ttsdata.frontend.settings import TextSettings
from ttsdata.frontend.spelling import normalizer_for, read_row


class PhonemeConverter(TextConverter):
    """Folds nothing, since every stand-in for a phoneme is another sound."""

    def __init__(self, settings: TextSettings) -> None:
        super().__init__(settings)
        self._changes_all = True
        # Piper's voices were trained with a semicolon for a dash.
        self._dash = " —" if settings.tokenizer.knows("—") else ";"

    def _convert(self, text: str, row: RowInProgress) -> str:
        settings = self.settings
        text = self._normalized(text, row)
        if settings.g2p and settings.normalizer == "auto" and (rules := normalizer_for(row.tag)):
            if MARK.search(text):
                # eSpeak has no use for a digit or a sign, so all of them are spelled out.
                row.note_marked_words(text, lacking=text)
            text = read_row(text, rules, row)
        if row.notes.fault:
            return ""
        if settings.lowercase:
            text = lower(text, row.language)
        try:
            if settings.g2p:
                text, guesses = espeak.phonemize(text, str(row.tag), dash=self._dash)
                row.doubt(guesses)
            self._check_symbols(text)
        except TextError as error:
            row.notes.fault = str(error).removesuffix(".")
            row.report.remark("no phonemes", row.language, row.id, row.notes.fault)
            return ""
        return text

    def _check_symbols(self, phonemes: str) -> None:
        if not getattr(self._tokenizer, "separator", None) and self._characters.holds([phonemes]):
            return
        self._tokenizer.encode_rows([phonemes], sample=False)
        if self._tokenizer.loses(phonemes):
            lost = " ".join(self._characters.lost(phonemes))
            raise TextError(f"The tokenizer lacks the phonemes {lost}. Use a PhonemeTokenizer")
