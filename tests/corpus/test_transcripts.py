import json
import re

import numpy as np
import pytest

from tests.corpus.writers import Sample, put
from ttsdata import TextFrontend, read_corpus
from ttsdata.corpus.transcripts import read_turns
from ttsdata.errors import CorpusError

FILLER = [f"Plain sentence {letter}." for letter in "abcdefgh"]


def read(folder, texts, **cells):
    rows = ({"audio": f"c{n}.wav", "text": text, **cells} for n, text in enumerate(texts))
    manifest = put(folder / "manifest.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    return read_corpus(manifest, require_audio=False)


def said(clips):
    return [(clip.speaker, clip.text) for clip in clips]


@pytest.mark.parametrize(
    ("start", "speaker"),
    [
        ("HOST: ", "HOST"),
        ("[SPEAKER_00]: ", "SPEAKER_00"),
        ("[SPEAKER_00] ", "SPEAKER_00"),
        ("MAN 1: ", "MAN 1"),
        ("DR. WU (V.O.): ", "DR. WU"),
        ("Speaker 2: ", "Speaker 2"),
        ("Speaker 2 (00:03): ", "Speaker 2"),
        ("[S1] ", "S1"),
        ("SPEAKER_01 ", "SPEAKER_01"),
        ("Interviewer: ", "Interviewer"),
        ("- ANNA: ", "ANNA"),
        ("00:03 - ", None),
        ("<v Anna>", "Anna"),
        (">> ", None),
        (">> Anna: ", "Anna"),
        ("[laughs] HOST: ", "HOST"),
        ("Anna Lee  0:03\n", "Anna Lee"),
        ("[00:00.000 --> 00:02.000]  ", None),
        ("[0.00s -> 2.50s] ", None),
        ("1\n00:00:01,000 --> 00:00:02,000\n", None),
        ("[00:01:02] ANNA: ", "ANNA"),
        ("00:01:02 ", None),
        ("(00:03) ", None),
        ("<|0.00|>", None),
    ],
)
def test_a_label_becomes_the_speaker_and_a_time_is_not_said(tmp_path, start, speaker):
    expected = (speaker, "We left at dawn.")
    assert said(read(tmp_path, [f"{start}We left at dawn.", *FILLER]))[0] == expected
    assert said(read_turns(f"{start}We left at dawn.")) == [expected]


def test_prose_stays_as_it_is(tmp_path):
    texts = ["Note: It rains.", "Note: It is cold.", "WARNING: Do not run.", "CHAPTER 1: The Start"]
    texts += ["Question: Why?", "Answer: So.", "Question: How?", "Answer: Thus.", "Paris: A Life"]
    texts += ["12:30", "At 12:30 (or 1:15) we left.", "John 3:16", "10:30 is late.", "He said: Go."]
    texts += ["— Привет. — Он улыбнулся.", "He [Truly] left.", "他说：你好。", "他说：再见。"]
    texts += ["It is in notes.txt", "BBC: The news.", "a >> b", "- Go, - he said."]
    corpus = read(tmp_path, texts)
    assert (said(corpus), corpus.problems) == ([(None, text) for text in texts], [])


@pytest.mark.parametrize("names", [("Anna", "Ben de Vries"), ("agent", "customer"), ("Q", "A")])
def test_names_that_recur_are_labels(tmp_path, names):
    expected = list(zip(names * 4, FILLER, strict=True))
    lines = [f"{name}: {text}" for name, text in expected] + ["Note: It rains."]
    assert said(read(tmp_path, lines)) == [*expected, (None, "Note: It rains.")]
    assert said(read_turns("\n".join(lines[:-1]))) == expected


def test_a_speaker_column_wins_over_a_label_and_a_folder_does_not(tmp_path):
    assert said(read(tmp_path, ["HOST: Hello."], speaker="ann")) == [("ann", "Hello.")]
    put(tmp_path / "talk/a.wav", b"")
    put(tmp_path / "talk/a.txt", "HOST: Hello.")
    assert said(read_corpus(tmp_path / "talk")) == [("HOST", "Hello.")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("HOST: Is it so? TOM: It is.", "several speakers"),
        ("HOST: is it so TOM: It is", "several speakers"),
        ("HOST: So\nTOM: Yes", "several speakers"),
        ("Q: Why? A: Because.", "several speakers"),
        ("The file is <name> here.", "Write them out"),
        ("[S1] Is it so [S2] It is", "several speakers"),
        ("Is it so? >> It is.", "several speakers"),
        ("- Is it so? - It is.", "several speakers"),
        ("Is it so? [SPEAKER_TURN] It is.", "several speakers"),
        ("We went to [inaudible 00:01:02] today.", "Write them out"),
        ("We went to [xxx] today.", "Write them out"),
        ("We went [inaudible due to noise] today.", "Write them out"),
        ("We went (crosstalk) today.", "Write them out"),
        ("[SPEAKER_00]:", "only a label"),
        ("[00:00.000 --> 00:02.000]", "only a label"),
        ("txt/19-198-0001.txt", "names a file"),
        ("C:\\My Texts\\one.TXT", "names a file"),
    ],
)
def test_a_text_that_is_not_one_persons_speech_is_a_problem(tmp_path, text, cause):
    corpus = read(tmp_path, [text, "Fine."])
    assert said(corpus) == [(None, "Fine.")]
    assert [(problem.id, cause in problem.message) for problem in corpus.problems] == [("c0", True)]


