import base64
import io
import re
import shutil

import numpy as np
import pytest
import soundfile

from tests.check.browser import Browser
from tests.check.conftest import SAMPLE
from tests.check.planting import Copy, clipped, narrowed
from tests.clips import voice
from ttsdata import Corpus
from ttsdata.audio import preview
from ttsdata.check import check_corpus

MARKUP = "</blockquote></script><img src=x onerror=\"document.title='run'\"> &amp; <b>☃</b>"


@pytest.fixture(scope="module")
def spoiled(tmp_path_factory):
    copy = Copy(SAMPLE, tmp_path_factory.mktemp("page") / "corpus", slice(12))
    copy.change(0, lambda x, rate: np.pad(clipped(x, 5), (0, 2 * rate)))
    copy.change(1, lambda x, _: clipped(x, 4))
    copy.change(2, lambda x, rate: narrowed(x, rate, 8000))
    copy.change(3, lambda x, _: x[9000:9220])
    copy.path(4).unlink()
    copy.rows[5].update(text=MARKUP, id=MARKUP, speaker='"><i>Ann')
    copy.check().write_html(copy.folder / "page.html", title="</title><u>mine")
    return copy


@pytest.fixture(scope="module")
def page(spoiled, tmp_path_factory):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("there is no chromium on the PATH")
    browser = Browser(program, tmp_path_factory.mktemp("profile"))
    try:
        browser.open(spoiled.folder / "page.html")
        yield browser
    finally:
        browser.close()


def visible_after_choosing(page, kind):
    page.each(f'button[data-kind="{kind}"]', "e.click()")
    assert page.each('[aria-pressed="true"]', "e.dataset.kind") == [kind]
    return set(page.each("article h3", "e.checkVisibility() ? e.textContent : null")) - {None}


def test_the_buttons_filter_the_clips_by_kind(page, spoiled):
    ids = spoiled.ids
    assert visible_after_choosing(page, "clipping") == {ids[0], ids[1]}
    assert visible_after_choosing(page, "long_silence") == {ids[0]}
    assert visible_after_choosing(page, "missing_audio") == {ids[4]}
    assert "--audio-root" in "".join(page.each(".advice:not([hidden])", "e.textContent"))
    assert visible_after_choosing(page, "") == {*ids[:5], MARKUP}


def test_every_flagged_clip_plays_and_has_its_spectrogram(page, spoiled):
    decoded = page.each(
        "audio",
        """{
        const bytes = Uint8Array.from(atob(e.src.split(",")[1]), (c) => c.charCodeAt(0));
        const sound = await new OfflineAudioContext(1, 1, 16000).decodeAudioData(bytes.buffer);
        const power = sound.getChannelData(0).reduce((sum, x) => sum + x * x, 0) / sound.length;
        return [e.closest("article").querySelector("h3").textContent, sound.duration, power];
        }""",
    )
    rows = {clip["id"]: row for row, clip in enumerate(spoiled.rows)}
    assert sorted(rows[id] for id, _, _ in decoded) == [0, 1, 2, 3, 5]
    for id, seconds, power in decoded:
        samples, rate = spoiled.read(rows[id])
        assert seconds == pytest.approx(len(samples) / rate, abs=0.2)
        assert power * seconds == pytest.approx((samples**2).sum() / rate, rel=0.4)
    assert page.each("article:last-of-type audio", "e.play().then(() => e.paused)") == [False]
    assert page.each("article img", "e.decode().then(() => e.naturalWidth)") == [400] * 5


def test_transcripts_ids_speakers_and_the_title_stay_text(page):
    assert MARKUP in page.each("blockquote", "e.textContent")
    assert '"><i>Ann' in page.each("td", "e.textContent")
    assert page.evaluate("document.title") == "</title><u>mine: ttsdata check"
    assert page.each("i, u, blockquote *, h3 *, [onerror]", "e.outerHTML") == []


def test_the_page_fetches_nothing_and_logs_no_error(page):
    urls = [request["request"]["url"] for request in page.reported("Network.requestWillBeSent")]
    assert [url[-9:] for url in urls if not url.startswith("data:")] == ["page.html"]
    assert page.reported("Runtime.exceptionThrown") == page.reported("Log.entryAdded") == []


def test_the_charts_and_the_table_account_for_every_clip(page):
    bars = page.each("figure:first-child rect title", "e.textContent")
    assert sum(int(bar.rpartition(": ")[2]) for bar in bars) == 11
    assert len(page.each("circle.fine", "1")) == 6
    assert len(page.each("circle", "1")) == 11
    assert sum(map(int, page.each("td:nth-child(2)", "e.textContent"))) == 11


def test_the_spectrogram_has_low_pitches_at_the_bottom_and_time_to_the_right():
    image = pytest.importorskip("PIL.Image")
    tone = np.sin(2 * np.pi * 2060 * np.arange(8000) / 16_000).astype(np.float32)
    url = preview.spectrogram_url(np.pad(tone, (0, 8000)))
    pixels = np.array(image.open(io.BytesIO(base64.b64decode(url.split(",")[1]))).convert("L"))
    assert pixels[:, 100].argmax() == 63 - 2060 * 64 // 8000
    assert pixels[:, 300].max() == pixels.min()


def test_the_page_of_a_large_corpus_stays_small_and_shows_the_rare_kind(tmp_path, monkeypatch):
    monkeypatch.setattr("ttsdata.check.page.MEDIA_BYTES", 200_000)  # encoding is slow
    soundfile.write(tmp_path / "long.wav", voice(22), 16_000)
    soundfile.write(tmp_path / "zero.wav", np.zeros(8000), 16_000)
    text = "word " * 60
    rows = [
        {"id": f"gone{n}", "audio": tmp_path / f"gone{n}.wav", "text": text} for n in range(1000)
    ]
    rows += [
        {"id": f"bad{n}", "audio": b"not audio", "text": text, "speaker": n} for n in range(300)
    ]
    rows += [{"id": f"long{n}", "audio": tmp_path / "long.wav", "text": text} for n in range(10)]
    rows += [{"id": "rare", "audio": tmp_path / "zero.wav", "text": "Nothing."}]
    report = check_corpus(Corpus.from_records(rows), num_workers=1)
    report.write_html(tmp_path / "page.html")
    html = (tmp_path / "page.html").read_text()
    assert len(html.encode()) < 600_000
    assert 1 < html.count("<audio") < 6
    assert html.count("<article") <= 400
    assert "<audio" in re.search("<h3>rare</h3>.*?</article>", html)[0]
    assert re.search(r"worst \d+ of 1,000", html)
    assert "200 with the most audio, of 301" in html
