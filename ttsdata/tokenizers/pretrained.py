"""Irodori-TTS's PretrainedTextTokenizer: any transformers tokenizer, padded on the right."""

import json
import os
import tempfile
from pathlib import Path
from typing import Any, Self

from torch import Tensor

from ttsdata.common.text_checks import checked_text
from ttsdata.errors import PathError, TextError, UsageError, UsageTypeError, require
from ttsdata.tokenizers.base import IdRows, Ids, Saved, Tokenizer, as_tensor, id_list
from ttsdata.tokenizers.files import PathLike, first_line, json_bytes, write_files

# A folder of its own: beside a model's config.json, transformers may take the model's tokenizer.
_FOLDER = "text_tokenizer"


class PretrainedTextTokenizer(Tokenizer):
    """Wraps a transformers tokenizer, and adds none of its special tokens but BOS.

    Args:
        tokenizer: a transformers tokenizer, or the hub id or folder of one.
        add_bos: start each row with the BOS token.
    """

    _min_width = 1

    def __init__(self, tokenizer: Any, add_bos: bool = True) -> None:
        if isinstance(tokenizer, str | os.PathLike):
            tokenizer = load_transformers_tokenizer(tokenizer)
        if not hasattr(tokenizer, "convert_ids_to_tokens"):
            raise UsageTypeError(
                f"Expected a transformers tokenizer, or the name of one, not {tokenizer!r:.60}."
            )
        self.tokenizer = tokenizer
        self.add_bos = bool(add_bos)
        pad = tokenizer.eos_token_id if tokenizer.pad_token_id is None else tokenizer.pad_token_id
        if pad is None:
            raise UsageError(
                "The tokenizer has no pad token, and no EOS token to pad with. Set its pad_token."
            )
        self.pad_token_id = int(pad)
        self.bos_token_id: int | None = tokenizer.bos_token_id
        self.unknown_id = tokenizer.unk_token_id
        model = getattr(getattr(tokenizer, "backend_tokenizer", None), "model", None)
        self.max_input_chars_per_word = getattr(model, "max_input_chars_per_word", None)
        # GPT-2 names its EOS as the unknown token, but its bytes spell everything.
        if self.unknown_id == tokenizer.eos_token_id and getattr(model, "unk_token", "") is None:
            self.unknown_id = None
        self._start(self.add_bos)

    @classmethod
    def from_pretrained(
        cls, repo_id: PathLike, add_bos: bool = True, local_files_only: bool = False
    ) -> Self:
        """Load the fast tokenizer of a hub id or a folder. Remote code is never run."""
        return cls(load_transformers_tokenizer(repo_id, local_files_only=local_files_only), add_bos)

    @property
    def vocab_size(self) -> int:  # type: ignore[override]
        """The wrapped tokenizer's length, with its added tokens."""
        return len(self.tokenizer)

    def encode(self, text: str, add_bos: bool | None = None) -> Tensor:
        """int64 [L]. `add_bos=None` is the constructor's choice."""
        start = self._start(self.add_bos if add_bos is None else add_bos)
        return as_tensor(start + self._lists([checked_text(text)])[0])

    def decode(self, ids: Ids, skip_special_tokens: bool = False) -> str:
        row = id_list(ids, len(self))
        return str(self.tokenizer.decode(row, skip_special_tokens=skip_special_tokens))

    def pieces(self, ids: Ids) -> list[str]:
        return list(self.tokenizer.convert_ids_to_tokens(id_list(ids, len(self))))

    def normalized(self, text: str) -> str:
        rules = getattr(getattr(self.tokenizer, "backend_tokenizer", None), "normalizer", None)
        if rules is None:
            return text
        held: str = rules.normalize_str(text).replace("▁", " ")
        return held if text.startswith(" ") else held.removeprefix(" ")

    def whole_tokens(self) -> list[str]:
        return list(self.tokenizer.get_added_vocab())

    def __reduce__(self) -> tuple[Any, ...]:
        if getattr(self.tokenizer, "is_fast", False):
            return type(self), (self.tokenizer, self.add_bos)
        # The others may pickle only the path of their vocabulary.
        return self._from_saved, (self.to_saved(),)

    def _start(self, add_bos: bool) -> list[int]:
        if not add_bos:
            return []
        if self.bos_token_id is None:
            raise UsageError("The tokenizer has no BOS token. Pass add_bos=False.")
        return [self.bos_token_id]

    def _lists(self, texts: list[str]) -> list[list[int]]:
        options = {"add_special_tokens": False, "return_attention_mask": False, "verbose": False}
        return list(self.tokenizer(texts, **options)["input_ids"]) if texts else []

    def _encode_rows(self, texts: list[str], sample: bool) -> IdRows:
        start = self._start(self.add_bos)
        return IdRows.from_lists([start + row for row in self._lists(texts)])

    def to_saved(self) -> Saved:
        with tempfile.TemporaryDirectory() as scratch:
            self.tokenizer.save_pretrained(scratch)
            files = {
                f"{_FOLDER}/{file.relative_to(scratch).as_posix()}": file.read_bytes()
                for file in sorted(Path(scratch).rglob("*"))
                if file.is_file()
            }
        return Saved({"add_bos": self.add_bos}, files)

    def identity(self) -> Saved:
        # The config also records where it was loaded from, and tokenizer.json the last call.
        options, files = self.to_saved()
        passing = ("is_local", "local_files_only", "name_or_path", "padding", "truncation")
        for name in files.keys() & {f"{_FOLDER}/tokenizer{end}.json" for end in ("", "_config")}:
            kept = {k: v for k, v in json.loads(files[name]).items() if k not in passing}
            files[name] = json_bytes(kept)
        return Saved(options, files)

    @classmethod
    def load_saved(cls, folder: Path, options: dict[str, Any]) -> Self:
        return cls.from_pretrained(folder / _FOLDER, **options)

    @classmethod
    def _from_saved(cls, saved: Saved) -> Self:
        with tempfile.TemporaryDirectory() as scratch:
            write_files(scratch, saved.files)
            return cls.load_saved(Path(scratch), saved.options)


def load_transformers_tokenizer(source: PathLike, *, local_files_only: bool = False) -> Any:
    transformers = require("transformers", extra="train", purpose="PretrainedTextTokenizer")
    name = os.path.expanduser(source)
    try:
        return transformers.AutoTokenizer.from_pretrained(
            name, use_fast=True, trust_remote_code=False, local_files_only=local_files_only
        )
    except Exception as error:  # The tokenizers library raises Exception itself.
        if os.path.isdir(name):
            raise TextError(f"{source} holds no usable tokenizer: {first_line(error)}") from error
        raise PathError(
            f"{source} is not a folder, and loading it from the hub failed: {first_line(error)}"
        ) from error
