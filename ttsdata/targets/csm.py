"""Batches for transformers' `CsmForConditionalGeneration`, from stored Mimi codes."""

import functools
import os
from collections.abc import Iterator, Mapping
from typing import Any

import torch
from torch import Tensor

from ttsdata.batch.batch import Batch, TTSBatch
from ttsdata.batch.collators import IGNORED_LABEL
from ttsdata.batch.spec import BatchSpec
from ttsdata.common.type_checks import check_type
from ttsdata.errors import UsageError
from ttsdata.extract.codec import Codec
from ttsdata.models.codec import codec_config
from ttsdata.models.load import loading
from ttsdata.targets.trainer import CodedTarget
from ttsdata.tokenizers import PretrainedTextTokenizer
from ttsdata.transforms import Reference

_AUDIO_TOKENS = {"audio_token_id": "<|AUDIO|>", "audio_eos_token_id": "<|audio_eos|>"}
_END_CODE = 0  # in every codebook of the frame after a clip
_ALIKE = 0.999  # a cosine that allows for 16-bit floats


class Csm(CodedTarget):
    """For `target=`: each clip as `<bos>[speaker]text<eos>`, its codes and an end frame.

    A batch is padded on the left, and has `token_ids` and `attention_mask` [B, T], and `codes` and
    `labels` [B, T, codebooks]. After `target.attach(model)`, the step is `model(**batch).loss`.

    Args:
        tokenizer: the model's own, its processor, or their hub id or folder.
        codec: gives the extra "codes". None is the released model's: Mimi with 32 codebooks.
        speakers: a number for each name. None takes the names if all are numbers, and otherwise
            their positions in `data.speakers`.
    """

    # Two minutes of audio and such a text fit the released model's 2,048 positions.
    spec = BatchSpec(reduction_factor=1, max_tokens=512, max_frames=7500)
    fixed = (*CodedTarget.fixed, "spec.extra_multiple")

    def __init__(
        self,
        tokenizer: Any,
        codec: Codec | None = None,
        *,
        speakers: Mapping[str, int] | None = None,
    ) -> None:
        check_type("codec", codec, Codec | None)
        check_type("speakers", speakers, Mapping[str, int] | None)
        if min((speakers or {}).values(), default=0) < 0:
            raise UsageError(f"speakers= needs a number from 0 up for each, not {speakers!r:.80}.")
        if not isinstance(tokenizer, str | os.PathLike):
            tokenizer = getattr(tokenizer, "tokenizer", tokenizer)
        super().__init__(
            PretrainedTextTokenizer(tokenizer, add_bos=False), codec or Codec(codebooks=32)
        )
        self._audio_ids = _audio_ids(self._tokenizer.tokenizer)
        self._codec_config = codec_config(self.codec.model)
        if self._codec_config.model_type != "mimi":
            raise UsageError(f"CSM takes Mimi's codes, as of Codec(codebooks=32), not {codec!r}.")
        self.speakers = speakers
        self._numbers: dict[Any, int] = dict(speakers or {})

    def attach(self, model: Any) -> Any:
        """Check that a CSM fits the data, let it embed these batches' codes, and return it.

        It adds a forward hook, which leaves the weights and all other calls as they are.
        """
        config = getattr(model, "config", None)
        if config is None or getattr(config, "model_type", None) != "csm":
            raise UsageError(f"Give a CsmForConditionalGeneration, not {type(model).__name__}.")
        codec = self._codec_config
        ours_and_theirs = {
            "num_codebooks": (self.codec.codebooks, config.num_codebooks),
            "codebook_size": (codec.codebook_size, config.codec_config.codebook_size),
            "sampling_rate": (codec.sampling_rate, config.codec_config.sampling_rate),
            "frame_rate": (codec.frame_rate, config.codec_config.frame_rate),
            "codebook_eos_token_id": (_END_CODE, config.codebook_eos_token_id),
            **{name: (index, getattr(config, name)) for name, index in self._audio_ids.items()},
        }
        sizes = {"vocab_size": codec.codebook_size, "text_vocab_size": len(self._tokenizer)}
        for name, size in sizes.items():
            if size > getattr(config, name):
                ours_and_theirs[name] = size, getattr(config, name)
        for name, (ours, theirs) in ours_and_theirs.items():
            if ours != theirs:
                raise UsageError(
                    f"The model has {name}={theirs}, and the data needs {ours}. Give Csm(...) the "
                    f"model's own tokenizer, and its codec with codebooks={config.num_codebooks}."
                )
        self._check_codec(model.codec_model)
        model.register_forward_pre_hook(_embed_codes, with_kwargs=True)
        return model

    def _check_codec(self, mimi: Any) -> None:
        """Refuse a model whose Mimi means other sounds by the codes. An untrained one has zeros."""
        theirs = _first_codebook(mimi)
        if not theirs.any():
            return
        ours = self._codebook
        if len(theirs) != len(ours) or torch.cosine_similarity(theirs, ours, dim=0) < _ALIKE:
            raise UsageError(
                f"The model's codec has other weights than {self.codec.model!r}, so it would "
                f"misread the codes. Save it with model.codec_model.save_pretrained(FOLDER), and "
                f"give Csm(..., Codec(FOLDER, codebooks={self.codec.codebooks}))."
            )

    @functools.cached_property
    def _codebook(self) -> Tensor:
        with loading(self.codec.model, role="codec", advice="Give a Mimi.") as transformers:
            return _first_codebook(transformers.AutoModel.from_pretrained(self.codec.model))

    def meet_model(self, model: Any, dataset: Any, batches: Iterator[Any]) -> None:
        for module in model.modules():
            if {"embed_text_tokens", "backbone_model"} <= dict(module.named_children()).keys():
                self.attach(module)

    def check(self) -> None:
        super().check()
        if any(isinstance(step, Reference) for step in self.transforms):
            raise self.refusal("transforms", "a row is one clip, with no Reference")

    def number_speakers(self, names: list[str | None]) -> list[str | None]:
        if self.speakers is None:
            numbers = {name: int(name) for name in names if name and name.isdecimal()}
            self._numbers = numbers if len(set(numbers.values())) == len(names) else {}
        else:
            self._check_numbered(names, self.speakers)
        return names

    def collate(self, batch: TTSBatch) -> Batch:
        audio_id, end_id = self._audio_ids.values()
        frames = batch.extras["codes_mask"].sum(dim=1).tolist()
        prompts = zip(self._prompts(batch), frames, strict=True)
        rows = [[*prompt, *[audio_id] * count, end_id] for prompt, count in prompts]
        token_ids = torch.full((len(rows), max(map(len, rows))), self._tokenizer.pad_token_id)
        mask = torch.zeros_like(token_ids)
        stored = batch.extras["codes"]
        codes = torch.full((*token_ids.shape, stored.shape[2]), IGNORED_LABEL)
        for index, (row, count) in enumerate(zip(rows, frames, strict=True)):
            token_ids[index, -len(row) :] = torch.tensor(row)
            mask[index, -len(row) :] = 1
            codes[index, -count - 1 : -1] = stored[index, :count]
        codes[:, -1] = _END_CODE
        # Not "input_ids": a model without the hook would take those, and train without audio.
        return batch.holding(
            token_ids=token_ids, attention_mask=mask, codes=codes, labels=codes.clone()
        )

    def _prompts(self, batch: TTSBatch) -> list[list[int]]:
        """Tokenise each text with its speaker, since "]" may share a token with what follows."""
        assert batch.speaker_ids is not None
        positions = zip(batch.speakers, batch.speaker_ids.tolist(), strict=True)
        numbers = [self._numbers.get(name or "", position) for name, position in positions]
        texts = [f"[{number}]{text}" for number, text in zip(numbers, batch.texts, strict=True)]
        tokenizer = self._tokenizer.tokenizer
        rows = tokenizer(texts, add_special_tokens=False, split_special_tokens=True)["input_ids"]
        return [[tokenizer.bos_token_id, *row, tokenizer.eos_token_id] for row in rows]