@pytest.mark.parametrize(
    "written",
    [
        "川を見た。,カワヲミタ。",
        "川(かわ)を見(み)た。",
        "｜川《かわ》を見た。",
        "<ruby>川<rp>(</rp><rt>かわ</rt><rp>)</rp></ruby>を見た。",
    ],
)
def test_a_second_reading_is_not_part_of_the_text(tmp_path, written):
    assert read(tmp_path, [written])[0].text == "川を見た。"


def test_the_late_rows_of_a_large_manifest_are_read_like_the_first(tmp_path):
    lines = (f"c{n}|{'AB'[n % 2]}lba: This is sentence {n} of them.\n" for n in range(60_000))
    corpus = read_corpus(put(tmp_path / "metadata.csv", "".join(lines)), require_audio=False)
    assert said([corpus[0], corpus[59_999]]) == [
        ("Alba", "This is sentence 0 of them."),
        ("Blba", "This is sentence 59999 of them."),
    ]


@pytest.mark.parametrize(
    "label", ["{}  0:03\n", "[{}] 14:02:03\n", "{} (00:03):\n", "**{}:** ", "00:00:03 {}\n"]
)
def test_a_label_holds_for_its_paragraphs(label):
    parts = [("Anna Lee", "One\ntwo.\n\nThree."), ("Ben", "Four. (sighs)"), ("Anna Lee", "Five.")]
    parts += [("Ben", "Six.")]
    turns = read_turns("\n\n".join(label.format(name) + text for name, text in parts))
    assert said(turns) == [
        ("Anna Lee", "One\ntwo."),
        ("Anna Lee", "Three."),
        ("Ben", "Four."),
        *parts[2:],
    ]


def test_a_turn_knows_its_line():
    turns = read_turns("Anna  0:03\nOne\n\n\nTwo. BEN: Three.")
    assert [(turn.text, turn.line) for turn in turns] == [("One", 2), ("Two.", 5), ("Three.", 5)]


@pytest.mark.parametrize(
    ("times", "lacking"),
    [
        ({"offset": 2}, "an end"),
        ({"offset": 2, "duration": 0}, "an end"),
        ({"offset": "", "duration": ""}, "an end"),
        ({"duration": 1}, "an offset"),
    ],
)
def test_a_slice_that_lacks_a_time_does_not_take_the_next_ones_speech(tmp_path, times, lacking):
    cells = [times, {"offset": 3, "duration": 1}, {"offset": 4}, {"audio": "b.wav", "offset": 1}]
    rows = [{"id": n, "audio": "a.wav", "text": "Hi."} | own for n, own in enumerate(cells)]
    corpus = read_corpus(put(tmp_path / "m.json", json.dumps(rows)), require_audio=False)
    assert [clip.id for clip in corpus] == ["1", "2", "3"]
    assert [lacking in problem.message for problem in corpus.problems] == [True]


def test_json_that_is_one_object_is_called_so(tmp_path):
    rows = {"u0": {"wav": "a.wav", "words": "Hi."}}
    with pytest.raises(CorpusError, match="one JSON object, with keys such as 'u0'"):
        read_corpus(put(tmp_path / "train.json", json.dumps(rows, indent=2)))


def test_ljspeech_and_arctic_have_no_markup(tmp_path, reference):
    lines = (reference / "ljspeech-text/metadata.csv").read_text("utf-8").splitlines()
    prompts = re.findall(r'"(.*?) *"', (reference / "arctic/cmuarctic.data").read_text())
    assert (len(lines), len(prompts)) == (6148, 1132)
    for texts in (*([line.split("|")[n].strip() for line in lines] for n in (1, 2)), prompts):
        assert said(read(tmp_path, texts)) == [(None, text) for text in texts]
        assert TextFrontend("byte").read(texts).texts.to_pylist() == texts


@pytest.mark.parametrize(
    "texts",
    [
        ["OPEC: A history.", *FILLER],
        ["OPEC: A history.", "UNICEF: Its work.", "WARNING: hot surface.", "NOTE: So.", *FILLER],
        ["He wrote a book. OPEC: A history.", *FILLER],
        [*(f"Star Trek: {text}" for text in FILLER), "That is all."],
    ],
)
def test_a_lone_word_in_capitals_and_a_title_are_said(tmp_path, texts):
    assert said(read(tmp_path, texts)) == [(None, text) for text in texts]
    assert said(read_turns("\n".join(texts))) == [(None, "\n".join(texts))]


