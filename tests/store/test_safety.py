"""Real processes are killed, real files are damaged, and no finished work is lost."""

import gc
import json
import os
import resource
import shutil
import signal
import time

import pytest
import soundfile
from torch.utils.data import DataLoader

from tests.clips import assert_matches_audio, voice, write_corpus
from tests.processes import result_of, start
from ttsdata import (
    Cleaning,
    LogMel,
    Store,
    TTSDataError,
    TTSDataModule,
    TTSDataset,
    prepare,
    read_corpus,
)
from ttsdata.cli.main import main

CLIPS = 160


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("many"), CLIPS, seconds=(0.1, 0.2))


class SlowMel(LogMel):
    """Slow enough to be interrupted."""

    def forward(self, waveform, lengths=None):
        time.sleep(0.005)
        return super().forward(waveform, lengths)


def shards(folder):
    return sorted((folder / "shards").glob("features-*.arrow"))


def wait_for(condition):
    for _ in range(30_000):
        if condition():
            return
        time.sleep(0.002)
    raise TimeoutError


def children(pid):
    with open(f"/proc/{pid}/task/{pid}/children") as file:
        return [int(word) for word in file.read().split()]


INTERRUPTIONS = {
    "kill all": lambda pid: os.killpg(pid, signal.SIGKILL),
    "kill the parent": lambda pid: os.kill(pid, signal.SIGKILL),
    "kill a worker": lambda pid: os.kill(children(pid)[-1], signal.SIGKILL),
    "ctrl-c": lambda pid: os.killpg(pid, signal.SIGINT),
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("how", "after"),
    [("kill all", 0), ("kill all", 1), ("kill all", 7), *((how, 2) for how in INTERRUPTIONS)],
)
def test_an_interrupted_prepare_keeps_the_old_store_and_its_shards(many, tmp_path, how, after):
    prepare(read_corpus(many).take(range(4)), tmp_path)
    process, receiver = start(lambda: len(prepare(many, tmp_path, mel=SlowMel(), num_workers=2)))
    wait_for(lambda: len(shards(tmp_path)) > after and children(process.pid))
    INTERRUPTIONS[how](process.pid)
    process.join()
    if how == "kill a worker":
        assert "worker process died" in receiver.recv()
    assert len(Store(tmp_path)) == 4
    assert_matches_audio(Store(tmp_path), many)
    store = prepare(many, tmp_path, mel=SlowMel())
    assert 8 * after <= store.reused < len(store) == CLIPS
    assert_matches_audio(store, many)
    assert not list(tmp_path.rglob("*.tmp"))


def test_a_full_disk_keeps_the_old_store(many, tmp_path):
    prepare(read_corpus(many).take(range(4)), tmp_path)

    def with_little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))
        prepare(many, tmp_path, num_workers=2)

    assert "Free some space" in result_of(with_little_room)
    assert not list(tmp_path.rglob("*.tmp"))
    assert len(Store(tmp_path)) == 4
    assert_matches_audio(prepare(many, tmp_path), many)


def test_two_runs_on_one_folder_compute_each_clip_once(many, tmp_path):
    runs = [start(lambda: prepare(many, tmp_path, mel=SlowMel()).computed) for _ in range(2)]
    assert sorted(receiver.recv() for _, receiver in runs) == [0, CLIPS]
    assert_matches_audio(Store(tmp_path), many)


@pytest.mark.slow
def test_old_shards_go_only_when_their_reader_and_its_workers_are_done(corpus_folder, tmp_path):
    folder = tmp_path / "store"
    dataset, old = TTSDataset(prepare(corpus_folder, folder)), shards(folder)
    result_of(lambda: len(prepare(corpus_folder, folder, mel=LogMel.hifigan())))
    assert Store(folder).mel == LogMel.hifigan()
    loader = DataLoader(dataset, 12, collate_fn=len, num_workers=1, multiprocessing_context="spawn")
    assert list(loader) == [12]
    assert_matches_audio(dataset.table.stores[0], corpus_folder)
    del dataset, loader
    gc.collect()
    prepare(corpus_folder, folder, mel=LogMel.hifigan())
    assert not any(path.exists() for path in old)
    assert len(list(folder.glob("tables/edition-*"))) == 1


@pytest.mark.slow
def test_many_shards_need_few_file_handles(many, tmp_path):
    corpus = read_corpus(many)
    for clips in range(1, 41):
        prepare(corpus.take(range(clips)), tmp_path)
    assert len(shards(tmp_path)) == 40
    before = len(os.listdir("/proc/self/fd"))
    examples = TTSDataset(tmp_path)[:]
    assert len(os.listdir("/proc/self/fd")) - before < 5 < len(examples)


