"""Batches for `VitsModel` of piper-tts."""

import functools
import itertools
import json
import os
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from ttsdata.audio.magnitudes import PiperSpectrogram
from ttsdata.batch.batch import Batch, TTSBatch
from ttsdata.common.sound_notes import without_notes
from ttsdata.common.type_checks import positive
from ttsdata.dataset.dataset import TTSDataset
from ttsdata.errors import TextError, UsageError
from ttsdata.frontend import TextFrontend, espeak, languages_by_count
from ttsdata.frontend.spelling import normalizer_for
from ttsdata.frontend.tokenizer_lookup import piper_tokenizer
from ttsdata.targets.piper_repairs import import_piper
from ttsdata.targets.trainer import AligningTarget, Speakers
from ttsdata.tokenizers import PhonemeTokenizer
from ttsdata.tokenizers.files import read_json

# A new voice's symbols, in the order of their ids.
_SYMBOLS = (
    "_^$ !'(),-.:;?abcdefhijklmnopqrstuvwxyzæçðøħŋœǀǁǂǃ"
    "ɐɑɒɓɔɕɖɗɘəɚɛɜɞɟɠɡɢɣɤɥɦɧɨɪɫɬɭɮɯɰɱɲɳɴɵɶɸɹɺɻɽɾʀʁʂʃʄʈʉʊʋʌʍʎʏʐʑʒʔʕʘʙʛʜʝʟʡʢʲˈˌːˑ˞βθχᵻⱱ"
    '0123456789\u0327\u0303\u032a\u032f\u0329ʰˤε↓#"↑\u033a\u033bgʦX\u031d\u030aɝʷ'
)
_NEW_VOICE: dict[str, Any] = {
    "audio": {"sample_rate": 22_050},
    "espeak": {"voice": "en-us"},
    "phoneme_type": "espeak",
    "num_symbols": 256,
    "inference": {"noise_scale": 0.667, "length_scale": 1.0, "noise_w": 0.8},
    "phoneme_id_map": {symbol: [index] for index, symbol in enumerate(_SYMBOLS)},
}
_CLIPS_TO_SAY = 5
# Piper finds these of eSpeak's voices only by the names of their files.
_VOICE_FILES = {"en-gb": "en", "fr-fr": "fr"}


