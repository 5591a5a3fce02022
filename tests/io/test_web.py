"""Whatever a web server's habits, what is read from it is what is on its disk."""

import gzip
import json
import time

import numpy as np
import pytest

from tests.audio.recordings import as_piped, by_soundfile, recording
from tests.clips import voice
from tests.corpus import writers
from tests.corpus.writers import samples_of, synthetic
from tests.web_server import Site, serving
from ttsdata import TTSDataset, load_audio, prepare, read_corpus
from ttsdata.audio.decode import stream
from ttsdata.audio.source import AudioSource
from ttsdata.errors import AudioError, RemoteError
from ttsdata.io import urls
from ttsdata.io.byte_ranges import RemoteFile
from ttsdata.io.files import file_state

LONG_AGO = "Sun, 09 Sep 2001 01:46:40 GMT"
LATER = "Mon, 10 Sep 2001 01:46:40 GMT"
NOT_YET = "Fri, 01 Jan 2100 00:00:00 GMT"
ROW = b'{"audio_filepath": "a.wav", "text": "The river rose."}\n'

HABITS = [
    {},
    {"ranges": "ignored"},
    {"ranges": "ignored", "etag": ""},
    {"ranges": "ignored", "has_length": False},
    {"ranges": "capped"},
    {"ranges": "aligned"},
    {"ranges": "from the start"},
    {"ranges": "without total", "head_status": 405},
    {"range_status": 200},
    {"head_status": 403},
    {"head_status": 404},
    {"head_status": 501, "ranges": "ignored"},
    {"is_gzipped": True},
    {"is_gzipped": True, "ranges": "ignored"},
    {"cuts": 2},
    {"cuts": 2, "ranges": "ignored"},
    {"cuts": 2, "has_length": False},
    {"missing_status": 403},
]


@pytest.fixture
def site(request):
    with serving(Site(**getattr(request, "param", {}))) as site:
        yield site


def publish(folder, site):
    for path in folder.rglob("*"):
        if path.is_file():
            site.files[f"/{path.relative_to(folder).as_posix()}"] = path.read_bytes()


@pytest.mark.parametrize("site", HABITS, indirect=True, ids=str)
def test_slices_and_whole_files_have_their_own_samples(site):
    for kind in ("wav", "flac", "mp3"):
        data = site.files[f"/a.{kind}"] = recording(kind, 30)
        url = f"{site.url}/a.{kind}"
        expected = load_audio(data)
        found = load_audio(AudioSource(url, start=20.0, duration=2.0))
        np.testing.assert_array_equal(found, expected[320_000:352_000])
        np.testing.assert_array_equal(load_audio(url), expected)
        np.testing.assert_array_equal(np.concatenate(list(stream(url))), expected)


@pytest.mark.parametrize("site", HABITS, indirect=True, ids=str)
@pytest.mark.parametrize(
    ("write", "pattern"),
    [(writers.jsonl, "*.json"), (writers.webdataset, "*.tar"), (writers.parquet, "*.parquet")],
)
def test_a_corpus_is_the_one_on_disk(tmp_path, site, write, pattern):
    def said(corpus):
        return [(clip.text, samples_of(clip).tolist()) for clip in corpus]

    write(tmp_path, synthetic())
    publish(tmp_path, site)
    path = min(tmp_path.rglob(pattern))
    corpus = read_corpus(f"{site.url}/{path.relative_to(tmp_path).as_posix()}")
    assert said(corpus) == said(read_corpus(path)) != []


@pytest.mark.parametrize(
    "site",
    [{"ranges": "ignored"}, {"ranges": "from the start"}, {"is_gzipped": True}, {"cuts": 2}],
    indirect=True,
    ids=str,
)
def test_a_store_is_the_one_on_disk(tmp_path, site):
    writers.jsonl(tmp_path / "corpus", synthetic())
    prepare(tmp_path / "corpus", tmp_path / "store", num_workers=0)
    publish(tmp_path, site)
    site.failures = [(503, {})]
    local = TTSDataset(tmp_path / "store")
    remote = TTSDataset(f"{site.url}/store", cache_dir=tmp_path / "cache")
    assert len(remote) == len(local) > 0
    for number in range(len(local)):
        np.testing.assert_array_equal(remote[number].features, local[number].features)


@pytest.mark.parametrize("site", [{"ranges": "ignored"}], indirect=True)
def test_a_server_without_ranges_sends_a_recording_once_for_all_its_slices(site):
    site.files["/a.wav"] = recording("wav", 30)
    for start in range(0, 30, 5):
        load_audio(AudioSource(f"{site.url}/a.wav", start=start, duration=1.0))
    assert site.asked.count(("GET", "/a.wav")) == 1


@pytest.mark.parametrize("site", [{"has_length": False, "cuts": 1}], indirect=True)
def test_a_body_of_no_declared_length_is_not_taken_for_whole_when_it_is_cut(site):
    site.files["/a.wav"] = as_piped(recording("wav", 3))
    assert len(load_audio(f"{site.url}/a.wav")) == 48_000


def test_a_gz_manifest_may_be_declared_as_its_encoding(site):
    site.files["/m.jsonl.gz"] = gzip.compress(ROW)
    site.headers = {"Content-Encoding": "gzip"}
    assert [clip.text for clip in read_corpus(f"{site.url}/m.jsonl.gz")] == ["The river rose."]


