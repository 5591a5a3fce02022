import pytest
from hypothesis import given
from hypothesis import strategies as st

from ttsdata.segment.script import Break, by_sentence, split_words


def split_sentences(text):
    return ["".join(t.text for t in tokens).strip() for tokens in by_sentence(split_words(text))]


@pytest.mark.parametrize(
    "sentences",
    [
        ["Mr. J. R. Smith paid $3.50, i.e. too much.", "So did I.", "No.", "See No. 5."],
        ["“Stop!” she said.", "“Why?”", "(He knew.)", "1850 came."],
        ["Missals, psalters, etc. were printed.", "Wait... what?"],
        ["Il dit : « Bonjour ! »", "« Quoi ? »", "— Rien."],
        ["¿Qué tal?", "¡Bien!"],
        ["यह घर है।", "वह पेड़ है।"],
    ],
)
def test_sentences_end_at_stops_and_not_at_abbreviations(sentences):
    assert split_sentences(" ".join(sentences)) == sentences


def test_a_script_without_spaces_keeps_its_quotes_with_their_sentence():
    sentences = ["他说：「你好。」", "「是吗？」", "我有3个iPhone。"]
    assert split_sentences("".join(sentences)) == sentences


def test_a_heading_is_a_sentence_and_a_wrapped_line_is_not():
    text = "CHAPTER I\nIt was the best of times, said the king of\nFrance, and\n\nso on"
    assert split_sentences(text) == [
        "CHAPTER I",
        "It was the best of times, said the king of France, and",
        "so on",
    ]
    assert [token.line for token in split_words(text)][-4:] == [3, 3, 5, 5]


def test_breaks_are_ranked():
    found = [(token.text, token.after) for token in split_words("a b, c; d—e -- f")]
    assert found == [
        ("a ", Break.NONE),
        ("b, ", Break.COMMA),
        ("c; ", Break.CLAUSE),
        ("d—", Break.CLAUSE),
        ("e -- ", Break.CLAUSE),
        ("f", Break.SENTENCE),
    ]


@given(st.text("aB1 .,-—“”«»\n\t你。", max_size=30))
def test_no_character_is_lost(text):
    assert "".join(token.text for token in split_words(text)).split() == text.split()
