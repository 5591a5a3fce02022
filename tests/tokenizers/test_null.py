import pytest

from ttsdata import NullTokenizer


def test_it_reads_and_writes_integers():
    tokenizer = NullTokenizer(1000)
    assert tokenizer.tokenize("1 22 333") == tokenizer.tokenize(" 1  22\t+333\n") == [1, 22, 333]
    assert tokenizer.detokenize([1, 22, 333]) == "1 22 333"
    assert tokenizer.offsets([1, 22, 333], "1 22 333") == [0, 2, 5]
    assert tokenizer.offsets([1, 22], " 01  22") == [1, 5]
    assert tokenizer.encode("").tolist() == []


def test_it_has_nemos_attributes():
    tokenizer = NullTokenizer(10)
    assert (tokenizer.vocab_size, tokenizer.eod, tokenizer.pad_token_id) == (11, 10, 10)
    assert (tokenizer.cls, tokenizer.sep, tokenizer.mask) == (-1, -1, -1)
    assert tokenizer.additional_special_tokens_ids is None
    for name in ("vocab", "inv_vocab"):
        with pytest.raises(NotImplementedError):
            getattr(tokenizer, name)


def test_cutting_keeps_a_final_eod():
    ids, _ = NullTokenizer(10).batch_encode(["1 2 10", "1 2 3"], max_length=2)
    assert ids.tolist() == [[1, 10], [1, 2]]


@pytest.mark.parametrize("word", ["cat", "11", "-1", "1.5", "1_0", "٣", "9" * 5000], ids=range(7))
def test_a_word_that_is_no_id_is_named(word):
    with pytest.raises(ValueError, match=f"0 to 10 .*'{word[:30]}"):
        NullTokenizer(10).encode(f"1 {word} 2")
