import json
import subprocess
import sys

import numpy as np
import pytest

from tests.corpus import writers
from tests.corpus.writers import ids, kinds, put, samples_of, synthetic
from ttsdata.corpus import Problem, as_corpus, read_corpus
from ttsdata.errors import CorpusError, PathError, UsageError


def test_skipped_rows_have_an_id_a_place_and_a_reason(tmp_path, capsys):
    put(tmp_path / "wavs/a.wav", b"")
    put(tmp_path / "wavs/c.wav", b"")
    corpus = read_corpus(
        put(tmp_path / "metadata.csv", ["a|One.", "b|Two.", "", "c| ", "a|Again."])
    )
    assert [u.text for u in corpus] == ["One."]
    missing = (
        f"no audio for 'b' (looked for {tmp_path}/wavs/b.wav). "
        "If the clips are elsewhere, pass audio_root=."
    )
    repeated = "the id 'a' is already used at metadata.csv, line 1."
    assert corpus.problems == [
        Problem("b", "missing_audio", "metadata.csv, line 2", missing),
        Problem("c", "empty_text", "metadata.csv, line 4", "no text for 'c'."),
        Problem("a", "duplicate_id", "metadata.csv, line 5", repeated),
    ]
    assert capsys.readouterr() == ("", "")


def test_a_corpus_without_audio_is_empty_unless_only_text_is_wanted(tmp_path):
    put(tmp_path / "metadata.csv", [f"{n}|Text {n}." for n in range(9000)])
    corpus = read_corpus(tmp_path)
    assert (len(corpus), len(corpus.problem_table)) == (0, 9000)
    corpus = read_corpus(tmp_path, require_audio=False)
    assert corpus.table["text"].to_pylist() == [f"Text {n}." for n in range(9000)]


@pytest.mark.parametrize("name", ["metadata.csv", "manifest.jsonl", "train.tsv"])
@pytest.mark.parametrize("content", ["", "\n \n"])
def test_a_manifest_without_rows_says_so(tmp_path, name, content):
    put(tmp_path / name, content)
    with pytest.raises(CorpusError, match="no rows"):
        read_corpus(tmp_path)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"path": "nowhere"}, PathError, "no corpus at 'nowhere'"),
        ({"path": []}, UsageError, "at least one"),
        ({"path": [{"text": "a"}]}, UsageError, "from_records"),
        ({"audio_root": "nowhere"}, PathError, "audio_root"),
        ({"format": "lj"}, UsageError, "ljspeech"),
        ({"format": "kaldi"}, CorpusError, "wav.scp"),
        ({"encoding": "zlib"}, UsageError, "encoding"),
        ({"subsets": "dev"}, UsageError, "no subset 'dev'"),
    ],
)
def test_a_wrong_call_says_what_to_do(tmp_path, options, error, words):
    writers.ljspeech(tmp_path, synthetic())
    with pytest.raises(error, match=words):
        read_corpus(**{"path": tmp_path} | options)


def test_a_folder_of_no_known_layout_lists_what_it_holds_and_the_formats(tmp_path):
    put(tmp_path / "takes/a.wav", b"")
    (tmp_path / "takes/loop").symlink_to(tmp_path)
    with pytest.raises(CorpusError, match=r"holds takes/.*no transcript.*arctic.*webdataset"):
        read_corpus(tmp_path)


def test_two_layouts_in_one_folder_are_refused_with_both_until_one_is_named(tmp_path):
    writers.ljspeech(tmp_path, synthetic())
    writers.jsonl(tmp_path, synthetic()[:2])
    with pytest.raises(CorpusError, match=r"manifest.json as jsonl, metadata.csv as ljspeech"):
        read_corpus(tmp_path)
    assert len(read_corpus(tmp_path, format="ljspeech")) == 6
    assert len(read_corpus(tmp_path, format="jsonl")) == 2


def test_files_that_lie_beside_a_manifest_are_not_taken_for_another(tmp_path):
    root = tmp_path / "LJSpeech-1.1"
    writers.ljspeech(root, synthetic())
    put(root / "README.txt", ["id|text", "a|b"])
    put(root / "._metadata.csv", "a|b")
    put(root / "speakers.csv", ["id,name", "1,Ann"])
    put(
        root / "dataset_info.json", json.dumps({"audio": {"id": None}, "text": {"dtype": "string"}})
    )
    writers.put_tar(root / "wavs.tar", [("wavs/c0.wav", b"x")])
    assert len(read_corpus(tmp_path)) == 6


@pytest.mark.parametrize(
    "write", [writers.ljspeech, writers.audiofolder, writers.pairs, writers.webdataset]
)
def test_subsets_in_folders_are_never_merged_unasked(tmp_path, write):
    write(tmp_path / "train", synthetic())
    write(tmp_path / "test", synthetic()[:4])
    with pytest.raises(CorpusError, match=r"test.*train.*subsets="):
        read_corpus(tmp_path)
    assert len(read_corpus(tmp_path, subsets=["test"])) == 4
    both = read_corpus(tmp_path, subsets="train,test")
    assert (len(set(ids(both))), both.problems) == (10, [])


def test_subsets_in_file_names_are_never_merged_unasked_but_shards_are(tmp_path):
    names = ["lj_train-clean-100.000", "lj_train-clean-100.001", "lj_train-clean-360", "lj_dev"]
    for n, name in enumerate(names):
        put(tmp_path / f"{name}.jsonl", json.dumps({"path": f"{n}.wav", "text": "Hi."}))
    with pytest.raises(CorpusError, match="3 subsets"):
        read_corpus(tmp_path)
    for subset, expected in {"train": "012", "train-clean-100": "01", "dev": "3"}.items():
        assert ids(read_corpus(tmp_path, subsets=subset, require_audio=False)) == list(expected)


