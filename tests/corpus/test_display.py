import base64
import io
from html.parser import HTMLParser

import numpy as np
import pytest
import soundfile

from tests.corpus.writers import ids, synthetic
from ttsdata.corpus import Corpus

HOSTILE = '<script>alert("x")</script> & $5 or $6'


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.text = {}, ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags[tag] = dict(attributes)

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def corpus():
    row = {"audio": synthetic()[0].encoded(), "text": HOSTILE, "duration": 0.1, "<b>": "<i>"}
    rows = [row | {"id": f"c{n}", "speaker": n % 2} for n in range(12)]
    return Corpus.from_records([*rows, row | {"id": "mute", "text": ""}], keep="all")


def test_a_slice_is_a_corpus_and_an_id_is_a_clip(corpus):
    assert (ids(corpus[:3]), ids(corpus[::-5]), len(corpus[50:])) == (
        ["c0", "c1", "c2"],
        ["c11", "c6", "c1"],
        0,
    )
    assert corpus["c7"] == corpus[7]
    assert ("c7" in corpus, corpus[7] in corpus, "mute" in corpus) == (True, True, False)
    with pytest.raises(KeyError, match=r"was skipped. record 12: no text"):
        corpus["mute"]
    with pytest.raises(KeyError, match="look like 'c0'"):
        corpus["c7.wav"]


def test_reprs_are_one_short_line(corpus):
    assert repr(corpus) == "<Corpus of 12 clips, 1.2 s, 2 speakers, 1 rows skipped, with <b>>"
    clip = Corpus.from_records([{"audio": b"x" * 9999, "text": "Long\n" * 999}])[0]
    assert len(repr(clip)) < 160
    assert "\n" not in repr(clip)


def test_a_notebook_shows_text_as_text(corpus):
    for page in (Page(corpus._repr_html_()), Page(corpus[0]._repr_html_())):
        assert HOSTILE in page.text
        assert not {"script", "b", "i"} & page.tags.keys()
    assert Page(corpus._repr_html_()).text.endswith("and 2 more")


def test_the_player_holds_the_clip_or_says_why_not(corpus):
    data = Page(corpus[0]._repr_html_()).tags["audio"]["src"].partition(",")[2]
    samples, rate = soundfile.read(io.BytesIO(base64.b64decode(data)), dtype="int16")
    assert rate == 8000
    assert np.abs(samples - synthetic()[0].samples).max() <= 1
    broken = Page(Corpus.from_records([{"audio": b"junk", "text": "Hi."}])[0]._repr_html_())
    assert "audio" not in broken.tags
    assert "4 bytes of audio" in broken.text
