"""Every kind of source against every option: each means the same for all, or is refused by name."""

from collections import Counter

import numpy as np
import pyarrow.compute as pc
import pytest
import soundfile
import torch
from torch.utils.data import DataLoader

from tests.clips import records, voice, write_rows
from tests.store.test_parts import scale_down
from ttsdata import (
    Corpus,
    Mix,
    Reference,
    TTSCollator,
    TTSDataError,
    TTSDataModule,
    TTSDataset,
    TTSDataWarning,
    prepare,
    read_corpus,
)

# `frames` is the name of one of the index's own columns too.
ROWS = [
    {
        "id": f"c{n:03}",
        "audio_filepath": f"c{n:03}.wav",
        "text": "3 Tage",
        "language": "en",
        "speaker": f"s{n // 120}" if n % 2 else "both",
        "mood": "glad" if n % 5 == 0 else "calm",
        "frames": n,
        "duration": 0.1 + n % 3 / 10,
    }
    for n in range(240)
]
KINDS = ["path", "corpus", "store", "large store", "paths", "list", "mix", "large mix", "mix by"]


@pytest.fixture(autouse=True)
def _small_parts(monkeypatch):
    scale_down(monkeypatch)


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """The same 240 clips in nine ways. Those in two halves have the speaker s0 in one alone."""
    root = tmp_path_factory.mktemp("sources")
    halves = {"all": ROWS, "first": ROWS[:120], "second": ROWS[120:]}
    halves |= {"most": ROWS[:210], "rest": ROWS[210:]}
    for name, rows in halves.items():
        (root / name).mkdir()
        write_rows(root / name, [r | {"audio_filepath": f"../{r['id']}.wav"} for r in rows])
    for n, row in enumerate(ROWS):
        soundfile.write(root / row["audio_filepath"], voice(row["duration"], seed=n), 16_000)

    def store(name, output):
        return prepare(root / name, root / "stores" / output, keep="all", num_workers=0).path

    first = store("first", "first")
    second = read_corpus(root / "second", keep="all")
    small = store("all", "small")
    with pytest.MonkeyPatch.context() as monkeypatch:
        scale_down(monkeypatch)
        large = store("all", "large")
        most = store("most", "most")
    return {
        "path": root / "all",
        "corpus": read_corpus(root / "all", keep="all"),
        "store": small,
        "large store": large,
        "paths": [root / "first", root / "second"],
        "list": [first, second],
        "mix": Mix({"a": first, "b": root / "second"}),
        "large mix": Mix({"a": most, "b": root / "rest"}),
        "mix by": Mix.by(large, "language", temperature=1),
    }


@pytest.fixture(params=KINDS)
def source(request, sources, tmp_path_factory, monkeypatch, private_environment):
    monkeypatch.setenv("TTSDATA_CACHE", str(tmp_path_factory.getbasetemp() / "sources' cache"))
    return sources[request.param]


def own(name):
    return name.rpartition("/")[2]


def trained(source, **options):
    """Each training clip's own id, and what its batch says of it."""
    data = TTSDataModule(source, val_size=0, num_workers=0, shuffle_window=4, **options)
    found = [
        (own(id), {"text": batch.texts[row], **{k: v[row] for k, v in batch.extras.items()}})
        for batch in data.train_dataloader()
        for row, id in enumerate(batch.utterance_ids)
    ]
    assert len(dict(found)) == len(found)
    return dict(found), data


def ids_where(condition):
    return {row["id"] for row in ROWS if condition(row)}


@pytest.mark.parametrize(
    ("select", "condition"),
    [
        ({"speakers": ["s0", "both"]}, lambda row: row["speaker"] != "s1"),
        ({"exclude_ids": ["c003", "c230"]}, lambda row: row["id"] not in ("c003", "c230")),
        ({"min_duration": 0.15, "max_duration": 0.25}, lambda row: row["duration"] == 0.2),
        ({"where": pc.field("mood") == "glad"}, lambda row: row["mood"] == "glad"),
    ],
    ids=["speakers", "ids", "durations", "where"],
)
def test_select_takes_the_same_clips(source, select, condition):
    clips, data = trained(source, select=select, keep="mood")
    assert set(clips) == ids_where(condition)
    assert set(map(own, data.speakers)) == {row["speaker"] for row in ROWS if condition(row)}
    dataset = TTSDataset(source, select=select, keep="mood")
    assert {own(e.id) for batch in dataset.sampler() for e in dataset[batch]} == set(clips)


