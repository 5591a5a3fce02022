"""The page in a real browser, against the real command."""

import json
import shutil

import numpy as np
import pytest

from tests.check.conftest import SAMPLE
from tests.check.planting import Copy, clipped
from tests.review.browser import Browser
from tests.review.serving import Server
from tests.voices import save_recognizer
from ttsdata import read_corpus

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:Obeying")]

LISTED = "list.ariaBusy === 'false'"
MARKUP = "</textarea></script><img src=x onerror=\"document.title='run'\"> & <b>☃</b>"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("there is no chromium on the PATH")
    browser = Browser(program, tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    """Clip 7 is not audio, 3 has two faults, and 5 has markup wherever it can."""
    copy = Copy(SAMPLE, tmp_path_factory.mktemp("page") / "<u>mine", slice(8))
    copy.path(7).write_bytes(b"not audio")
    copy.change(3, lambda x, rate: np.pad(clipped(x, 5), (0, 2 * rate)))
    copy.rows[5].update(text=MARKUP, id=MARKUP, speaker='"><i>Ann')
    copy.save()
    return copy


@pytest.fixture(scope="module")
def server(copy):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TTSDATA_CACHE", str(copy.folder.parent / "cache"))
        server = Server(copy.folder)
    with server:
        server.checked()
        yield server


@pytest.fixture
def page(browser, server, copy):
    (copy.folder / "ttsdata-decisions.jsonl").unlink(missing_ok=True)
    browser.new_tab()
    browser.open(server.url)
    browser.wait_for("#id", copy.ids[7])
    yield browser
    assert browser.reported("Runtime.exceptionThrown") == []
    browser.evaluate("document.activeElement.blur()")
    browser.open("about:blank")


def search(page, words, id):
    page.press("/", *words, "Enter")
    page.wait_until(LISTED)
    assert (page.text("#id"), page.text("#position")) == (id, "Clip 1 of 1")


def lines(folder):
    return list(map(json.loads, (folder / "ttsdata-decisions.jsonl").read_text().splitlines()))


def test_the_worst_clips_come_first_and_each_plays_with_its_spectrogram(page, copy):
    assert "unreadable audio" in page.text("#findings")
    page.wait_for("#soundNote", "cannot be played")
    assert set(page.each("#list small", "e.textContent")[1:3]) == {copy.ids[3], MARKUP}
    search(page, copy.ids[3], copy.ids[3])
    assert page.each("#findings .tag", "e.textContent") == ["long silence", "clipping"]
    page.wait_until("!picture.hidden && sound.currentTime > 0")
    samples, rate = copy.read(3)
    assert page.evaluate("sound.duration") == pytest.approx(len(samples) / rate, abs=0.001)
    assert page.evaluate("picture.naturalWidth") > 0


def test_the_keyboard_alone_keeps_drops_corrects_undoes_and_filters(page, copy):
    page.press("/", "Tab", "Tab", "Tab", "Tab", "ArrowDown", "Enter")  # the corpus's order
    page.wait_until(LISTED)
    page.press("k", "d", "e", *" Dusk.", "Enter", "s", *"dee", "Enter", "ArrowDown", "d")
    page.press("e", *"skid", "Escape")
    page.wait_for("#counts", "2 dropped")
    page.press("u")
    page.wait_for("#counts", "1 dropped")
    assert page.text("#id") == copy.ids[3]
    corpus = read_corpus(copy.folder)
    assert [clip.id for clip in corpus] == [row["id"] for row in copy.rows if row != copy.rows[1]]
    assert (corpus[1].text, corpus[1].speaker) == (copy.rows[2]["text"] + " Dusk.", "dee")
    assert [line["action"] for line in lines(copy.folder)] == ["keep", "drop", *["correct"] * 2]

    page.press("/", "Tab", *["ArrowDown"] * 5, "Enter")  # only the dropped
    page.wait_until(LISTED)
    assert page.text("#position") == "Clip 1 of 1"
    page.press("k")
    page.wait_for("#counts", "0 dropped")
    assert len(read_corpus(copy.folder)) == 8


def test_the_mouse_saves_what_was_typed_and_an_empty_text_is_refused(page, copy):
    search(page, "kettle", copy.ids[0])
    page.press("s", "Backspace", "Enter")
    page.wait_for("#problem", f"Not saved for {copy.ids[0]}")
    page.click('[data-key="s"]')
    page.press(*"Eve")
    page.click('[data-key="d"]')
    page.wait_for("#counts", "1 dropped")
    assert lines(copy.folder)[-1].items() >= {"action": "drop", "speaker": "Eve"}.items()


def test_markup_stays_text_and_the_page_asks_no_other_address(page, server):
    search(page, "<img", MARKUP)
    assert (page.text("#text"), page.text("#list p")) == (MARKUP, MARKUP)
    page.press("s", *"<b>Bo", "Enter")
    page.wait_for("#speakerWas", '"><i>Ann')
    assert page.evaluate("document.title") == "<u>mine: ttsdata review"
    assert page.each("b, u, i:not(#cursor), [onerror]", "e.outerHTML") == []
    urls = [one["request"]["url"] for one in page.reported("Network.requestWillBeSent")]
    assert all(url.startswith((server.url, "blob:", "data:")) for url in urls)


def test_the_next_start_has_the_findings_before_its_own_check_ends(server, copy):
    with Server(copy.folder, "--cache-dir", copy.folder.parent / "cache") as again:
        assert again.rows(kind="clipping") == [3]


def test_keys_run_on_over_pages_of_slices(browser, sample):
    whole = sample.rows[0]
    sample.rows = [whole | {"id": f"s{n}", "offset": n / 70, "duration": 0.3} for n in range(120)]
    sample.save()
    with Server(sample.folder) as server:
        browser.new_tab()
        browser.open(server.url)
        browser.wait_for("#id", "s")
        browser.press("/", "Tab", "Tab", "Tab", "Tab", "ArrowDown", "Enter")
        browser.wait_until(LISTED)
        browser.press("PageDown", "ArrowUp", "d", "d", "d", "u")
        browser.wait_for("#saved", "Undid the last decision on s51")
        browser.press("End")
        browser.wait_for("#id", "s119")
        assert browser.text("#problem") == ""
    kept = {clip.id for clip in read_corpus(sample.folder)}
    assert {row["id"] for row in sample.rows} - kept == {"s49", "s50"}


def test_two_tabs_and_a_killed_server_lose_no_decision(browser, sample):
    sample.save()
    with Server(sample.folder) as server:
        tabs = []
        for _ in range(2):
            tabs.append(browser.new_tab())
            browser.open(server.url)
            search(browser, "kettle", sample.ids[0])
        browser.press("s", *"Eve", "Enter")
        browser.wait_for("#saved", "Saved")
        browser.turn_to(tabs[0])
        browser.press("e", "!", "Enter")
        browser.wait_for("#saved", "Saved")
        browser.turn_to(tabs[1])
        browser.wait_for("#text", "!")
        browser.press("u")
        browser.wait_for("#problem", "decided again")
    browser.press("d")
    browser.wait_for("#problem", f"Not saved for {sample.ids[0]}")
    clip = read_corpus(sample.folder)[0]
    assert (clip.text, clip.speaker) == (sample.rows[0]["text"] + "!", "Eve")


def test_what_the_recogniser_heard_is_shown_only_where_one_listened(page, tmp_path):
    assert page.evaluate("document.querySelector('#heard').hidden")
    copy = Copy(SAMPLE, tmp_path / "two", slice(2))
    copy.save()
    with Server(copy.folder, "--asr", save_recognizer(tmp_path / "writes-a")) as server:
        assert server.checked()["failure"] is None
        page.open(server.url)
        page.wait_for("#heard", "a")
        assert not page.evaluate("document.querySelector('#heard').hidden")