@pytest.mark.parametrize(
    "turns",
    [
        [("HOST", "Is it?"), ("TOM", "so."), ("ANNA", "I.")],
        [("TOM", "so."), ("TOM", "I.")],
        [("Host", "Is it?"), ("Host", "and then?")],
    ],
)
def test_a_label_is_not_said_whatever_follows_it(tmp_path, turns):
    texts = [f"{speaker}: {text}" for speaker, text in turns]
    assert said(read(tmp_path, texts + FILLER)) == turns + [(None, text) for text in FILLER]


@pytest.mark.parametrize("after", [",4,6,a", "Hi.,,6,a", "Hi.,4,x,a", "Hi.,4,6,b"])
def test_an_open_slice_does_not_take_the_speech_of_a_row_that_is_left_out(tmp_path, after):
    rows = ["audio,text,start,end,split", "r.wav,One.,0,2,a", "r.wav,Two.,2,,a", f"r.wav,{after}"]
    options = {"columns": "offset=start,end=end", "subsets": "a", "require_audio": False}
    corpus = read_corpus(put(tmp_path / "m.csv", rows), **options)
    assert [clip.text for clip in corpus] == ["One."]
    assert ("r-00002000", "missing_time") in [(p.id, p.kind) for p in corpus.problems]


def test_an_end_beside_an_offset_is_not_ignored(tmp_path):
    path = put(tmp_path / "m.csv", ["audio,text,offset,end", "r.wav,One.,0,2", "q.wav,Two.,2,5"])
    with pytest.raises(CorpusError, match="end=end"):
        read_corpus(path, require_audio=False)
    for columns, durations in {"end=end": [2, 3], "end=_": [None, None]}.items():
        corpus = read_corpus(path, columns=columns, require_audio=False)
        assert [clip.audio.duration for clip in corpus] == durations


def test_entities_are_read_and_a_title_is_no_ruby(tmp_path):
    texts = ["It&#39;s Tom &amp; I.", "It&amp;#39;s R&D; so.", "映画《となりのトトロ》を見た。"]
    expected = ["It's Tom & I.", "It's R&D; so.", texts[2]]
    assert [clip.text for clip in read(tmp_path, texts)] == expected


def test_an_aside_in_kana_is_no_ruby(tmp_path):
    asides = ["学生(ではない)です。", "明日（かもしれない）行く。"]
    corpus = read(tmp_path, [*asides, "案内(あんない)です。"])
    assert [clip.text for clip in corpus] == [*asides, "案内です。"]


@pytest.mark.parametrize(
    ("shape", "names"),
    [
        ("0:0:0.0 --> 0:0:2.5\n{}\n{}\n", ["Anna Lee", "Ray, Tom"]),
        ("{}. {}\n\n", ["HAMLET", "FIRST CLOWN", "HAMLET"]),
        ("{}.\n{}\n\n", ["ANNA", "MRS. LEE", "ANNA"]),
    ],
)
def test_a_meeting_and_a_play_name_their_speakers_without_a_colon(shape, names):
    turns = list(zip(names, FILLER, strict=False))
    assert said(read_turns("".join(shape.format(*turn) for turn in turns))) == turns


def test_headings_and_the_first_line_of_a_cue_are_no_names():
    texts = ["III. One.", "NOTE. Two.", "III. Three.", "STOP. Four.", "OPEC. Five.", "OPEC. Six."]
    assert said(read_turns("\n\n".join(texts))) == [(None, text) for text in texts]
    cues = "0:01 --> 0:02\nAnna Lee\nwent home.\n\n0:02 --> 0:03\nIt was\nlate."
    assert said(read_turns(cues)) == [(None, "Anna Lee\nwent home."), (None, "It was\nlate.")]


def test_times_within_a_file_are_not_ignored_and_those_of_its_origin_are(tmp_path):
    Sample("", "", "", np.zeros(48_000, np.int16)).save(tmp_path / "r.wav")  # 6 s
    for times in ("0,6", "0.3,5.7", "61,67", ",", "0:01,0:07"):
        path = put(tmp_path / "m.csv", ["audio,text,start,end", f"r.wav,One.,{times}"])
        assert [clip.audio.start for clip in read_corpus(path)] == [None]
    put(path, ["audio,text,start,end", "r.wav,One.,2,4"])
    with pytest.raises(CorpusError, match=r"all 6.00 s.*columns=offset=start,end=end"):
        read_corpus(path)
    assert read_corpus(path, columns="offset=start,end=end")[0].audio.duration == 2
    assert read_corpus(path, columns="offset=_")[0].audio.duration is None