def test_select_refuses_a_speaker_that_no_source_has(source):
    with pytest.raises(TTSDataError, match="speaker 'nobody'"):
        TTSDataset(source, select={"speakers": "nobody"})


@pytest.mark.parametrize(
    ("keep", "names"),
    [("mood", {"mood"}), (["frames", "mood"], {"mood", "frames"}), (["all"], {"mood", "frames"})],
)
def test_keep_gives_the_named_columns_and_no_others(source, keep, names):
    clips, _ = trained(source, keep=keep)
    for row in ROWS:
        assert clips[row["id"]] == {"text": "three Tage", **{name: row[name] for name in names}}


def test_keep_refuses_a_column_that_is_not_there(source):
    with pytest.raises(TTSDataError, match="'colour'"):
        TTSDataset(source, keep="colour")


def test_a_kept_column_is_not_shadowed_by_one_of_ours(source):
    dataset = TTSDataset(source, keep="frames")
    numbers = [int(own(id)[1:]) for id in dataset.column("id").to_pylist()]
    assert dataset.column("frames").to_pylist() == numbers
    assert dataset.frames.tolist() == [
        1 + round(ROWS[n]["duration"] * 16_000) // 256 for n in numbers
    ]


def test_language_wins_over_each_clips_own(source):
    clips, _ = trained(source, language="de")
    assert {clip["text"] for clip in clips.values()} == {"drei Tage"}
    assert TTSCollator()(TTSDataset(source, language="de")[[0, 239]]).texts == ["drei Tage"] * 2


def test_a_shuffling_loader_gives_every_clip_once(source):
    loader = DataLoader(TTSDataset(source), 60, shuffle=True, collate_fn=TTSCollator())
    assert sorted(own(id) for batch in loader for id in batch.utterance_ids) == sorted(
        ids_where(bool)
    )


@pytest.mark.parametrize("kind", ["path", "corpus", "store", "large store", "list"])
def test_a_shuffling_loader_is_refused_where_it_would_ignore_shares(sources, kind):
    dataset = TTSDataset(Mix.by(sources[kind], "speaker"))
    with pytest.raises(TTSDataError, match="shuffle=True"):
        next(iter(DataLoader(dataset, 4, shuffle=True, collate_fn=list)))


@pytest.mark.parametrize("kind", ["path", "corpus", "store", "large store"])
def test_a_source_that_is_listed_twice_is_not_trained_twice(sources, kind):
    twice = [sources[kind]] * 2
    with pytest.raises(TTSDataError, match="duplicate_id"):
        TTSDataset(twice)
    with pytest.warns(TTSDataWarning, match="Skipped 240 of 480"):
        dataset = TTSDataset(twice, max_skipped=0.5)
    assert sorted(dataset.column("id").to_pylist()) == sorted(ids_where(bool))
    assert Counter(problem.kind for problem in dataset.problems) == {"duplicate_id": 240}


@pytest.mark.parametrize("kind", ["corpus", "store", "large store", "list", "mix by"])
def test_an_option_for_reading_is_refused_where_nothing_is_read(sources, kind):
    with pytest.raises(TTSDataError, match="encoding="):
        TTSDataModule(sources[kind], encoding="cp1252").setup()


def test_a_mix_takes_names_with_their_sources_too(sources):
    select = {"exclude_ids": ["a/c003", "b/c230"], "speakers": ["a/s0", "both"]}
    dataset = TTSDataset(sources["mix"], select=select)
    expected = ids_where(lambda row: row["speaker"] != "s1") - {"c003", "c230"}
    assert set(map(own, dataset.column("id").to_pylist())) == expected


