"""Decisions hold for every kind of source, and for a store that was prepared before them."""

import warnings

import numpy as np
import pytest

from tests.clips import write_corpus, write_decisions
from ttsdata import Extractor, Mix, TTSDataModule, TTSDataset, check_corpus, prepare, read_corpus
from ttsdata.cli.main import main
from ttsdata.errors import DataError, TTSDataWarning, UsageError
from ttsdata.store.write.copy import copy_store

pytestmark = pytest.mark.filterwarnings("ignore:Obeying")
DECISIONS = [("c001", "drop"), ("c002", {"text": "a new text"}), ("c003", {"speaker": "s1"})]
VECTORS = {f"s{n}": np.full(512, n, np.float32) for n in range(3)}


class Ids(Extractor):
    axis = "tokens"
    version = 1

    def __init__(self):
        super().__init__()
        self._seen = []

    def extract(self, clips):
        self._seen += [clip.text for clip in clips]
        return [clip.ids for clip in clips]


def stored(folder, name="store", **options):
    return prepare(folder, folder.parent / name, num_workers=0, **options)


def by_id(dataset):
    return {example.id: example for example in dataset[:]}


def assert_obeys(dataset, prefix=""):
    examples = by_id(dataset)
    assert prefix + "c001" not in examples
    assert examples[prefix + "c002"].text == "a new text"
    moved = examples[prefix + "c003"]
    assert dataset.speakers[moved.speaker_id] == moved.speaker == prefix + "s1"
    assert dataset.problems == []


@pytest.mark.parametrize("kind", ["corpus", "store before", "store after"])
def test_a_dataset_obeys_and_so_do_the_speaker_vectors(corpus_folder, kind):
    options = {"speaker_embeddings": VECTORS}
    source = stored(corpus_folder, **options) if kind == "store before" else corpus_folder
    write_decisions(corpus_folder, *DECISIONS)
    if kind == "store after":
        source = stored(corpus_folder, **options)
        assert len(source) == 11
    with pytest.warns(TTSDataWarning, match="Obeying") if kind != "store after" else quiet():
        dataset = TTSDataset(source, max_skipped=0, **(options if kind == "corpus" else {}))
    assert_obeys(dataset)
    assert by_id(dataset)["c003"].speaker_embedding[0] == 1
    assert len(TTSDataset(source, select={"speakers": "s1"})) == 4
    if kind != "store after":
        assert len(TTSDataset(source, decisions=False)) == 12


def quiet():
    return warnings.catch_warnings(action="error", category=TTSDataWarning)


def test_a_large_store_obeys_and_stays_large(tmp_path, monkeypatch):
    monkeypatch.setattr("ttsdata.store.store.MOST_CLIPS_HELD", 20)
    monkeypatch.setattr("ttsdata.store.write.corpus_parts.PART_CLIPS", 8)
    folder = write_corpus(tmp_path / "corpus", 30)
    store = stored(folder, speaker_embeddings=VECTORS)
    write_decisions(folder, *DECISIONS)
    module = TTSDataModule(store, val_size=0, batch_size=4, num_workers=0)
    assert module.train_dataset.table.is_large
    assert_obeys(module.train_dataset)
    assert by_id(module.train_dataset)["c003"].speaker_embedding[0] == 1
    assert len({id for batch in module.train_dataloader() for id in batch.utterance_ids}) == 29


def test_one_named_file_serves_a_mix(tmp_path):
    first, second = (write_corpus(tmp_path / name, 4) for name in "ab")
    lines = [(f"{name}/{id}", what) for name in "xy" for id, what in DECISIONS]
    file = write_decisions(tmp_path, *lines, ("y/c000", "drop"), name="mine.jsonl")
    with pytest.warns(TTSDataWarning, match=r"3 clip\(s\) dropped and 4 corrected.*ignores it.$"):
        dataset = TTSDataset(Mix({"x": first, "y": stored(second)}), decisions=file)
    assert_obeys(dataset, "x/")
    assert sorted(by_id(dataset)) == ["x/c000", "x/c002", "x/c003", "y/c002", "y/c003"]


def test_a_corrected_text_computes_again_what_follows_it_and_no_audio(corpus_folder):
    store = stored(corpus_folder, extract={"ids": Ids()})
    write_decisions(corpus_folder, *DECISIONS)
    with pytest.warns(TTSDataWarning, match="left out, first 'c002'"):
        assert "c002" not in by_id(TTSDataset(store))
    extractor = Ids()
    module = TTSDataModule(store, extract={"ids": extractor}, val_size=0, num_workers=0)
    (batch,) = module.train_dataloader()
    assert extractor._seen == ["a new text"]
    assert len(batch.utterance_ids) == 11
    assert (batch.extras["ids"] == batch["input_ids"])[batch["attention_mask"].bool()].all()
    extractor = Ids()
    assert stored(corpus_folder, extract={"ids": extractor}).computed == 0
    assert extractor._seen == ["a new text"]


