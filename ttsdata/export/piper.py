"""Piper's metadata.csv: file|text, or file|speaker|text, as Python's csv reads it."""

from pathlib import Path

from ttsdata.common.languages import parse_tag
from ttsdata.export.trainer import WAVS, Entry, TrainerWriter

_ESPEAK_VOICES = {
    "en": "en-us",
    "en-GB": "en-gb",
    "es-419": "es-419",
    "es-MX": "es-419",
    "fr": "fr-fr",
    "no": "nb",
    "pt-BR": "pt-br",
    "zh": "cmn",
}
# Piper has other rules than eSpeak's for these.
_PHONEME_TYPES = {"zh": "pinyin", "he": "hebrew", "ja": "japanese", "th": "thai"}


class Piper(TrainerWriter):
    name = "piper"
    rate = 22_050
    barred = "\r"  # it opens the file so that this becomes "\n"
    has_one_language = True

    def write_lists(self, entries: list[Entry], folder: Path) -> None:
        speakers = len({entry.speaker for entry in entries})
        if speakers > 1:
            self.write_csv(folder, ((one.file, one.speaker, one.text) for one in entries))
        else:
            self.write_csv(folder, ((one.file, one.text) for one in entries))
        home = self.export.path
        language, _, region = parse_tag(self.language)
        voice = _ESPEAK_VOICES.get(f"{language}-{region}", _ESPEAK_VOICES.get(language, language))
        options = {
            "data.voice_name": "my-voice",
            "data.csv_path": home / "metadata.csv",
            "data.audio_dir": home / WAVS,
            "data.cache_dir": home / "cache",
            "data.config_path": home / "my-voice.onnx.json",
            "data.espeak_voice": voice,
            "data.phoneme_type": _PHONEME_TYPES.get(language, "espeak"),
            "model.sample_rate": self.rate,
            "model.num_speakers": speakers,
        }
        flags = (f"--{name}={value}" for name, value in options.items())
        self.add_command("python", "-m", "ttsdata.piper", "fit", *flags)
