"""Corpora in a bucket, and rows that name URLs."""

import functools
import http.server
import json
import threading

import fsspec
import numpy as np
import pytest

from tests.corpus import writers
from tests.corpus.writers import ids, kinds, put, samples_of, synthetic
from ttsdata import TTSDataset, prepare
from ttsdata.cli.main import main
from ttsdata.corpus import Corpus, read_corpus
from ttsdata.errors import PathError, TTSDataError, UsageError
from ttsdata.export import export_corpus


def upload(folder, url):
    system, root = fsspec.url_to_fs(url)
    for path in filter(lambda path: path.is_file(), folder.rglob("*")):
        system.pipe_file(f"{root}/{path.relative_to(folder)}", path.read_bytes())
    return url


def said(corpus):
    return [(u.id, u.text, u.speaker, samples_of(u).tolist()) for u in corpus]


@pytest.mark.slow
@pytest.mark.parametrize(
    "write", [writers.vits, writers.jsonl, writers.webdataset, writers.parquet, writers.vctk]
)
def test_a_corpus_in_a_bucket_is_the_one_on_disk(tmp_path, bucket, write):
    write(tmp_path, synthetic())
    corpus = read_corpus(upload(tmp_path, bucket) + "/")
    assert (said(corpus), corpus.problems) == (said(read_corpus(tmp_path)), [])
    assert all(u.audio.path.startswith(f"{bucket}/") for u in corpus)


@pytest.mark.slow
@pytest.mark.parametrize("write", [writers.jsonl, writers.webdataset, writers.parquet])
def test_a_check_finds_the_same_in_a_bucket(tmp_path, bucket, write, capsys):
    write(tmp_path, synthetic())
    reports = []
    for source in (str(tmp_path), upload(tmp_path, bucket)):
        main(["check", source, "--json"])
        findings = json.loads(capsys.readouterr().out)["findings"]
        reports.append([(finding["id"], finding["kind"]) for finding in findings])
    assert reports[0] == reports[1] != []


@pytest.mark.slow
def test_a_row_is_followed_only_below_the_url_that_was_given(tmp_path, bucket):
    paths = [f"{bucket}/corpus/a.wav", f"{bucket}/corpus2/b.wav", "../corpus2/c.wav", "d.wav"]
    paths += [f"{bucket}/corpus/../corpus2/e.wav"]
    for name in ("corpus/a", "corpus2/b", "corpus2/c", "d", "corpus2/e"):
        put(tmp_path / f"{name}.wav", b"")
    rows = [json.dumps({"id": n, "path": path, "text": "Hi."}) for n, path in enumerate(paths)]
    local = put(tmp_path / "corpus/m.jsonl", rows)
    upload(tmp_path, bucket)
    for source in (f"{bucket}/corpus", f"{bucket}/corpus/m.jsonl"):
        assert ids(read_corpus(source)) == ["0"]
        kept = [u.audio.path for u in read_corpus(source, require_audio=False)]
        assert all(path is None or path.startswith(f"{bucket}/corpus/") for path in kept)
    assert ids(read_corpus(local)) == ["2"]
    assert ids(read_corpus(local, audio_root=bucket)) == list("01234")


@pytest.mark.slow
def test_a_wrong_key_or_path_is_a_clear_error(bucket, monkeypatch):
    with pytest.raises(PathError, match="no corpus at s3://"):
        read_corpus(bucket)
    with pytest.raises(PathError, match="no bucket 'no-such-bucket'"):
        read_corpus("s3://no-such-bucket/corpus")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrongsecret")
    fsspec.get_filesystem_class("s3").clear_instance_cache()
    with pytest.raises(TTSDataError, match="refused") as refusal:
        read_corpus(bucket)
    assert "wrongsecret" not in str(refusal.value)


@pytest.fixture
def site(tmp_path):
    """The URL of a web server for tmp_path, and the paths that it was asked for."""
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    handler = functools.partial(Handler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()


def test_a_manifest_on_a_web_server_is_read_and_its_signature_not_kept(tmp_path, site):
    url, asked = site
    manifest = writers.jsonl(tmp_path / "corpus", synthetic())
    outside = ["../other/a.wav", "%2e%2e/other/a.wav", f"{url}/other/a.wav?key=hush"]
    with manifest.open("a") as file:
        file.writelines(json.dumps({"path": path, "text": "Hi."}) + "\n" for path in outside)
    corpus = read_corpus(f"{url}/corpus/manifest.json?key=hush")
    assert np.array_equal(samples_of(corpus[1]), synthetic()[1].samples)
    assert (len(corpus), [kind for _, kind in kinds(corpus)]) == (6, ["missing_audio"] * 3)
    assert all(path.startswith("/corpus/") and "other" not in path for path in asked)
    assert "hush" not in str([corpus.table.to_pylist(), corpus.problems, corpus.origin])


def test_a_password_in_a_url_serves_training_and_reaches_no_file(tmp_path, site):
    writers.jsonl(tmp_path / "corpus", synthetic())
    url = site[0].replace("://", "://me:hush@") + "/corpus/manifest.json"
    prepare(url, tmp_path / "store", num_workers=0)
    assert TTSDataset(url, cache_dir=tmp_path / "cache")[1].features.shape[1] == 80
    assert not [p for p in tmp_path.rglob("*") if p.is_file() and b"hush" in p.read_bytes()]


def test_a_record_does_not_choose_where_we_connect(site):
    url, asked = site
    forms = [f"{url}/a.wav", {"path": f"{url}/a.wav", "bytes": None}]
    corpus = Corpus.from_records({"audio": audio, "text": "Hi."} for audio in forms)
    assert (len(corpus), len(corpus.problems), asked) == (0, 2, [])


def test_an_export_to_a_url_makes_no_folder(tmp_path, monkeypatch):
    corpus = Corpus.from_records([{"audio": synthetic()[0].encoded(), "text": "Hi."}])
    monkeypatch.chdir(tmp_path)
    for output in ("memory://bucket/out", tmp_path.__class__("memory://bucket/out")):
        with pytest.raises(UsageError, match="URL"):
            export_corpus(corpus, output, to="jsonl")
    assert not list(tmp_path.iterdir())
