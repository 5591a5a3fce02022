"""transformers' SpeechT5Tokenizer, with the same ids and no need of transformers."""

import copy
import itertools
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from ttsdata.common.arrays import Ints, ceil_div
from ttsdata.common.text_checks import checked_text, checked_texts
from ttsdata.errors import PathError, TextError, UsageError, warn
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
from ttsdata.tokenizers.files import PathLike, json_bytes, pretrained_file, read_json, write_files
from ttsdata.tokenizers.sentencepiece_model import CodePointTable, SentencePieceModel
from ttsdata.tokenizers.speecht5_model import BLANK, MASK, build_model, is_released

MODEL_FILE = "spm_char.model"
_CONFIG_FILE = "tokenizer_config.json"
_ADDED_FILE = "added_tokens.json"

_ROLES = ("bos_token", "eos_token", "unk_token", "pad_token")
_HUB_OPTIONS = ("cache_dir", "force_download", "local_files_only", "revision", "token")
_MAX_TOKENS = 600  # of the released model
_NO_LIMIT = int(1e30)  # transformers' `model_max_length` for any other

# The values of `padding` that pad, and those of `truncation` that cut.
_PADS = (True, "longest", "max_length")
_CUTS = (True, "longest_first", "only_first")


class Encoding(dict[str, Any]):
    """`input_ids` and `attention_mask`, as keys and as attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]

    def to(self, device: str | torch.device) -> Self:
        self.update({key: value.to(device) for key, value in self.items()})
        return self


class SpeechT5Tokenizer(Tokenizer):
    """SpeechT5's characters, or any SentencePiece model. Every row ends with `</s>`.

    Unlike transformers' class, it pickles its model and not a path, saves to a missing folder, and
    gives the released model `<mask>` and `<ctc_blank>` even as a bare file. It has no `normalize`,
    which misreads numbers, and no text pairs, `text_target`, `clean_up_tokenization_spaces`,
    `pad()` or flags of an `AddedToken`.

    Args:
        vocab_file: a SentencePiece model. None is the released one, and needs no download.
        sp_model_kwargs: for SentencePiece, such as `enable_sampling`, `nbest_size` and `alpha`.
            Sampling needs a unigram or BPE model, and no seed repeats it in a loader's workers.
    """

    def __init__(
        self,
        vocab_file: PathLike | bytes | None = None,
        bos_token: str = "<s>",
        eos_token: str = "</s>",
        unk_token: str = "<unk>",
        pad_token: str = "<pad>",
        sp_model_kwargs: dict[str, Any] | None = None,
    ) -> None:
        source = build_model() if vocab_file is None else vocab_file
        self._model = SentencePieceModel(source, sp_model_kwargs)
        self.bos_token = _token(bos_token)
        self.eos_token = _token(eos_token)
        self.unk_token = _token(unk_token)
        self.pad_token = _token(pad_token)
        self.model_input_names = ["input_ids", "attention_mask"]
        released = is_released(self._model.pieces)
        self.model_max_length = _MAX_TOKENS if released else _NO_LIMIT
        self.mask_token = MASK if released else None
        self._set_added({MASK: True, BLANK: False} if released else {})

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: PathLike, **options: Any) -> Self:
        """Load a folder or a hub id. Options are the constructor's, or for the download."""
        source = pretrained_model_name_or_path
        hub_options = {name: options.pop(name) for name in _HUB_OPTIONS if name in options}
        saved, added = _read_folder(source, hub_options)
        if others := sorted(options.keys() - {*_ROLES, "sp_model_kwargs", "model_max_length"}):
            hint = " TextNormalizer spells numbers out." if "normalize" in others else ""
            raise UsageError(f"SpeechT5Tokenizer has no option {others[0]!r}.{hint}")
        options = saved | options
        limit = options.pop("model_max_length")
        mask_token = options.pop("mask_token")
        tokenizer = cls(**options)
        tokenizer.model_max_length = limit or tokenizer.model_max_length
        if added is None:
            return tokenizer
        vars(tokenizer)["mask_token"] = mask_token  # its id comes with the others
        tokenizer._set_added({token: special for _, token, special in added})
        for index, token, _ in added:
            if tokenizer._vocab[token] != index:
                raise TextError(
                    f"The added token {token!r} has the id {index}, but with this model it would "
                    f"be {tokenizer._vocab[token]}. The files in {source} do not belong together."
                )
        return tokenizer

    def extended(self, characters: Iterable[str]) -> Self:
        """A copy that also knows these characters. Every old id stays, and new ones follow."""
        text = characters if isinstance(characters, str) else " ".join(checked_texts(characters))
        on_top = self._tokens[self._model.size :]
        tokenizer: Self = copy.copy(self)
        tokenizer._model = self._model.extended(checked_text(text), on_top=on_top)
        tokenizer._set_added(self._added)
        return tokenizer

    def add_tokens(self, new_tokens: str | Iterable[Any], special_tokens: bool = False) -> int:
        """Add tokens that are matched whole, and count the new ids. For letters, use `extended`."""
        if isinstance(new_tokens, str) or not isinstance(new_tokens, Iterable):
            new_tokens = [new_tokens]
        before = len(self)
        added = dict(self._added)
        for token in (_token(each) for each in new_tokens if each != ""):
            added[token] = special_tokens or added.get(token, False)
        self._set_added(added)
        return len(self) - before

    def __call__(
        self,
        text: str | Iterable[str],
        *,
        add_special_tokens: bool = True,
        padding: bool | str = False,
        truncation: bool | str | None = None,
        max_length: int | None = None,
        pad_to_multiple_of: int | None = None,
        return_tensors: str | None = None,
        return_attention_mask: bool | None = None,
    ) -> Encoding:
        """`input_ids` and `attention_mask` of a text or a list of texts, as transformers gives."""
        _check_choice("padding", padding, (False, "do_not_pad", *_PADS))
        _check_choice("truncation", truncation, (None, False, "do_not_truncate", *_CUTS))
        _check_choice("return_tensors", return_tensors, (None, "pt", "np"))
        limit = self.model_max_length
        if max_length is not None:
            limit = whole_number(max_length, "max_length", minimum=1)
            if truncation is None and padding is False:
                truncation = True
        rows = self.encode_rows([text] if isinstance(text, str) else text)
        if not add_special_tokens:
            rows = rows.without_last()
        if truncation in _CUTS and limit < _NO_LIMIT:
            rows = rows.cut(limit, self._end_id if add_special_tokens else None)
        widths = rows.lengths
        if padding in _PADS:
            is_fixed = padding == "max_length" and limit < _NO_LIMIT
            width = limit if is_fixed else int(widths.max(initial=0))
            step = whole_number(pad_to_multiple_of or 1, "pad_to_multiple_of", minimum=1)
            widths = np.maximum(widths, ceil_div(width, step) * step)
        encoding = _encoding(rows, self.pad_token_id, widths, return_tensors)
        if return_attention_mask is False:
            del encoding["attention_mask"]
        if isinstance(text, str) and return_tensors is None:
            return Encoding((key, value[0]) for key, value in encoding.items())
        return encoding

    def encode(self, text: str, add_special_tokens: bool = True, **options: Any) -> Tensor:
        """int64 [L]. Further options are those of calling the tokenizer."""
        if options:
            called = self(checked_text(text), add_special_tokens=add_special_tokens, **options)
            return as_tensor(called["input_ids"])
        ids = self._through_model([checked_text(text)], sample=True)[0]
        return as_tensor(ids if add_special_tokens else ids[:-1])

    def tokenize(self, text: str) -> list[str]:
        """The pieces, without `</s>`. An unknown one is given as it was written."""
        parts = self._pattern.split(checked_text(text))
        return self._model.encode_around([parts], token=str, sample=True, kind=str)[0]

    def decode(self, ids: Ids, skip_special_tokens: bool = False) -> str:
        return self.convert_tokens_to_string(self.pieces(ids, skip_special_tokens))

    def batch_decode(
        self, sequences: Iterable[Ids], skip_special_tokens: bool = False
    ) -> list[str]:
        """The text of each row of ids."""
        return [self.decode(ids, skip_special_tokens) for ids in sequences]

    def pieces(self, ids: Ids, skip_special_tokens: bool = False) -> list[str]:
        skipped = self.all_special_ids if skip_special_tokens else ()
        return [self._tokens[i] for i in id_list(ids, len(self)) if i not in skipped]

    def convert_ids_to_tokens(self, ids: int | Ids, skip_special_tokens: bool = False) -> Any:
        """One id's token, or a list of tokens."""
        if isinstance(ids, int) or getattr(ids, "ndim", None) == 0:
            return self.pieces([int(ids)])[0]  # type: ignore[arg-type]
        return self.pieces(ids, skip_special_tokens)

    def convert_tokens_to_ids(self, tokens: str | Iterable[str]) -> Any:
        """One token's id, or a list of ids."""
        if isinstance(tokens, str):
            return self._vocab.get(tokens, self.unknown_id)
        return [self._vocab.get(token, self.unknown_id) for token in checked_texts(tokens)]

    def convert_tokens_to_string(self, tokens: Iterable[str]) -> str:
        """The text that these pieces spell."""
        return self._model.text_of(tokens)

    def build_inputs_with_special_tokens(
        self, token_ids_0: Ids, token_ids_1: Ids | None = None
    ) -> list[int]:
        """One or two rows of ids end to end, then one `</s>`."""
        second = [] if token_ids_1 is None else id_list(token_ids_1)
        return [*id_list(token_ids_0), *second, self.eos_token_id]

    def get_special_tokens_mask(
        self,
        token_ids_0: Ids,
        token_ids_1: Ids | None = None,
        already_has_special_tokens: bool = False,
    ) -> list[int]:
        """1 for each special token and 0 for the others, counting a `</s>` yet to be added."""
        ids = self.build_inputs_with_special_tokens(token_ids_0, token_ids_1)[:-1]
        if not already_has_special_tokens:
            return [0] * len(ids) + [1]
        if token_ids_1 is not None:
            raise UsageError("Ids that already have special tokens are one sequence, not two.")
        return [int(index in self.all_special_ids) for index in ids]

    def get_vocab(self) -> dict[str, int]:
        """The pieces and the added tokens, with their ids."""
        return dict(self._vocab)

    def normalized(self, text: str) -> str:
        return self._model.normalized(text)

    def whole_tokens(self) -> list[str]:
        return [*self._added, *self._model.tags()]

    @property
    def sp_model(self) -> Any:
        """The SentencePieceProcessor."""
        return self._model.processor

    @property
    def sp_model_kwargs(self) -> dict[str, Any]:
        """A copy of the options that SentencePiece was given."""
        return dict(self._model.options)

    def save_vocabulary(
        self, save_directory: PathLike, filename_prefix: str | None = None
    ) -> tuple[str, ...]:
        """Write `[prefix-]spm_char.model`, making the folder if need be."""
        name = f"{filename_prefix}-{MODEL_FILE}" if filename_prefix else MODEL_FILE
        return write_files(save_directory, {name: self._model.content})

    def save_pretrained(self, save_directory: PathLike) -> tuple[str, ...]:
        """Write a folder that `from_pretrained` loads, here and in transformers."""
        return write_files(save_directory, self.to_saved().files)

    def __len__(self) -> int:
        return len(self._tokens)

    def __setattr__(self, name: str, value: Any) -> None:
        """Setting a token such as `pad_token` also sets its id."""
        changes_role = name in (*_ROLES, "mask_token") and "_added" in vars(self)
        super().__setattr__(name, _token(value) if changes_role else value)
        if changes_role:
            self._set_added(self._added)

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_table"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._set_added(self._added)

    def _set_added(self, added: dict[str, bool]) -> None:
        """Rebuild the vocabulary: the model's pieces, then `added`, then the roles' tokens.

        `added` says of each token that is matched whole whether it is special.
        """
        roles = [getattr(self, role) for role in (*_ROLES, "mask_token") if getattr(self, role)]
        added = added | dict.fromkeys(roles, True)
        on_top = [token for token in added if token not in self._model.vocab]
        vocab = self._model.vocab | dict(zip(on_top, itertools.count(self._model.size)))
        self._added = added
        self._tokens = self._model.pieces + on_top
        self._vocab = vocab
        self._pattern = token_splitter(added)
        self.vocab_size = self._model.size
        self.samples_subwords = self._model.samples
        self.unknown_id = self.sp_model.unk_id()
        self.bos_token_id = vocab[self.bos_token]
        self.eos_token_id = self._end_id = vocab[self.eos_token]
        self.unk_token_id = vocab[self.unk_token]
        self.pad_token_id = vocab[self.pad_token]
        self.mask_token_id = vocab[self.mask_token] if self.mask_token else None
        marked = [token for token, special in added.items() if special]
        self.all_special_tokens = list(dict.fromkeys(roles + marked))
        self.all_special_ids = [vocab[token] for token in self.all_special_tokens]
        self._table = None
        if self._model.reads_characters_alone:
            self._table = CodePointTable(self._model, added, self.eos_token_id)

    def _encode_rows(self, texts: list[str], sample: bool) -> IdRows:
        if self._table is None or not texts:
            return IdRows.from_lists(self._through_model(texts, sample))
        rows, others = self._table.encode(texts)
        if not others:
            return rows
        exact = self._through_model([texts[row] for row in others], sample)
        return rows.replaced(others, IdRows.from_lists(exact))

    def padded_rows(
        self, texts: list[str], *, sample: bool, max_tokens: int | None = None
    ) -> tuple[Tensor, Tensor]:
        plain = None if self._table is None else self._table.padded(texts, self.pad_token_id)
        return plain or super().padded_rows(texts, sample=sample, max_tokens=max_tokens)

    def _through_model(self, texts: list[str], sample: bool) -> list[list[int]]:
        split = [self._pattern.split(text) for text in texts]
        rows = self._model.encode_around(split, self._vocab.__getitem__, sample=sample)
        for row in rows:
            row.append(self.eos_token_id)
        return rows

    def to_saved(self) -> Saved:
        names = (*_ROLES, "mask_token", "model_max_length", "sp_model_kwargs")
        config = {"tokenizer_class": "SpeechT5Tokenizer"}
        config |= {name: getattr(self, name) for name in names if getattr(self, name) is not None}
        flags = dict.fromkeys(("lstrip", "rstrip", "single_word"), False)
        added = sorted((self._vocab[token], token, flag) for token, flag in self._added.items())
        decoder = {
            index: {"content": token, **flags, "normalized": not special, "special": special}
            for index, token, special in added
        }
        on_top = {token: index for index, token, _ in added if index >= self.vocab_size}
        files = {
            MODEL_FILE: self._model.content,
            _ADDED_FILE: json_bytes(on_top),
            _CONFIG_FILE: json_bytes(config | {"added_tokens_decoder": decoder}),
        }
        return Saved(options={}, files=files)

    @classmethod
    def load_saved(cls, folder: Path, options: dict[str, Any]) -> Self:
        return cls.from_pretrained(folder)


