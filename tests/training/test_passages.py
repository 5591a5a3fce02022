import pytest
from hypothesis import given
from hypothesis import strategies as st

from ttsdata.training.passages import passages


def test_a_passage_is_a_sentence():
    text = "Mr. Lee paid $3.50\nfor it. Did he?\n\nChapter 2\n\nYes."
    expected = ["Mr. Lee paid $3.50 for it.", "Did he?", "Chapter 2", "Yes."]
    assert list(passages(text, lambda passage: True)) == expected


@pytest.mark.parametrize("mark", [",", ";"])
def test_a_long_sentence_is_cut_at_its_punctuation(mark):
    first, second = "so " * 30 + "far" + mark, "on " * 60 + "again."
    assert list(passages(f"{first} {second}", lambda passage: True)) == [first, second]


@given(st.lists(st.sampled_from(["a", "Word", "end.", "so,", "“Why?”", "12", "—"]), min_size=1))
def test_every_passage_fits_and_no_word_is_lost(words):
    text = " ".join(f"{word} x" for word in words)
    found = list(passages(text, lambda passage: len(passage) <= 15))
    assert " ".join(found) == text
    assert max(map(len, found)) <= 15
