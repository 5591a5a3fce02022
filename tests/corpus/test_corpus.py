import pickle

import numpy as np
import pytest

from tests.corpus import writers
from tests.corpus.writers import ids, kinds, put, samples_of, synthetic
from ttsdata.corpus import PROBLEM_SCHEMA, Corpus, read_corpus
from ttsdata.errors import CorpusError, TTSDataWarning, UsageError


@pytest.fixture
def corpus(tmp_path):
    """c0 to c4 last 0.1 to 0.5 s, by speakers 11 and 12 in turn. c5, by 12, has no audio."""
    writers.jsonl(tmp_path, synthetic())
    (tmp_path / "wavs/c5.wav").unlink()
    return read_corpus(tmp_path)


def test_a_corpus_is_a_sequence(corpus):
    assert [corpus[0].id, corpus[-1].id, corpus[np.int64(2)].id] == ["c0", "c4", "c2"]
    assert list(corpus) == [corpus[index] for index in range(5)]
    for index in (5, -6):
        with pytest.raises(IndexError):
            corpus[index]


def test_a_corpus_survives_pickling(corpus):
    copy = pickle.loads(pickle.dumps(corpus))
    assert (list(copy), copy.problems, copy.origin) == (
        list(corpus),
        corpus.problems,
        corpus.origin,
    )
    assert copy.problem_table.schema == PROBLEM_SCHEMA


def test_take_keeps_the_order_given(corpus):
    assert (ids(corpus.take([3, 0, -1])), ids(corpus.take([]))) == (["c3", "c0", "c4"], [])


def test_problems_of_rows_left_out_do_not_count(corpus):
    assert (ids(corpus.select(speakers=[11])), corpus.select(speakers="11").problems) == (
        ["c0", "c2", "c4"],
        [],
    )
    assert kinds(corpus.select(speakers=["12"])) == [("c5", "missing_audio")]
    with pytest.warns(TTSDataWarning, match="lacks 1, such as 'unheard of'"):
        without = corpus.select(exclude_ids={"c5", "c1", "unheard of"})
    assert (ids(without), without.problems) == (["c0", "c2", "c3", "c4"], [])


def test_clips_that_declare_no_duration_are_measured(corpus, tmp_path):
    put(tmp_path / "wavs/c2.wav", b"not audio")
    selected = corpus.select(min_duration=0.2, max_duration=0.4)
    assert ids(selected) == ["c1", "c3"]
    assert kinds(selected) == [("c5", "missing_audio"), ("c2", "unreadable_audio")]


def test_declared_durations_and_languages_select_without_opening_audio():
    rows = [(1, "de"), (2, "fr"), (3, "de"), (4, None)]
    corpus = Corpus.from_records(
        {"id": n, "audio": b"junk", "text": "a", "duration": n, "language": code}
        for n, code in rows
    )
    assert ids(corpus.select(min_duration=2, languages="de")) == ["3"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"speakers": ["11", "ann"]}, "'ann'. The corpus has: 11, 12."),
        ({"languages": ["de"]}, "names no languages"),
        ({"min_duration": 3, "max_duration": 2}, "above"),
        ({"max_duration": float("nan")}, "seconds"),
    ],
)
def test_a_selection_that_cannot_be_meant_is_a_wrong_call(corpus, options, words):
    with pytest.raises(UsageError, match=words):
        corpus.select(**options)


def test_records_take_audio_in_every_form_and_get_ids_that_ignore_their_order(tmp_path):
    clips = synthetic()[:4]
    forms = [
        clips[0].save(tmp_path / "ann/a.wav"),
        clips[1].encoded(),
        (clips[2].samples, 8000),
        {"array": clips[3].samples / 32768, "sampling_rate": 8000},
    ]
    records = [{"audio": audio, "text": "Hi."} for audio in forms]
    corpus = Corpus.from_records(records)
    for utterance, clip in zip(corpus, clips, strict=True):
        assert np.array_equal(samples_of(utterance), clip.samples)
    assert ids(Corpus.from_records(reversed(records))) == ids(corpus)[::-1]
    assert (corpus[0].id, corpus.origin) == ("ann/a", None)


def test_bad_records_are_problems_and_no_records_an_error(tmp_path):
    corpus = Corpus.from_records(
        [
            {"id": "a", "text": "No audio."},
            {"id": "b", "audio": tmp_path / "b.wav", "text": "Gone."},
            {"id": "c", "audio": b"x"},
            *[{"audio": b"x", "text": "The same audio twice."}] * 2,
        ]
    )
    assert kinds(corpus) == [("a", "malformed_row"), ("b", "missing_audio"), ("c", "empty_text")]
    assert len(set(ids(corpus))) == 2
    with pytest.raises(CorpusError, match="no records"):
        Corpus.from_records([])


def test_file_names_in_place_of_ids_to_exclude_are_refused(corpus):
    with pytest.raises(UsageError, match="such as 'c1'"):
        corpus.select(exclude_ids=["wavs/c1.wav"])
