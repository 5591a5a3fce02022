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


def cues_of(folder, texts):
    """What is read of cues that last a second each."""
    cues = (f"00:{n:06.3f} --> 00:{n + 1:06.3f}\n{t}\n\n" for n, t in enumerate(texts))
    found = read_cues(put(folder / "a.vtt", "WEBVTT\n\n" + "".join(cues)))
    return [(cue.start, cue.end, cue.text) for cue in found]


@pytest.mark.parametrize(
    "shown",
    [
        ["Go", "Go on", "Go on\nand", "Go on\nand on"],
        ["Go", "Go on", "and", "and on"],
        ["<u>Go</u> on", "Go <u>on</u>", "<u>and</u> on", "and on"],
        ['<font color="red">Go</font> on', "Go <b>on</b>", "and on", "and <c.lit>on</c>"],
    ],
)
def test_rolling_growing_and_highlighted_captions_give_each_word_once(tmp_path, shown):
    assert cues_of(tmp_path, shown) == [(0, 2, "Go on"), (2, 4, "and on")]


def test_a_line_that_rolls_up_is_said_when_it_first_shows(tmp_path):
    shown = [" \nGo on", "Go on\n ", "Go on\nyes", "yes\nyes", "yes\n "]
    assert cues_of(tmp_path, shown) == [(0, 1, "Go on"), (2, 3, "yes"), (3, 4, "yes")]


@pytest.mark.parametrize("shown", [["No.", "No."], ["<u>No.</u>"] * 2, ["<i>No.</i>", "No."]])
def test_what_is_said_twice_stays_twice(tmp_path, shown):
    assert cues_of(tmp_path, shown) == [(0, 1, "No."), (1, 2, "No.")]


def test_only_an_empty_line_ends_a_webvtt_cue(tmp_path):
    assert cues_of(tmp_path, ["One\n \ntwo.\n\nStray block"]) == [(0, 1, "One two.")]


def spoken(path, texts):
    corpus = read_corpus(write(path, [(n * 1000, n * 1000 + 900, t) for n, t in enumerate(texts)]))
    return [(clip.speaker, clip.text) for clip in corpus], [p.message for p in corpus.problems]


def test_a_films_label_holds_for_its_sentence_and_two_voices_are_a_problem(tmp_path):
    texts = ["(sighs) We left (all of us).", "ANNA: It was", "late.", "Was it?", "- Yes.\\N- No."]
    texts += ["- (gasps)\\N- Who?", "BEN: Go.\\NMAN 1: Why?", "Note: it rains."]
    clips, problems = spoken(tmp_path / "a.srt", texts)
    assert clips == [
        (None, "We left (all of us)."),
        ("ANNA", "It was"),
        ("ANNA", "late."),
        (None, "Was it?"),
        (None, "Who?"),
        (None, "Note: it rains."),
    ]
    assert ["several voices" in problem for problem in problems] == [True, True]


def test_a_talks_label_holds_until_the_next(tmp_path):
    clips, _ = spoken(tmp_path / "a.srt", ["HOST: One.", "Two.", "TOM: Three,", "TOM: four."])
    assert [speaker for speaker, _ in clips] == ["HOST", "HOST", "TOM", "TOM"]


def test_a_numbered_speaker_is_another_person_in_each_recording(tmp_path):
    for name in ("a.srt", "b.en.sdh.srt"):
        write(tmp_path / name, [(0, 900, "[SPEAKER_00]: Hi."), (1000, 2000, "ANNA: Ho.")])
    speakers = [clip.speaker for clip in read_corpus(tmp_path)]
    assert speakers == ["a/SPEAKER_00", "ANNA", "b/SPEAKER_00", "ANNA"]


def test_audacitys_labels_are_cues(tmp_path):
    Sample("", "", "", NOISE).save(tmp_path / "a.wav")
    put(tmp_path / "a.txt", "0,500000\t2,000000\tOne two.\n\\\t80.0\t900.0\n3.0\t4.25\tThree.\n")
    found = [(clip.audio.start, clip.duration, clip.text) for clip in read_corpus(tmp_path)]
    assert found == [(0.5, 1.5, "One two."), (3, 1.25, "Three.")]
    put(tmp_path / "a.txt", "0.5\t\tOne two.\n3.0\t4.25\tThree.\n")
    with pytest.raises(CorpusError, match="line 1"):
        read_corpus(tmp_path)


def test_a_meetings_names_are_labels_in_any_shape(tmp_path):
    names = ["john smith", "Anna Lee", "john smith", "jsmith42", "iPhone (2)", "Anna Lee | Acme"]
    clips, _ = spoken(tmp_path / "a.srt", [f"{name}: Hello there." for name in names])
    assert clips == [(name, "Hello there.") for name in names]


def test_a_cue_that_lacks_words_that_are_said_is_a_problem(tmp_path):
    texts = ["We went to [inaudible] today.", "I said [speaking French] so.", "You [ __ ] fool."]
    clips, problems = spoken(tmp_path / "a.srt", [*texts, "[speaking softly] Go.", "[inaudible]"])
    assert clips == [(None, "Go.")]
    assert ["Write them out" in problem for problem in problems] == [True] * 3


def test_notes_and_songs_are_not_said_in_any_style_or_over_two_cues(tmp_path):
    shown = ["[door creaks and", "slams shut] Who?", "♪ Oh my darling", "you are lost ♪"]
    shown += ["# la la #", "¶ la la ¶", "DOOR SLAMS", "GO AWAY", "One.\nWEBVTT\nX-TIMESTAMP-MAP=1"]
    assert [text for _, _, text in cues_of(tmp_path, shown)] == ["Who?", "GO AWAY", "One."]


def test_words_after_a_voice_has_ended_are_not_its_own(tmp_path):
    path = put(tmp_path / "a.vtt", "WEBVTT\n\n00:01.0 --> 00:02.0\n<v Ann>One.</v> Two.\n")
    assert [turn[:2] for turn in read_cues(path)[0].turns] == [("Ann", "One."), (None, "Two.")]


def test_subtitles_with_their_translation_are_refused(tmp_path):
    with pytest.raises(CorpusError, match="translation"):
        cues_of(tmp_path, ["你好，朋友。\nHello, my friend.", "再见。\nSee you."])


def test_one_line_that_is_said_again_does_not_make_a_short_file_roll(tmp_path):
    shown = ["Repeat after me.\nGood day.", "Good day.\nVery good.", "Now the next."]
    assert cues_of(tmp_path, shown)[1] == (1, 2, "Good day. Very good.")
