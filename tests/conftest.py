import os
import shutil
import uuid
from pathlib import Path

import pytest
from hypothesis import settings

# Tests run side by side, and fork: neither goes well with a pool of threads.
os.environ["OMP_NUM_THREADS"] = "1"

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def reference():
    """The folder of real speech and vocabularies. Tests that ask for it skip without it."""
    folder = os.environ.get("TTSDATA_REFERENCE_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("TTSDATA_REFERENCE_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture(autouse=True)
def private_environment(tmp_path_factory):
    """Keep each test out of the user's cache folder, and undo the variables that Lightning sets."""
    before = dict(os.environ)
    os.environ["TTSDATA_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    yield
    os.environ.clear()
    os.environ.update(before)


@pytest.fixture
def cores(request):
    """Give torch so many threads."""
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(request.param)
    yield request.param
    torch.set_num_threads(before)


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    import torch

    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    return request.param


@pytest.fixture
def corpus_folder(tmp_path):
    """Twelve short clips that a test may change."""
    from tests.clips import write_corpus

    return write_corpus(tmp_path / "corpus")


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    """SeaweedFS. Tests that ask for it skip unless its program, `weed`, is on the PATH."""
    from tests.buckets import S3Server

    if not (program := shutil.which("weed")):
        pytest.skip("SeaweedFS is not installed")
    server = S3Server(program, tmp_path_factory.mktemp("seaweedfs"))
    server.start()
    yield server
    server.kill()


@pytest.fixture
def bucket(s3_server, private_environment):
    """An s3:// URL below which nothing is stored yet."""
    import s3fs

    os.environ.update(s3_server.environment)
    s3fs.S3FileSystem.clear_instance_cache()
    return f"s3://test/{uuid.uuid4().hex[:8]}"
