"""Other columns of a source: kept, typed, selected by, and exported."""

import csv
import json
import pickle

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from tests.corpus.writers import ids, kinds, put, put_tar, samples_of, synthetic
from ttsdata.corpus import Corpus, as_corpus, read_corpus
from ttsdata.errors import TTSDataWarning, UsageError
from ttsdata.export import export_corpus

EXTRAS = [
    {"emotion": "glad", "take": 1, "snr": 20, "clean": True, "beats": [1, 2]},
    {"emotion": "sad", "take": 2, "snr": 12.5, "clean": False, "beats": []},
    {"emotion": "1984", "take": 3, "snr": -3, "clean": True, "beats": [3]},
]
TYPES = [pa.string(), pa.int64(), pa.float64(), pa.bool_(), pa.list_(pa.int64())]


def as_jsonl(folder, rows, **options):
    return read_corpus(put(folder / "m.jsonl", list(map(json.dumps, rows))), **options)


def as_csv(folder, rows, **options):
    with open(folder / "m.csv", "w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return read_corpus(folder / "m.csv", **options)


def as_records(folder, rows, **options):
    return Corpus.from_records(rows, **options)


def as_dataset(folder, rows, **options):
    import datasets

    return read_corpus(datasets.Dataset.from_list(rows), **options)


def as_parquet(folder, rows, **options):
    audio = {"bytes": (folder / "long.wav").read_bytes(), "path": "long.wav"}
    pq.write_table(pa.Table.from_pylist([r | {"audio": audio} for r in rows]), folder / "m.parquet")
    return read_corpus(folder / "m.parquet", **options)


def as_tar(folder, rows, **options):
    members = []
    for row in rows:
        members.append((f"{row['id']}.wav", (folder / "long.wav").read_bytes()))
        members.append((f"{row['id']}.json", json.dumps(row).encode()))
    return read_corpus(put_tar(folder / "m.tar", members), **options)


every_source = pytest.mark.parametrize(
    "read", [as_jsonl, as_csv, as_records, as_dataset, as_parquet, as_tar]
)


@pytest.fixture
def rows(tmp_path):
    audio = str(synthetic()[5].save(tmp_path / "long.wav"))
    return [{"id": f"c{n}", "audio": audio, "text": "Hi."} | x for n, x in enumerate(EXTRAS)]


@every_source
def test_a_row_means_the_same_in_every_source(tmp_path, rows, read):
    for n, row in enumerate(rows):
        row |= {"offset": n / 8, "duration": 0.25, "language": "JP", "speaker": 7}
    corpus = read(tmp_path, rows, keep="all")
    assert corpus.problems == []
    assert corpus.kept_columns == tuple(EXTRAS[0])
    assert [corpus.table[name].type for name in corpus.kept_columns] == TYPES
    for n, clip in enumerate(corpus):
        assert (clip.id, clip.speaker, clip.language, clip.extras) == (
            f"c{n}",
            "7",
            "ja",
            EXTRAS[n],
        )
        assert samples_of(clip).tolist() == synthetic()[5].samples[1000 * n :][:2000].tolist()


@every_source
def test_an_empty_cell_is_a_problem_only_in_a_column_that_is_named(tmp_path, rows, read):
    rows[1]["take"] = None
    corpus = read(tmp_path, rows, keep=["take"])
    assert (ids(corpus), kinds(corpus)) == (["c0", "c2"], [("c1", "malformed_row")])
    assert "'c1', the kept column 'take' is missing" in corpus.problems[0].message
    assert read(tmp_path, rows, keep="all").table["take"].to_pylist() == [1, None, 3]


@pytest.mark.parametrize("read", [as_jsonl, as_csv, as_records, as_tar])
@pytest.mark.parametrize("odd", ["high", True, [1, "a"], [2.5], {"a": 1}])
def test_the_odd_type_out_is_the_problem_even_if_it_comes_first(tmp_path, rows, read, odd):
    rows[0]["snr"] = odd
    corpus = read(tmp_path, rows, keep=["snr"])
    assert corpus.table["snr"].to_pylist() == [12.5, -3.0]
    assert "'c0', the kept column 'snr' is" in corpus.problems[0].message


@every_source
def test_a_column_that_no_row_has_is_an_error_that_lists_the_others(tmp_path, rows, read):
    with pytest.raises(UsageError, match=r"'mood'.*beats, clean, emotion, snr, take"):
        read(tmp_path, rows, keep=["mood"])


def test_a_type_holds_for_a_whole_long_manifest(tmp_path):
    rows = [{"path": f"{n}.wav", "text": "Hi. " * 30, "x": n} for n in range(9000)]
    rows[-1]["x"] = 0.5
    corpus = as_jsonl(tmp_path, rows, keep="x", require_audio=False)
    assert corpus.table["x"].to_pylist() == [row["x"] for row in rows]


def test_codes_in_a_table_keep_their_zeros_and_names_their_case(tmp_path):
    table = put(tmp_path / "t.csv", ["path;text;Book;SNR", "a.wav;Hi.;007;2,5", "b.wav;Ho.;12;3"])
    corpus = read_corpus(table, keep="all", require_audio=False)
    assert [c.extras for c in corpus] == [{"Book": "007", "SNR": 2.5}, {"Book": "12", "SNR": 3}]
    assert read_corpus(table, keep="snr", require_audio=False).kept_columns == ("snr",)


def test_a_standard_columns_name_is_never_taken_over(tmp_path, rows):
    rows = [row | {"where": "Paris", "normalized_text": "High."} for row in rows]
    assert as_jsonl(tmp_path, rows, keep="all")[0].extras["source_where"] == "Paris"
    clip = as_jsonl(tmp_path, rows, keep="source_text")[0]
    assert (clip.text, clip.extras) == ("High.", {"source_text": "Hi."})
    with pytest.raises(UsageError, match="source_speaker"):
        as_jsonl(tmp_path, rows, keep=["speaker"])


def test_keep_works_on_a_corpus_that_has_the_columns(tmp_path, rows):
    del rows[1]["take"]
    corpus = pickle.loads(pickle.dumps(as_jsonl(tmp_path, rows, keep="all")))
    narrow, direct = as_corpus(corpus, keep=["take"]), as_jsonl(tmp_path, rows, keep=["take"])
    assert (narrow.table, narrow.problems) == (direct.table, direct.problems)
    with pytest.raises(UsageError, match="read without its column 'snr'"):
        as_corpus(direct, keep=["snr"])


def test_where_selects_clips_and_the_problems_of_rows_like_them(tmp_path, rows):
    rows += [rows[0] | {"id": "x", "text": ""}, rows[1] | {"id": "y", "text": ""}]
    corpus = as_jsonl(tmp_path, rows, keep="all")
    chosen = corpus.select(where=(pc.field("snr") > 0) & (pc.field("emotion") != "sad"))
    assert (ids(chosen), kinds(chosen)) == (["c0"], [("x", "empty_text")])
    with pytest.warns(TTSDataWarning, match="leaves out 3 clips"):
        corpus.select(where=pc.field("duration") < 5)
    for wrong in (pc.field("mood") == 1, pc.field("emotion") > 1, pc.field("snr"), "snr > 0"):
        with pytest.raises(UsageError, match="where"):
            corpus.select(where=wrong)


@pytest.mark.parametrize("to", ["jsonl", "parquet", "lhotse"])
def test_an_export_carries_kept_columns_and_gives_none_a_role(tmp_path, rows, to):
    rows = [row | {"offset": 0.25} for row in rows]
    export_corpus(as_jsonl(tmp_path, rows, keep=[*EXTRAS[0], "offset"]), tmp_path / "out", to=to)
    back = read_corpus(tmp_path / "out", keep="all")
    assert [clip.extras for clip in back] == [x | {"source_offset": 0.25} for x in EXTRAS]
    assert len(samples_of(back[0])) == 2800


def test_an_export_names_the_columns_that_it_drops(tmp_path, rows):
    export = export_corpus(as_jsonl(tmp_path, rows, keep="snr"), tmp_path / "out", to="ljspeech")
    assert "no column for the snr" in export.notes[0]
    assert "beats, clean, emotion, take" in export.notes[1]