class Piper(AligningTarget):
    """For `target=`: Piper's phoneme ids, linear spectrogram, waveform and speaker numbers.

    Args:
        voice: the .onnx.json of a voice to fine-tune, for its ids, language, rate and speakers.
        sample_rate: None is the voice's, or 22,050.
        speakers: a number for each name, or "one" to train all clips as one voice. None is the
            voice's numbers, or the order of the names.
        phonemizer: Piper's own `EspeakPhonemizer()`, in place of our release of eSpeak NG.
    """

    name = "piper"
    waveforms = True
    fixed = (*AligningTarget.fixed, "waveforms")

    def __init__(
        self,
        voice: str | Path | None = None,
        *,
        sample_rate: int | None = None,
        speakers: Speakers = None,
        phonemizer: Any = None,
    ) -> None:
        if sample_rate is not None:
            positive("sample_rate", sample_rate, int)
        if phonemizer is not None and not hasattr(phonemizer, "phonemize"):
            raise UsageError(
                f"phonemizer= takes Piper's EspeakPhonemizer(), not {phonemizer!r:.60}."
            )
        self.voice = voice
        self._phonemizer = phonemizer
        self._config: dict[str, Any] = _NEW_VOICE if voice is None else read_json(voice)
        tokenizer, self._language = piper_tokenizer(self._config, voice)
        self._tokenizer = _Sentences(tokenizer.get_vocab(), interleave=True)
        try:
            self.mel = PiperSpectrogram(
                sample_rate=sample_rate or self._config["audio"]["sample_rate"],
                hop_length=self._config.get("hop_length", 256),
            )
            own_speakers = dict(self._config.get("speaker_id_map") or {})
        except (KeyError, TypeError, ValueError) as error:
            raise TextError(
                f"Cannot use the audio.sample_rate, hop_length or speaker_id_map of the voice "
                f"{voice}: {error}"
            ) from None
        super().__init__(speakers or own_speakers or None)

    def text_frontend(self, tokenizer: Any, **options: Any) -> TextFrontend:
        if tokenizer is not None:
            return super().text_frontend(tokenizer, **options)
        if self.voice is not None and not options.get("language"):
            options["language"] = self._language
        ours = TextFrontend(self._tokenizer, g2p="piper", **options)
        if self._phonemizer is None:
            return ours
        say = functools.partial(_phonemes, self._phonemizer, ours.language, ours.normalizer)
        options["normalizer"] = say
        return TextFrontend(self._tokenizer, **options)

    def check(self) -> None:
        super().check()
        if not isinstance(self.mel, PiperSpectrogram):
            raise self.refusal(
                "mel", "its spectrogram is linear; Piper(sample_rate=) sets the rate"
            )
        if self.voice is not None and self.frontend.tokenizer is not self._tokenizer:
            raise self.refusal("tokenizer", f"{self.voice} has ids of its own")

    def collate(self, batch: TTSBatch) -> Batch:
        assert self.mel is not None
        assert batch.frame_lengths is not None
        renamed = batch.holding(
            phoneme_ids=batch["input_ids"],
            phoneme_lengths=batch.text_lengths,
            spectrograms=batch["labels"].mT,
            spectrogram_lengths=batch.frame_lengths,
            audios=batch.extras["waveform"][:, None],
            audio_lengths=batch.frame_lengths * self.mel.hop_length,
        )
        renamed.extras = {k: v for k, v in batch.extras.items() if not k.startswith("waveform")}
        renamed.speaker_ids = self._speaker_ids(batch)
        return PiperBatch(**vars(renamed))

    def meet_model(self, model: Any, dataset: TTSDataset, batches: Any) -> None:
        given = model.hparams
        if "num_symbols" not in given:  # not Piper's own class
            return
        self._fit_sizes(dataset, symbols=given.num_symbols, speakers=given.num_speakers)
        self._check_agrees("sample_rate", given.sample_rate, dataset.mel.sample_rate)
        self._check_agrees("hop_length", given.hop_length, dataset.mel.hop_length)
        self._check_agrees("filter_length", given.filter_length, dataset.mel.n_fft)
        self._check_agrees("win_length", given.win_length, dataset.mel.win_length)

    def test_dataset(self, test: TTSDataset | None, validation: TTSDataset | None) -> Any:
        """Return the few clips that Piper's model says after each validation."""
        dataset = test or validation
        if dataset is None:
            return []
        clips = dataset[:_CLIPS_TO_SAY]
        batches = [dataset.collator()([clip]) for clip in clips]
        return [
            SimpleNamespace(phoneme_ids=one.phoneme_ids[0], speaker_id=one.speaker_ids, text=c.text)
            for c, one in zip(clips, batches, strict=True)
        ]

    @staticmethod
    def model_for(data: Any, **options: Any) -> Any:
        """Return a new `VitsModel` with the rate and speakers of a data module or a dataset.

        `options` are the model's own. This mends what keeps piper-tts 1.8 from training.
        """
        vits = import_piper("vits.lightning")
        dataset = getattr(data, "train_dataset", data)
        target = Piper.of(dataset)
        defaults = {
            "num_speakers": 1 if target.speakers == "one" else len(dataset.speakers),
            "sample_rate": dataset.mel.sample_rate,
            "mos_metric": None,  # Piper's default downloads code, and runs it
        }
        return vits.VitsModel(**defaults | options)

    @staticmethod
    def save_voice(data: Any, path: str | os.PathLike[str], *, language: str | None = None) -> None:
        """Write the .onnx.json that Piper speaks with, for a data module or a dataset.

        Piper reads every text in one `language`. None is that of the clips, if they have one.
        """
        dataset = getattr(data, "train_dataset", data)
        config = Piper.of(dataset).voice_config(dataset, language)
        Path(path).expanduser().write_text(json.dumps(config, indent=2) + "\n")

    def voice_config(self, dataset: TTSDataset, language: str | None) -> dict[str, Any]:
        """Internal: the contents of the .onnx.json."""
        if self.frontend.tokenizer is not self._tokenizer:
            raise self.refusal("tokenizer", "a voice's file holds only eSpeak's phonemes")
        tags = languages_by_count(dataset.sample().column("language"), self.frontend.language)
        if language is None and len(set(map(_voice_name, tags))) > 1:
            raise UsageError(
                f"The clips are in {', '.join(tags)}, and a Piper voice reads every text in one "
                f"language. Give save_voice one as language=, and write a file for each."
            )
        names = dataset.speakers if self._has_speakers else []
        return self._config | {
            "audio": self._config["audio"] | {"sample_rate": dataset.mel.sample_rate},
            "espeak": {"voice": _voice_name(language or tags[0])},
            "num_speakers": max(len(names), 1),
            "speaker_id_map": {name or "": number for number, name in enumerate(names)},
        }


def _voice_name(language: str) -> str:
    name = espeak.voice_for(language)
    return _VOICE_FILES.get(name, name)


def _phonemes(phonemizer: Any, language: str, normalizer: Any, text: str) -> str:
    """Return a line for each sentence."""
    if normalizer == "auto":
        text = without_notes(text)
        normalizer = normalizer_for(language) if espeak.needs_rules(text, "piper") else None
    sentences = phonemizer.phonemize(_voice_name(language), (normalizer or str)(text))
    return "\n".join(map("".join, sentences))


@dataclass(eq=False, repr=False)
class PiperBatch(Batch):
    """A Batch whose tensors are attributes too, which is how Piper's model reads them."""

    def __getattr__(self, name: str) -> Any:
        try:
            return vars(self)["tensors"][name]
        except KeyError:
            raise AttributeError(name) from None


class _Sentences(PhonemeTokenizer):
    """Piper's tokenizer, in which each line is a sentence with its own start and end."""

    def _row(self, text: str) -> list[int]:
        return list(itertools.chain.from_iterable(map(super()._row, text.split("\n"))))
