"""A recogniser that gives a label for each frame, such as wav2vec 2.0, HuBERT or MMS."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ttsdata.audio.decode import Recording
from ttsdata.models.alignment import Alignment, Alphabet, align_text, label_frames
from ttsdata.models.pretrained import quiet_transformers
from ttsdata.models.recognizer import Heard, Recognizer, Word, join_tokens

# SentencePiece's mark of a piece that begins a word.
_WORD_START = "▁"


class CTCRecognizer(Recognizer):
    """Beside transcribing, it can align a text that is given."""

    window_seconds = 16.0

    def __init__(self, name: str, model: Any, extractor: Any, tokenizer: Any) -> None:
        super().__init__(name, model, extractor, tokenizer)
        labels = {t: id for t, id in tokenizer.get_vocab().items() if id < model.config.vocab_size}
        space = labels.get(getattr(tokenizer, "word_delimiter_token", None) or " ")
        # Some models' configurations name another label than the one that they learnt as blank.
        silence = Recording(np.zeros(self.sample_rate, np.float32), self.sample_rate)
        blank = model.config.pad_token_id
        if (usual := int(self.emissions(silence).mean(0).argmax())) in tokenizer.all_special_ids:
            blank = blank if usual in (space, tokenizer.unk_token_id) else usual
        self.alphabet = Alphabet(labels, blank, space)
        self._texts = {id: t for t, id in labels.items() if id not in tokenizer.all_special_ids}
        if space is not None:
            self._texts[space] = _WORD_START

    @torch.inference_mode()
    def emissions(self, recording: Recording) -> NDArray[np.float32]:
        """Log-probabilities [frames, labels]. The frames are spread evenly over the clip."""
        with (
            quiet_transformers(),
            # Some models draw a number for each layer even when they do not train.
            torch.random.fork_rng(devices=[]),
            # oneDNN keeps kernels for each new length, and the heap grows by 50 MB around them.
            torch.backends.mkldnn.flags(enabled=False, allow_tf32=None),
        ):
            inputs = self._extractor(
                self._samples(recording), sampling_rate=self.sample_rate, return_tensors="pt"
            )
            logits = self._model(**inputs.to(self._model.device)).logits[0]
        return np.asarray(logits.float().log_softmax(-1).cpu().numpy())

    def transcribe(self, recording: Recording, language: str = "en") -> str:
        return "".join(word.text for word in self.listen(recording).words).strip()

    def listen(self, recording: Recording, language: str = "en") -> Heard:
        emissions = self.emissions(recording)
        path, step = emissions.argmax(-1), len(recording.samples) / recording.rate / len(emissions)
        groups: list[list[Word]] = [[]]
        for first, after in zip(*label_frames(path, self.alphabet.blank), strict=True):
            text = self._texts.get(int(path[first]), "")
            if text.startswith(_WORD_START):
                groups.append([])
            if text := text.lstrip(_WORD_START):
                sureness = float(np.exp(emissions[first:after].max()))
                groups[-1].append(Word(text, float(first * step), float(after * step), sureness))
        words = [word for group in groups if group for word in join_tokens(group)]
        return Heard(words, emissions=emissions)

    def align(self, recording: Recording, text: str) -> Alignment:
        """The times of each word and character of a clip's text, whose numbers are spelled out.

        A clip that is too short for its text is an AudioError of the kind "unaligned".
        """
        seconds = len(recording.samples) / recording.rate
        return align_text(text, self.emissions(recording), self.alphabet, seconds)