@pytest.mark.parametrize("fault", ["truncated", "missing"])
def test_a_damaged_shard_is_named_and_repaired(corpus_folder, tmp_path, fault):
    prepare(corpus_folder, tmp_path / "store")
    shard = shards(tmp_path / "store")[0]
    shard.unlink() if fault == "missing" else os.truncate(shard, 1000)
    with pytest.raises(TTSDataError, match=f"{shard.name} is {fault}.*--verify"):
        Store(tmp_path / "store")
    store = prepare(corpus_folder, tmp_path / "store")
    assert 0 < store.computed < 12
    assert_matches_audio(store, corpus_folder)


@pytest.mark.parametrize(
    "pattern", ["shards/features-*", "tables/part-*", "tables/edition-*", "store.json"]
)
def test_verify_finds_changed_bytes(corpus_folder, tmp_path, pattern):
    path = min(prepare(corpus_folder, tmp_path / "store").path.glob(pattern))
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 2)
        file.write(b"\x55" * 8)
    store = prepare(corpus_folder, tmp_path / "store", verify=True)
    assert bool(store.computed) == (pattern == "shards/features-*")
    assert_matches_audio(store, corpus_folder)


def test_a_repair_keeps_the_stores_own_settings(corpus_folder, tmp_path):
    folder, options = tmp_path / "store", {"dtype": "float16", "waveforms": True}
    prepare(corpus_folder, folder, mel=LogMel.hifigan(), cleaning=Cleaning(trim=True), **options)
    before = shards(folder)
    assert main(["prepare", str(corpus_folder), str(folder), "--verify"]) == 0
    assert shards(folder) == before
    prepare(corpus_folder, folder, speaker_embeddings=[1.0, 2.0])
    with pytest.raises(TTSDataError, match="has speaker vectors"):
        prepare(corpus_folder, folder, verify=True)


def test_a_newer_store_is_refused_and_left_alone(corpus_folder, tmp_path):
    header = prepare(corpus_folder, tmp_path / "store").path / "store.json"
    header.write_text(newer := json.dumps(json.loads(header.read_text()) | {"version": 3}))
    for action in (Store, lambda folder: prepare(corpus_folder, folder)):
        with pytest.raises(TTSDataError, match="newer ttsdata"):
            action(header.parent)
    assert header.read_text() == newer


@pytest.mark.parametrize("name", ["thesis.txt", "store.json", "shards/mine.arrow"])
def test_a_folder_of_other_files_is_refused_untouched(corpus_folder, tmp_path, name):
    folder = tmp_path / "out"
    (folder / name).parent.mkdir(parents=True)
    (folder / name).write_text("{}")
    before = sorted(folder.rglob("*"))
    with pytest.raises(TTSDataError, match="not a store's"):
        prepare(corpus_folder, folder)
    assert sorted(folder.rglob("*")) == before


def test_files_put_into_a_store_are_never_reclaimed(corpus_folder, tmp_path):
    folder = prepare(corpus_folder, tmp_path / "store").path
    mine = [folder / "notes.txt", folder / "shards/mine.arrow", folder / "tables/index-old.arrow"]
    for path in mine:
        path.write_text("mine")
    soundfile.write(corpus_folder / "c000.wav", voice(1), 16_000)
    prepare(corpus_folder, folder, dtype="float16", verify=True)
    assert [path.read_text() for path in mine] == ["mine"] * 3


def test_a_cache_that_cannot_be_written_gets_the_way_out(corpus_folder):
    with pytest.raises(TTSDataError, match=r"Cannot write.*cache_dir="):
        TTSDataModule(corpus_folder, cache_dir="/proc/ttsdata").setup()


def test_a_copy_that_repairs_writes_into_no_file_that_is_open(corpus_folder, tmp_path):
    sound = prepare(corpus_folder, tmp_path / "sound").path
    folder = shutil.copytree(sound, tmp_path / "store")
    shard = min(folder.glob("shards/features-*"))
    cut = shard.read_bytes()[:-1]
    shard.write_bytes(cut)
    with pytest.raises(TTSDataError, match="ttsdata copy SOUND_COPY"):
        Store(folder)
    with shard.open("rb") as reader:
        assert main(["copy", str(sound), str(folder), "--verify"]) == 0
        assert reader.read() == cut
    assert_matches_audio(Store(folder), corpus_folder)