def test_corpora_that_name_no_speaker_are_not_one_voice(tmp_path):
    anna, ben = (Corpus.from_records(records(3, speakers=0, seed=n, name="ab"[n])) for n in (0, 1))
    dataset = TTSDataset(
        [prepare(anna, tmp_path / "anna"), ben], transforms=[Reference(columns=["id"])]
    )
    assert dataset.speakers == ["2", "anna"]
    assert all(example.extras["reference_id"][0] == example.id[0] for example in dataset[:])


def test_a_datasets_column_of_speaker_vectors_is_used():
    datasets = pytest.importorskip("datasets")
    vectors = np.random.default_rng(0).random((2, 512), np.float32)
    audio = [{"array": voice(0.3, seed=n), "sampling_rate": 16_000} for n in range(2)]
    columns = {"audio": audio, "text": ["Go."] * 2, "speaker_embeddings": vectors.tolist()}
    clips = datasets.Dataset.from_dict(columns | {"mood": ["glad", "calm"]})
    for source, keep in [(clips, None), (clips, "mood"), (Mix.by(clips, "mood"), None)]:
        found = [example.speaker_embedding for example in TTSDataset(source, keep=keep)[:]]
        assert torch.equal(torch.stack(found), torch.tensor(vectors))


def test_a_large_store_leaves_out_unsayable_texts_beyond_its_sample(tmp_path):
    rows = records(210, seconds=(0.1, 0.12))
    for row in rows[::30]:
        row["text"] = "far too many words " * 9
    dataset = TTSDataset(prepare(Corpus.from_records(rows), tmp_path, num_workers=0), max_skipped=1)
    with pytest.warns(TTSDataWarning, match="too_much_text"):
        texts = [e.text for batch in dataset.sampler(batch_size=16) for e in dataset[batch]]
    assert len(texts) == 203
    assert sorted(problem.id for problem in dataset.problems) == [row["id"] for row in rows[::30]]
    in_order = {"batch_sampler": dataset.sampler(batch_size=16, shuffle=False)}
    for options in ({"batch_size": 16, "shuffle": True}, in_order):
        loader = DataLoader(dataset, collate_fn=list, **options)
        assert sorted(e.text for batch in loader for e in batch) == sorted(texts)


def test_a_subset_keeps_its_clips_when_the_indices_are_shuffled_later(sources):
    order = np.arange(240)
    subset = TTSDataset(sources["store"]).subset(order[:2])
    np.random.default_rng(0).shuffle(order)
    assert [example.id for example in subset[:]] == ["c000", "c001"]


def test_a_mask_gives_its_clips_through_transforms(sources):
    dataset = TTSDataset(sources["store"], transforms=[lambda example, rng: example])
    assert [example.id for example in dataset[np.arange(240) > 237]] == ["c238", "c239"]


def test_only_the_selected_speakers_need_a_vector(source):
    values = {"s0": 1.0, "both": 2.0}
    vectors = {name: np.full(512, value) for name, value in values.items()}
    dataset = TTSDataset(source, select={"speakers": list(values)}, speaker_embeddings=vectors)
    found = {own(example.id): example.speaker_embedding[0].item() for example in dataset[:]}
    assert found == {row["id"]: values[row["speaker"]] for row in ROWS if row["speaker"] != "s1"}


def test_an_id_that_begins_with_a_slash_can_be_excluded():
    rows = [row | {"id": f"/data/{n}"} for n, row in enumerate(records(2))]
    dataset = TTSDataset(Corpus.from_records(rows), select={"exclude_ids": ["/data/0"]})
    assert dataset.column("id").to_pylist() == ["/data/1"]


@pytest.mark.parametrize("odd", [[1, None], [1, 0.5]])
def test_a_kept_number_has_one_type_whichever_source_a_batch_is_from(odd):
    def corpus(name, scores):
        rows = records(2, name=name, seed=ord(name))
        rows = [row | {"score": score} for row, score in zip(rows, scores, strict=True)]
        return Corpus.from_records(rows, keep="all")

    dataset = TTSDataset([corpus("a", odd), corpus("b", [3, 4])])
    scores = [TTSCollator()(dataset[[index]]).extras["score"] for index in range(4)]
    assert {score.dtype for score in scores} == {torch.float32}
    np.testing.assert_array_equal(torch.cat(scores), np.array([*odd, 3, 4], float))