@pytest.mark.parametrize("site", [{"ranges": "exact"}, {"ranges": "ignored"}], indirect=True)
@pytest.mark.parametrize(
    ("etag", "dates"),
    [
        ("strong", (LONG_AGO, LONG_AGO)),
        ("weak", ("", "")),
        ("weak", (LONG_AGO, LATER)),
        ("", (LATER, LONG_AGO)),
        ("", (NOT_YET, NOT_YET)),  # as for a file that is written twice within a second
        ("", ("", "")),
    ],
)
def test_a_file_replaced_by_one_of_its_size_is_another(site, etag, dates):
    site.etag = etag
    url = f"{site.url}/a.wav"
    states = []
    for seed, site.modified in enumerate(dates):
        site.files["/a.wav"] = by_soundfile(voice(2, seed=seed), 16_000, "WAV")
        states.append(file_state(url))
        assert file_state(url) == states[-1]
        found = load_audio(AudioSource(url, start=1.0))
        np.testing.assert_allclose(found, voice(2, seed=seed)[16_000:], atol=2**-15)
    assert states[0] != states[1]


@pytest.mark.parametrize("site", [{"etag": ""}], indirect=True)
def test_a_replaced_recording_is_prepared_again(tmp_path, site):
    row = json.loads(ROW) | {"offset": 0.5, "duration": 1.0}
    (tmp_path / "m.jsonl").write_text(json.dumps(row))
    for seed in range(2):
        (tmp_path / "a.wav").write_bytes(by_soundfile(voice(2, seed=seed), 16_000, "WAV"))
        site.files = {f"/{name}": (tmp_path / name).read_bytes() for name in ("a.wav", "m.jsonl")}
        prepare(f"{site.url}/m.jsonl", tmp_path / "store", num_workers=0)
    expected = TTSDataset(tmp_path / "m.jsonl", cache_dir=tmp_path / "cache")[0].features
    np.testing.assert_allclose(TTSDataset(tmp_path / "store")[0].features, expected, atol=1e-3)


@pytest.mark.parametrize("site", [{"etag": "", "modified": LONG_AGO}], indirect=True)
def test_files_that_differ_only_in_the_query_are_two(site):
    site.files = {"/get?id=hush1": b"one", "/get?id=hush2": b"two"}
    states = {file_state(site.url + path) for path in site.files}
    assert len(states) == 2
    assert "hush" not in str(states)


@pytest.mark.parametrize("site", [{}, {"ranges": "ignored"}], indirect=True)
def test_a_file_that_is_replaced_while_it_is_open_is_an_error(site):
    site.files["/a?key=hush"] = b"old"
    file = RemoteFile(f"{site.url}/a?key=hush")
    site.files["/a?key=hush"] = b"new"
    with pytest.raises(RemoteError, match="replaced") as caught:
        file.read(0, 3)
    assert "hush" not in repr(caught.value)


@pytest.mark.parametrize("status", [408, 429, 500, 502, 503, 504])
def test_an_outage_is_waited_for_and_then_named(site, status, monkeypatch):
    path = "/a.wav?X-Amz-Credential=range"
    site.files = {path: recording("wav", 3), "/m.jsonl": ROW}
    site.failures = [(status, {})] * 2
    assert len(load_audio(AudioSource(site.url + path, start=1.0))) == 32_000
    monkeypatch.setattr(urls, "_PATIENCE_SECONDS", 0)
    site.failures = [(status, {})] * 99
    for read, name in [(load_audio, path), (file_state, path), (read_corpus, "/m.jsonl")]:
        with pytest.raises(RemoteError, match=rf"busy or down \({status}\)"):
            read(site.url + name)


def test_retry_after_is_obeyed(site, monkeypatch):
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    site.files["/a.wav"] = recording("wav", 3)
    site.failures = [(429, {"Retry-After": "20"})]
    assert (len(load_audio(f"{site.url}/a.wav")), waits) == (48_000, [20])
    for wait in ("3600", NOT_YET):
        site.failures = [(503, {"Retry-After": wait})]
        with pytest.raises(RemoteError, match="as it asks"):
            load_audio(f"{site.url}/a.wav")


@pytest.mark.parametrize("status", [401, 403])
def test_a_refusal_is_no_missing_file(site, status):
    site.files["/m.jsonl"] = ROW
    site.missing_status = status
    read_corpus(f"{site.url}/m.jsonl")
    for read in (load_audio, file_state, read_corpus):
        with pytest.raises(RemoteError, match=rf"refused \({status}\)"):
            read(f"{site.url}/other.jsonl")


@pytest.mark.parametrize("status", [404, 410])
def test_a_file_that_is_not_there_is_missing_audio(site, status):
    site.missing_status = status
    for start in (None, 1.0):
        with pytest.raises(AudioError, match="no audio at"):
            load_audio(AudioSource(f"{site.url}/a.wav", start=start))


@pytest.mark.parametrize("status", [400, 451])
def test_another_status_is_named(site, status):
    site.missing_status = status
    with pytest.raises(RemoteError, match=f"server answers {status}"):
        load_audio(f"{site.url}/a.wav")


def test_a_login_page_is_named(site):
    site.files["/a.wav"] = b"\n<!DOCTYPE html><html><body>Sign in</body></html>"
    with pytest.raises(AudioError, match="it is a web page"):
        load_audio(f"{site.url}/a.wav")


def test_an_empty_file_has_no_bytes(site):
    site.files["/a"] = b""
    assert RemoteFile(f"{site.url}/a").read(0, 10) == b""
