"""Whisper, which writes text with its case and punctuation, in about a hundred languages."""

import threading
from collections.abc import Sequence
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
# A batch spares reading the decoder's weights for each clip. On a CPU, a larger one gains little.
_GPU_BATCH = 32
_CPU_BATCH = 8
_CPU_BATCH_BYTES = 450e6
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
        clip_bytes = 2 * 4 * config.decoder_layers * config.max_source_positions * config.d_model
        self.batch_size = _GPU_BATCH
        if model.device.type == "cpu":
            self.batch_size = int(np.clip(_CPU_BATCH_BYTES // clip_bytes, 1, _CPU_BATCH))
        # The fast kernels give no weights of attention, so its queries and keys are collected.
        self._watching = threading.local()
        for layer in {layer for layer, _ in self._heads}:
            attention = model.get_decoder().layers[layer].encoder_attn
            attention.q_proj.register_forward_hook(self._collect)
            attention.k_proj.register_forward_hook(self._collect)

    @torch.inference_mode()
    def transcribe_batch(self, recordings: Sequence[Recording], language: str) -> list[str]:
        clips = list(map(self._samples, recordings))
        short = {n: clip for n, clip in enumerate(clips) if len(clip) <= self._extractor.n_samples}
        ids = {}
        if short:
            ids = dict(zip(short, self._write(list(short.values()), language)[1], strict=True))
        return [
            self._text(ids[n] if n in ids else self._write_long(clip, language)).strip()
            for n, clip in enumerate(clips)
        ]

    @torch.inference_mode()
    def listen_batch(self, recordings: Sequence[Recording], language: str) -> list[Heard]:
        clips = list(map(self._samples, recordings))
        rows = zip(clips, *self._write(clips, language), strict=True)
        return [self._timed(clip, encoded, ids, language) for clip, encoded, ids in rows]

    def _write(self, clips: list[Samples], language: str) -> tuple[torch.Tensor, list[list[int]]]:
        """Return the encoder's states and the text's ids, for clips of at most 30 s.

        Each is padded to 30 s, with or without others.
        """
        from transformers.modeling_outputs import BaseModelOutput

        encoder = self._model.get_encoder()
        # One clip keeps a device busy here, and several would only take more memory.
        encoded = torch.cat([encoder(self._features(clip)["input_features"])[0] for clip in clips])
        limits = list(map(self._most_tokens, clips))
        rows = self._generate(
            language,
            encoder_outputs=BaseModelOutput(last_hidden_state=encoded),
            return_timestamps=False,
            force_unique_generate_call=True,
            max_new_tokens=max(limits),
        )
        end = self._tokenizer.eos_token_id  # what pads a row after it may be an ordinary token
        texts = ([id for id in row[: [*row, end].index(end)] if id < end] for row in rows)
        return encoded, [ids[:limit] for ids, limit in zip(texts, limits, strict=True)]

    def _write_long(self, clip: Samples, language: str) -> list[int]:
        options = {"return_timestamps": True, "max_new_tokens": _MOST_TOKENS}
        return self._generate(language, **self._features(clip), **options)[0]

    def _timed(self, clip: Samples, encoded: torch.Tensor, ids: list[int], language: str) -> Heard:
        """Read a clip's text again, for its words' times and confidences, and for its language."""
        if not ids:
            return Heard([])
        task = list(self._task(language).values())
        prompt = ["<|startoftranscript|>", *task, "<|notimestamps|>"]
        read = torch.tensor([self._tokenizer.convert_tokens_to_ids(prompt) + ids])
        seen: dict[Any, torch.Tensor] = {}
        self._watching.seen = seen
        try:
            logits = self._model(
                encoder_outputs=(encoded[None],),
                decoder_input_ids=read.to(self._model.device),
                use_cache=False,
            ).logits[0]
        finally:
            del self._watching.seen
        # The position before a token is the one that predicts it.
        before = slice(len(prompt) - 1, None)
        chances = logits[before][:-1, : self._tokenizer.eos_token_id].softmax(-1).cpu()
        frames = max(round(len(clip) / self.sample_rate / _FRAME_SECONDS), 1)
        times = _token_frames(self._attention(seen, frames)[before])[:-1] * _FRAME_SECONDS
        words = self._words(ids, times.tolist(), chances[range(len(ids)), ids].tolist())
        return Heard(words, self._language(logits[0]))

    def _collect(self, part: Any, inputs: Any, output: torch.Tensor) -> None:
        if hasattr(self._watching, "seen"):
            self._watching.seen[part] = output[0]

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

    def _most_tokens(self, clip: Samples) -> int:
        return min(20 + _TOKENS_A_SECOND * len(clip) // self.sample_rate, _MOST_TOKENS)

    def _generate(self, language: str, **arguments: Any) -> list[list[int]]:
        task = {key: token.strip("<|>") for key, token in self._task(language).items()}
        with quiet_transformers():
            ids = self._model.generate(**arguments, **task, return_dict_in_generate=False)
        return list(ids.tolist())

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
