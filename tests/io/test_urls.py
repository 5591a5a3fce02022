import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.buckets import SECRET
from tests.processes import result_of
from ttsdata import Store, TTSDataError, TTSDataModule, TTSDataset
from ttsdata.errors import without_secrets
from ttsdata.io.urls import is_url, request


def test_urls_are_told_from_paths():
    assert all(map(is_url, ["s3://b/k", "hf://datasets/a/b", "simplecache::s3://b"]))
    assert not any(map(is_url, ["corpus", "C://corpus", "a/b://c", Path("corpus"), None]))
    with pytest.raises(TTSDataError, match="s3://bucket/store as a string"):
        is_url(Path("s3://bucket/store"))


def test_passwords_and_signatures_are_not_shown():
    assert without_secrets("at ftp://me:p@ss@host/a?sig=1 now") == "at ftp://host/a now"
    assert without_secrets("s3://key:7se/cr+et@bucket/a") == "s3://bucket/a"
    for url in ("http://host:80/a@b", "hf://datasets/a/b@main", "zip://a::s3://b/c@d"):
        assert without_secrets(url) == url


@pytest.mark.parametrize(
    "url",
    [
        "s3://key:hidden@bucket/a",
        "s3://key:hidden/hidden@bucket/a",
        "memory://nothing/a?signature=hidden",
        "unknown://me:hidden/hidden@host/a",
    ],
)
def test_no_error_quotes_what_a_url_hides(url):
    assert "hidden" not in repr(TTSDataModule(url))
    for opening in (Store, TTSDataset):
        with pytest.raises(TTSDataError) as raised:
            opening(url)
        assert "hidden" not in str(raised.value)


def test_a_url_without_a_bucket_is_not_taken_for_a_folder():
    with pytest.raises(TTSDataError, match="names no bucket"):
        Store("memory://")


@pytest.mark.slow
def test_a_bucket_is_reached_after_a_fork_and_wrong_credentials_are_named(bucket):
    def read():
        return request(f"{bucket}/a", lambda system, path: system.cat_file(path))

    def with_a_wrong_secret():
        os.environ["AWS_SECRET_ACCESS_KEY"] = "wrongsecret"
        return read()

    request(f"{bucket}/a", lambda system, path: system.pipe_file(path, b"here"))
    assert read() == result_of(read) == b"here"
    message = result_of(with_a_wrong_secret)
    assert "credentials" in message
    assert SECRET not in message
    assert "wrongsecret" not in message


def test_python_exits_while_a_thread_waits_for_a_server_to_come_back():
    program = """
import threading
from concurrent.futures import ThreadPoolExecutor
from ttsdata.io.urls import request

def failing(system, path):
    asked.set()
    raise ConnectionError

asked, threads = threading.Event(), ThreadPoolExecutor()
request("memory://a/b", lambda system, path: None)
threads.submit(request, "memory://a/b", failing)
asked.wait()
"""
    assert subprocess.run([sys.executable, "-c", program], timeout=60).returncode == 0
