import json

import pytest

from tests.tokenizers.kinds import hub_file, trained, transcripts, unpadded
from ttsdata import WordPieceTokenizer
from ttsdata.errors import TextError

PIECES = ["[UNK]", "[CLS]", "[SEP]", "want", "##want", "##ed", "wa", "un", "runn", "##ing"]
VOCAB = {piece: index for index, piece in enumerate(PIECES)}


def test_it_gives_every_result_of_the_onnx_operator(reference):
    recorded = json.loads((reference / "wordpiece.json").read_text("utf-8"))
    vocab, limit = recorded["vocab"], recorded["max_input_chars_per_word"]
    tokenizer = WordPieceTokenizer(vocab, max_input_chars_per_word=limit)
    assert len(recorded["cases"]) == 40
    for case in recorded["cases"]:
        indices = [-1 if token == "[UNK]" else vocab[token] for token in case["tokens"]]
        result = tokenizer.tokenize_ragged(case["texts"], case["existing_rows"])
        assert result == (case["tokens"], indices, case["rows"])


def test_with_the_bert_option_it_equals_the_tokenizers_library(reference):
    from tokenizers.models import WordPiece

    file = hub_file("google-bert/bert-base-uncased", "vocab.txt")
    original = WordPiece.from_file(file, unk_token="[UNK]", max_input_chars_per_word=200)
    lines = [*transcripts(reference)[1], "a" * 200, "a" * 201, "naïve 語語 a😀b ##ing"]
    expected = [[t.id for word in line.split() for t in original.tokenize(word)] for line in lines]
    ours = WordPieceTokenizer(file, whole_word_unknown=True)
    assert unpadded(ours.batch_encode(lines)) == expected


def test_a_word_that_fails_midway_keeps_its_pieces_unless_asked():
    tokenizer = WordPieceTokenizer(VOCAB)
    assert tokenizer.tokenize_ragged(["unwanted running"])[1] == [7, 4, 5, 8, 9]
    assert tokenizer.tokenize_ragged(["unwantedX running"])[1] == [7, 4, 5, -1, 8, 9]
    assert tokenizer.encode("unwantedX running").tolist() == [7, 4, 5, 0, 8, 9]
    bert = WordPieceTokenizer(VOCAB, whole_word_unknown=True)
    assert bert.encode("unwantedX running").tolist() == [0, 8, 9]


def test_rows_count_tokens_and_a_group_may_be_empty():
    ragged = WordPieceTokenizer(VOCAB).tokenize_ragged
    assert ragged([""]) == ([], [], [0, 0])
    assert ragged(["wanted", "un", "wa"], [0, 0, 2, 2, 3])[2] == [0, 0, 3, 3, 4]
    for bounds in ([1, 3], [0, 2], [0, 4], [0, 2, 1, 3]):
        with pytest.raises(ValueError, match="existing_rows must start at 0"):
            ragged(["wanted", "un", "wa"], bounds)


def test_pad_pads_if_it_is_there_and_the_embedding_covers_gaps():
    assert WordPieceTokenizer(VOCAB).pad_token_id == 0
    tokenizer = WordPieceTokenizer(VOCAB | {"[PAD]": 20})
    assert (tokenizer.pad_token_id, tokenizer.vocab_size, len(tokenizer)) == (20, 11, 21)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("vocab.txt", "\n".join(PIECES) + "\n"),
        ("vocab.txt", "\ufeff" + " \r\n".join(PIECES) + "\r\n\r\n"),
        ("vocab.json", "\ufeff" + json.dumps(VOCAB)),
        ("tokenizer.json", json.dumps({"model": {"type": "WordPiece", "vocab": VOCAB}})),
    ],
    ids=["plain", "from windows", "json", "tokenizer.json"],
)
def test_files_as_they_are_saved_give_one_vocabulary(name, content, tmp_path):
    (tmp_path / name).write_bytes(content.encode())
    assert WordPieceTokenizer(tmp_path / name).get_vocab() == VOCAB


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("spiece.model", trained(), "not UTF-8"),
        ("vocab.txt", "[UNK]".encode("utf-16"), "not UTF-8"),
        ("vocab.txt", b"Dear reader,\n", r"no \[UNK\]"),
        ("vocab.txt", b"", r"no \[UNK\]"),
        ("vocab.json", b'{"[UNK]": ', "not valid JSON"),
        ("vocab.json", b'["[UNK]"]', "JSON object"),
        ("config.json", b'{"model_type": "bert"}', "maps 'model_type' to 'bert'"),
    ],
    ids=range(7),
)
def test_a_wrong_file_is_named_with_the_cause(name, content, cause, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(TextError, match=f"{name}.*{cause}"):
        WordPieceTokenizer(tmp_path / name)


def test_an_unknown_with_no_id_is_an_error_not_a_negative_id():
    with pytest.raises(TextError, match="cannot spell 'b'"):
        WordPieceTokenizer({"a": 0}).batch_encode(["a", "b"])
