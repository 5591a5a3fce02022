import numpy as np
import pysubs2
import pytest

from tests.corpus.writers import Sample, ids, kinds, put, samples_of
from ttsdata.corpus import read_corpus
from ttsdata.corpus.subtitles import read_cues
from ttsdata.errors import CorpusError, TTSDataWarning

NOISE = np.random.default_rng(0).integers(-9999, 9999, 80_000, np.int16)
CUES = [(0, 1500, "One, two."), (1500, 4250, "Café\\N{\\i1}au lait{\\i0}."), (5000, 9000, "Three.")]


def write(path, cues=CUES):
    Sample("", "", "", NOISE).save(path.with_name(path.name.partition(".")[0] + ".flac"))
    subtitles = pysubs2.SSAFile()
    subtitles.events = [pysubs2.SSAEvent(start, end, text=text) for start, end, text in cues]
    subtitles.save(str(path))
    return path


@pytest.mark.parametrize("name", ["talk.srt", "talk.vtt", "talk.fr.vtt"])
def test_each_cue_is_a_slice_of_the_recording_beside_it(tmp_path, name):
    for path in (write(tmp_path / name), tmp_path, tmp_path / "talk.flac"):
        corpus = read_corpus(path)
        assert [clip.text for clip in corpus] == ["One, two.", "Café au lait.", "Three."]
        assert ids(corpus) == ["talk", "talk-00001500", "talk-00005000"]
        assert corpus[0].language == ("fr" if "fr" in name else None)
        for clip, (start, end, _) in zip(corpus, CUES, strict=True):
            assert np.array_equal(samples_of(clip), NOISE[8 * start : 8 * end])


def test_names_notes_and_markup_are_not_text_and_a_number_is(tmp_path):
    lines = ["WEBVTT", "", "intro", "00:01.5 --> 00:02.000 align:start", "<v Ann>Tom &amp; I"]
    lines += ["<00:01.800><c>left</c> in", "1984", "", "NOTE by", "an editor", "", "part two"]
    lines += ["1:00:02.000 --> 1:00:03.000", "", "3", "1:00:03.000 --> 1:00:04.000", "42"]
    cues = read_cues(put(tmp_path / "a.vtt", "\ufeff" + "\r\n".join(lines)))
    assert [(c.start, c.end, c.text, c.line, c.speakers) for c in cues] == [
        (1.5, 2, "Tom & I left in 1984", 4, ("Ann",)),
        (3603, 3604, "42", 16, ()),
    ]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("1\n00:00:01,000 --> soon\nHi.\n", "line 2"),
        ("Only words.\n", "no cues"),
        ("1\n00:00:01,000 --> 00:00:02,000\nCafé\n".encode("cp1252"), "line 3.*encoding="),
    ],
)
def test_a_file_that_cannot_be_read_says_where(tmp_path, content, words):
    with pytest.raises(CorpusError, match=words):
        read_cues(put(tmp_path / "a.srt", content))


def test_cues_that_overlap_or_pass_the_end_are_problems_that_say_so(tmp_path):
    times = [(0, 3000), (500, 1000), (2000, 3500), (4000, 5001), (5000, 6000), (9000, 12_000)]
    corpus = read_corpus(write(tmp_path / "a.srt", [(*span, "Hi.") for span in times]))
    assert [clip.audio.start for clip in corpus] == [4, 5]
    assert ["overlaps" in problem.message for problem in corpus.problems] == [True] * 3 + [False]
    assert "past the end of the recording, which has 10.00 s" in corpus.problems[3].message


def test_what_is_not_spoken_is_not_trained_on(tmp_path):
    cues = [(0, 3000, "[Music]"), (1000, 2000, "[laughs] Yes."), (4000, 5000, "♪ La la ♪")]
    corpus = read_corpus(write(tmp_path / "a.srt", cues))
    assert ([clip.text for clip in corpus], corpus.problems) == (["Yes."], [])


def test_a_translation_is_never_taken_for_what_is_said(tmp_path):
    for code, text in {"de": "Ja.", "en": "Yes."}.items():
        write(tmp_path / f"a.{code}.srt", [(0, 1000, text)])
    put(tmp_path / "b.wav", b"")
    with pytest.raises(CorpusError, match="language="):
        read_corpus(tmp_path)
    corpus = read_corpus(tmp_path, language="de-AT")
    assert ([clip.text for clip in corpus], kinds(corpus)) == (["Ja."], [("b", "empty_text")])


def test_a_transcript_wins_over_subtitles_and_says_so(tmp_path):
    put(write(tmp_path / "a.srt").with_suffix(".txt"), "All of it.")
    with pytest.warns(TTSDataWarning, match="format=subtitles"):
        assert len(read_corpus(tmp_path)) == 1
    assert len(read_corpus(tmp_path, format="subtitles")) == 3