@pytest.fixture
def namesakes(tmp_path):
    """Two corpora without speakers, whose clips have the same ids, as paths and as others."""
    for seed, name in enumerate(("anna", "ben")):
        (tmp_path / name).mkdir()
        write_rows(tmp_path / name, [{"audio": f"c{n}.wav", "text": name} for n in range(3)])
        for n in range(3):
            soundfile.write(tmp_path / name / f"c{n}.wav", voice(0.2, seed=9 * seed + n), 16_000)
    paths = [tmp_path / "anna", tmp_path / "ben"]
    return paths, [prepare(path, tmp_path / "stores" / path.name).path for path in paths]


@pytest.mark.parametrize(
    ("select", "ids"),
    [
        ({"exclude_ids": ["c0"]}, ["c1", "c2", "ben/c0", "ben/c1", "ben/c2"]),
        ({"exclude_ids": ["ben/c0", "c2"]}, ["c0", "c1", "ben/c1", "ben/c2"]),
        ({"speakers": ["ben"]}, ["ben/c0", "ben/c1", "ben/c2"]),
        ({"speakers": "anna", "exclude_ids": "c1"}, ["c0", "c2"]),
    ],
)
def test_a_list_is_selected_by_the_names_that_its_dataset_shows(namesakes, select, ids):
    paths, stores = namesakes
    for listed in (paths, stores, [paths[0], stores[1]], [stores[0], paths[1]]):
        assert [example.id for example in TTSDataset(listed, select=select)] == ids
        mixed = TTSDataset(Mix({"all": listed}), select=select)
        assert [example.id for example in mixed] == [f"all/{id}" for id in ids]


def test_an_excluded_clip_does_not_come_back_from_a_second_copy(namesakes):
    paths, stores = namesakes
    with pytest.warns(TTSDataWarning, match="repeats this clip"):
        dataset = TTSDataset([stores[0], paths[0]], select={"exclude_ids": ["c0"]}, max_skipped=1)
    assert [example.id for example in dataset] == ["c1", "c2"]


def test_a_mix_is_selected_by_an_iterator_and_by_a_sources_name(namesakes):
    mix = Mix(dict(zip("ab", namesakes[1], strict=True)))
    dataset = TTSDataset(mix, select={"exclude_ids": iter(["a/c0", "b/c1", "c2"])})
    assert [example.id for example in dataset] == ["a/c1", "b/c0"]
    with pytest.raises(TTSDataError, match="where= sees each source's own"):
        TTSDataset(mix, select={"where": pc.field("speaker") != "a/george"})


def test_an_id_may_begin_with_its_sources_name():
    rows = [row | {"id": f"en/{n}"} for n, row in enumerate(records(3))]
    mix = Mix({"en": Corpus.from_records(rows)})
    dataset = TTSDataset(mix, select={"exclude_ids": ["en/0", "en/en/1"]})
    assert [example.id for example in dataset] == ["en/en/2"]


def test_a_mix_by_language_keeps_its_groups_when_one_language_reads_all():
    rows = [row | {"language": "en-US" if n else "en-GB"} for n, row in enumerate(records(6))]
    dataset = TTSDataset(Mix.by(Corpus.from_records(rows), "language"), language="en")
    assert [(e.source, e.language) for e in dataset[:2]] == [("en-GB", "en"), ("en-US", "en")]


def test_loaders_that_ask_for_single_clips_do_not_ignore_shares_either(namesakes):
    dataset = TTSDataset(Mix(dict(zip("ab", namesakes[1], strict=True)), weights={"a": 9, "b": 1}))
    assert dataset[0].id == "a/c0"
    for loader in (DataLoader(dataset + dataset), DataLoader(dataset, batch_size=None)):
        with pytest.raises(TTSDataError, match="whatever the Mix's shares"):
            next(iter(loader))
