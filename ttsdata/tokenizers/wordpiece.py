"""onnxruntime-extensions' WordPiece operator."""

from collections.abc import Iterable, Mapping
from itertools import accumulate, chain
from pathlib import Path
from typing import Any, Self

from torch import Tensor

from ttsdata.common.text_checks import checked_text, checked_texts
from ttsdata.errors import TextError, UsageError
from ttsdata.tokenizers.base import IdRows, Ids, Saved, Tokenizer, as_tensor, id_list, whole_number
from ttsdata.tokenizers.files import PathLike, json_bytes, read_json, read_text

_UNKNOWN = -1
_VOCAB_FILE = "wordpiece.json"
_SPECIAL = ("[PAD]", "[CLS]", "[SEP]", "[MASK]")
_OPTIONS = ("suffix_indicator", "unk_token", "max_input_chars_per_word", "whole_word_unknown")


class WordPieceTokenizer(Tokenizer):
    """Splits at U+0020 only, then matches the longest piece first. Case is kept.

    Args:
        vocab: pieces and their ids, or the path of a vocab.txt or of a JSON file.
        suffix_indicator: what starts a piece that goes on with a word.
        max_input_chars_per_word: a longer word is one unknown.
        whole_word_unknown: as BERT does, make a word that fails midway one unknown. Otherwise
            it keeps the pieces matched so far.
    """

    max_input_chars_per_word: int

    def __init__(
        self,
        vocab: PathLike | Mapping[str, int],
        suffix_indicator: str = "##",
        unk_token: str = "[UNK]",
        max_input_chars_per_word: int = 200,
        *,
        whole_word_unknown: bool = False,
    ) -> None:
        self.suffix_indicator = checked_text(suffix_indicator, "suffix_indicator")
        self.unk_token = checked_text(unk_token, "unk_token")
        self.max_input_chars_per_word = whole_number(
            max_input_chars_per_word, "max_input_chars_per_word", minimum=1
        )
        self.whole_word_unknown = bool(whole_word_unknown)
        if isinstance(vocab, Mapping):
            self.vocab = _checked(vocab, "The vocabulary")
        else:
            self.vocab = _checked(_read(vocab), str(vocab))
            if unk_token not in self.vocab:
                raise TextError(
                    f"{vocab} has no {unk_token}, so it is not a WordPiece vocabulary with one "
                    "piece a line. If its unknown token has another name, pass unk_token=."
                )
        self.unknown_id = self.unk_token_id = self.vocab.get(unk_token)
        self.pad_token_id = self.vocab.get("[PAD]", 0)
        self.vocab_size = len(self.vocab)
        self._tokens = {index: token for token, index in self.vocab.items()}
        self._size = max(self._tokens) + 1
        self._longest = max(map(len, self.vocab))

    def tokenize_ragged(
        self, texts: Iterable[str], existing_rows: Ids | None = None
    ) -> tuple[list[str], list[int], list[int]]:
        """All tokens, their indices (-1 if unknown), and the count of tokens before each row.

        A row is a text, or the texts between two of the boundaries `existing_rows`. Unlike in
        onnxruntime-extensions, they must run from 0 to the number of texts, and may repeat.
        """
        lists = [self._indices(text) for text in checked_texts(texts)]
        rows = list(accumulate(map(len, lists), initial=0))
        bounds = [] if existing_rows is None else id_list(existing_rows)
        if bounds:
            if bounds[0] or bounds[-1] != len(lists) or bounds != sorted(bounds):
                raise UsageError(
                    f"existing_rows must start at 0, never fall, and end at the number of texts, "
                    f"{len(lists)}. It is {bounds!r:.80}."
                )
            rows = [rows[bound] for bound in bounds]
        indices = list(chain.from_iterable(lists))
        return [self._tokens.get(index, self.unk_token) for index in indices], indices, rows

    def encode(self, text: str) -> Tensor:
        return as_tensor(self._encode_rows([checked_text(text)], sample=False).ids)

    def decode(self, ids: Ids, skip_special_tokens: bool = False) -> str:
        skipped = (*_SPECIAL, self.unk_token) if skip_special_tokens else ()
        suffix = self.suffix_indicator
        parts = [
            piece[len(suffix) :] if suffix and piece.startswith(suffix) else " " + piece
            for piece in self.pieces(ids)
            if piece not in skipped
        ]
        return "".join(parts).removeprefix(" ")

    def pieces(self, ids: Ids) -> list[str]:
        return [self._tokens.get(index, self.unk_token) for index in id_list(ids, self._size)]

    def get_vocab(self) -> dict[str, int]:
        """The pieces and their ids."""
        return dict(self.vocab)

    def knows(self, character: str) -> bool:
        inside = self.suffix_indicator + character
        return character == " " or (character in self.vocab and inside in self.vocab)

    def whole_tokens(self) -> list[str]:
        return [token for token in self.vocab if token[:1] + token[-1:] in ("[]", "<>")]

    def __len__(self) -> int:
        return self._size

    def _indices(self, text: str) -> list[int]:
        indices: list[int] = []
        for word in filter(None, text.split(" ")):
            if len(word) > self.max_input_chars_per_word:
                indices.append(_UNKNOWN)
            elif (index := self.vocab.get(word)) is not None:
                indices.append(index)
            else:
                indices += self._split(word)
        return indices

    def _split(self, word: str) -> list[int]:
        indices: list[int] = []
        start = 0
        prefix = ""
        while start < len(word):
            for end in range(min(len(word), start + self._longest), start, -1):
                if (index := self.vocab.get(prefix + word[start:end])) is not None:
                    break
            else:
                return [_UNKNOWN] if self.whole_word_unknown else [*indices, _UNKNOWN]
            indices.append(index)
            start = end
            prefix = self.suffix_indicator
        return indices

    def _encode_rows(self, texts: list[str], sample: bool) -> IdRows:
        rows = IdRows.from_lists([self._indices(text) for text in texts])
        if self.unknown_id is not None:
            rows.ids[rows.ids == _UNKNOWN] = self.unknown_id
        elif lossy := rows.holding(_UNKNOWN):
            raise TextError(
                f"The vocabulary cannot spell {texts[lossy[0]]!r:.60}, and has no "
                f"{self.unk_token} to stand for it. Add that token, or pass unk_token=."
            )
        return rows

    def to_saved(self) -> Saved:
        options = {name: getattr(self, name) for name in _OPTIONS}
        return Saved(options, {_VOCAB_FILE: json_bytes(self.vocab)})

    @classmethod
    def load_saved(cls, folder: Path, options: dict[str, Any]) -> Self:
        return cls(read_json(folder / _VOCAB_FILE), **options)


def _read(path: PathLike) -> Mapping[str, Any]:
    if not str(path).lower().endswith(".json"):
        # Not splitlines: some vocabularies have U+2028 as a piece.
        lines = read_text(path).replace("\r\n", "\n").rstrip("\n").split("\n")
        return {line.strip(" \t"): index for index, line in enumerate(lines)}
    content = read_json(path)
    # The pieces themselves, or those under "vocab", or a tokenizer.json's under "model".
    for key in ("model", "vocab"):
        if isinstance(content.get(key), dict):
            content = content[key]
    return content


def _checked(vocab: Mapping[str, Any], name: str) -> dict[str, int]:
    if not vocab:
        raise TextError(f"{name} has no pieces.")
    for token, index in vocab.items():
        whole = hasattr(index, "__index__") and not isinstance(index, bool)
        if not isinstance(token, str) or not whole or index < 0:
            raise TextError(
                f"{name} is not a WordPiece vocabulary, which maps pieces to ids from 0 up: "
                f"it maps {token!r:.40} to {index!r:.40}."
            )
    return {token: int(index) for token, index in vocab.items()}
