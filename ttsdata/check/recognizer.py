"""A speech recogniser from transformers: a CTC model such as wav2vec 2.0, or Whisper."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from ttsdata.audio.decode import Recording
from ttsdata.errors import UsageError, require
from ttsdata.text import base_language

# Convolutions over the waveform need this much to work on.
_SHORTEST_SECONDS = 0.25
# More than anyone says, so that a recogniser that repeats itself is stopped.
_TOKENS_A_SECOND = 20


class Recognizer:
    """Runs on the GPU if there is one. `languages` are the ones that it knows.

    A multilingual Whisper lists its languages. Any other model is taken to know `language`.
    """

    def __init__(self, model: str | os.PathLike[str], language: str) -> None:
        library = require("transformers", extra="train", purpose="Checking transcripts")
        self.name = os.path.expanduser(model)
        try:
            with _quiet(library):
                config = library.AutoConfig.from_pretrained(self.name)
                self._is_whisper = config.model_type == "whisper"
                kind = "AutoModelForSpeechSeq2Seq" if self._is_whisper else "AutoModelForCTC"
                self._model, loading = getattr(library, kind).from_pretrained(
                    self.name, dtype=torch.float32, output_loading_info=True
                )
                self._extractor = library.AutoFeatureExtractor.from_pretrained(self.name)
                self._tokenizer = library.AutoTokenizer.from_pretrained(self.name)
            if any(key.startswith("lm_head") for key in loading["missing_keys"]):
                raise ValueError("it was not trained to write text")
        except Exception as error:  # the hub, safetensors and transformers each have their own
            cause = str(error).strip().partition("\n")[0]
            raise UsageError(
                f"Cannot load the recogniser {self.name!r}: {cause}\nGive the hub id or the "
                "folder of a Whisper model, or of a CTC model such as wav2vec 2.0."
            ) from error
        self._library = library
        self._model.to("cuda" if torch.cuda.is_available() else "cpu").eval()
        settings: Any = getattr(self._model, "generation_config", None)
        tokens = settings.lang_to_id if getattr(settings, "is_multilingual", False) else ()
        self._tokens = {base_language(token.strip("<|>")): token for token in tokens}
        self.languages = set(self._tokens) or {base_language(language)}

    @torch.inference_mode()
    def transcribe(self, recording: Recording, language: str) -> str:
        """One clip at a time: padding changes what a model without a mask hears."""
        rate = self._extractor.sampling_rate
        samples = torch.from_numpy(recording.at(rate))
        samples = torch.nn.functional.pad(
            samples, (0, max(round(_SHORTEST_SECONDS * rate) - len(samples), 0))
        )
        with _quiet(self._library):
            if self._is_whisper:
                return self._generate(samples.numpy(), rate, language)
            inputs = self._extractor(samples.numpy(), sampling_rate=rate, return_tensors="pt")
            ids = self._model(**inputs.to(self._model.device)).logits[0].argmax(-1)
            return str(self._tokenizer.decode(ids.tolist())).strip()

    def _generate(self, samples: Any, rate: int, language: str) -> str:
        is_long = len(samples) > self._extractor.n_samples
        inputs = self._extractor(
            samples,
            sampling_rate=rate,
            return_tensors="pt",
            return_attention_mask=True,
            truncation=False,
            padding="longest" if is_long else "max_length",
        )
        task = {"language": self._tokens[language], "task": "transcribe"} if self._tokens else {}
        ids = self._model.generate(
            **inputs.to(self._model.device),
            **task,
            return_timestamps=is_long,
            max_new_tokens=min(20 + _TOKENS_A_SECOND * len(samples) // rate, 440),
        )
        return str(self._tokenizer.decode(ids[0], skip_special_tokens=True)).strip()


@contextmanager
def _quiet(library: Any) -> Iterator[None]:
    """Hold back transformers' advice, which is for those who call it, and its bars from logs."""
    verbosity = library.logging.get_verbosity()
    had_bars = library.logging.is_progress_bar_enabled()
    library.logging.set_verbosity_error()
    if not sys.stderr.isatty():
        library.logging.disable_progress_bar()
    try:
        yield
    finally:
        library.logging.set_verbosity(verbosity)
        if had_bars:
            library.logging.enable_progress_bar()
