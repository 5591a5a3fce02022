"""The Tokenizer class, and the rows of ids that it checks, pads and cuts."""

import operator
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ttsdata.common.arrays import Ints
from ttsdata.common.text_checks import checked_texts
from ttsdata.errors import UsageError, UsageTypeError

Ids = Sequence[int] | Tensor | NDArray[np.integer[Any]]


class IdRows(NamedTuple):
    """Unpadded rows of ids, end to end: int64 [sum(lengths)] and int64 [B]."""

    ids: Ints
    lengths: Ints

    @classmethod
    def from_lists(cls, rows: Sequence[Sequence[int]]) -> Self:
        lengths = np.fromiter(map(len, rows), np.int64, len(rows))
        return cls(np.fromiter(chain.from_iterable(rows), np.int64, lengths.sum()), lengths)

    def replaced(self, indices: Sequence[int], others: "IdRows") -> "IdRows":
        """These rows, with those at the ascending `indices` exchanged for `others`."""
        replace = np.zeros(len(self.lengths), bool)
        replace[indices] = True
        lengths = self.lengths.copy()
        lengths[indices] = others.lengths
        ids = np.empty(lengths.sum(), np.int64)
        new = replace.repeat(lengths)
        ids[new] = others.ids
        ids[~new] = self.ids[~replace.repeat(self.lengths)]
        return IdRows(ids, lengths)

    def holding(self, index: int | None) -> list[int]:
        """The numbers of the rows in which the id occurs."""
        if index is None:
            return []
        rows = self.lengths.cumsum().searchsorted(np.flatnonzero(self.ids == index), "right")
        return sorted(set(rows.tolist()))

    def without_last(self) -> "IdRows":
        """Rows, none of them empty, less their last ids."""
        return IdRows(np.delete(self.ids, self.lengths.cumsum() - 1), self.lengths - 1)

    def cut(self, width: int, end_id: int | None) -> "IdRows":
        """At most `width` ids a row. A row that ended with `end_id` still does."""
        ends = self.lengths.cumsum()
        columns = np.arange(len(self.ids)) - (ends - self.lengths).repeat(self.lengths)
        cut = IdRows(self.ids[columns < width], np.minimum(self.lengths, width))
        if end_id is not None:
            long = self.lengths > width
            had_end = self.ids[ends[long] - 1] == end_id
            last_places = cut.lengths.cumsum()[long] - 1
            cut.ids[last_places[had_end]] = end_id
        return cut

    def padded(self, pad_id: int, min_width: int = 0) -> tuple[Tensor, Tensor]:
        """int64 [B, L] ids, padded on the right, and their bool [B, L] mask."""
        mask = np.arange(self.lengths.max(initial=min_width)) < self.lengths[:, None]
        ids = np.full(mask.shape, pad_id, np.int64)
        ids[mask] = self.ids
        return torch.from_numpy(ids), torch.from_numpy(mask)


class Saved(NamedTuple):
    """A tokenizer as options of JSON's types, and the contents of files by their names."""

    options: dict[str, Any]
    files: dict[str, bytes]


