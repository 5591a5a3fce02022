import pytest

from ttsdata import ByteTokenizer, NullTokenizer, SpeechT5Tokenizer


@pytest.mark.parametrize(
    ("tokenizer", "texts", "rows"),
    [
        (ByteTokenizer(), ["ab", "a"], [[256, 97, 98, 0], [256, 97, 0]]),
        (NullTokenizer(5), ["1 2 5", "", "3"], [[1, 2, 5], [5], [3, 5]]),
        (SpeechT5Tokenizer(), ["one", "o"], [[4, 8, 9, 5, 2], [4, 8, 2]]),
    ],
)
def test_every_row_of_labels_ends_once(tokenizer, texts, rows):
    ids, mask = tokenizer.ended(*tokenizer.batch_encode(texts))
    assert [row[kept].tolist() for row, kept in zip(ids, mask, strict=True)] == rows
    assert ids.shape[1] == len(rows[0])
