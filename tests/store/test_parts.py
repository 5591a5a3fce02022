"""Stores in parts, with the sizes scaled down."""

import pickle
import shutil
from collections import Counter

import numpy as np
import pytest
import torch
from lightning.pytorch.callbacks import ModelCheckpoint

from tests.clips import assert_matches_audio, edit_row, read_rows, records, write_corpus, write_rows
from tests.training.test_ddp import flat
from tests.training.test_resume import fit
from ttsdata import (
    Corpus,
    Extractor,
    Mix,
    Reference,
    Standardize,
    Store,
    TTSDataError,
    TTSDataModule,
    TTSDataset,
    TTSDataWarning,
    copy_store,
    prepare,
)
from ttsdata.store.part import StorePart
from ttsdata.store.write.corpus_parts import into_parts

IDS = [f"c{number:03}" for number in range(300)]


def scale_down(monkeypatch):
    monkeypatch.setattr("ttsdata.store.write.corpus_parts.PART_CLIPS", 25)
    monkeypatch.setattr("ttsdata.store.write.snapshot.SAMPLE_CLIPS", 40)
    monkeypatch.setattr("ttsdata.store.store.MOST_CLIPS_HELD", 200)


@pytest.fixture(autouse=True)
def _small_parts(monkeypatch):
    scale_down(monkeypatch)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    corpus = write_corpus(folder / "corpus", len(IDS), seconds=(0.1, 0.3))
    vectors = {f"s{n}": np.full(512, n) for n in range(3)}
    with pytest.MonkeyPatch.context() as monkeypatch:
        scale_down(monkeypatch)
        return prepare(corpus, folder / "store", num_workers=0, speaker_embeddings=vectors).path


@pytest.fixture
def corpus(tmp_path):
    return write_corpus(tmp_path / "corpus", 60, seconds=(0.1, 0.2))


@pytest.mark.slow
def test_parts_hold_the_corpus_in_its_order_with_its_problems(corpus, tmp_path):
    for number in [3, *range(25, 50)]:
        (corpus / f"c{number:03}.wav").write_bytes(b"broken")
    with pytest.raises(TTSDataError, match="26 of 60 rows"):
        prepare(corpus, tmp_path / "store")
    with pytest.raises(TTSDataError, match="unfinished"):
        Store(tmp_path / "store")
    with pytest.warns(TTSDataWarning, match="Skipped 26"):
        store = prepare(corpus, tmp_path / "store", max_skipped=0.5)
    assert store.computed == 0
    assert [problem.id for problem in Store(store.path).problems] == [IDS[3], *IDS[25:50]]
    assert store.index["id"].to_pylist() == IDS[:3] + IDS[4:25] + IDS[50:60]
    assert_matches_audio(store, corpus)


@pytest.mark.slow
def test_nothing_is_computed_again_when_rows_shift_or_the_corpus_moves(corpus, tmp_path):
    rows, output = read_rows(corpus), tmp_path / "store"
    write_rows(corpus, rows[7:])
    assert prepare(corpus, output).computed == 53
    write_rows(corpus, rows)
    assert prepare(corpus, output).computed == 7
    moved = shutil.move(corpus, tmp_path / "moved")
    edit_row(moved, 30, text="another")
    assert prepare(moved, output, extract={"peak": Extractor(torch.max, axis="clip")}).computed == 0
    assert TTSDataset(output)[30].text == "another"
    assert_matches_audio(Store(output), moved)
    assert len(list(output.glob("tables/part-*"))) == 3 + 1  # and the sample