def _token(token: Any) -> str:
    """The text of a string, or of transformers' AddedToken."""
    text = checked_text(getattr(token, "content", token), "A token")
    if not text:
        raise UsageError("A token cannot be empty.")
    return text


def _check_choice(name: str, value: Any, choices: tuple[Any, ...]) -> None:
    if value not in choices:
        raise UsageError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def _encoding(rows: IdRows, pad_id: int, widths: Ints, tensors: str | None) -> Encoding:
    """Pad each row to its width, and give the rows as lists, tensors ("pt") or arrays ("np")."""
    ids, mask = rows.padded(pad_id, int(widths.max(initial=0)))
    columns = {"input_ids": ids, "attention_mask": mask.long()}
    if tensors is None:
        return Encoding(
            (key, [row[:width].tolist() for row, width in zip(value.numpy(), widths, strict=True)])
            for key, value in columns.items()
        )
    if (widths != ids.shape[1]).any():
        raise UsageError(
            f"Rows of {widths.min()} to {widths.max()} ids make no tensor. Pass padding=True, "
            'or truncation=True with padding="max_length".'
        )
    return Encoding(columns if tensors == "pt" else {k: v.numpy() for k, v in columns.items()})


def _read_folder(
    source: PathLike, hub_options: dict[str, Any]
) -> tuple[dict[str, Any], list[tuple[int, str, bool]] | None]:
    """Return a folder's settings by transformers' names, and its (id, token, special)s in order.

    The tokens are None for a folder that holds only the model.
    """

    def read(name: str) -> dict[str, Any]:
        file = pretrained_file(source, name, **hub_options)
        return {} if file is None else read_json(file)

    def text(token: Any) -> str:
        return token if isinstance(token, str) else str(token["content"])

    model = pretrained_file(source, MODEL_FILE, **hub_options)
    if model is None:
        raise PathError(
            f"Found no {MODEL_FILE} in {source}: it is not a SpeechT5 tokenizer, or cannot be "
            "reached. `load_tokenizer` opens the other kinds."
        )
    config = read(_CONFIG_FILE)
    numbered = {}
    if "added_tokens_decoder" not in config:
        # Older folders spread their tokens over two more files.
        config |= read("special_tokens_map.json")
        numbered = read(_ADDED_FILE)
    if config.get("normalize"):
        warn(
            f"{source} asks for transformers' normalize=True, which misreads numbers and is not "
            "applied. TextFrontend and the collators spell numbers out."
        )
    try:
        options: dict[str, Any] = {role: text(config[role]) for role in _ROLES if config.get(role)}
        options["vocab_file"] = model
        options["mask_token"] = text(config["mask_token"]) if config.get("mask_token") else None
        options["sp_model_kwargs"] = dict(config.get("sp_model_kwargs") or {})
        options["model_max_length"] = int(config.get("model_max_length") or 0)
        special = set(map(text, config.get("additional_special_tokens") or ()))
        added = [(int(index), token, token in special) for token, index in numbered.items()]
        for index, token in config.get("added_tokens_decoder", {}).items():
            added.append((int(index), text(token), bool(token.get("special"))))
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise TextError(f"The tokenizer's JSON files in {source} are damaged: {error!r}.") from None
    return options, sorted(added) if config or added else None
