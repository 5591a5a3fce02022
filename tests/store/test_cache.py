"""One cache for all corpora, addressed by content, and `ttsdata cache`."""

import gc
import json
import os
import shutil
import time
from pathlib import Path

import pytest

from tests.clips import assert_matches_audio, read_rows, write_corpus, write_rows
from ttsdata import Mix, Store, TTSDataModule, TTSDataset, prepare, read_corpus
from ttsdata.cli.main import main
from ttsdata.store.write import catalog, computation, writer

pytestmark = pytest.mark.filterwarnings("ignore:.*clip.s. of")


@pytest.fixture
def cache():
    return Path(os.environ["TTSDATA_CACHE"])


@pytest.fixture
def command(capsys):
    def run(*arguments):
        gc.collect()  # datasets that are gone hold nothing
        assert main(["cache", *map(str, arguments), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def cached(source):
    return TTSDataset(source, precompute=True)


def feature_bytes(folder):
    return sum(path.stat().st_size for path in folder.glob("shards/features-*"))


@pytest.mark.slow
def test_a_corpus_that_is_moved_selected_or_listed_computes_nothing(corpus_folder, tmp_path, cache):
    other = write_corpus(tmp_path / "other", 5, seconds=(0.1, 0.2))
    assert [cached(source).table.stores[0].computed for source in (corpus_folder, other)] == [12, 5]
    shards = set(cache.glob("shards/*"))
    moved = shutil.copytree(corpus_folder, tmp_path / "moved")
    selected = read_corpus(moved).select(speakers=["s1"])
    sources = [moved, moved / "manifest.jsonl", selected, [moved, other], [selected, other]]
    assert [len(cached(source)) for source in sources] == [12, 12, 4, 17, 9]
    TTSDataModule(other, val_data=selected).setup()
    assert set(cache.glob("shards/*")) == shards
    assert_matches_audio(cached(selected).table.stores[0], moved)


@pytest.mark.parametrize("after", ["commit", "parse_header"])
def test_the_snapshot_that_was_checked_is_opened(corpus_folder, tmp_path, monkeypatch, after):
    """Another job replaces the header at the last moment."""
    folder, corpus = tmp_path / "store", read_corpus(corpus_folder)
    held = prepare(corpus.select(speakers=["s1"]), folder)
    others = (folder / "store.json").read_bytes()
    owner = writer.SnapshotDraft if after == "commit" else writer
    real = getattr(owner, after)
    if after == "parse_header":
        prepare(corpus, folder)

    def overtaken(*arguments):
        header = real(*arguments)
        (folder / "store.json").write_bytes(others)
        return header

    monkeypatch.setattr(owner, after, overtaken)
    assert len(TTSDataset(prepare(corpus, folder))[:]) == 12
    assert len(held) == 4


@pytest.mark.slow
def test_a_store_that_shrinks_is_compacted(tmp_path):
    corpus, folder = write_corpus(tmp_path / "corpus", 60, seconds=(0.3, 0.3)), tmp_path / "store"
    prepare(corpus, folder)
    whole = feature_bytes(folder)
    write_rows(corpus, read_rows(corpus)[::6])
    assert prepare(corpus, folder).computed == 0
    assert feature_bytes(folder) < whole / 3
    assert_matches_audio(Store(folder), corpus)
    assert prepare(corpus, folder, verify=True).computed == 0


@pytest.mark.slow
def test_pruning_forgets_an_entry_and_compacts_what_is_left(tmp_path, cache, command):
    folder = write_corpus(tmp_path / "corpus", 60, seconds=(0.3, 0.3))
    few = read_corpus(folder).select(exclude_ids=[f"c{n:03}" for n in range(10, 60)])
    cached(folder), cached(few)
    whole, listed = feature_bytes(cache), command()
    assert sorted((e["clips"], e["corpus"]) for e in listed["entries"]) == [
        (10, str(folder)),
        (60, str(folder)),
    ]
    assert len(command("prune")["entries"]) == 2
    assert feature_bytes(cache) == whole
    pruned = command("prune", *(e["name"] for e in listed["entries"] if e["clips"] == 60))
    assert pruned["freed"] == listed["bytes"] - pruned["bytes"] > whole / 2
    assert cached(few).table.stores[0].computed == 0
    assert_matches_audio(cached(few).table.stores[0], folder)


@pytest.mark.slow
def test_pruning_goes_by_last_use_and_spares_what_is_open(corpus_folder, tmp_path, cache, command):
    other = write_corpus(tmp_path / "other", 5, seconds=(0.1, 0.2))
    cached(corpus_folder), cached(other)
    for header in cache.glob("editions/*/store.json"):
        os.utime(header, (time.time() - 40 * 86_400,) * 2)
    dataset = cached(other)
    assert [entry["clips"] for entry in command("prune", "--days", 30)["entries"]] == [5]
    assert command("prune", "--all")["entries"] == []
    assert_matches_audio(dataset.table.stores[0], other)
    del dataset
    assert command("prune")["bytes"] < 100
    assert cached(other).table.stores[0].computed == 5


@pytest.mark.slow
def test_pruning_deletes_only_the_caches_own_files(corpus_folder, cache, command):
    names = ("texts/chapter.txt", "unpacked/a/b.wav", "fetched/notes.md", "shards/0.tar")
    for name in names:
        (cache / name).parent.mkdir(parents=True)
        (cache / name).write_text("mine")
    TTSDataModule(corpus_folder).setup()
    command("prune", "--all")
    assert all((cache / name).exists() for name in names)
    assert not list(cache.rglob("*.arrow"))


def test_a_store_is_not_taken_for_a_cache(corpus_folder, tmp_path):
    folder = prepare(corpus_folder, tmp_path / "store").path
    assert main(["cache", "prune", "--cache-dir", str(folder)]) == 2
    assert_matches_audio(Store(folder), corpus_folder)


@pytest.mark.slow
@pytest.mark.parametrize("arguments", ["prune --days -1", "prune 0f", "--all"])
def test_a_wrong_command_prunes_nothing(corpus_folder, command, arguments):
    cached(corpus_folder)
    assert main(["cache", *arguments.split()]) == 2
    assert len(command()["entries"]) == 1


def test_a_new_source_opens_its_own_shards_and_not_the_rest_of_the_cache(
    corpus_folder, tmp_path, cache, monkeypatch
):
    monkeypatch.setattr(computation, "MOST_CLIPS", 1)  # a shard for each clip, so there are many
    large = write_corpus(tmp_path / "large", 60, seconds=(0.1, 0.15))
    cached(large)
    others = {f"shards/{path.name}" for path in cache.glob("shards/*")}
    cached(corpus_folder)  # the first job after them lists their keys

    opened = []
    summarize = catalog.summarize
    monkeypatch.setattr(catalog, "summarize", lambda *a: opened.append(a[1]) or summarize(*a))
    moved = read_corpus(shutil.copytree(large, tmp_path / "moved"))
    new = write_corpus(tmp_path / "new", 2, seconds=(0.2, 0.3))
    stores = TTSDataset(Mix({"new": new, "old": moved[:3]}), precompute=True).table.stores
    assert [store.computed for store in stores] == [2, 0]
    assert len(others) == 120
    assert len(others.intersection(opened)) == 6  # the lengths and the features of three clips

    for path in cache.glob("tables/keys-*"):
        path.write_bytes(b"damaged")
    assert cached(moved[3:9]).table.stores[0].computed == 0
