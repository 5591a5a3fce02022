import pytest
from hypothesis import given
from hypothesis import strategies as st

from ttsdata import ByteTokenizer


def test_ids_are_a_bos_and_the_bytes():
    assert ByteTokenizer().batch_encode(["", "é"])[0].tolist() == [[256, 0, 0], [256, 195, 169]]
    assert ByteTokenizer().encode("é", add_bos=False).tolist() == [195, 169]


def test_only_the_mask_tells_padding_from_a_nul():
    ids, mask = ByteTokenizer().batch_encode(["", "\0"])
    assert (ids.tolist(), mask.tolist()) == ([[256, 0]] * 2, [[True, False], [True, True]])


@given(st.text())
def test_any_text_comes_back(text):
    tokenizer = ByteTokenizer()
    assert tokenizer.decode(tokenizer.encode(text, add_bos=False)) == text
    assert tokenizer.decode(tokenizer.encode(text)) == "<s>" + text


@pytest.mark.parametrize(("size", "bos"), [(256, 0), (257, 256), (1000, 999)])
def test_bos_follows_from_the_vocabulary_size(size, bos):
    tokenizer = ByteTokenizer.for_vocab_size(size)
    assert (tokenizer.encode("a").tolist(), len(tokenizer)) == ([bos, 97], size)
    assert tokenizer.decode([bos, 97, 0], skip_special_tokens=True) == "a"


def test_impossible_sizes_are_refused():
    with pytest.raises(ValueError, match="255"):
        ByteTokenizer.for_vocab_size(255)
    with pytest.raises(ValueError, match="-1"):
        ByteTokenizer(-1)
