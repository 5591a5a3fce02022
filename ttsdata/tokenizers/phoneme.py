"""An id for each phoneme: IPA as it is written, or symbols with a separator between them."""

import re
import string
import unicodedata
from collections.abc import Iterable, Mapping

from torch import Tensor

from ttsdata.common.text_checks import checked_text
from ttsdata.errors import TextError, UsageError, UsageTypeError
from ttsdata.tokenizers.base import IdRows, Ids, Saved, Tokenizer, as_tensor, id_list, whole_number

BOS, PAD, EOS = _SPECIAL = "<s>", "<pad>", "</s>"

# A symbol's id is its place here, so new ones go at the end.
_IPA = (
    " ,.;:!?—…-'\"()¿¡"
    + string.ascii_lowercase
    + "æçðøħŋœǀǁǂǃβθχεᵻᵿⱱ"
    + "".join(map(chr, range(0x250, 0x2B0)))  # Unicode's IPA Extensions
    + "ˈˌːˑʰʱʲʷʸˠˡˤˀʼ˞ⁿᵐᵑᵊᵝ˥˦˧˨˩↑↓↗↘|‖‿"
    + "\u0300\u0301\u0302\u0303\u0304\u0306\u0308\u030a\u030b\u030c\u030d\u030f\u0311\u0318\u0319"
    + "\u031a\u031c\u031d\u031e\u031f\u0320\u0324\u0325\u0329\u032a\u032c\u032f\u0330\u0334\u0339"
    + "\u033a\u033b\u033c\u033d\u0348\u035c\u0361"
    + string.digits  # tones
    + "^#`A"  # eSpeak writes these in a few languages
    + "ꜛꜜ"  # upstep and downstep
)
_ARPABET_VOWELS = "AA AE AH AO AW AY EH ER EY IH IY OW OY UH UW"
_ARPABET_CONSONANTS = "B CH D DH F G HH JH K L M N NG P R S SH T TH V W Y Z ZH"
_ARPABET = _ARPABET_CONSONANTS.split() + [
    vowel + stress for vowel in _ARPABET_VOWELS.split() for stress in ("", "0", "1", "2")
]


class PhonemeTokenizer(Tokenizer):
    """An id for each symbol, then `</s>`. A symbol outside the inventory is an error.

    Args:
        symbols: the inventory. A list, or a string of characters, is numbered from 3, after
            `<s>`, `<pad>` and `</s>`. A mapping gives every id, also those three. None is the
            IPA with punctuation, and with a separator also ARPAbet.
        separator: what stands between symbols, such as " " for ARPAbet or pinyin. With None,
            the longest symbol at each place is taken.
        interleave: start with `<s>`, and put `<pad>` after it and after each symbol, as Piper does.
    """

    def __init__(
        self,
        symbols: str | list[str] | tuple[str, ...] | dict[str, int] | None = None,
        *,
        separator: str | None = None,
        interleave: bool = False,
    ) -> None:
        if separator is not None and not checked_text(separator, "The separator"):
            raise UsageError("The separator cannot be empty. For none, pass None.")
        if symbols is None:
            symbols = _IPA if separator is None else [*_IPA, *_ARPABET]
        self.separator = separator
        self.interleave = bool(interleave)
        self._vocab = _numbered(symbols)
        self._symbols = {index: symbol for symbol, index in reversed(self._vocab.items())}
        self.bos_token_id = self._vocab[BOS]
        self.pad_token_id = self._vocab[PAD]
        self.eos_token_id = self._end_id = self._vocab[EOS]
        self.vocab_size = max(self._symbols) + 1
        # "ã" is the same symbol whether it is typed as one character or as two.
        self._ids = {
            unicodedata.normalize("NFD", symbol): index
            for symbol, index in reversed(self._vocab.items())
            if symbol not in _SPECIAL
        }
        longer = sorted((symbol for symbol in self._ids if len(symbol) > 1), key=len, reverse=True)
        self._pattern = re.compile("|".join([*map(re.escape, longer), "."]), re.DOTALL)

    def encode(self, text: str) -> Tensor:
        return as_tensor(self._row(checked_text(text)))

    def decode(self, ids: Ids, skip_special_tokens: bool = False) -> str:
        pieces = self.pieces(ids)
        kept = [p for p in pieces if p not in _SPECIAL] if skip_special_tokens else pieces
        return (self.separator or "").join(kept)

    def pieces(self, ids: Ids) -> list[str]:
        return [self._symbols.get(index, f"<{index}>") for index in id_list(ids, self.vocab_size)]

    def get_vocab(self) -> dict[str, int]:
        """The symbols and their ids."""
        return dict(self._vocab)

    def knows(self, character: str) -> bool:
        return unicodedata.normalize("NFD", character) in self._ids

    def _row(self, text: str) -> list[int]:
        decomposed = unicodedata.normalize("NFD", text)
        if self.separator is None:
            symbols = self._pattern.findall(decomposed)
        else:
            symbols = list(filter(None, map(str.strip, decomposed.split(self.separator))))
        try:
            ids = list(map(self._ids.__getitem__, symbols))
        except KeyError as error:
            symbol = unicodedata.normalize("NFC", error.args[0])
            code = f" (U+{ord(symbol):04X})" if len(symbol) == 1 else ""
            raise TextError(
                f"The symbol {symbol!r:.40}{code} of {text!r:.60} is not in the phoneme inventory. "
                "Correct the text, or list the symbol in PhonemeTokenizer(symbols)."
            ) from None
        if self.interleave:
            spaced = [self.pad_token_id] * (2 * len(ids) + 2)
            spaced[::2] = [self.bos_token_id, *ids]
            ids = spaced
        return [*ids, self.eos_token_id]

    def _encode_rows(self, texts: list[str], sample: bool) -> IdRows:
        return IdRows.from_lists([self._row(text) for text in texts])

    def to_saved(self) -> Saved:
        layout = {"separator": self.separator, "interleave": self.interleave}
        return Saved({"symbols": self._vocab, **layout}, {})


def _numbered(symbols: Iterable[str]) -> dict[str, int]:
    if isinstance(symbols, set | frozenset | bytes) or not isinstance(symbols, Iterable):
        raise UsageTypeError(
            f"symbols must be a list, a string or a mapping to ids, not {symbols!r:.60}. Sort a "
            "set first, or its ids change from run to run."
        )
    if isinstance(symbols, Mapping):
        vocab = {s: whole_number(i, f"The id of {s!r}", minimum=0) for s, i in symbols.items()}
    else:
        vocab = {}
        for symbol in [*_SPECIAL, *symbols]:
            if checked_text(symbol, "A symbol") in vocab and symbol not in _SPECIAL:
                raise UsageError(f"The symbol {symbol!r} is listed twice.")
            vocab.setdefault(symbol, len(vocab))
    if absent := [symbol for symbol in _SPECIAL if symbol not in vocab]:
        raise UsageError(f"A mapping of symbols must also give ids to {', '.join(absent)}.")
    if not all(checked_text(symbol, "A symbol") for symbol in vocab) or len(vocab) == len(_SPECIAL):
        raise UsageError("The inventory needs at least one symbol, and none can be empty.")
    return vocab
