import pytest

import ttsdata
from ttsdata.errors import TTSDataWarning


def test_a_warning_points_at_the_line_that_called_the_package():
    corpus = ttsdata.Corpus.from_records([{"id": "a", "audio": b"sound", "text": "Hi."}])
    with pytest.warns(TTSDataWarning, match="the corpus lacks 1") as caught:
        corpus.select(exclude_ids=["b"])
    assert [one.filename for one in caught] == [__file__]
