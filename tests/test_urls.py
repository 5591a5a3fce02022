import os
from pathlib import Path

import pytest

from tests.buckets import SECRET
from tests.processes import result_of
from ttsdata import TTSDataError
from ttsdata.urls import is_url, request, without_secrets


def test_urls_are_told_from_paths():
    assert all(map(is_url, ["s3://b/k", "hf://datasets/a/b", "simplecache::s3://b"]))
    assert not any(map(is_url, ["corpus", "C://corpus", "a/b://c", Path("corpus"), None]))
    with pytest.raises(TTSDataError, match="s3://bucket/store as a string"):
        is_url(Path("s3://bucket/store"))


def test_passwords_and_signatures_are_not_shown():
    assert without_secrets("at ftp://me:p@ss@host/a?sig=1 now") == "at ftp://host/a now"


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
