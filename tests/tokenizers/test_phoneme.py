import pytest

from ttsdata import PhonemeTokenizer
from ttsdata.errors import TextError, UsageError


def test_modifiers_stress_and_length_have_ids_of_their_own():
    tokenizer = PhonemeTokenizer()
    assert tokenizer.pieces(tokenizer.encode("ˈpʰaː t͡ʃ")) == [*"ˈpʰaː t͡ʃ", "</s>"]
    assert tokenizer.encode("pʰ").tolist() != tokenizer.encode("ph").tolist()


def test_composed_and_decomposed_symbols_are_the_same():
    tokenizer = PhonemeTokenizer()
    assert tokenizer.encode("ãç").tolist() == tokenizer.encode("a\u0303c\u0327").tolist()
    assert tokenizer.pieces(tokenizer.encode("ãç")) == ["a", "\u0303", "ç", "</s>"]


def test_the_longest_symbol_wins():
    assert PhonemeTokenizer(["t", "ʃ", "tʃ"]).encode("tʃʃt").tolist() == [5, 4, 3, 2]


def test_a_separator_parts_arpabet_and_pinyin():
    arpabet = PhonemeTokenizer(separator=" ")
    assert arpabet.pieces(arpabet.encode(" HH  AH0 .")) == ["HH", "AH0", ".", "</s>"]
    pinyin = PhonemeTokenizer(["ni3", "hao3"], separator=" ")
    assert pinyin.encode("hao3 ni3").tolist() == [4, 3, 2]
    assert pinyin.decode([4, 3, 2, 1], skip_special_tokens=True) == "hao3 ni3"
    with pytest.raises(TextError, match="'hao4'"):
        pinyin.encode("ni3 hao4")


def test_a_symbol_outside_the_inventory_is_named():
    with pytest.raises(TextError, match=r"'ж' \(U\+0436\).*inventory"):
        PhonemeTokenizer().batch_encode(["a", "aж"])


@pytest.mark.parametrize(
    ("symbols", "cause"),
    [("aba", "'a' is listed twice"), ({"a"}, "Sort"), ([], "at least"), ({"a": 0}, "<pad>")],
)
def test_a_wrong_inventory_is_refused(symbols, cause):
    with pytest.raises(UsageError, match=cause):
        PhonemeTokenizer(symbols)