@pytest.mark.slow
def test_verify_repairs_a_part(corpus, tmp_path):
    prepare(corpus, tmp_path / "store")
    shard = min(tmp_path.glob("store/shards/features-*"))
    data = bytearray(shard.read_bytes())
    data[len(data) // 2] ^= 1
    shard.write_bytes(data)
    assert 0 < prepare(corpus, tmp_path / "store", verify=True).computed <= 25
    assert_matches_audio(Store(tmp_path / "store"), corpus)


@pytest.mark.slow
def test_the_first_batch_opens_only_a_few_parts(large, monkeypatch):
    opened, original = [], StorePart.__init__
    monkeypatch.setattr(StorePart, "__init__", lambda *a: opened.append(a[3]) or original(*a))
    data = TTSDataModule(large, val_size=5, max_batch_seconds=2, shuffle_window=3)
    data.setup()
    assert len(list(data.val_dataloader())) > 0
    batch = next(iter(data.train_dataloader()))
    assert "295" in repr(data.train_dataset)
    assert len(set(opened)) == 4 + 1
    assert batch["speaker_embeddings"][:, 0].tolist() == [int(s[1]) for s in batch.speakers]


@pytest.mark.slow
@pytest.mark.parametrize("options", [{"max_batch_seconds": 2}, {"batch_size": 7}])
def test_every_clip_comes_once_and_validation_is_that_of_the_corpus(large, options):
    data = TTSDataModule(large, val_size=5, shuffle_window=3, **options)
    held = TTSDataModule(large.parent / "corpus", val_size=5).val_dataset
    for ours, theirs in zip(data.val_dataset[:], held[:], strict=True):
        assert (ours.id, ours.features.tolist()) == (theirs.id, theirs.features.tolist())
        assert ours.speaker_embedding[0] == int(ours.speaker[1])
    loader = data.train_dataloader()
    epochs = [[batch.utterance_ids for batch in loader] for _ in range(3)]
    assert epochs[0] != epochs[1]
    for epoch in epochs:
        assert len(epoch) == len(loader)
        assert flat(epoch, [held.column("id").to_pylist()]) == IDS
    copy = pickle.loads(pickle.dumps(data.train_dataset))
    assert [e.id for e in copy[[0, 294]]] == [e.id for e in data.train_dataset[[0, 294]]]


def test_unfit_clips_are_reported_as_their_window_comes(large):
    data = TTSDataModule(large, val_size=0, max_batch_seconds=0.28, max_skipped=0.5)
    with pytest.warns(TTSDataWarning, match="longer than a whole batch"):
        seen = set(flat([batch.utterance_ids for batch in data.train_dataloader()]))
    store = Store(large)
    frames = dict(zip(*store.index.select(["id", "frames"]).to_pydict().values(), strict=True))
    assert seen == {id for id in IDS if frames[id] // 2 * 2 <= 16}
    assert sorted(problem.id for problem in data.problems) == sorted(set(IDS) - seen)


@pytest.mark.slow
def test_a_run_resumes_exactly_in_a_later_group_of_parts(large, tmp_path):
    data = {"batch_size": None, "max_batch_seconds": 4, "shuffle_window": 3}
    saver = ModelCheckpoint(tmp_path, "{step}", save_top_k=-1, every_n_train_steps=19)
    unbroken = fit(large, data=data, callbacks=[saver], max_epochs=2).seen
    assert fit(large, tmp_path / "step=19.ckpt", data=data, max_epochs=2).seen == unbroken[19:]
    with pytest.warns(TTSDataWarning, match=r"shuffle_window \(3 to 5\)"):
        fit(large, tmp_path / "step=19.ckpt", data=data | {"shuffle_window": 5}, max_epochs=2)


def test_a_plain_loop_shares_a_copy_out_between_ranks(large, tmp_path):
    dataset = TTSDataset(copy_store(large, tmp_path / "copy"))
    ranks = [list(dataset.sampler(max_batch_frames=200, rank=r, world_size=3)) for r in range(3)]
    assert len(set(map(len, ranks))) == 1
    assert flat(*ranks) == list(range(len(IDS)))
    assert {len(batch) for batch in dataset.sampler(batch_size=6, drop_last=True)} == {6}


def test_a_mix_by_a_column_opens_each_part_once(large, monkeypatch):
    opened, start = [], StorePart.__init__
    monkeypatch.setattr(StorePart, "__init__", lambda *given: opened.append(1) or start(*given))
    dataset = TTSDataset(Mix.by(large, temperature=1))
    ids = [e.id for batch in dataset.sampler(batch_size=16) for e in dataset[batch]]
    assert sorted(ids) == IDS
    assert len(opened) <= 2 * 16


def test_clips_that_fill_up_the_ranks_are_reported(large):
    with pytest.warns(TTSDataWarning, match="come twice"):
        list(TTSDataset(large).sampler(batch_size=1, rank=0, world_size=7))


def test_a_large_store_in_a_bucket_mixes_behind_a_small_one(large, corpus_folder, tmp_path):
    small = prepare(corpus_folder, tmp_path / "small", features=False, waveforms=True)
    url = copy_store(large, f"memory://{tmp_path.name}").path
    mix = Mix({"small": small, "large": url})
    dataset = TTSDataset(mix, speaker_embeddings=np.ones(512), cache_limit=Store(large).nbytes // 2)
    with pytest.raises(TTSDataError, match="too small"):
        dataset.sampler(shuffle_window=1000)
    ids = [e.id for batch in dataset.sampler(shuffle_window=1) for e in dataset[batch]]
    assert sorted(ids) == sorted(dataset.column("id").to_pylist())


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    corpus = Corpus.from_records(records(45, seconds=(0.2, 0.5), speakers=0))
    return prepare(corpus, tmp_path_factory.mktemp("small"), speaker_embeddings=np.full(512, 9))


def test_a_mix_opens_only_a_few_parts_of_a_large_source(large, small, monkeypatch):
    opened, original = [], StorePart.__init__
    monkeypatch.setattr(StorePart, "__init__", lambda *a: opened.append(a[3]) or original(*a))
    mix = Mix({"small": small, "large": large}, temperature=0)
    data = TTSDataModule(mix, val_size=5, max_batch_seconds=2, shuffle_window=3)
    data.setup()
    held = flat([batch.utterance_ids for batch in data.val_dataloader()])
    batch = next(iter(data.train_dataloader()))
    mix.sampler(batch_size=4)
    assert len(set(opened) & set(Store(large).snapshot["index"].to_pylist())) == 4
    assert data.speakers == ["large/s0", "large/s1", "large/s2", "small"]
    vectors = [9 if name == "small" else int(name[-1]) for name in batch.speakers]
    assert batch["speaker_embeddings"][:, 0].tolist() == vectors
    alone = {name: TTSDataModule(one, val_size=5).val_dataset for name, one in mix.sources.items()}
    assert held == sorted(f"{name}/{e.id}" for name, clips in alone.items() for e in clips[:])


@pytest.mark.slow
@pytest.mark.parametrize("options", [{"max_batch_seconds": 2}, {"batch_size": 6}])
@pytest.mark.parametrize("ranks", [1, 3])
def test_a_large_mix_keeps_its_shares_and_goes_through_each_source(large, small, options, ranks):
    def draw(example, rng):
        example.extras["draw"] = rng.random()
        return example

    mix = Mix({"large": large, "small": small}, weights={"large": 3, "small": 2})
    steps = [draw, Reference(columns=["id", "speaker"], max_seconds=0.02)]
    data = TTSDataModule(mix, val_size=5, shuffle_window=3, transforms=steps, **options)
    dataset = data.train_dataset
    sampler = data._sampler(dataset, train=True)
    limits = {"max_batch_frames": sampler.max_batch_frames, "batch_size": sampler.batch_size}
    samplers = [
        dataset.sampler(rank=rank, world_size=ranks, shuffle_window=3, **limits)
        for rank in range(ranks)
    ]
    ids = dataset.column("id").to_pylist()
    homes = dict.fromkeys(ids, (-1, "small"))
    for number, part in enumerate(Store(large).parts()):
        homes |= {f"large/{row['id']}": (number, row["speaker"]) for row in part.index.to_pylist()}
    others = {id: {other for other in ids if homes[other] == homes[id]} - {id} for id in ids}
    counts, frames = Counter(dict.fromkeys(ids, 0)), Counter()
    for epoch in range(4):
        examples = []
        for sampler in samplers:
            sampler.set_epoch(epoch)
            batches = list(sampler)
            assert len(batches) == len(samplers[0])
            assert all(len(set(batch)) == len(batch) for batch in batches)
            sampler.seek(epoch, len(batches) // 2)
            assert list(sampler) == batches[len(batches) // 2 :]
            examples += [example for batch in batches for example in dataset[batch]]
        assert len({example.extras["draw"] for example in examples}) == len(examples)
        for example in examples:
            counts[example.id] += 1
            frames[example.source] += example.frames
            assert example.extras["reference_id"] in (others[example.id] or {""})
        for name in mix.sources:
            assert np.ptp([count for id, count in counts.items() if id.startswith(name)]) <= 1
    assert len(counts) == 300 + 45 - 2 * 5
    assert frames["small"] / frames.total() == pytest.approx(0.4, abs=0.01)


def _sorted_store(folder, count, seconds, speaker):
    rows = [row for span in seconds for row in records(count // len(seconds), seconds=span)]
    rows = [row | {"id": f"c{n}", "speaker": speaker(n)} for n, row in enumerate(rows)]
    return prepare(Corpus.from_records(rows), folder, num_workers=0)


@pytest.mark.slow
def test_shares_hold_where_rows_are_the_limit_and_parts_differ_in_length(tmp_path):
    uneven = _sorted_store(tmp_path / "a", 1000, [(0.1, 0.2), (0.5, 0.7)], lambda n: "a")
    other = _sorted_store(tmp_path / "b", 24, [(0.2, 0.4)], lambda n: "b")
    dataset = TTSDataset(Mix({"a": uneven, "b": other}, weights={"a": 1, "b": 1}, epoch_hours=0.1))
    frames = dataset.frames
    for limits in ({}, {"drop_last": True}, {"max_batch_frames": 400}):
        sampler = dataset.sampler(batch_size=4, shuffle_window=2, **limits)
        counts = np.zeros(len(dataset), int)
        for epoch in range(5):
            sampler.set_epoch(epoch)
            drawn = np.concatenate(list(sampler))
            share = frames[drawn[drawn < 1000]].sum() / frames[drawn].sum()
            assert share == pytest.approx(0.5, abs=0.02)  # parts of 25 clips are coarse
            np.add.at(counts, drawn, 1)
        assert limits.get("drop_last") or np.ptp(counts[:1000]) <= 1


def test_a_tiny_source_gets_enough_batches_beside_a_large_one(tmp_path):
    large = _sorted_store(tmp_path / "large", 250, [(0.1, 0.3)], lambda n: "a")
    tiny = _sorted_store(tmp_path / "tiny", 3, [(0.1, 0.3)], lambda n: "t")
    dataset = TTSDataset(Mix({"large": large, "tiny": tiny}, weights={"large": 1, "tiny": 4}))
    sampler = dataset.sampler(batch_size=8, shuffle_window=2)
    seconds = large.seconds + tiny.seconds
    draws = round(250 * 0.2 * seconds / large.seconds) + round(3 * 0.8 * seconds / tiny.seconds)
    assert sum(map(len, sampler)) == draws


@pytest.mark.slow
def test_each_part_of_a_sorted_corpus_is_a_fair_draw_and_growing_computes_only_the_new(tmp_path):
    rows = records(420, seconds=(0.05, 0.1), speakers=16)
    # From one part to several, past what training shuffles whole, and to twice the parts.
    before = 0
    for count in (20, 150, 390, 420):
        store = prepare(Corpus.from_records(rows[:count]), tmp_path, num_workers=0)
        assert (len(store), store.computed) == (count, count - before)
        before = count
    parts = store.snapshot["speakers"].to_pylist()
    assert len(parts) == 32
    assert np.mean([len(speakers) for speakers in parts]) > 8  # 13 draws from 16 give 9.1
    samples = {row["id"]: len(row["audio"][0]) for row in rows}
    assert (
        dict(zip(*store.index.select(["id", "samples"]).to_pydict().values(), strict=True))
        == samples
    )


def test_a_speaker_with_few_clips_stays_in_one_part(monkeypatch):
    speakers = ["many" if n < 1000 else f"few{n // 4}" for n in range(2000)]
    clip = records(1)[0]
    corpus = Corpus.from_records(
        clip | {"id": f"c{n}", "speaker": s} for n, s in enumerate(speakers)
    )
    monkeypatch.setattr("ttsdata.store.write.corpus_parts.PART_CLIPS", 256)
    parts = list(into_parts(corpus[n : n + 256] for n in range(0, 2000, 256)))
    assert sorted(clip.id for part in parts for clip in part) == sorted(c.id for c in corpus)
    homes = Counter(speaker for part in parts for speaker in {clip.speaker for clip in part})
    assert homes.pop("many") == len(parts) == 8
    assert set(homes.values()) == {1}


def test_statistics_of_a_large_store_leave_the_validation_clips_out(large):
    data = TTSDataModule(large, val_size=20, transforms=[standardize := Standardize()])
    held = set(data.val_dataset.column("id").to_pylist())
    sampled = set(Store(large).sample.index["id"].to_pylist()) - held
    frames = torch.cat([e.features for e in TTSDataset(large)[:] if e.id in sampled])
    torch.testing.assert_close(standardize.mean, frames.mean(0))


def test_the_data_modules_language_wins_in_a_large_store(tmp_path):
    rows = [row | {"text": "3 Tage", "language": "en"} for row in records(210, seconds=(0.1, 0.1))]
    store = prepare(Corpus.from_records(rows), tmp_path, num_workers=0)
    data = TTSDataModule(store, language="de", val_size=2)
    for loader in (data.train_dataloader(), data.val_dataloader()):
        assert set(next(iter(loader)).texts) == {"drei Tage"}
