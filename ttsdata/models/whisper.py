"""Whisper, which writes text with its case and punctuation, in about a hundred languages."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ttsdata.audio.decode import Recording, Samples
from ttsdata.common.languages import base_language
from ttsdata.errors import UsageError
from ttsdata.models.load import quiet_transformers
from ttsdata.models.recognizer import Heard, Recognizer, Word, join_tokens

# More than anyone says, so that a recogniser that repeats itself is stopped.
_TOKENS_A_SECOND = 20
_MOST_TOKENS = 440
_FRAME_SECONDS = 0.02
_SURE_OF_LANGUAGE = 0.8
# Whisper's own names for languages that have several codes.
_KNOWN_AS = {"nb": "no", "jv": "jw"}


class WhisperRecognizer(Recognizer):
    """Whisper, with its words timed by where its decoder attends."""

    window_seconds = 26.0

    def __init__(self, name: str, model: Any, extractor: Any, tokenizer: Any) -> None:
        super().__init__(name, model, extractor, tokenizer)
        settings = model.generation_config
        config = model.config
        tokens = settings.lang_to_id if getattr(settings, "is_multilingual", False) else ()
        self._tokens = {base_language(token.strip("<|>")): token for token in tokens}
        self._tokens |= {a: self._tokens[b] for a, b in _KNOWN_AS.items() if b in self._tokens}
        self.languages = frozenset(self._tokens)
        self._heads: list[list[int]] = getattr(settings, "alignment_heads", None) or [
            [layer, head]
            for layer in range(config.decoder_layers // 2, config.decoder_layers)
            for head in range(config.decoder_attention_heads)
        ]

    @torch.inference_mode()
    def transcribe(self, recording: Recording, language: str = "en") -> str:
        samples = self._samples(recording)
        ids = self._generate(samples, language, **self._features(samples))
        return self._text(ids).strip()

    @torch.inference_mode()
    def listen(self, recording: Recording, language: str = "en") -> Heard:
        samples = self._samples(recording)
        encoded = self._model.get_encoder()(self._features(samples)["input_features"])
        ids = self._generate(samples, language, encoder_outputs=encoded)
        ids = [id for id in ids if id < self._tokenizer.eos_token_id]
        if not ids:
            return Heard([])
        task = list(self._task(language).values())
        prompt = ["<|startoftranscript|>", *task, "<|notimestamps|>"]
        read = torch.tensor([self._tokenizer.convert_tokens_to_ids(prompt) + ids])
        with self._watching_attention() as seen:
            logits = self._model(
                encoder_outputs=encoded,
                decoder_input_ids=read.to(self._model.device),
                use_cache=False,
            ).logits[0]
        # The position before a token is the one that predicts it.
        before = slice(len(prompt) - 1, None)
        chances = logits[before][:-1, : self._tokenizer.eos_token_id].softmax(-1).cpu()
        frames = max(round(len(samples) / self.sample_rate / _FRAME_SECONDS), 1)
        times = _token_frames(self._attention(seen, frames)[before])[:-1] * _FRAME_SECONDS
        words = self._words(ids, times.tolist(), chances[range(len(ids)), ids].tolist())
        return Heard(words, self._language(logits[0]))

    def _features(self, samples: Samples) -> dict[str, torch.Tensor]:
        inputs = self._extractor(
            samples,
            sampling_rate=self.sample_rate,
            return_tensors="pt",
            return_attention_mask=True,
            truncation=False,
            padding="longest" if len(samples) > self._extractor.n_samples else "max_length",
        )
        return dict(inputs.to(self._model.device))

    def _text(self, ids: list[int]) -> str:
        options = {"skip_special_tokens": True, "clean_up_tokenization_spaces": False}
        return str(self._tokenizer.decode(ids, **options))

    def _task(self, language: str) -> dict[str, str]:
        if not self._tokens:
            return {}
        if base_language(language) not in self._tokens:
            raise UsageError(
                f"{self.name} does not know the language {language!r}. Name a CTC model that "
                f"does, or choose one of: {', '.join(sorted(self._tokens))}."
            )
        return {"language": self._tokens[base_language(language)], "task": "<|transcribe|>"}

    def _generate(self, samples: Samples, language: str, **inputs: Any) -> list[int]:
        task = {key: token.strip("<|>") for key, token in self._task(language).items()}
        most = 20 + _TOKENS_A_SECOND * len(samples) // self.sample_rate
        with quiet_transformers():
            ids = self._model.generate(
                **inputs,
                **task,
                return_timestamps=len(samples) > self._extractor.n_samples,
                max_new_tokens=min(most, _MOST_TOKENS),
            )
        return list(ids[0].tolist())

    @contextmanager
    def _watching_attention(self) -> Iterator[dict[Any, torch.Tensor]]:
        """Collect the queries and keys of cross-attention: the fast kernels give no weights."""
        seen: dict[Any, torch.Tensor] = {}
        with ExitStack() as hooks:
            for layer in {layer for layer, _ in self._heads}:
                attention = self._model.get_decoder().layers[layer].encoder_attn
                for part in (attention.q_proj, attention.k_proj):
                    hooks.enter_context(
                        part.register_forward_hook(lambda part, _, out: seen.update({part: out[0]}))
                    )
            yield seen

    def _attention(self, seen: dict[Any, torch.Tensor], frames: int) -> NDArray[np.float32]:
        """The mean weights [tokens, frames] of the heads that follow the speech."""
        weights = []
        for layer, head in self._heads:
            attention = self._model.get_decoder().layers[layer].encoder_attn
            own = slice(head * attention.head_dim, (head + 1) * attention.head_dim)
            scores = seen[attention.q_proj][:, own] @ seen[attention.k_proj][:frames, own].T
            weights.append((scores * attention.head_dim**-0.5).softmax(-1))
        return np.asarray(torch.stack(weights).mean(0).cpu().numpy())

    def _words(self, ids: list[int], times: list[float], chances: list[float]) -> list[Word]:
        tokens = []
        first = 0
        for last in range(len(ids)):
            text = self._text(ids[first : last + 1])
            if text.endswith("\ufffd") and last + 1 < len(ids):
                continue  # the token holds only some bytes of a character
            end = times[last] + _FRAME_SECONDS
            tokens.append(Word(text, times[first], end, min(chances[first : last + 1])))
            first = last + 1
        return join_tokens(tokens)

    def _language(self, logits: torch.Tensor) -> str | None:
        if not self._tokens:
            return None
        ids = self._model.generation_config.lang_to_id
        chance, best = logits[list(ids.values())].softmax(-1).max(-1)
        return base_language(list(ids)[best].strip("<|>")) if chance > _SURE_OF_LANGUAGE else None


def _token_frames(weights: NDArray[np.float32]) -> NDArray[np.intp]:
    """A frame for each token, never before the previous one's, with the most attention in all."""
    kernel = np.hanning(7)
    smooth = np.stack([np.convolve(row, kernel)[3:-3] for row in weights])
    totals = np.log(smooth + 1e-4)
    for token in range(1, len(totals)):
        totals[token] += np.maximum.accumulate(totals[token - 1])
    frames = np.zeros(len(totals), np.intp)
    latest = totals.shape[1] - 1
    for token in reversed(range(len(totals))):
        frames[token] = latest = int(totals[token, : latest + 1].argmax())
    return frames
