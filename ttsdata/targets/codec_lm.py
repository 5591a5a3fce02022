"""A causal language model that continues a text with a codec's codes."""

import inspect
import itertools
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from ttsdata.audio.mel import LogMel
from ttsdata.batch.batch import Batch, TTSBatch
from ttsdata.batch.collators import IGNORED_LABEL
from ttsdata.batch.spec import BatchSpec
from ttsdata.batch.target import ClipLengths
from ttsdata.common.arrays import Ints
from ttsdata.common.type_checks import check_type, positive
from ttsdata.errors import DataError, UsageError
from ttsdata.extract.codec import Codec
from ttsdata.frontend import TextFrontend
from ttsdata.models.codec import codec_config
from ttsdata.targets.trainer import CodedTarget
from ttsdata.tokenizers import PretrainedTextTokenizer, Tokenizer
from ttsdata.transforms.reference import Reference

_NO_LIMIT = 10**9
# The kinds of layer that follow a mask. Others, such as convolutions, run on across a border.
_MASKED_LAYERS = {"full_attention", "sliding_attention", "chunked_attention"}


class _Sequence(NamedTuple):
    ids: Tensor
    prompt_length: int


class CodecLM(CodedTarget):
    """Batches for a transformers causal model, with each clip as [reference,] text, codes, end.

    Codes come frame by frame, each codebook has its own ids above the tokenizer's, and the last id
    is the end. Only codes and the end have labels. For a reference, pass the transform
    `Reference("codes", max_seconds=3)`.

    Args:
        tokenizer: the model's own, its hub id or folder, or any that `tokenizer=` takes elsewhere.
        codec: gives the codes, which are stored as the extra "codes".
        pack: clips share rows of so many tokens, and none is cut. `batch_size` then counts rows.
            Pass the model the whole batch and no `attention_mask`, or the clips see each other.
    """

    spec = BatchSpec(reduction_factor=1, max_tokens=_NO_LIMIT, max_frames=_NO_LIMIT)
    fixed = (*CodedTarget.fixed, "spec.reduction_factor")

    def __init__(self, tokenizer: Any, codec: Codec, pack: int | None = None) -> None:
        check_type("codec", codec, Codec)
        config = codec_config(codec.model)
        if not (hasattr(config, "codebook_size") and hasattr(config, "frame_rate")):
            raise UsageError(
                f"The config of {codec.model!r} lacks the codebook_size or the frame_rate that "
                f"CodecLM needs. Take a codec such as Mimi, EnCodec or DAC."
            )
        if hasattr(tokenizer, "bos_token_id") and not isinstance(tokenizer, Tokenizer):
            tokenizer = PretrainedTextTokenizer(tokenizer, tokenizer.bos_token_id is not None)
        check_type("tokenizer", tokenizer, Tokenizer | TextFrontend | str | os.PathLike)
        super().__init__(tokenizer, codec)
        self.pack = None if pack is None else positive("pack", pack, int)
        self._codebook_size = int(config.codebook_size)
        self._codes_a_second = float(config.frame_rate) * self._codebooks

    def check(self) -> None:
        super().check()
        if self.frontend.samples_subwords:
            raise UsageError("CodecLM plans with each text's length, so turn subword sampling off.")
        if any(reference.of != "codes" for reference in _references(self.transforms)):
            raise UsageError('The reference of CodecLM is codes. Write Reference("codes").')

    @property
    def end_id(self) -> int:
        """The id after a clip's last code."""
        return len(self.frontend.tokenizer) + self._codebooks * self._codebook_size

    @property
    def vocab_size(self) -> int:
        """The rows that the model's embedding needs."""
        return self.end_id + 1

    def check_model(self, model: Any) -> None:
        """Refuse a causal model with too few ids, or in which packed clips would see each other."""
        config = model.config.get_text_config()
        if config.vocab_size < self.vocab_size:
            raise UsageError(
                f"The model has {config.vocab_size} ids, and the text and the codes need "
                f"{self.vocab_size}. Call model.resize_token_embeddings(target.vocab_size)."
            )
        if not self.pack:
            return
        takes_positions = "position_ids" in inspect.signature(model.base_model.forward).parameters
        layers = getattr(config, "layer_types", None) or getattr(config, "layers_block_type", ())
        if not (takes_positions and set(layers) <= _MASKED_LAYERS):
            raise UsageError(
                f"In a {config.model_type} model, the clips of a packed row would see each other: "
                f"it has layers that ignore position_ids. Leave pack= out."
            )

    def meet_model(self, model: Any, dataset: Any, batches: Any) -> None:
        causal = [part for part in model.modules() if _is_causal_model(part)]
        if len(causal) == 1:  # of several, some may not be for these batches
            self.check_model(causal[0])

    def prompt(
        self, text: str, reference: ArrayLike | None = None, *, device: Any = None
    ) -> dict[str, Any]:
        """The arguments with which `model.generate` says a text, in whole frames of valid codes.

        `reference` is codes [T, codebooks], for a model that was trained with one.
        """
        voice = torch.zeros(0, self._codebooks) if reference is None else reference
        ids = torch.cat([self._ids_of(voice), self.frontend.encode(text)])[None].to(device)
        return {
            "input_ids": ids,
            "attention_mask": torch.ones_like(ids),
            "eos_token_id": self.end_id,
            "pad_token_id": self.frontend.tokenizer.pad_token_id,
            "logits_processor": [_CodebooksInTurn(self._first_ids(), self.end_id, ids.shape[1])],
        }

    def codes(self, ids: ArrayLike) -> Tensor:
        """int64 [T, codebooks] from one clip's ids, with or without its prompt.

        They stop at the first end id, or else after the last whole frame.
        """
        given = torch.atleast_2d(torch.as_tensor(ids))
        if given.shape[:-1] != (1,) or given.is_floating_point():
            raise UsageError(
                f"codes() takes one clip's ids, not {given.dtype} of shape {list(given.shape)}."
            )
        row = given[0].long()
        row = row[(row == self.end_id).cumsum(0) == 0]
        first_ids = self._first_ids().to(row.device)
        start = self._prompt_length(row.tolist())
        frames = (len(row) - start) // self._codebooks
        whole_frames = row[start : start + frames * self._codebooks].view(frames, self._codebooks)
        codes: Tensor = whole_frames - first_ids
        is_wrong = ((codes < 0) | (codes >= self._codebook_size)).flatten()
        if is_wrong.any():
            place = int(is_wrong.nonzero()[0])
            raise DataError(
                f"The id {row[start + place]} at position {start + place} is no code of codebook "
                f"{place % self._codebooks}. `model.generate(**target.prompt(text))` gives only "
                f"ids that fit."
            )
        return codes

    def clip_widths(self, clips: ClipLengths) -> Ints:
        longest_reference = sum(one.most_rows for one in _references(clips.transforms))
        return (longest_reference + clips.extra("codes")) * self._codebooks + clips.tokens() + 1

    def widths(self, frames: Ints, samples: Ints | None, mel: LogMel) -> Ints:
        seconds = (frames + 1) / mel.frame_rate
        return np.ceil(seconds * self._codes_a_second).astype(np.int64) + self._codebooks + 1

    def widths_a_second(self, mel: LogMel) -> float:
        return self._codes_a_second

    def collate(self, batch: TTSBatch) -> Batch:
        clips = [self._laid_out(batch, number) for number in range(len(batch.utterance_ids))]
        width = self.pack or max(len(clip.ids) for clip in clips)
        places = _places_in_rows([len(clip.ids) for clip in clips], self.pack)
        shape = (places[-1][0] + 1, width)
        ids = torch.full(shape, self.frontend.tokenizer.pad_token_id)
        labels = torch.full(shape, IGNORED_LABEL)
        positions = torch.zeros(shape, dtype=torch.int64)
        mask = torch.zeros(shape, dtype=torch.int64)
        for clip, (row, start) in zip(clips, places, strict=True):
            end = start + len(clip.ids)
            ids[row, start:end] = clip.ids
            labels[row, start + clip.prompt_length : end] = clip.ids[clip.prompt_length :]
            positions[row, start:end] = torch.arange(len(clip.ids))
            mask[row, start:end] = 1
        apart = _packing_arguments(positions) if self.pack else {"attention_mask": mask}
        batch.padded_seconds = batch.seconds * mask.numel() / int(mask.sum())
        return batch.holding(input_ids=ids, labels=labels, **apart)

    def _laid_out(self, batch: TTSBatch, number: int) -> _Sequence:
        def ids_of(name: str) -> Tensor:
            return self._ids_of(batch.extras[name][number][batch.extras[f"{name}_mask"][number]])

        prompt = batch["input_ids"][number][batch["attention_mask"][number]]
        if _references(self.transforms):
            prompt = torch.cat([ids_of("reference"), prompt])
        ids = torch.cat([prompt, ids_of("codes"), torch.tensor([self.end_id])])
        if self.pack and len(ids) > self.pack:
            raise DataError(
                f"Clip {batch.utterance_ids[number]!r} takes {len(ids)} tokens, and a row has "
                f"{self.pack}. If a transform has made it longer, raise pack=."
            )
        return _Sequence(ids, prompt_length=len(prompt))

    def _prompt_length(self, ids: list[int]) -> int:
        """Return where the first text ends. Padding and a reference may come before it."""
        tokenizer = self.frontend.tokenizer
        first_code = len(tokenizer)
        padding = len(list(itertools.takewhile(lambda id: id == tokenizer.pad_token_id, ids)))
        length = padding
        for is_text, run in itertools.groupby(ids[padding:], lambda id: id < first_code):
            length += len(list(run))
            if is_text:
                return length
        return padding

    def _first_ids(self) -> Tensor:
        """Return the id of each codebook's code 0."""
        return len(self.frontend.tokenizer) + torch.arange(self._codebooks) * self._codebook_size

    def _ids_of(self, given: ArrayLike) -> Tensor:
        codes = torch.as_tensor(given).cpu()
        is_shaped = codes.shape[1:] == (self._codebooks,)
        if not is_shaped or ((codes < 0) | (codes >= self._codebook_size) | (codes % 1 > 0)).any():
            raise DataError(
                f"Codes are [T, {self._codebooks}] whole numbers from 0 to "
                f"{self._codebook_size - 1}. These, of shape {list(codes.shape)}, are not."
            )
        return (codes.long() + self._first_ids()).flatten()


