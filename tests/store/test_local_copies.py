import resource
import uuid

import fsspec
import pytest
import xxhash

from tests.processes import start
from ttsdata.errors import StoreError
from ttsdata.store.location import files_at

DATA = bytes(range(256)) * 4
NAME = f"shards/features-{xxhash.xxh3_128_hexdigest(DATA)}.arrow"


def bucket_with(data, cache):
    url = f"memory://{uuid.uuid4().hex}"
    fsspec.filesystem("memory").pipe_file(f"{url}/{NAME}", data)
    return files_at(url, cache, cache_limit=1500)


def test_a_copy_counts_in_full_before_its_first_byte_has_come(tmp_path):
    files = bucket_with(DATA, tmp_path)
    had_room = []
    other = f"shards/features-{'0' * 32}.arrow"
    files.copies.fetch(other, 1000, lambda _: had_room.append(files.fetch(NAME, len(DATA))))
    assert had_room == [False]
    assert files.fetch(NAME, len(DATA))
    assert files.copies.path(NAME).read_bytes() == DATA


@pytest.mark.parametrize(("data", "fault"), [(DATA[:9], "truncated"), (DATA[::-1], "checksum")])
def test_a_damaged_file_leaves_no_copy(tmp_path, data, fault):
    files = bucket_with(data, tmp_path)
    with pytest.raises(StoreError, match=fault):
        files.fetch(NAME, len(DATA))
    assert not list(files.copies.folder.glob("features-*"))


def test_a_full_disk_is_not_blamed_on_the_bucket(tmp_path):
    files = bucket_with(DATA, tmp_path)

    def fetch():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        with pytest.raises(StoreError) as caught:
            files.fetch(NAME, len(DATA))
        return str(caught.value)

    assert "Free some space" in start(fetch)[1].recv()
