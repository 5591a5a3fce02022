"""A corpus that is read a part at a time."""

import json
import random

import pyarrow as pa
import pytest

from tests.corpus import writers
from tests.corpus.writers import ids, kinds, put, put_tar, synthetic
from ttsdata.corpus import hashes, read_corpus, read_in_parts
from ttsdata.corpus.finding import audio
from ttsdata.corpus.rows import collector


@pytest.fixture
def shrink(monkeypatch):
    """Call it to make a corpus of a few rows a large one."""

    def apply():
        monkeypatch.setattr(collector, "_CHUNK_ROWS", 2)
        monkeypatch.setattr(hashes, "_LEAST_RECENT", 2)
        monkeypatch.setattr(audio, "_NAMES_AS_TEXT", -1)

    return apply


def assert_same(parts, corpus, size):
    assert pa.concat_tables(part.table for part in parts).equals(corpus.table)
    assert sorted(str(p) for part in parts for p in part.problems) == sorted(
        map(str, corpus.problems)
    )
    assert {len(part) for part in parts[:-1]} <= {size}
    assert 0 < len(parts[-1]) <= size
    assert {(p.origin, p.unkept_columns) for p in parts} == {(corpus.origin, corpus.unkept_columns)}


@pytest.mark.parametrize("write", [writers.vits, writers.webdataset, writers.pairs, writers.kaldi])
def test_the_parts_are_the_corpus(tmp_path, shrink, write):
    write(tmp_path, synthetic())
    corpus = read_corpus(tmp_path)
    shrink()
    for source in (tmp_path, corpus):
        assert_same(list(read_in_parts(source, clips=4)), corpus, 4)


@pytest.mark.parametrize("seed", range(4))
def test_ids_types_and_selections_are_decided_for_the_whole(tmp_path, shrink, seed):
    choose, paths = random.Random(seed), []
    for name in ("a", "b", "a"):
        rows = [
            {
                "id": f"{choose.choice(['', '', 'b/'])}{choose.randrange(25)}",
                "path": choose.choice(["x.wav", "X.WAV", "../a/x.wav", "gone.wav"]),
                "text": "Hi.",
                "speaker": n // 10,
                "snr": choose.choice([1] * 20 + [2.5, "high", None]),
            }
            for n in range(30)
        ]
        put(tmp_path / name / "x.wav", b"")
        paths.append(put(tmp_path / name / f"{len(paths)}.jsonl", list(map(json.dumps, rows))))
    select = {"speakers": [0, 2], "exclude_ids": [rows[-1]["id"]]}
    corpus = read_corpus(paths, keep="snr")
    assert len(set(ids(corpus))) == len(corpus) == 90 - len(corpus.problems)
    shrink()
    assert_same(list(read_in_parts(paths, clips=5, keep="snr")), corpus, 5)
    parts = list(read_in_parts(paths, clips=5, keep="snr", select=select))
    assert_same(parts, corpus.select(**select), 5)


def test_a_new_id_never_repeats_one_that_a_row_has(tmp_path):
    put(tmp_path / "a/list.txt", ["x|One here.", "b/x|Two here."])
    put(tmp_path / "b/list.txt", ["x|Three here."])
    corpus = read_corpus([tmp_path / "a", tmp_path / "b"], require_audio=False)
    assert (ids(corpus), corpus.problems) == (["x", "b/x", "2/x"], [])


def test_a_code_in_the_last_row_makes_every_part_text(tmp_path, shrink):
    shrink()
    rows = ["id,text,code", *(f"{n},Hi.,{n}" for n in range(9)), "9,Hi.,007"]
    parts = read_in_parts(put(tmp_path / "t.csv", rows), clips=2, keep="code", require_audio=False)
    assert [clip.extras["code"] for part in parts for clip in part] == [*"012345678", "007"]


def test_keys_that_start_again_in_each_shard_are_numbered(tmp_path, shrink):
    shrink()
    for shard in range(3):
        put_tar(
            tmp_path / f"{shard}.tar", [(f"{k}.{e}", b"Hi.") for k in "abc" for e in ("wav", "txt")]
        )
    (corpus,) = read_in_parts(tmp_path, clips=9)
    assert (ids(corpus), kinds(corpus)) == ([k + n for n in ("", "~2", "~3") for k in "abc"], [])
