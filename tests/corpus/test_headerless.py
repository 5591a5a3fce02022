"""Lists without a header, in the shapes of well-known corpora and tools."""

import csv
import re
import warnings
from unicodedata import normalize

import pytest

from tests.corpus.writers import ids, kinds, put
from ttsdata.corpus import read_corpus
from ttsdata.errors import CorpusError, TTSDataWarning

TEXTS = ["It rained, and we stayed in.", 'She said "no"; he left: alone.', "It cost 1,000 pounds."]
SPOKEN = [*TEXTS[:2], "It cost one thousand pounds."]
FILES = ["a0.wav", "a1.wav", "a2.wav"]


def write(folder, name, lines, audio=FILES):
    for file in audio:
        put(folder / file, b"")
    return put(folder / name, lines)


def read(folder, **options):
    with warnings.catch_warnings(action="error", category=TTSDataWarning):
        corpus = read_corpus(folder, **options)
    assert corpus.problems == []
    return corpus


def column(corpus, name):
    return corpus.table[name].to_pylist()


@pytest.mark.parametrize("separator", ["\t", ";", ",", ", ", " ; ", ":", "|"])
@pytest.mark.parametrize("name", ["a{}", "wavs/a{}.wav"])
def test_two_columns_open_whatever_stands_between_them(tmp_path, separator, name):
    lines = [name.format(n) + separator + text for n, text in enumerate(TEXTS)]
    write(tmp_path, "list.txt", lines, [f"wavs/{file}" for file in FILES])
    assert [(clip.id, clip.text) for clip in read(tmp_path)] == [
        (f"a{n}", text) for n, text in enumerate(TEXTS)
    ]


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("separator", "\t;,")
@pytest.mark.parametrize("order", [(0, 1, 2), (0, 2, 1), (2, 0, 1), (1, 2, 0)])
def test_what_a_csv_writer_saves_reads_back_in_any_order(tmp_path, quoting, separator, order):
    rows = list(zip(FILES, TEXTS, ["ann", "bob", "ann"], strict=True))
    with open(write(tmp_path, "clips.csv", ""), "w", newline="") as file:
        writer = csv.writer(file, delimiter=separator, quoting=quoting)
        writer.writerows([row[at] for at in order] for row in rows)
    assert [(f"{c.id}.wav", c.text, c.speaker) for c in read(tmp_path)] == rows


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("{file}|ann|KR|{text}", {"speaker": ["ann"] * 3, "language": ["ko"] * 3}),
        ("{file}|ben|en|{text}", {"speaker": ["ben"] * 3, "language": ["en"] * 3}),
        ("{file}|{n}|[JA]{text}[JA]", {"speaker": list("012"), "language": ["ja"] * 3}),
        ("{file}|{text}|{spoken}|2.5{n}", {"text": SPOKEN, "duration": [2.5, 2.51, 2.52]}),
        ("{file}|{text}|{length}", {}),
        ("{file}|{text}|1,{n}5", {"duration": [1.05, 1.15, 1.25]}),
        ("9\t{file}\t{text}\t{lower}\tl o w | c a |\t3200{n}\tFEMALE", {}),
        ('"{file}" "{quoted}"', {}),
        ("EN00{n}, a{n}, {text}", {}),
    ],
)
def test_columns_are_told_by_their_contents(tmp_path, row, expected):
    cells = [
        {"file": FILES[n], "text": t, "spoken": SPOKEN[n], "n": n, "length": len(t)}
        for n, t in enumerate(TEXTS)
    ]
    cells = [c | {"lower": " ".join(re.findall(r"\w+", c["text"].lower()))} for c in cells]
    lines = [row.format(**c, quoted=c["text"].replace('"', '""')) for c in cells]
    corpus = read(write(tmp_path, "list.txt", lines).parent)
    blank = {"id": ["a0", "a1", "a2"], "text": TEXTS, "speaker": [None] * 3, "language": [None] * 3}
    assert {name: column(corpus, name) for name in blank | expected} == blank | expected


def test_kss_trains_on_the_korean_and_can_keep_the_translation(tmp_path):
    said = [("그는 3시에 왔다.", "그는 세 시에 왔다.", "He came at three.")]
    said += [("문을 닫아 주세요.", "문을 닫아 주세요.", "Please close the door.")]
    lines = [
        f"1/1_{n}.wav|{raw}|{text}|{normalize('NFD', text)}|3.{n + 1}|{english}"
        for n, (raw, text, english) in enumerate(said)
    ]
    write(tmp_path, "transcript.v.1.4.txt", lines, ["kss/1/1_0.wav", "kss/1/1_1.wav"])
    found = [(c.text, c.speaker, c.extras["column_6"]) for c in read(tmp_path, keep="column_6")]
    assert found == [(text, None, english) for _, text, english in said]


def test_css10_trains_on_the_characters_and_not_on_their_romanisation(tmp_path):
    lines = ["a0.wav|今天天气很好。|jīn tiān tiān qì hěn hǎo 。|2.25"]
    lines += ["a1.wav|猫が寝ています。|neko ga ne te i masu 。|1.5"]
    corpus = read(write(tmp_path, "transcript.txt", lines).parent)
    assert column(corpus, "text") == ["今天天气很好。", "猫が寝ています。"]