def test_a_clip_is_not_borrowed_from_the_folder_above(tmp_path):
    writers.jsonl(tmp_path / "dev", synthetic())
    (tmp_path / "dev/wavs/c1.wav").rename(put(tmp_path / "wavs/c1.wav", b""))
    assert kinds(read_corpus(tmp_path / "dev")) == [("c1", "missing_audio")]


def test_a_list_of_paths_is_one_corpus_with_unique_ids(tmp_path):
    folders = [tmp_path / "ann", tmp_path / "bob", tmp_path / "old/bob"]
    for folder in folders:
        writers.ljspeech(folder, synthetic()[:1])
    corpus = read_corpus([*folders, folders[0]])
    assert ids(corpus) == ["c0", "bob/c0", "3/c0"]
    assert kinds(corpus) == [("c0", "duplicate_id")]


def test_a_linked_manifest_has_its_clips_beside_the_link(tmp_path):
    manifest = writers.jsonl(tmp_path / "snapshot", synthetic())
    manifest.symlink_to(manifest.rename(tmp_path / "blob"))
    assert len(read_corpus(manifest)) == 6


def test_columns_by_name_choose_the_text_and_unknown_names_ask_for_them(tmp_path):
    table = put(
        tmp_path / "t.csv", ["Take;Words;normalized;duration", "a.wav;No. 1;Number one;2,5"]
    )
    with pytest.raises(CorpusError, match=r"'take', 'words'.*columns="):
        read_corpus(table)
    (u,) = read_corpus(tmp_path, columns={"audio": "take", "text": "Words"}, require_audio=False)
    assert (u.id, u.text, u.duration) == ("a", "No. 1", 2.5)
    with pytest.raises(CorpusError, match="no column 'who'"):
        read_corpus(table, columns="audio=take,speaker=who")


def test_language_is_for_the_rows_that_name_none(tmp_path):
    table = put(tmp_path / "t.csv", ["path,text,language", "a.wav,Ja,de", "b.wav,Oui,"])
    corpus = read_corpus(table, language="fr", require_audio=False)
    assert [u.language for u in corpus] == ["de", "fr"]


def test_origin_follows_the_place_and_options_but_not_content_or_selection(tmp_path, monkeypatch):
    writers.jsonl(tmp_path, synthetic()[:3])
    before = read_corpus(tmp_path).origin
    writers.jsonl(tmp_path, synthetic())
    monkeypatch.chdir(tmp_path)
    corpus = read_corpus(".")
    assert corpus.origin == before
    selected = corpus.select(speakers="11", exclude_ids=["c0"], max_duration=1)
    assert (selected.origin, corpus.take([1]).origin) == (before, before)
    writers.jsonl(tmp_path / "other", synthetic())
    assert before not in (read_corpus("other").origin, read_corpus(".", audio_root="wavs").origin)


def test_a_dataset_is_read_in_its_own_order_without_decoding_through_it():
    import datasets

    clips = synthetic()
    dataset = writers.as_dataset(clips).select([4, 1])
    corpus = as_corpus(dataset)
    assert [(u.id, u.speaker) for u in corpus] == [("c4", "11"), ("c1", "12")]
    assert corpus[0].audio.data == clips[4].encoded("FLAC")
    assert np.array_equal(samples_of(corpus[1]), clips[1].samples)
    splits = datasets.DatasetDict(train=dataset, test=dataset.select([1]))
    with pytest.raises(CorpusError, match="subsets="):
        read_corpus(splits)
    assert ids(read_corpus(splits, subsets="test")) == ["c1"]


def test_reading_imports_neither_torch_nor_datasets(tmp_path):
    writers.ljspeech(tmp_path, synthetic())
    code = (
        "import sys, ttsdata.cli.export; assert 'pyarrow' not in sys.modules; "
        "from ttsdata.corpus import read_corpus; read_corpus(sys.argv[1]); "
        "assert not {'torch', 'datasets'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path], check=True)


@pytest.mark.parametrize(
    ("option", "value"), [("encoding", None), ("encoding", "idna"), ("language", ["de", "fr"])]
)
def test_an_option_that_cannot_work_is_a_wrong_call(tmp_path, option, value):
    with pytest.raises(UsageError, match=option):
        read_corpus(put(tmp_path / "metadata.csv", ["a|Hello there."]), **{option: value})


@pytest.mark.parametrize(
    ("lists", "speakers"),
    [
        ({"ann/a.txt": "So.", "bob/b.txt": "So."}, ["ann", "bob"]),
        ({"x/voice/a.txt": "So.", "y/voice/b.txt": "So."}, ["voice", "2"]),
        ({"ann/a.txt": "So.", "ann/b.txt": "So."}, [None, None]),
        ({"ann/train/a.txt": "So.", "ann/dev/b.txt": "So."}, [None, None]),
        ({"ann/a.txt": "So.", "bob/b.txt": "So.", "ann/c.txt": "So."}, ["ann", "bob", "ann"]),
        ({"HOST/a.txt": "So.", "bob/b.txt": "HOST: So."}, ["1", "HOST"]),
    ],
)
def test_listed_corpora_that_name_no_speaker_are_not_one_voice(tmp_path, lists, speakers):
    paths = [put(tmp_path / name, [f"{name[-5]}.wav|{text}"]) for name, text in lists.items()]
    assert [clip.speaker for clip in read_corpus(paths, require_audio=False)] == speakers