def _references(transforms: Sequence[Any]) -> list[Reference]:
    return [one for one in transforms if isinstance(one, Reference) and one.name == "reference"]


def _is_causal_model(module: Any) -> bool:
    kind = type(module)
    is_transformers = kind.__module__.startswith("transformers.")
    return is_transformers and kind.__name__.endswith(("ForCausalLM", "LMHeadModel"))


@dataclass
class _CodebooksInTurn:
    """A logits processor that allows the next codebook's ids, and between frames the end."""

    first_ids: Tensor
    end_id: int
    prompt_length: int

    def __call__(self, ids: Tensor, scores: Tensor) -> Tensor:
        if scores.shape[1] <= self.end_id:
            raise UsageError(
                f"The model has {scores.shape[1]} ids, and this target's vocab_size is "
                f"{self.end_id + 1}. Use the tokenizer and the codec that it was trained with."
            )
        codebook = (ids.shape[1] - self.prompt_length) % len(self.first_ids)
        first, end = [*self.first_ids.tolist(), self.end_id][codebook : codebook + 2]
        allowed = torch.full_like(scores, -torch.inf)
        allowed[:, first:end] = scores[:, first:end]
        if codebook == 0:
            allowed[:, self.end_id] = scores[:, self.end_id]
        return allowed


def _places_in_rows(lengths: list[int], pack: int | None) -> list[tuple[int, int]]:
    """Return each clip's row and its start there. A clip that does not fit begins a new row."""
    places = []
    row = 0
    start = 0
    for length in lengths:
        if start and start + length > (pack or 0):
            row += 1
            start = 0
        places.append((row, start))
        start += length
    return places


def _packing_arguments(positions: Tensor) -> dict[str, Any]:
    """Return the arguments from which a model keeps the clips of a row from seeing each other.

    It ignores the positions if it has a cache, and with FlashAttention if there are several rows.
    """
    starts = (positions.flatten() == 0).nonzero()[:, 0]
    borders = torch.cat([starts, torch.tensor([positions.numel()])]).int()
    longest = int(positions.max()) + 1
    return {
        "position_ids": positions,
        "use_cache": False,
        "cu_seq_lens_q": borders,
        "cu_seq_lens_k": borders,
        "max_length_q": longest,
        "max_length_k": longest,
    }