class Tokenizer(ABC):
    """Text to ids and back.

    A subclass needs `encode`, `decode`, `pad_token_id` and `vocab_size`. One with an unknown
    token also sets `unknown_id`, so that lost characters are normalised and reported.
    """

    pad_token_id: int
    vocab_size: int
    #: The id of whatever the vocabulary cannot spell. None if it can spell everything.
    unknown_id: int | None = None
    #: A longer word is unknown whatever its characters are.
    max_input_chars_per_word: int | None = None
    #: Characters that count as lost though they may have ids, so that they are spelled out.
    shunned: re.Pattern[str] | None = None
    #: What messages advise for characters that the vocabulary lacks.
    how_to_extend = "add them to the vocabulary with `ttsdata vocab extend`"

    samples_subwords: bool = False
    """Whether a text is split differently each time."""

    _end_id: int | None = None
    _min_width = 0

    @abstractmethod
    def encode(self, text: str) -> Tensor:
        """int64 [L]."""

    @abstractmethod
    def decode(self, ids: Ids, skip_special_tokens: bool = False) -> str:
        """The text of one row of ids."""

    def batch_encode(
        self, texts: Iterable[str], max_length: int | None = None
    ) -> tuple[Tensor, Tensor]:
        """int64 [B, L] ids, padded on the right, and their bool [B, L] mask.

        `max_length` is the exact width. A row that is cut to it keeps its final end token.
        """
        if max_length is None:
            return self.padded_rows(checked_texts(texts), sample=True)
        width = whole_number(max_length, "max_length", minimum=1)
        return self.encode_rows(texts).cut(width, self._end_id).padded(self.pad_token_id, width)

    def encode_rows(self, texts: Iterable[str], *, sample: bool = True) -> IdRows:
        """The ids of many texts, unpadded. `sample=False` turns subword sampling off."""
        return self._encode_rows(checked_texts(texts), sample)

    @property
    def end_id(self) -> int:
        """The id at which a recogniser stops: the end token, or without one the pad id."""
        return self.pad_token_id if self._end_id is None else self._end_id

    def ended(self, ids: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Padded [B, L] ids and their mask, with `end_id` after each row that lacks it."""
        rows = torch.arange(len(ids))
        lengths = mask.sum(dim=1)
        ids = torch.nn.functional.pad(ids, (0, 1), value=self.pad_token_id)
        lengths += (lengths == 0) | (ids[rows, lengths - 1] != self.end_id)
        ids[rows, lengths - 1] = self.end_id
        width = max(mask.shape[1], int(lengths.max()))
        return ids[:, :width], torch.arange(width) < lengths[:, None]

    def pieces(self, ids: Ids) -> list[str]:
        """Each id as the vocabulary spells it."""
        return [self.decode([index]) for index in id_list(ids)]

    def loses(self, text: str) -> bool:
        """Whether any of `text` becomes the unknown token."""
        if self.shunned and self.shunned.search(text):
            return True
        if self.unknown_id is None:
            return False
        return self.unknown_id in self.encode_rows([text], sample=False).ids

    def knows(self, character: str) -> bool:
        """Whether `character` has an id both at the start of a word and inside one."""
        return not self.loses(character) and not self.loses(character * 2)

    def normalized(self, text: str) -> str:
        """The text after the tokenizer's own rules, if it has any: what its ids hold."""
        return text

    def whole_tokens(self) -> list[str]:
        """Tokens such as "<mask>", which have an id even where their characters have none."""
        return []

    def __len__(self) -> int:
        """The rows that an embedding needs."""
        return self.vocab_size

    def _encode_rows(self, texts: list[str], sample: bool) -> IdRows:
        return IdRows.from_lists([self.encode(text).tolist() for text in texts])

    def padded_rows(
        self, texts: list[str], *, sample: bool, max_tokens: int | None = None
    ) -> tuple[Tensor, Tensor]:
        """Internal: ids and mask of checked texts. A sample over `max_tokens` is split plainly."""
        rows = self._encode_rows(texts, sample)
        if sample and max_tokens is not None and self.samples_subwords:
            long = np.flatnonzero(rows.lengths > max_tokens).tolist()
            plain = self._encode_rows([texts[row] for row in long], sample=False)
            rows = rows.replaced(long, plain)
        return rows.padded(self.pad_token_id, self._min_width)

    def to_saved(self) -> Saved:
        """Internal: the options and files from which `load_saved` makes the tokenizer again."""
        raise NotImplementedError

    def identity(self) -> Saved:
        """Internal: the options and files that decide the ids, the same in every process."""
        return self.to_saved()

    @classmethod
    def load_saved(cls, folder: Path, options: dict[str, Any]) -> Self:
        """Internal: open what `to_saved` gave, once its files are in `folder`."""
        return cls(**options)


def as_tensor(ids: Ids) -> Tensor:
    return torch.from_numpy(np.asarray(ids, np.int64))


def token_splitter(tokens: Iterable[str]) -> re.Pattern[str]:
    """Splits text into [between, token, between...]. The longest token at a place wins."""
    choices = "|".join(map(re.escape, sorted(tokens, key=len, reverse=True)))
    return re.compile(f"({choices or '(?!)'})")


def id_list(ids: Ids, limit: int | None = None) -> list[int]:
    """One row of ids as Python integers, each checked to lie in [0, limit)."""
    values: Any = ids.tolist() if hasattr(ids, "tolist") else ids
    try:
        row = [operator.index(i) for i in (values if isinstance(values, Iterable) else [values])]
    except TypeError:
        raise UsageTypeError(f"Expected one row of integer ids, not {values!r:.60}.") from None
    for index in row:
        if index < 0 or (limit is not None and index >= limit):
            known = "are not negative" if limit is None else f"run from 0 to {limit - 1}"
            raise UsageError(f"The id {index} is outside the vocabulary, whose ids {known}.")
    return row


def whole_number(value: Any, name: str, *, minimum: int) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise UsageTypeError(f"{name} must be a whole number, not {value!r}.")
    if value < minimum:
        raise UsageError(f"{name} must be at least {minimum}, not {value}.")
    return operator.index(value)