def _audio_ids(tokenizer: Any) -> dict[str, int]:
    """Return the ids of the audio tokens by their names in CSM's config."""
    vocabulary = tokenizer.get_vocab()
    lacking = [token for token in _AUDIO_TOKENS.values() if token not in vocabulary]
    lacking += [name for name in ("bos_token", "eos_token") if getattr(tokenizer, name) is None]
    if lacking:
        raise UsageError(
            f"The tokenizer {tokenizer.name_or_path!r} lacks {' and '.join(lacking)}, which CSM "
            f'needs. Give the model\'s own, as in Csm("sesame/csm-1b").'
        )
    return {name: vocabulary[token] for name, token in _AUDIO_TOKENS.items()}


def _first_codebook(mimi: Any) -> Tensor:
    codebook = mimi.quantizer.semantic_residual_vector_quantizer.layers[0].codebook
    values: Tensor = codebook.embed_sum.to("cpu", torch.float32, copy=True)
    return values.flatten()


def _embed_codes(model: Any, args: Any, given: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """The forward hook that puts `inputs_embeds` in the place of `token_ids` and `codes`."""
    inputs = dict(given)
    if "token_ids" in inputs:
        codes = inputs.pop("codes")
        text = model.embed_text_tokens(inputs.pop("token_ids"))
        audio = model.backbone_model.embed_tokens(codes.clamp(min=0))
        inputs["inputs_embeds"] = torch.where(codes[..., :1] == IGNORED_LABEL, text, audio)
    return args, inputs
