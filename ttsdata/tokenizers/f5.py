"""F5-TTS's symbols: characters, with a syllable of pinyin for each Chinese one."""

import functools
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

from torch import Tensor

from ttsdata.common.text_checks import checked_text
from ttsdata.common.type_checks import check_type
from ttsdata.errors import TextError, require
from ttsdata.tokenizers.base import IdRows, Ids, Tokenizer, as_tensor, id_list
from ttsdata.tokenizers.files import PathLike, read_bytes, read_text

_PLAIN_MARKS = str.maketrans(";“”‘’", ",\"\"''")
_NO_SPACE_AFTER = {" ", ":", "'", '"'}
_LONGEST_SYMBOL = len("zhuang4")


class F5Tokenizer(Tokenizer):
    """A symbol's id is its line in F5's `vocab.txt`. Without one, it is its UTF-8 as a number.

    What the file lacks gets the id after its last, where F5 would give that of the space.
    """

    pad_token_id = -1
    how_to_extend = "append them (Chinese as pinyin) to vocab.txt and grow the model's embedding"
    shunned = re.compile(r"[\d%&+@°$¢-¥₠-⃀¹²³¼-¾⅐-⅞]")  # F5 has no normaliser

    def __init__(self, file: PathLike | None = None, *, pinyin: bool = True) -> None:
        check_type("pinyin", pinyin, bool)
        self.pinyin = pinyin
        self.vocabulary = None if file is None else _read_vocabulary(file)
        self._ids = {symbol: index for index, symbol in enumerate(self.vocabulary or ())}
        self.unknown_id: int = len(self._ids)
        self.vocab_size = len(self._ids) + 1 if self._ids else 256**_LONGEST_SYMBOL

    def split(self, text: str) -> Sequence[str]:
        """Return the symbols of a text."""
        return _with_pinyin(text) if self.pinyin else text

    def encode(self, text: str) -> Tensor:
        return as_tensor(self._id_list(checked_text(text)))

    def decode(self, ids: Ids, skip_special_tokens: bool = False) -> str:
        return "".join(self.pieces(ids))

    def pieces(self, ids: Ids) -> list[str]:
        row = id_list(ids, self.vocab_size)
        if self.vocabulary is None:
            return [index.to_bytes(_LONGEST_SYMBOL).lstrip(b"\0").decode() for index in row]
        symbols = [*self.vocabulary, ""]
        return [symbols[index] for index in row]

    def _encode_rows(self, texts: list[str], sample: bool) -> IdRows:
        return IdRows.from_lists(list(map(self._id_list, texts)))

    def _id_list(self, text: str) -> list[int]:
        if self.vocabulary is None:
            return list(map(_as_number, self.split(text)))
        return [self._ids.get(symbol, self.unknown_id) for symbol in self.split(text)]


@functools.cache
def _as_number(symbol: str) -> int:
    """A control character is unknown, since a `vocab.txt` cannot hold a line break."""
    return 0 if unicodedata.category(symbol[0]) == "Cc" else int.from_bytes(symbol.encode())


@functools.lru_cache(maxsize=4096)  # a batch asks for the ids, and then for the symbols
def _with_pinyin(text: str) -> tuple[str, ...]:
    """Split as F5 does, which also puts a space before an ASCII word that follows a mark."""
    symbols: list[str] = []
    for word in _library("rjieba").cut(text.translate(_PLAIN_MARKS)):
        if word.isascii():
            if len(word) > 1 and symbols and symbols[-1] not in _NO_SPACE_AFTER:
                symbols.append(" ")
            symbols += word
        elif len(word.encode()) == 3 * len(word):  # F5's test for an East Asian word
            symbols += _syllables(word)
        else:
            for character in word:
                symbols += _syllables(character) if _is_chinese(character) else character
    return tuple(symbols)


def _is_chinese(character: str) -> bool:
    return "\u3100" <= character <= "\u9fff"


def _syllables(word: str) -> list[str]:
    """Return a space and a syllable with its tone, such as "hao3", for each Chinese character."""
    pinyin = _library("pypinyin")
    readings = pinyin.lazy_pinyin(word, style=pinyin.Style.TONE3, tone_sandhi=True, errors=list)
    symbols = []
    for character, reading in zip(word, readings, strict=True):
        symbols += [" ", reading] if _is_chinese(character) else [reading]
    return symbols


@functools.cache
def _library(name: str) -> Any:
    return require(name, extra="f5", purpose="F5's way of splitting text")


def _read_vocabulary(file: PathLike) -> list[str]:
    """Return a `vocab.txt`'s lines, and refuse a file that F5 would misread."""
    *symbols, rest = read_text(file).replace("\r\n", "\n").replace("\r", "\n").split("\n")
    if not read_bytes(file).startswith((b" \n", b" \r")):
        raise TextError(
            f"{file} is no vocab.txt of F5's, whose first line is one space: it starts with "
            f"{read_bytes(file)[:12]!r}. Give the model's own file, unchanged."
        )
    if rest:
        raise TextError(
            f"{file} ends without a line break, so F5 would cut its last symbol {rest!r:.20} "
            f"short. Add one."
        )
    while symbols[-2:] == ["", ""]:  # F5 counts blank lines at the end as one symbol
        symbols.pop()
    lines: dict[str, int] = {}
    for line, symbol in enumerate(symbols, start=1):
        if lines.setdefault(symbol, line) != line:
            raise TextError(
                f"{file}, line {line}: {symbol!r:.20} is on line {lines[symbol]} too, so F5 would "
                f"make too few embeddings for its ids. Put an unused symbol on the earlier line."
            )
    return symbols
