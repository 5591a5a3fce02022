import base64
import io
import re

import numpy as np
from matplotlib.image import imread

from tests.corpus.test_display import Page
from ttsdata import Corpus, check_corpus

MARKUP = "</pre><script>document.title='run'</script> &amp; <b>☃</b>"


def test_the_page_has_the_findings_the_charts_and_the_speakers_and_markup_stays_text(sample):
    sample.rows[5].update(text=MARKUP, id=MARKUP, speaker='"><i>Ann')
    sample.path(4).unlink()
    sample.check().write_html(sample.folder / "page.html", title="</title><u>mine")
    page = Page((sample.folder / "page.html").read_text())
    assert not {"script", "b", "i", "u"} & set(page.tags)
    for words in (MARKUP, '"><i>Ann', "</title><u>mine", "missing_audio", sample.ids[4]):
        assert words in page.text
    pixels = imread(io.BytesIO(base64.b64decode(page.tags["img"]["src"].partition(",")[2])))
    for colour in [(31, 119, 180), (255, 127, 14)]:  # of fine clips, and of warnings
        assert np.isclose(pixels[..., :3] * 255, colour, atol=1).all(axis=-1).any()


def test_the_page_of_a_large_corpus_stays_small_and_shows_the_rare_kind(sample, tmp_path):
    rows = [{"id": f"bad{n}", "audio": b"no", "text": "Hi.", "speaker": n} for n in range(999)]
    rows += [{"id": "rare", "audio": sample.path(0), "text": "A snowman ☃ stood in the rain."}]
    check_corpus(Corpus.from_records(rows), num_workers=1).write_html(tmp_path / "page.html")
    html = (tmp_path / "page.html").read_text()
    assert len(html) < 200_000
    assert re.search("rare .*☃", html)
    assert "and 899 more" in html
    assert "200 with the most audio, of 1,000" in html
