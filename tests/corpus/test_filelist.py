import pytest

from tests.corpus.writers import ids, kinds, put
from ttsdata.corpus import read_corpus
from ttsdata.errors import CorpusError, UsageError


def read(tmp_path, lines, **options):
    put(tmp_path / "metadata.csv", lines)
    return read_corpus(tmp_path, require_audio=False, **options)


def said(corpus):
    return [(u.text, u.speaker) for u in corpus]


def test_home_made_ljspeech_rows_are_read_and_the_third_column_wins(tmp_path):
    for id in "abcd":
        put(tmp_path / f"wavs/{id}.wav", b"")
    lines = [
        "a|Two columns.",
        "b|Empty third.|",
        "c.wav|In 1984.|In nineteen eighty-four.",
        "d||Four.",
    ]
    corpus = read_corpus(put(tmp_path / "metadata.csv", lines))
    assert ids(corpus) == ["a", "b", "c", "d"]
    texts = ["Two columns.", "Empty third.", "In nineteen eighty-four.", "Four."]
    assert said(corpus) == [(text, None) for text in texts]


@pytest.mark.parametrize("speaker_first", [True, False])
@pytest.mark.parametrize(
    "rows",
    [
        [("hello there", "alice"), ("good morning", "bob")],
        [("It rained all day.", "Mary Ann Smith"), ("Yes.", "John Doe")],
        [("Please call Stella.", "p225"), ("Please call Stella.", "p226")],
        [("今天天气很好", "小明"), ("我们去公园散步", "小红")],
        [("ðə kˈæt sˈæt", "0")],
        [(f"this is sentence {n}", "the old man") for n in range(4)],
    ],
)
def test_speaker_names_are_never_taken_for_text(tmp_path, rows, speaker_first):
    lines = [f"{n}|" + "|".join(row[::-1] if speaker_first else row) for n, row in enumerate(rows)]
    assert said(read(tmp_path, lines)) == rows


def test_columns_that_could_mean_two_things_are_refused_with_both_readings(tmp_path):
    lines = ["a|zero|george", "b|one|theo"]
    with pytest.raises(CorpusError) as refusal:
        read(tmp_path, lines)
    assert "columns=audio,speaker,text if the text is 'george'" in str(refusal.value)
    assert "columns=audio,text,speaker if the text is 'zero'" in str(refusal.value)
    for columns in ("audio,text,speaker", ["id", "text", "speaker"]):
        assert said(read(tmp_path, lines, columns=columns)) == [("zero", "george"), ("one", "theo")]


def test_a_header_without_a_text_column_does_not_make_speakers_the_text(tmp_path):
    with pytest.raises(CorpusError, match="no column is known to hold the text"):
        read(tmp_path, ["audio_file|speaker_name", "a.wav|ann"])


def test_roles_that_are_given_win_over_the_contents(tmp_path):
    lines = ["a.wav|ann|EN|Hello there."]
    assert said(read(tmp_path, lines, columns="path,_,speaker,text")) == [("Hello there.", "EN")]


@pytest.mark.parametrize("columns", ["audio,colour", "audio,speaker", "audio,text,text", 7])
def test_columns_without_sense_are_a_wrong_call(tmp_path, columns):
    with pytest.raises(UsageError, match="columns"):
        read(tmp_path, ["a|b"], columns=columns)


@pytest.mark.parametrize(
    "row", ["{}|Fine words.", "{}|Fine words.|Fine words.", "{}|7|Fine words."]
)
def test_a_bar_in_the_text_is_reported_and_does_not_cut_it(tmp_path, row):
    lines = [row.format(id) for id in "abc"]
    lines[1] += "|and the rest"
    corpus = read(tmp_path, lines)
    assert (ids(corpus), kinds(corpus)) == (["a", "c"], [("b", "malformed_row")])


def test_a_row_that_lacks_its_text_does_not_pass_its_speaker_off_as_text(tmp_path):
    corpus = read(tmp_path, ["a|ann|Fine words.", "b|bob", "c|ann|", "d|bob|More words."])
    assert kinds(corpus) == [("b", "malformed_row"), ("c", "empty_text")]


def test_quoting_by_a_csv_writer_is_undone_and_that_of_speech_is_kept(tmp_path):
    lines = ["audio_file|text", 'a|"Say ""no"" now."', 'b|"Either|or"', 'c|"Stop!"', 'd|"Open']
    assert [u.text for u in read(tmp_path, lines)] == [
        'Say "no" now.',
        "Either|or",
        '"Stop!"',
        '"Open',
    ]


def test_audio_root_replaces_a_placeholder(tmp_path):
    clip = put(tmp_path / "LJ/wavs/a.wav", b"")
    filelist = put(tmp_path / "vits/filelists/train.txt", ["DUMMY1/a.wav|Hello."])
    (problem,) = read_corpus(filelist).problems
    assert "DUMMY1/a.wav" in problem.message
    assert "audio_root=" in problem.message
    for root in (clip.parent, clip.parent.parent):
        assert [(u.id, u.audio.path) for u in read_corpus(filelist, audio_root=root)] == [
            ("a", str(clip))
        ]


@pytest.mark.parametrize("row", ["{}|{}|", "{}||{}"])
def test_where_one_column_is_always_empty_the_other_is_text_only_if_it_looks_so(tmp_path, row):
    lines = [row.format("a", "ann"), row.format("b", "bob")]
    with pytest.raises(CorpusError, match="the text is missing"):
        read(tmp_path, lines)
    assert said(read(tmp_path, lines, format="ljspeech")) == [("ann", None), ("bob", None)]
    assert said(read(tmp_path, [row.format("a", "Fine words.")])) == [("Fine words.", None)]


def test_a_name_that_looks_like_a_sentence_is_no_normalised_text(tmp_path):
    lines = ["a|Hello there.|Dr. Ann Lee Jr.", "b|How are you today?|Dr. Ann Lee Jr."]
    with pytest.raises(CorpusError, match="more than one way"):
        read(tmp_path, lines)


@pytest.mark.parametrize("header", [[], ["id|text"]])
def test_rows_that_a_spreadsheet_quoted_whole_are_read(tmp_path, header):
    lines = [*header, '"a|Well, yes."', '"b|Say ""no"", then."', 'c|"Stop!"']
    corpus = read(tmp_path, lines)
    assert ids(corpus) == ["a", "b", "c"]
    assert [u.text for u in corpus] == ["Well, yes.", 'Say "no", then.', '"Stop!"']
