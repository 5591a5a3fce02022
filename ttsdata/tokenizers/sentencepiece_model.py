"""A SentencePiece model in memory, and a character model as a table for whole batches."""

import os
import re
import secrets
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np
import sentencepiece
import torch
from torch import Tensor

from ttsdata.common.type_checks import check_type
from ttsdata.errors import TextError, UsageError
from ttsdata.tokenizers import proto
from ttsdata.tokenizers.base import IdRows
from ttsdata.tokenizers.files import PathLike, first_line, read_bytes

SPACE = "▁"

_FIRST_PROCESS = os.getpid()
_TEXTS_WORTH_THREADS = 512
_BYTE_PIECES = re.compile("(?:<0x[0-9A-F]{2}>)+")
_END = -1
_NEEDS_MODEL = -2
_NOT_ASKED = -3
_JAMO = range(0x1100, 0x1200)
# The two bytes after ASCII stand for the end token and for padding.
_END_MARK = "\x80"
_PAD_MARK = "\x81"
_NOT_PLAIN = 0xFF


def changes_sound(character: str) -> bool:
    """Whether SentencePiece's stock rules lose something that is heard, as they do of "ʰ".

    They also turn the two joiners of Persian and the Indian scripts into spaces.
    """
    is_raised = unicodedata.decomposition(character).startswith(("<super>", "<sub>"))
    return (is_raised and character.isalpha()) or character in "\u200c\u200d"


