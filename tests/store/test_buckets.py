"""Stores on a real S3 server."""

import itertools
import os
import signal
import threading
import time
import warnings
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import fsspec
import numpy as np
import pytest
import torch
from lightning.pytorch import Callback
from lightning.pytorch.callbacks import ModelCheckpoint
from torch.utils.data import DataLoader

from tests.buckets import GUEST_KEY, SECRET, Relay
from tests.clips import assert_matches_audio, records, write_corpus
from tests.formats.test_version_1 import HERE
from tests.processes import result_of, start
from tests.training.test_ddp import flat, run
from tests.training.test_resume import Recorder, fit
from ttsdata import (
    BucketSampler,
    Corpus,
    Extractor,
    Mix,
    Store,
    TTSCollator,
    TTSDataError,
    TTSDataModule,
    TTSDataset,
    TTSDataWarning,
    copy_store,
    prepare,
)
from ttsdata.cli.main import main

pytestmark = pytest.mark.slow
OPTIONS = {"val_size": 6, "max_batch_seconds": 3, "shuffle_window": 2}


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    """In shards of eight clips."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr("ttsdata.store.write.computation.MOST_CLIPS", 8)
        corpus = Corpus.from_records(records(320, seconds=(0.4, 0.9)))
        return prepare(corpus, tmp_path_factory.mktemp("store"), num_workers=0)


@pytest.fixture
def url(local, bucket):
    assert main(["copy", str(local.path), bucket]) == 0
    return bucket


def same(batches, others):
    return all(
        a.utterance_ids == b.utterance_ids and all(torch.equal(a[key], b[key]) for key in a)
        for a, b in zip(batches, others, strict=True)
    )


def wait_for(path):
    deadline = time.monotonic() + 120
    while not path.exists():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def cached_bytes(folder):
    total = 0
    for path in Path(folder).glob("fetched/*"):
        with suppress(FileNotFoundError):
            total += path.stat().st_size
    return total


def test_a_small_cache_gives_the_disks_tensors_and_fetches_each_shard_once(
    local, url, s3_server, tmp_path
):
    limit, sizes = local.nbytes // 6, []
    with Relay(s3_server.port) as relay:
        os.environ["AWS_ENDPOINT_URL"] = relay.url
        fsspec.get_filesystem_class("s3").clear_instance_cache()
        data = TTSDataModule(url, cache_dir=tmp_path, cache_limit=limit, num_workers=0, **OPTIONS)
        batches = [sizes.append(cached_bytes(tmp_path)) or b for b in data.train_dataloader()]
        validation = list(data.val_dataloader())
        assert relay.received < 1.2 * local.nbytes
    assert limit / 2 < max(sizes) <= limit
    expected = TTSDataModule(local, **OPTIONS)
    assert same(batches, expected.train_dataloader())
    assert same(validation, expected.val_dataloader())


@pytest.mark.parametrize("may_have_workers", [False, True])
def test_a_tight_cache_lacks_only_the_least_used_shards_of_a_window(
    local, url, tmp_path, may_have_workers
):
    """It holds five shards or so, and a window begins and ends within one."""
    whole = TTSDataset(url, cache_dir=tmp_path, cache_limit=int(local.nbytes / 6.9))
    (store,) = whole.table.stores
    places, copies = store.part(0).reader("features"), store.files.copies
    sampler = whole.subset(range(317)).sampler(max_batch_frames=200, shuffle_window=5)
    prefetcher = replace(sampler.schedule.prefetcher, has_workers=may_have_workers)
    sampler.schedule = replace(sampler.schedule, prefetcher=prefetcher)
    windows = sampler._planner(1).windows(0, 0, start=0, largest_first=False)
    batches, lacking = iter(sampler), 0
    for window in windows:
        missed, found = Counter(), Counter()
        for batch in itertools.islice(batches, len(window.steps)):
            for name in map(places.name, places.shard_numbers[batch]):
                (found if copies.path(name).exists() else missed)[name] += 1
        assert max(missed.values(), default=0) <= min(found.values())
        lacking += len(missed)
    assert lacking


def test_validation_that_is_requested_ahead_fetches_each_clip_once(local, url, s3_server):
    options = OPTIONS | {"val_size": 100}
    with Relay(s3_server.port) as relay:
        os.environ["AWS_ENDPOINT_URL"] = relay.url
        fsspec.get_filesystem_class("s3").clear_instance_cache()
        data = TTSDataModule(Mix({"a": url, "b": local}), **options)
        loader, before = data.val_dataloader(), relay.received
        batches, fetched = list(loader), relay.received - before
        next(iter(loader))  # what a pass that is broken off has requested harms no other
        assert same(loader, batches)
    assert loader.num_workers == 0
    assert fetched < 1.2 * local.nbytes * 100 / len(local)
    assert same(batches, TTSDataModule(Mix({"a": local, "b": local}), **options).val_dataloader())


def test_two_ranks_with_workers_share_one_cache_and_each_clip_comes_once(local, url, tmp_path):
    data = TTSDataModule(url, cache_limit=local.nbytes // 4, num_workers=1, **OPTIONS)
    ranks = run(tmp_path, Recorder(), data, max_epochs=1)
    seen = flat(*(rank[part] for rank in ranks for part in ("train", "validation")))
    assert seen == local.index["id"].to_pylist()
    assert 0 < cached_bytes(os.environ["TTSDATA_CACHE"]) <= local.nbytes // 4


class Kill(Callback):
    def on_train_batch_start(self, trainer, *rest):
        if trainer.global_step == 30:
            os.kill(os.getpid(), signal.SIGKILL)


def test_a_killed_run_resumes_exactly_with_an_empty_cache(local, url, tmp_path):
    data = OPTIONS | {"batch_size": None, "num_workers": 0}
    saver = ModelCheckpoint(tmp_path, "{step}", every_n_train_steps=25)
    process, _ = start(lambda: fit(url, data=data, callbacks=[saver, Kill()]))
    process.join()
    assert process.exitcode == -signal.SIGKILL
    empty = data | {"cache_dir": tmp_path / "empty"}
    resumed = fit(url, tmp_path / "step=25.ckpt", data=empty, max_epochs=1)
    assert resumed.seen == fit(local, data=data, max_epochs=1).seen[25:]
    assert SECRET.encode() not in (tmp_path / "step=25.ckpt").read_bytes()


def test_training_and_preparing_outlast_a_restart_of_the_server(local, url, s3_server, tmp_path):
    corpus, go_on = write_corpus(tmp_path / "corpus", 40, seconds=(0.1, 0.2)), tmp_path / "go on"

    begun = tmp_path / "begun"

    def held_up(samples):
        begun.touch()
        wait_for(go_on)
        return samples.max()

    extract = {"peak": Extractor(held_up, axis="clip", version=1)}
    _, prepared = start(lambda: len(prepare(corpus, f"{url}-new", extract=extract, num_workers=0)))
    data = TTSDataModule(url, cache_limit=local.nbytes // 6, num_workers=0, **OPTIONS)
    loader = iter(data.train_dataloader())
    batches = [next(loader) for _ in range(5)]
    wait_for(begun)
    with pytest.raises(TTSDataError, match="unfinished"):
        TTSDataset(f"{url}-new")
    s3_server.kill()
    go_on.touch()
    restart = threading.Timer(1, s3_server.start)
    restart.start()
    try:
        assert same([*batches, *loader], TTSDataModule(local, **OPTIONS).train_dataloader())
        assert prepared.recv() == 40
    finally:
        restart.join()
    assert_matches_audio(Store(f"{url}-new"), corpus)


def test_two_writers_leave_one_whole_store_and_a_third_computes_nothing(bucket, tmp_path):
    corpora = [write_corpus(tmp_path / f"{n}", n, seconds=(0.1, 0.2)) for n in (20, 30)]
    writers = [start(lambda c=c: len(prepare(c, bucket, num_workers=2))) for c in corpora]
    assert [receiver.recv() for _, receiver in writers] == [20, 30]
    assert len(Store(bucket)) in (20, 30)
    assert_matches_audio(Store(bucket), corpora[1])
    assert prepare(corpora[1], bucket).computed == 0
    assert main(["check", bucket]) == 0


def test_ray_prepares_from_a_bucket_into_a_bucket(bucket, corpus_folder):
    fsspec.filesystem("s3").put(f"{corpus_folder}/", f"{bucket}/corpus/", recursive=True)
    os.environ.pop("RAY_ADDRESS", None)
    options = {"executor": "ray", "num_workers": 1}
    assert (
        result_of(lambda: prepare(f"{bucket}/corpus", f"{bucket}/store", **options).computed) == 12
    )
    assert_matches_audio(Store(f"{bucket}/store"), corpus_folder)


def test_damage_is_named_in_the_bucket_and_mended_in_the_cache(local, url, tmp_path):
    def epoch(cache):
        dataset = TTSDataset(url, cache_dir=tmp_path / cache)
        sampler = dataset.sampler(batch_size=64)
        return list(DataLoader(dataset, batch_sampler=sampler, collate_fn=TTSCollator()))

    sound = epoch("a")
    for path in (tmp_path / "a/fetched").glob("*.arrow"):
        path.write_bytes(bytes(path.stat().st_size))
    assert same(epoch("a"), sound)
    shard, system = min(local.path.glob("shards/features-*")), fsspec.filesystem("s3")
    for data in (bytes(shard.stat().st_size), shard.read_bytes()[:100]):
        system.pipe_file(f"{url}/shards/{shard.name}", data)
        for read in (lambda: epoch("b"), lambda: TTSDataset(url, cache_dir=tmp_path / "c")[:]):
            with pytest.raises(TTSDataError, match=f"{shard.name} is (damaged|truncated)"):
                read()
    copy_store(local, url, verify=True)
    assert same(epoch("b"), sound)


def test_format_1_and_mixes_work_from_a_bucket(local, url, tmp_path):
    back = copy_store(copy_store(HERE / "store_1", f"{url}-1"), tmp_path / "back")
    for source in (f"{url}-1", back):
        pairs = zip(TTSDataset(source)[:], TTSDataset(HERE / "store_1")[:], strict=True)
        assert all(torch.equal(a.features, b.features) for a, b in pairs)
    mixes = (Mix({"a": one, "b": local}, weights={"a": 1, "b": 3}) for one in (url, local))
    assert same(*(TTSDataModule(m, num_workers=0, **OPTIONS).train_dataloader() for m in mixes))


def test_a_cache_must_hold_the_window_of_a_heavy_source(local, url):
    options = OPTIONS | {"shuffle_window": 8, "cache_limit": local.nbytes // 7}
    TTSDataModule(Mix({"here": local, "there": url}), **options).train_dataloader()
    heavy = Mix({"here": local, "there": url}, weights={"here": 1, "there": 19})
    with pytest.raises(TTSDataError, match="too small for shuffle_window=8"):
        TTSDataModule(heavy, **options).train_dataloader()


def test_clips_that_come_one_by_one_are_reported(url):
    dataset = TTSDataset(url)
    with warnings.catch_warnings(action="error", category=TTSDataWarning):
        list(dataset.sampler(batch_size=4, shuffle_window=8))
    one_of_each = np.unique(dataset.table.stores[0].part(0).reader("features").shard_numbers, True)[
        1
    ]
    with pytest.warns(TTSDataWarning, match="8 clips takes 8 requests for single clips"):
        list(dataset.subset(one_of_each).sampler(batch_size=2, shuffle_window=8))


def test_credentials_for_one_folder_of_a_bucket_suffice(local, bucket, corpus_folder):
    os.environ["AWS_ACCESS_KEY_ID"] = GUEST_KEY
    fsspec.get_filesystem_class("s3").clear_instance_cache()
    assert len(prepare(corpus_folder, "s3://test/guest/prepared", num_workers=0)) == 12
    copy_store(local, "s3://test/guest/copy")
    ours, expected = (TTSDataModule(one, **OPTIONS) for one in ("s3://test/guest/copy", local))
    assert same(ours.train_dataloader(), expected.train_dataloader())
    with pytest.raises(TTSDataError, match="no corpus at"):
        TTSDataModule("s3://test/guest/absent").setup()
    with pytest.raises(TTSDataError, match="was refused"):
        copy_store(local, bucket)


def test_bad_input_is_refused_before_the_first_step(local, url, corpus_folder):
    with pytest.raises(TTSDataError, match=r"cache_limit=200kB is too small.*Raise it"):
        TTSDataModule(url, cache_limit="200kB", **OPTIONS).setup()
    with pytest.raises(TTSDataError, match=r"as a whole.*or pass shuffle_window=\d"):
        TTSDataModule(url, cache_limit=local.nbytes // 2).setup()
    with pytest.raises(TTSDataError, match="cache_limit is a size"):
        TTSDataModule(url, cache_limit="lots")
    dataset = TTSDataset(url, cache_limit=local.nbytes // 2)
    with pytest.warns(TTSDataWarning, match=r"dataset.sampler\(\)"):
        dataset[next(iter(BucketSampler(dataset.frames, batch_size=2)))]
    for action in (lambda to: prepare(corpus_folder, to), lambda to: copy_store(local, to)):
        with pytest.raises(TTSDataError, match="no bucket 'absent'"):
            action("s3://absent/store")
        with pytest.raises(TTSDataError, match="not a store's"):
            action("s3://test")
    with pytest.raises(TTSDataError, match="no bucket 'absent'"):
        TTSDataModule("s3://absent/store").setup()
    os.environ["AWS_SECRET_ACCESS_KEY"] = "wrong-secret"
    fsspec.get_filesystem_class("s3").clear_instance_cache()
    for action in (lambda: TTSDataModule(url).setup(), lambda: prepare(corpus_folder, url)):
        with pytest.raises(TTSDataError, match="was refused") as raised:
            action()
        assert "wrong-secret" not in str(raised.value)