def test_mls_has_its_speakers_in_folders(tmp_path):
    put(tmp_path / "metainfo.txt", ["SPEAKER | GENDER | PARTITION", "11 | F | train"])
    for part, speaker in (("train", 11), ("dev", 12)):
        id = f"{speaker}_7_000000"
        write(tmp_path / part, "transcripts.txt", [f"{id}\tes war einmal"], [])
        put(tmp_path / part / f"audio/{speaker}/7/{id}.opus", b"")
        put(tmp_path / part / "segments.txt", [f"{id}\tbook.mp3\t1.5\t9.25"])
    (clip,) = read(tmp_path, subsets="dev")
    assert (clip.id, clip.text, clip.speaker) == ("12_7_000000", "es war einmal", "12")


def test_aishell_loses_its_pinyin_to_a_column(tmp_path):
    lines = ["SSB00050001.wav\t今 jin1 天 tian1 好 hao3", "SSB00090001.wav\t哪儿 nar3 呢 ne5"]
    audio = ["wav/SSB0005/SSB00050001.wav", "wav/SSB0009/SSB00090001.wav"]
    write(tmp_path / "train", "content.txt", lines, audio)
    put(tmp_path / "train/label_train-set.txt", ["SSB00050001|jin1 tian1 % hao3 $|今天%好$"])
    assert [(c.text, c.speaker, c.extras) for c in read(tmp_path, keep="pinyin")] == [
        ("今天好", "SSB0005", {"pinyin": "jin1 tian1 hao3"}),
        ("哪儿呢", "SSB0009", {"pinyin": "nar3 ne5"}),
    ]


def test_a_clip_is_not_borrowed_from_another_split_or_one_of_two_folders(tmp_path):
    lines = ["a.wav\tOne here.", "b.wav\tTwo here."]
    audio = ["audio/dev/a.wav", "audio/test/a.wav", "audio/test/b.wav"]
    assert ids(read_corpus(write(tmp_path, "dev.tsv", lines, audio))) == ["a"]
    assert ids(read_corpus(write(tmp_path, "all.tsv", lines, audio))) == ["b"]


@pytest.mark.parametrize(
    "row",
    [
        "a{n}.wav|zero|george",
        "a{n}.wav\t{text}\tGanz etwas anderes hier, {n}.",
        "a{n}.wav|ann|glad|{text}",
        "a{n}.wav|ann|{text}|Ganz etwas anderes hier, {n}.",
        "a0.wav\t{n}.25\t{n}.75\t{text}",
        "a0.wav;{n};1{n};Words, {n} of them.",
    ],
)
def test_every_reading_that_is_offered_can_be_taken(tmp_path, row):
    write(tmp_path, "list.txt", [row.format(n=n, text=t) for n, t in enumerate(TEXTS)])
    with pytest.raises(CorpusError, match="more than one way") as refusal:
        read_corpus(tmp_path)
    offers = re.findall(r"columns=(\S+) if the text is '(.*?)'", str(refusal.value))
    assert len(offers) > 1
    for columns, text in offers:
        corpus = read(tmp_path, columns=columns)
        assert (len(corpus), corpus[0].text) == (3, text)
        assert len((corpus[0].speaker or "").split()) < 2


def test_a_start_and_an_end_cut_a_slice_on_request(tmp_path):
    write(tmp_path, "t.csv", ["id,path,start,end,text", "x,a0.wav,1,2.5,One.", "y,a0.wav,3,4,Two."])
    with pytest.raises(CorpusError, match=r"a0.wav.*columns=offset=start,end=end"):
        read_corpus(tmp_path)
    assert [clip.audio.start for clip in read(tmp_path, columns="offset=_")] == [None, None]
    corpus = read(tmp_path, columns="offset=start,end=end")
    assert [(c.audio.start, c.audio.duration) for c in corpus] == [(1, 1.5), (3, 1)]


@pytest.mark.parametrize("mark", ",;")
@pytest.mark.parametrize("header", [[], ["id|text"]])
def test_what_a_spreadsheet_fills_rows_up_with_is_removed(tmp_path, mark, header):
    texts = ["One, two, three; four; five.", 'Say "no", then.', "Plain."]
    rows = [line.split(mark) for line in (*header, *(f"a{n}|{t}" for n, t in enumerate(texts)))]
    with open(write(tmp_path, "metadata.csv", ""), "w", newline="") as file:
        csv.writer(file, delimiter=mark).writerows((row + [""] * 2)[:3] for row in rows)
    with pytest.warns(TTSDataWarning, match="spreadsheet"):
        assert column(read_corpus(tmp_path), "text") == texts


def test_texts_that_end_in_a_comma_keep_it(tmp_path):
    texts = ["He said,", "and then, at last,", "we left."]
    for separator in "|,":
        write(tmp_path, "list.txt", [f"a{n}{separator}{t}" for n, t in enumerate(texts)])
        assert column(read(tmp_path), "text") == texts