class SentencePieceModel:
    """The model's bytes and SentencePiece's options. A pickle holds just those."""

    def __init__(self, source: PathLike | bytes, options: Mapping[str, Any] | None = None) -> None:
        if isinstance(source, bytes | bytearray):
            content = bytes(source)
            name = "the content"
        else:
            content = read_bytes(source)
            name = str(source)
        self.content = content
        check_type("sp_model_kwargs", options, Mapping[str, Any] | None)
        self.options = dict(options or {})
        self.samples = bool(self.options.get("enable_sampling"))
        try:
            self.processor = sentencepiece.SentencePieceProcessor(**self.options)
        except (TypeError, ValueError) as error:
            raise UsageError(
                f"SentencePiece does not take sp_model_kwargs={self.options}: {first_line(error)}"
            ) from error
        try:
            self.processor.load_from_serialized_proto(content)
            # A file that was cut between two pieces still loads, as a smaller model.
            self._trainer = proto.fields(proto.fields(content)[proto.TRAINER])
            self._normalizer = proto.fields(proto.fields(content)[proto.NORMALIZER])
        except (RuntimeError, OSError, ValueError, LookupError) as error:
            raise TextError(
                f"invalid tokenizer: {name} is not a SentencePiece model. It is damaged, or "
                f"another kind of file: its {len(content):,} bytes begin {content[:24]!r}."
            ) from error
        self.size: int = self.processor.get_piece_size()
        if self.samples:
            self._check_sampling()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.content, self.options)

    @cached_property
    def pieces(self) -> list[str]:
        return list(self.processor.id_to_piece(list(range(self.size))))

    @cached_property
    def vocab(self) -> dict[str, int]:
        return dict(zip(self.pieces, count()))

    @property
    def by_character(self) -> bool:
        return bool(self._trainer.get(proto.MODEL_TYPE) == proto.CHARACTER)

    @property
    def reads_characters_alone(self) -> bool:
        """Whether it is a character model with stock rules, and no piece of several characters."""
        flags = (proto.DUMMY_PREFIX, proto.TRIM_SPACES, proto.ESCAPE_SPACES)
        return (
            self.by_character
            and not self.options
            and self._normalizer.get(proto.RULES_NAME) in (b"nmt_nfkc", b"nfkc", b"identity")
            and all(self._normalizer.get(flag, True) for flag in flags)
            and not self._trainer.get(proto.SPACE_AS_SUFFIX)
            and SPACE in self.vocab
            and all(len(piece) == 1 for piece in self._text_pieces())
        )

    def normalized(self, text: str) -> str:
        """The text after the model's own rules."""
        held: str = self.processor.normalize(text).replace(SPACE, " ")
        return held.removeprefix(" ") if self._normalizer.get(proto.DUMMY_PREFIX, True) else held

    def tags(self) -> list[str]:
        """Pieces such as "<laugh>" and "[noise]"."""
        return [piece for piece in self._text_pieces() if re.fullmatch(r"<.+>|\[.+\]", piece)]

    def encode(self, texts: list[str], *, sample: bool, kind: type = int) -> list[list[Any]]:
        """Each text's ids, or with `kind=str` its pieces."""
        sample = sample and self.samples
        if sample and os.getpid() != _FIRST_PROCESS:
            # Forked workers inherit the generator, and would all repeat the same draws each epoch.
            sentencepiece.set_random_generator_seed(secrets.randbits(31))
        threads = None if len(texts) >= _TEXTS_WORTH_THREADS else 1
        return list(
            self.processor.encode(texts, out_type=kind, enable_sampling=sample, num_threads=threads)
        )

    def encode_around(
        self, split: list[list[str]], token: Callable[[str], Any], *, sample: bool, kind: type = int
    ) -> list[list[Any]]:
        """Encode texts that are split as [between, token, between...], each part on its own."""
        stretches = [part for parts in split for part in parts[::2]]
        between = iter(self.encode(stretches, sample=sample, kind=kind))
        rows = []
        for parts in split:
            row = next(between)
            for found in parts[1::2]:
                row += [token(found), *next(between)]
            rows.append(row)
        return rows

    def text_of(self, pieces: Iterable[str]) -> str:
        """The text that these pieces spell. Those that are not the model's stay as they are."""
        text = "".join(pieces)
        if "<0x00>" in self.vocab:
            text = _BYTE_PIECES.sub(_from_bytes, text)
        return text.replace(SPACE, " ").strip()

    def extended(self, text: str, on_top: Sequence[str]) -> "SentencePieceModel":
        """This model, with a piece for each character of `text` that it would lose or merge.

        `on_top` are the tokens whose ids follow the model's. They move into it, and so keep them.
        """
        apart = [c for c in text if changes_sound(c) and self.normalized(c) != c]
        rest = text.translate(dict.fromkeys(map(ord, apart), " "))
        pieces = self.encode([rest], sample=False, kind=str)[0]
        lost = "".join(piece for piece in pieces if piece not in self.vocab)
        new = [c for c in dict.fromkeys([*lost, *apart]) if c not in self.vocab and c not in on_top]
        if not new:
            return self
        score = min(map(self.processor.get_score, range(self.size))) - 1.0
        more = [proto.piece(token, 0.0, proto.CONTROL) for token in on_top]
        # SentencePiece's rules, which turn "ʰ" into "h", spare a user-defined piece.
        more += [
            proto.piece(c, score, proto.USER_DEFINED if c in apart else proto.NORMAL) for c in new
        ]
        return SentencePieceModel(self.content + b"".join(more), self.options)

    def _text_pieces(self) -> list[str]:
        model = self.processor
        return [
            piece
            for index, piece in enumerate(self.pieces)
            if not (model.is_control(index) or model.is_unknown(index) or model.is_byte(index))
        ]

    def _check_sampling(self) -> None:
        if self.by_character:
            raise UsageError(
                "enable_sampling needs a unigram or BPE model, and this one has only characters. "
                "`ttsdata vocab train --type unigram` makes one."
            )
        try:
            self.processor.encode("a")
        except (RuntimeError, TypeError, ValueError) as error:
            raise UsageError(
                f"SentencePiece cannot sample with {self.options}: {first_line(error)}"
            ) from error


def _from_bytes(pieces: re.Match[str]) -> str:
    return bytes.fromhex(re.sub("<0x|>", "", pieces[0])).decode(errors="replace")


class CodePointTable:
    """The ids of the characters whose id does not depend on their neighbours, by code point.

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
