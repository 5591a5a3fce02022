"""Imitations of Windows and of file systems without flock, and processes that are spawned."""

import errno
import fcntl
import gc
import importlib
import os
import signal
import subprocess
import sys
import types
import warnings
from pathlib import Path

import psutil
import pytest

from tests.clips import assert_matches_audio, read_rows, write_corpus, write_rows
from tests.processes import result_of
from ttsdata import LogMel, Store, TTSDataModule, TTSDataset, prepare
from ttsdata.cli.main import main
from ttsdata.store import locks

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the imitations are for Linux")


def become_windows():
    """No fcntl, no os.sysconf, and a file that is open or mapped is not deleted or replaced."""
    me = psutil.Process()

    def refuse_open_files(event, arguments):
        if event in ("os.remove", "os.rename"):
            paths = {os.path.abspath(path) for path in arguments[: 1 + (event == "os.rename")]}
            mapped = Path("/proc/self/maps").read_text().split()
            if paths & {*mapped, *(file.path for file in me.open_files())}:
                raise PermissionError(errno.EACCES, "in use by another process", min(paths))

    sys.modules["fcntl"] = None
    importlib.reload(locks).os = types.SimpleNamespace(**vars(os) | {"name": "nt"})
    del os.sysconf
    sys.addaudithook(refuse_open_files)


@pytest.mark.slow
def test_stores_and_the_cache_work_as_on_windows(corpus_folder, tmp_path):
    folder, cache = tmp_path / "store", Path(os.environ["TTSDATA_CACHE"])

    def damage(root):
        with next(root.glob("shards/features-*")).open("r+b") as file:
            file.seek(9000)
            file.write(bytes(64))

    def run():
        become_windows()
        old = prepare(corpus_folder, folder)
        prepare(corpus_folder, folder, mel=LogMel(n_mels=20))
        assert_matches_audio(old, corpus_folder)
        del old
        gc.collect()
        write_rows(corpus_folder, read_rows(corpus_folder)[:3])
        prepare(corpus_folder, folder, mel=LogMel(n_mels=20))
        assert len(list(folder.glob("tables/edition-*"))) == 1
        assert sum(path.stat().st_size for path in folder.glob("shards/*")) < 30_000

        prepare(corpus_folder, folder)
        damage(folder)
        assert prepare(corpus_folder, folder, verify=True).computed == 3
        assert_matches_audio(Store(folder), corpus_folder)
        TTSDataset(corpus_folder, precompute=True)
        damage(cache)
        with pytest.warns(match="damaged"):
            (first,) = TTSDataModule(corpus_folder, val_size=0).train_dataloader()
        gc.collect()
        (second,) = TTSDataModule(corpus_folder, val_size=0).train_dataloader()
        assert first["labels"].equal(second["labels"])
        gc.collect()
        assert main(["cache", "prune", "--all"]) == 0
        return list(cache.rglob("*.arrow"))

    assert result_of(run) == []


@pytest.mark.slow
@pytest.mark.parametrize("code", ["ENOSYS", "ENOLCK", "EOPNOTSUPP"])
def test_a_file_system_without_flock_works_and_is_named(corpus_folder, tmp_path, capfd, code):
    old = prepare(corpus_folder, tmp_path / "store")  # which leaves a lock file behind

    def no_flock(*arguments):
        raise OSError(getattr(errno, code), code)

    def run():
        fcntl.flock = no_flock
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.alarm(30)
        with warnings.catch_warnings(record=True, action="always") as heard:
            new = prepare(corpus_folder, old.path, mel=LogMel(n_mels=20))
            assert len(TTSDataModule(corpus_folder, val_size=0).train_dataset) == len(new)
            assert main(["cache", "prune"]) != 0
        return any("has no flock" in str(warning.message) for warning in heard)

    assert result_of(run) is True
    assert "flock" in capfd.readouterr().err
    assert_matches_audio(old, corpus_folder)
    assert_matches_audio(Store(old.path), corpus_folder)


UNGUARDED = """
import multiprocessing, os, sys, threading
multiprocessing.set_start_method("spawn", force=True)
from ttsdata import Extractor, TTSDataModule, TTSDataset, check_corpus, prepare
sys.platform = "darwin"
print("started")
lock = threading.Lock()  # an encoder need not pickle
options = {
    "extract": {"pid": Extractor(lambda samples: os.getpid(), axis="clip", version=1)},
    "speaker_embeddings": lambda samples: samples[:512] + lock.locked(),
}
dataset = TTSDataset(prepare("corpus", "store", num_workers=2, **options))
print(len(dataset), os.getpid() in [example.extras["pid"] for example in dataset[:]])
loader = TTSDataModule("corpus", precompute=False, val_size=0).train_dataloader()
print(sum(len(batch.utterance_ids) for batch in loader))
"""


@pytest.mark.slow
def test_a_script_needs_no_main_guard_where_processes_are_spawned(tmp_path):
    write_corpus(tmp_path / "corpus", 8)
    (tmp_path / "script.py").write_text(UNGUARDED)
    command = [sys.executable, "script.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert done.stdout.split() == ["started", "8", "False", "8"], done.stderr
