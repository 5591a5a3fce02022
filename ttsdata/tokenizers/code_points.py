"""A character model as one table from code points to ids, applied to a whole batch at once."""

import unicodedata
from collections.abc import Iterable
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from ttsdata.tokenizers.base import IdRows
from ttsdata.tokenizers.sentencepiece_model import SPACE, SentencePieceModel

_END = -1
_NEEDS_MODEL = -2
_NOT_ASKED = -3
_JAMO = range(0x1100, 0x1200)
# The two bytes after ASCII stand for the end token and for padding.
_END_MARK = "\x80"
_PAD_MARK = "\x81"
_NOT_PLAIN = 0xFF


class CodePointTable:
    """The ids of the characters whose id does not depend on their neighbours.

    The model is asked about each character when it first occurs.
    """

    def __init__(self, model: SentencePieceModel, added_tokens: Iterable[str], end_id: int) -> None:
        self._model = model
        self._end_id = end_id
        self._space = model.vocab[SPACE]
        self._unknown = model.processor.unk_id()
        # Higher code points are clipped to the last entry.
        self._table = np.full(0x10000, _NOT_ASKED, np.int32)
        self._table[ord(" ")] = self._space
        reserved = [0, 0xFFFF, *(min(ord(token[0]), 0xFFFF) for token in added_tokens)]
        self._table[reserved] = _NEEDS_MODEL

    def encode(self, texts: list[str]) -> tuple[IdRows, list[int]]:
        """The rows of one or more texts, and the numbers of those that only the model can read."""
        # Each text gets the dummy prefix before it, and a place for the end token after it.
        joined = " " + "  ".join(texts) + " "
        codes = np.frombuffer(joined.encode("utf-32-le"), np.uint32)
        ends = (np.fromiter(map(len, texts), np.int64, len(texts)) + 2).cumsum() - 1
        ids = self._table.take(codes, mode="clip")
        others: list[int] = []
        lowest = ids.min()
        if lowest < 0:
            if lowest == _NOT_ASKED:
                for code in set(codes[ids == _NOT_ASKED].tolist()):
                    self._table[code] = self._ask(chr(code))
                ids = self._table.take(codes, mode="clip")
            others = sorted(set(ends.searchsorted(np.flatnonzero(ids < 0)).tolist()))
        ids[ends] = _END
        # A run of spaces or of unknowns is one id, and no text ends with a space.
        space = ids == self._space
        unknown = ids == self._unknown
        dropped = space[:-1] & (space[1:] | (ids[1:] == _END)) | unknown[:-1] & unknown[1:]
        gaps = dropped.nonzero()[0]
        if len(gaps):
            ids = np.delete(ids, gaps)
            ends -= gaps.searchsorted(ends)
        ids[ends] = self._end_id
        lengths = ends + 1
        lengths[1:] -= ends[:-1] + 1
        return IdRows(ids.astype(np.int64), lengths), others

    def padded(self, texts: list[str], pad_id: int) -> tuple[Tensor, Tensor] | None:
        """Ids and mask of plain texts, in which each character is one id. None for any others.

        Plain texts are known ASCII with single spaces between the words. They are padded as
        strings and translated in one pass, which spares most of the work of `encode`.
        """
        joined = f" {' '.join(texts)} "
        fit_bytes = 0 <= pad_id < _NOT_PLAIN and self._end_id < _NOT_PLAIN
        if not fit_bytes or not joined.isascii() or "  " in joined:
            return None
        width = max(map(len, texts)) + 2
        rows = [f" {text}{_END_MARK}".ljust(width, _PAD_MARK) for text in texts]
        codes = "".join(rows).encode("latin-1")
        ids = codes.translate((self._ascii_ids + bytes((self._end_id, pad_id))).ljust(256))
        if _NOT_PLAIN in ids:
            return None
        shape = len(texts), width
        return (
            torch.from_numpy(np.ndarray(shape, np.uint8, ids).astype(np.int64)),
            torch.from_numpy(np.ndarray(shape, np.uint8, codes) != ord(_PAD_MARK)),
        )

    @cached_property
    def _ascii_ids(self) -> bytes:
        known = enumerate(self._table[:128].tolist())
        ids = [self._ask(chr(code)) if index == _NOT_ASKED else index for code, index in known]
        return bytes(i if 0 <= i < _NOT_PLAIN and i != self._unknown else _NOT_PLAIN for i in ids)

    def _ask(self, character: str) -> int:
        # Marks and Hangul's jamo compose with what stands before them.
        if unicodedata.category(character)[0] not in "LNPS" or ord(character) in _JAMO:
            return _NEEDS_MODEL
        processor = self._model.processor
        if processor.encode(character, out_type=str) != [SPACE, character]:
            return _NEEDS_MODEL
        return int(processor.encode(character)[1])