def test_a_bar_typed_as_a_full_stop_is_one(tmp_path):
    texts = ["पानी ठंडा है | धूप तेज़ है |", "वह घर गया | हम रुके |", "दरवाज़ा खोलो|"]
    write(tmp_path, "metadata.csv", [f"a{n}|{text}" for n, text in enumerate(texts)])
    with pytest.warns(TTSDataWarning, match="full stop"):
        assert column(read_corpus(tmp_path), "text") == [t.replace("|", "।") for t in texts]


def test_a_text_in_several_languages_loses_its_tags_unless_a_number_needs_them(tmp_path):
    lines = ["a0|0|[EN]Hi.[EN][ZH]今天天气很好。[ZH]", "a1|0|[OK] Fine."]
    corpus = read_corpus(write(tmp_path, "list.txt", [*lines, "a2|0|[EN]2[EN][ZH]天气好。[ZH]"]))
    assert "would be read in ZH" in corpus.problems[0].message
    found = [(clip.text, clip.language) for clip in corpus]
    assert found == [("Hi. 今天天气很好。", "zh"), ("[OK] Fine.", None)]


def test_a_sentence_is_no_language_and_a_name_is(tmp_path):
    cells = ["Please close the gate.", "Swiss German", "x-klingon"]
    write(tmp_path, "list.txt", [f"a{n}|{cell}|Hi." for n, cell in enumerate(cells)])
    corpus = read_corpus(tmp_path, columns="audio,language,text")
    assert (column(corpus, "language"), kinds(corpus)) == (cells[1:], [("a0", "malformed_row")])


def test_a_list_is_no_rival_to_a_layout_that_is_sure(tmp_path):
    write(tmp_path, "metadata.csv", ["a0|One here."])
    put(tmp_path / "old.tsv", ["a0\tOne there.", "a1\tTwo there."])
    assert column(read(tmp_path), "text") == ["One here."]


@pytest.mark.parametrize("separator", "|\t")
@pytest.mark.parametrize("order", [(0, 1), (0, 1, 2), (0, 2, 1)])
def test_a_quoted_line_break_does_not_cut_the_text(tmp_path, separator, order):
    texts = [TEXTS[0], 'She said "no"\nand then\nshe left.', TEXTS[2]]
    rows = zip(FILES, texts, ["ann", "bob", "ann"], strict=True)
    with open(write(tmp_path, "list.txt", ""), "w", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([row[at] for at in order] for row in rows)
    assert column(read(tmp_path), "text") == texts


@pytest.mark.parametrize("mark", ",;")
@pytest.mark.parametrize("row", ["{file},{text},ann,", "{file},ann,{text},", "{file},{odd},{text}"])
def test_a_mark_after_the_last_cell_and_spaces_around_one_change_nothing(tmp_path, mark, row):
    texts, names = ["It rained.", "We left, at last.", "It is late."], ["ann", " ann ", "ann"]
    cells = zip(FILES, texts, names, strict=True)
    lines = [row.replace(",", mark).format(file=f, text=t, odd=n) for f, t, n in cells]
    write(tmp_path, "list.csv", [f"sep={mark}", *lines] if "odd" in row else lines)
    assert [(c.text, c.speaker) for c in read(tmp_path)] == [(text, "ann") for text in texts]


@pytest.mark.parametrize(("odd", "seconds"), [("2.5E+00", [2.5]), ("", [None]), ("n/a", [])])
def test_one_odd_cell_does_not_turn_seconds_into_speakers(tmp_path, odd, seconds):
    cells = zip(FILES, TEXTS, ["1.25", "3.5", odd], strict=True)
    corpus = read_corpus(write(tmp_path, "list.txt", [f"{f}|{t}|{t}|{s}" for f, t, s in cells]))
    assert [(c.speaker, c.duration) for c in corpus] == [(None, s) for s in (1.25, 3.5, *seconds)]
    assert len(corpus.problems) == 1 - len(seconds)


def test_a_list_of_speakers_without_texts_is_not_read_in_silence(tmp_path):
    write(tmp_path, "list.txt", [f"a{n}|{name}" for n, name in enumerate(["ann", "bob"] * 3)])
    with pytest.raises(CorpusError, match="the text is missing") as refusal:
        read_corpus(tmp_path, require_audio=False)
    assert len(read(tmp_path, require_audio=False, columns=str(refusal.value).split("=")[1])) == 6


def test_a_column_of_language_codes_is_not_taken_for_speakers(tmp_path):
    write(tmp_path, "list.txt", [f"a{n}|de|Das ist Satz {n}." for n in range(3)])
    with pytest.raises(CorpusError, match="columns=audio,language,text"):
        read_corpus(tmp_path)


def test_a_list_of_spoken_digits_needs_no_columns(tmp_path):
    write(tmp_path, "list.txt", [f"a{n}|{word}" for n, word in enumerate(["one", "two"] * 3)])
    assert len(read(tmp_path, require_audio=False)) == 6
