"""ComfyUI's SPieceTokenizer: a SentencePiece model that can travel inside a checkpoint."""

from collections.abc import Mapping
from itertools import groupby
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor

from ttsdata.common.text_checks import checked_text
from ttsdata.common.type_checks import check_type
from ttsdata.errors import UsageError, UsageTypeError
from ttsdata.tokenizers.base import (
    IdRows,
    Ids,
    Saved,
    Tokenizer,
    as_tensor,
    id_list,
    token_splitter,
    whole_number,
)
from ttsdata.tokenizers.files import PathLike
from ttsdata.tokenizers.sentencepiece_model import SentencePieceModel

_MODEL_FILE = "spiece.model"


class SPieceTokenizer(Tokenizer):
    """Any SentencePiece model. One without a pad id pads with its EOS, or else its unknown id.

    Unlike ComfyUI's class, it takes the longest of special tokens that overlap, and decodes
    special ids beyond the model.

    Args:
        tokenizer_path: the model, as a path, bytes or a uint8 tensor.
        special_tokens: strings and their ids, which may lie beyond the model. A text that holds
            one gets neither BOS nor EOS.
        sp_model_kwargs: for SentencePiece, such as `enable_sampling`, `nbest_size` and `alpha`.
    """

    def __init__(
        self,
        tokenizer_path: PathLike | bytes | Tensor,
        add_bos: bool = False,
        add_eos: bool = True,
        special_tokens: dict[str, int] | None = None,
        *,
        sp_model_kwargs: dict[str, Any] | None = None,
    ) -> None:
        if isinstance(tokenizer_path, Tensor):
            tokenizer_path = _tensor_bytes(tokenizer_path)
        self._model = SentencePieceModel(tokenizer_path, sp_model_kwargs)
        model = self._model.processor
        self.add_bos = bool(add_bos)
        self.add_eos = bool(add_eos)
        self._before = [_present(model.bos_id(), "bos")] if add_bos else []
        self._after = [_present(model.eos_id(), "eos")] if add_eos else []
        self._end_id = model.eos_id() if add_eos else None
        self.vocab_size = self._model.size
        self.samples_subwords = self._model.samples
        self.unknown_id = model.unk_id()
        self.pad_token_id = next(
            index for index in (model.pad_id(), model.eos_id(), model.unk_id()) if index >= 0
        )
        check_type("special_tokens", special_tokens, Mapping[Any, Any] | None)
        self.special_tokens = {
            checked_text(token, "A special token"): whole_number(i, f"{token!r}'s id", minimum=0)
            for token, i in (special_tokens or {}).items()
        }
        if "" in self.special_tokens:
            raise UsageError("A special token cannot be empty.")
        self._special = {index: token for token, index in self.special_tokens.items()}
        self._pattern = token_splitter(self.special_tokens)

    @classmethod
    def from_pretrained(cls, path: PathLike | bytes | Tensor, **kwargs: Any) -> Self:
        """Another spelling of the constructor."""
        return cls(path, **kwargs)

    @property
    def tokenizer(self) -> Any:
        """The SentencePieceProcessor."""
        return self._model.processor

    def __call__(self, string: str) -> dict[str, list[int]]:
        return {"input_ids": self._lists([checked_text(string)], sample=True)[0]}

    def encode(self, text: str) -> Tensor:
        return as_tensor(self(text)["input_ids"])

    def decode(self, ids: Ids, skip_special_tokens: bool = False) -> str:
        row = self._checked(ids)
        if skip_special_tokens:
            row = [i for i in row if i not in self._special and i != self.pad_token_id]
        return "".join(
            "".join(self._special[i] for i in run) if special else self.tokenizer.decode(list(run))
            for special, run in groupby(row, self._special.__contains__)
        )

    def pieces(self, ids: Ids) -> list[str]:
        return [self._special.get(i) or self._model.pieces[i] for i in self._checked(ids)]

    def get_vocab(self) -> dict[str, int]:
        """The model's pieces and their ids."""
        return dict(self._model.vocab)

    def normalized(self, text: str) -> str:
        return self._model.normalized(text)

    def whole_tokens(self) -> list[str]:
        return [*self.special_tokens, *self._model.tags()]

    def serialize_model(self) -> Tensor:
        """The model as uint8 [N], which the constructor takes back."""
        return torch.frombuffer(bytearray(self._model.content), dtype=torch.uint8)

    def __len__(self) -> int:
        return max(self.vocab_size, max(self._special, default=0) + 1)

    def _checked(self, ids: Ids) -> list[int]:
        row = id_list(ids)
        id_list([index for index in row if index not in self._special], self.vocab_size)
        return row

    def _lists(self, texts: list[str], sample: bool) -> list[list[int]]:
        split = [self._pattern.split(text) for text in texts]
        rows = self._model.encode_around(split, self.special_tokens.__getitem__, sample=sample)
        return [
            row if len(parts) > 1 else self._before + row + self._after
            for parts, row in zip(split, rows, strict=True)
        ]

    def _encode_rows(self, texts: list[str], sample: bool) -> IdRows:
        return IdRows.from_lists(self._lists(texts, sample))

    def to_saved(self) -> Saved:
        options = {name: getattr(self, name) for name in ("add_bos", "add_eos", "special_tokens")}
        options["sp_model_kwargs"] = self._model.options
        return Saved(options, {_MODEL_FILE: self._model.content})

    @classmethod
    def load_saved(cls, folder: Path, options: dict[str, Any]) -> Self:
        return cls(folder / _MODEL_FILE, **options)


def _tensor_bytes(model: Tensor) -> bytes:
    if model.dtype != torch.uint8:
        raise UsageTypeError(f"invalid tokenizer: the tensor is {model.dtype}, not uint8.")
    return model.cpu().numpy().tobytes()


def _present(index: int, role: str) -> int:
    if index < 0:
        raise UsageError(f"The model has no {role.upper()} piece. Pass add_{role}=False.")
    return index
