"""NeMo's NullTokenizer: text that is already ids."""

import re
from itertools import accumulate
from typing import NoReturn

from torch import Tensor

from ttsdata.common.text_checks import checked_text
from ttsdata.errors import TextError
from ttsdata.tokenizers.base import IdRows, Ids, Saved, Tokenizer, as_tensor, id_list, whole_number

# `int` alone would also take "1_000" and other scripts' digits.
_INTEGER = re.compile(r"[-+]?[0-9]{1,18}")
_PLAIN_ROW = re.compile(r"\s*+(?:[0-9]{1,18}+(?:\s++|$))*+")


class NullTokenizer(Tokenizer):
    """Reads integers with spaces between them, such as phoneme numbers or codec units.

    Unlike NeMo's class, it gives "" no ids, and refuses an integer outside the vocabulary.

    Args:
        vocab_size: how many ids the texts use. One more, `eod`, is added, and it pads.
    """

    cls = sep = mask = -1
    additional_special_tokens_ids = None

    def __init__(self, vocab_size: int) -> None:
        if isinstance(vocab_size, str) and _INTEGER.fullmatch(vocab_size):
            vocab_size = int(vocab_size)
        self.eod = self.pad_token_id = whole_number(vocab_size, "vocab_size", minimum=0)
        self.vocab_size = self.eod + 1
        self._end_id = self.eod

    def tokenize(self, text: str) -> list[int]:
        """The integers of the text, as a list."""
        words = checked_text(text).split()
        if _PLAIN_ROW.fullmatch(text):
            ids = list(map(int, words))
            if max(ids, default=0) <= self.eod:
                return ids
        for word in words:
            if not _INTEGER.fullmatch(word) or not 0 <= int(word) <= self.eod:
                raise TextError(
                    f"NullTokenizer reads integers from 0 to {self.eod} with spaces between "
                    f"them, and {word!r:.40} is not one."
                )
        return list(map(int, words))

    def detokenize(self, ids: Ids) -> str:
        """The ids with spaces between them."""
        return " ".join(map(str, id_list(ids, self.vocab_size)))

    def offsets(self, ids: Ids, text: str) -> list[int]:
        """Where each id starts in the text."""
        row = id_list(ids)
        starts = [word.start() for word in re.finditer(r"\S+", checked_text(text))]
        if len(starts) == len(row):
            return starts
        return list(accumulate((len(str(index)) + 1 for index in row), initial=0))[:-1]

    def encode(self, text: str) -> Tensor:
        return as_tensor(self.tokenize(text))

    def decode(self, ids: Ids, skip_special_tokens: bool = False) -> str:
        skipped = self.eod if skip_special_tokens else None
        return self.detokenize([index for index in id_list(ids) if index != skipped])

    def knows(self, character: str) -> bool:
        """No character has an id of its own."""
        return False

    @property
    def vocab(self) -> NoReturn:
        """Raises NotImplementedError, as the original does."""
        raise NotImplementedError("NullTokenizer has no pieces: its text is the ids themselves.")

    inv_vocab = vocab

    def _encode_rows(self, texts: list[str], sample: bool) -> IdRows:
        return IdRows.from_lists([self.tokenize(text) for text in texts])

    def to_saved(self) -> Saved:
        return Saved({"vocab_size": self.eod}, {})
