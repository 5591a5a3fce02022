"""Irodori-TTS's ByteTokenizer: the ids are the text's UTF-8 bytes."""

from itertools import groupby
from typing import Self

import numpy as np
from torch import Tensor

from ttsdata.common.text_checks import checked_text
from ttsdata.tokenizers.base import IdRows, Ids, Saved, Tokenizer, as_tensor, id_list, whole_number

_BYTES = 256
_BOS = "<s>"


class ByteTokenizer(Tokenizer):
    """A BOS id, then the UTF-8 bytes. Padding is 0, so only the mask tells it from a NUL."""

    pad_token_id = 0

    def __init__(self, bos_token: int = 256) -> None:
        self.bos_token = self.bos_token_id = whole_number(bos_token, "bos_token", minimum=0)
        self.vocab_size = max(_BYTES, self.bos_token + 1)

    @classmethod
    def for_vocab_size(cls, text_vocab_size: int) -> Self:
        """BOS is the last id, or 0 where the bytes take all 256."""
        size = whole_number(text_vocab_size, "The vocabulary size", minimum=_BYTES)
        return cls(0 if size == _BYTES else size - 1)

    def encode(self, text: str, add_bos: bool = True) -> Tensor:
        start = [self.bos_token] if add_bos else []
        return as_tensor([*start, *checked_text(text).encode()])

    def decode(self, ids: Ids, skip_special_tokens: bool = False) -> str:
        """Skipping drops BOS and final zeros. A character that was cut short is U+FFFD."""
        row = id_list(ids, self.vocab_size)
        if row[:1] == [self.bos_token]:
            row[0] = _BYTES
        text = ""
        for is_byte, run in groupby(row, lambda index: index < _BYTES):
            if is_byte:
                text += bytes(run).decode(errors="replace")
            elif not skip_special_tokens:
                text += _BOS * len(list(run))
        return text.rstrip("\0") if skip_special_tokens else text

    def pieces(self, ids: Ids) -> list[str]:
        row = id_list(ids, self.vocab_size)
        pieces = [chr(index) if 32 <= index < 127 else f"<0x{index:02X}>" for index in row]
        return [_BOS, *pieces[1:]] if row[:1] == [self.bos_token] else pieces

    def _encode_rows(self, texts: list[str], sample: bool) -> IdRows:
        encoded = [b"\0" + text.encode() for text in texts]
        lengths = np.fromiter(map(len, encoded), np.int64, len(encoded))
        ids = np.frombuffer(b"".join(encoded), np.uint8).astype(np.int64)
        ids[lengths.cumsum() - lengths] = self.bos_token
        return IdRows(ids, lengths)

    def to_saved(self) -> Saved:
        return Saved({"bos_token": self.bos_token}, {})