def test_a_store_refuses_a_new_speaker_for_whom_it_has_no_vector(corpus_folder):
    store = stored(corpus_folder, speaker_embeddings=VECTORS)
    write_decisions(corpus_folder, ("c000", {"speaker": "linda"}))
    with pytest.raises(DataError, match="'linda'"):
        TTSDataset(store)
    dataset = TTSDataset(store, speaker_embeddings=VECTORS | {"linda": np.full(512, 7.0)})
    assert dataset[0].speaker_embedding[0] == 7


@pytest.mark.parametrize("how", ["keep", "delete"])
def test_a_store_says_how_to_bring_back_what_was_dropped_before_it(corpus_folder, how):
    file = write_decisions(corpus_folder, ("c001", "drop"))
    store = stored(corpus_folder)
    write_decisions(corpus_folder, ("c001", "keep"))
    if how == "delete":
        file.unlink()
    with pytest.warns(TTSDataWarning, match="run `ttsdata prepare"):
        assert len(TTSDataset(store)) == 11
    again = stored(corpus_folder)
    assert (len(again), again.computed) == (12, 1)


def test_a_corpus_that_has_obeyed_cannot_be_asked_not_to(corpus_folder):
    write_decisions(corpus_folder, *DECISIONS)
    with pytest.raises(UsageError, match="too late"):
        TTSDataset(read_corpus(corpus_folder), decisions=False)


def test_check_and_export_obey(corpus_folder, tmp_path):
    store = stored(corpus_folder)
    write_decisions(corpus_folder, *DECISIONS)
    reports = [check_corpus(source, num_workers=0).clips for source in (corpus_folder, store)]
    for name in ("id", "speaker", "seconds"):
        assert reports[0][name] == reports[1][name]
    assert len(reports[0]) == 11
    assert len(check_corpus(store, num_workers=0, decisions=False).clips) == 12
    for name, flags, clips in [("a", [], 11), ("b", ["--no-decisions"], 12)]:
        assert main(["export", str(corpus_folder), str(tmp_path / name), "--to=jsonl", *flags]) == 0
        assert len(read_corpus(tmp_path / name)) == clips


@pytest.mark.parametrize("moved", ["the corpus", "both"])
def test_a_store_names_the_new_decisions_of_a_corpus_that_has_moved(tmp_path, moved):
    (tmp_path / "old").mkdir()
    folder = write_corpus(tmp_path / "old" / "corpus", 6)
    write_decisions(folder, ("c005", {"text": "held already"}))
    store = stored(folder).path
    if moved == "both":
        project = folder.parent.rename(tmp_path / "new")
        folder = project / "corpus"
        store = project / "store"
    else:
        folder = folder.rename(folder.with_name("renamed"))
    with quiet():
        TTSDataset(store)
    file = write_decisions(folder, ("c001", "drop"))
    with pytest.raises(UsageError, match=f"does not obey {file}"):
        TTSDataset(store)
    assert len(TTSDataset(store, decisions=False)) == 6
    assert len(TTSDataset(store, decisions=file)) == 5
    stored(folder)
    write_decisions(folder, ("c002", "drop"))
    assert len(TTSDataset(store)) == 4


def test_another_corpus_with_the_same_ids_is_not_taken_for_the_moved_one(tmp_path):
    store = stored(write_corpus(tmp_path / "corpus", 6)).path
    (tmp_path / "corpus").rename(tmp_path / "renamed")
    write_decisions(write_corpus(tmp_path / "other", 6, seconds=(1, 2)), ("c001", "drop"))
    assert len(TTSDataset(store)) == 6


def test_a_copy_has_the_store_s_own_decisions_or_says_that_it_lacks_them(corpus_folder, tmp_path):
    store = stored(corpus_folder)
    write_decisions(store.path, *DECISIONS)
    copy = copy_store(store, tmp_path / "copy")
    assert_obeys(TTSDataset(copy))
    write_decisions(copy.path, ("c004", "drop"))
    with pytest.warns(TTSDataWarning, match="stays as it is"):
        assert len(TTSDataset(copy_store(store, copy.path))) == 10
    with pytest.warns(TTSDataWarning, match="lacks the decisions"):
        copy_store(store, f"memory://{tmp_path.name}")
