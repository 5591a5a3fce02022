import json
import tarfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.corpus import writers
from tests.corpus.writers import Sample, ids, kinds, put, put_tar, samples_of, synthetic
from ttsdata.corpus import read_corpus
from ttsdata.errors import CorpusError

every_layout = pytest.mark.parametrize("write", writers.FORMATS, ids=lambda write: write.__name__)


def assert_reads_back(root, write, clips):
    write(root, clips)
    corpus = read_corpus(root)
    assert corpus.problems == []
    assert sorted(u.text for u in corpus) == sorted(c.text for c in clips)
    by_text = {u.text: u for u in corpus}
    for clip in clips:
        assert np.array_equal(samples_of(by_text[clip.text]), clip.samples)
        assert by_text[clip.text].speaker == (None if write is writers.ljspeech else clip.speaker)
    assert read_corpus(root, format=writers.FORMATS[write]).table == corpus.table


@every_layout
def test_synthetic_clips_read_back_from_each_layout_without_a_flag(tmp_path, write):
    assert_reads_back(tmp_path, write, synthetic())


@pytest.mark.slow
@every_layout
def test_real_clips_read_back_from_each_layout_without_a_flag(tmp_path, reference, write):
    assert_reads_back(tmp_path, write, writers.real(reference))


@every_layout
def test_ids_do_not_change_when_the_folder_moves_or_grows(tmp_path, write):
    write(tmp_path / "small", synthetic()[:4])
    write(tmp_path / "elsewhere/large", synthetic())
    small = {(u.id, u.text) for u in read_corpus(tmp_path / "small")}
    assert len(small) == 4
    assert small < {(u.id, u.text) for u in read_corpus(tmp_path / "elsewhere/large")}


@pytest.mark.parametrize(
    ("name", "clips", "speakers"), [("arctic", 7, 3), ("digits", 120, 6), ("ljspeech", 32, 1)]
)
def test_reference_corpora_open_as_they_are(reference, name, clips, speakers):
    corpus = read_corpus(reference / name)
    assert (len(corpus), len({u.speaker for u in corpus}), corpus.problems) == (clips, speakers, [])


def test_jsonl_offset_cuts_a_slice_and_duration_alone_does_not(tmp_path):
    clip = synthetic()[5]
    clip.save(tmp_path / "long.wav")
    rows = [{"duration": 0.6}, {"offset": 0.25, "duration": 0.1}, {"offset": 0.5}]
    lines = [json.dumps({"audio_filepath": "long.wav", "text": "a"} | row) for row in rows]
    corpus = read_corpus(put(tmp_path / "m.jsonl", lines))
    assert ids(corpus) == ["long", "long-00000250", "long-00000500"]
    for utterance, part in zip(corpus, np.s_[:, 2000:2800, 4000:], strict=True):
        assert np.array_equal(samples_of(utterance), clip.samples[part])


def test_files_of_one_name_in_two_folders_are_two_clips(tmp_path):
    for folder in ("ann", "bob"):
        put(tmp_path / f"wavs/{folder}/1.wav", b"")
    put(tmp_path / "list.txt", ["wavs/ann/1.wav|One.", "wavs/bob/1.wav|Two."])
    assert ids(read_corpus(tmp_path)) == ["ann/1", "bob/1"]


def test_commonvoice_goes_by_column_names_and_has_durations_in_milliseconds(tmp_path):
    put(tmp_path / "clips/a.mp3", b"")
    put(tmp_path / "train.tsv", ["locale\tsentence\tclient_id\tpath", 'de\t"Ja\tf00\ta.mp3'])
    put(tmp_path / "clip_durations.tsv", ["clip\tduration[ms]", "a.mp3\t4500"])
    put(tmp_path / "validated_sentences.tsv", ["sentence_id\tsentence", "9\tJa"])
    (u,) = read_corpus(tmp_path)
    assert (u.id, u.text, u.speaker, u.language, u.duration) == ("a", '"Ja', "f00", "de", 4.5)


def test_vctk_reports_the_speaker_without_text_and_needs_no_second_microphone(tmp_path):
    put(tmp_path / "txt/p280/p280_001.txt", "Please call Stella.")
    put(tmp_path / "wav48_silence_trimmed/p280/p280_001_mic1.flac", b"")
    for mic in (1, 2):
        put(tmp_path / f"wav48_silence_trimmed/p315/p315_001_mic{mic}.flac", b"")
    corpus = read_corpus(tmp_path)
    assert (ids(corpus), kinds(corpus)) == (["p280_001"], [("p315_001", "empty_text")])


def test_pairs_reports_each_half_of_a_pair_and_a_file_in_another_encoding(tmp_path):
    for name in ("ann/a.wav", "ann/b.wav", "bob/d.wav"):
        put(tmp_path / name, b"")
    put(tmp_path / "ann/a.txt", "Two\r\nlines | here.\r\n")
    put(tmp_path / "ann/b.txt", "café".encode("cp1252"))
    put(tmp_path / "ann/c.txt", "No audio.")
    put(tmp_path / "ann/README.txt", "Recorded at home.")
    corpus = read_corpus(tmp_path)
    assert [(u.id, u.text) for u in corpus] == [("ann/a", "Two lines | here.")]
    expected = [("ann/b", "malformed_row"), ("ann/c", "missing_audio"), ("bob/d", "empty_text")]
    assert kinds(corpus) == expected
    assert "encoding=" in corpus.problems[0].message


def test_kaldi_reports_a_command_and_does_not_run_it(tmp_path):
    put(tmp_path / "with space.wav", b"")
    scp = ["a with space.wav", f"b touch {tmp_path}/ran |", "c with space.wav"]
    put(tmp_path / "wav.scp", scp)
    put(tmp_path / "text", ["a One.", "b Two.", "d Four."])
    corpus = read_corpus(tmp_path)
    assert ids(corpus) == ["a"]
    assert kinds(corpus) == [("b", "missing_audio"), ("d", "missing_audio"), ("c", "empty_text")]
    assert "command" in corpus.problems[0].message
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("times", ["2 1", "x 1", "-3 1", "0 -10", "1", "nan 1"])
def test_kaldi_reports_a_bad_segment(tmp_path, times):
    put(tmp_path / "r.wav", b"")
    put(tmp_path / "wav.scp", ["r r.wav"])
    put(tmp_path / "text", ["a One.", "b Two."])
    put(tmp_path / "segments", [f"a r {times}", "b r 1.5 -1.00"])
    corpus = read_corpus(tmp_path)
    assert kinds(corpus) == [("a", "malformed_row")]
    assert (corpus[0].audio.start, corpus[0].audio.duration) == (1.5, None)


def test_lhotse_slices_and_channels_are_the_samples_that_lhotse_loads(tmp_path):
    from lhotse import CutSet, MonoCut, Recording, SupervisionSegment

    stereo = np.random.default_rng(0).integers(-9999, 9999, (16000, 2), np.int16)
    recording = Recording.from_file(Sample("", "", "", stereo).save(tmp_path / "r.flac"))
    said = [SupervisionSegment(f"s{n}", "r", n / 2, 0.25, 1, text="Hello.") for n in range(2)]
    cut = MonoCut("cut", 0.5, 1.0, 1, supervisions=said, recording=recording)
    others = [cut.perturb_speed(1.1).with_id("fast"), cut.pad(2).with_id("mixed")]
    CutSet.from_cuts([cut, *others]).to_file(tmp_path / "cuts.jsonl")
    corpus = read_corpus(tmp_path)
    assert ids(corpus) == ["s0", "s1"]
    assert [p.kind for p in corpus.problems] == ["malformed_row"] * 3
    for utterance, trimmed in zip(corpus, cut.trim_to_supervisions(), strict=True):
        assert np.array_equal(samples_of(utterance), trimmed.load_audio()[0] * 32768)


def test_lhotse_reports_commands_urls_and_broken_cuts(tmp_path):
    def cut(id, type, source):
        recording = {"sources": [{"type": type, "channels": [0], "source": source}]}
        parts = {"supervisions": [{"text": "Hi."}], "recording": recording}
        return {"id": id, "start": 0, "duration": 1, "channel": 0, **parts}

    good = cut("good", "file", str(put(tmp_path / "a.wav", b"")))
    cuts = [
        cut("run", "command", f"touch {tmp_path}/ran"),
        cut("get", "url", (tmp_path / "a.wav").as_uri()),
        good | {"id": "odd", "recording": 7},
        good | {"id": "mute", "supervisions": []},
        good,
    ]
    corpus = read_corpus(put(tmp_path / "cuts.jsonl", list(map(json.dumps, cuts))))
    assert ids(corpus) == ["good"]
    assert dict(kinds(corpus)) == {
        "run": "missing_audio",
        "get": "missing_audio",
        "odd": "malformed_row",
        "mute": "empty_text",
    }
    assert not (tmp_path / "ran").exists()


def test_parquet_may_mix_embedded_audio_paths_and_nothing(tmp_path):
    a, b, c = synthetic()[:3]
    b.save(tmp_path / "b.wav")
    speech = [
        {"bytes": a.encoded(), "path": "x.wav"},
        {"bytes": None, "path": "b.wav"},
        None,
        {"bytes": c.encoded(), "path": "x.wav"},
    ]
    pq.write_table(pa.table({"Speech": speech, "sentence": list("abzc")}), tmp_path / "p.parquet")
    corpus = read_corpus(tmp_path)
    assert ids(corpus) == ["x", "b", "x~2"]
    assert [p.where for p in corpus.problems] == ["p.parquet, row 2"]
    for utterance, clip in zip(corpus, (a, b, c), strict=True):
        assert np.array_equal(samples_of(utterance), clip.samples)


@pytest.mark.parametrize("name", ["train.parquet", "train.tar", "cuts.jsonl.gz"])
def test_a_file_that_is_not_what_its_name_says_is_refused_by_name(tmp_path, name):
    with pytest.raises(CorpusError, match=name):
        read_corpus(put(tmp_path / name, b"version 1 of a pointer file\n" * 40))


def test_tar_members_pair_up_in_any_order_and_none_is_extracted(tmp_path):
    a, b = synthetic()[:2]
    members = [
        ("../a.wav", a.encoded()),
        ("b.v2.txt", b"Bee.\n"),
        ("._b.v2.wav", b"junk"),
        ("b.v2.WAV", b.encoded()),
        ("../a.txt", b"Ay."),
        ("c.txt", b"No audio."),
        ("d.wav", b""),
        ("d.json", b"{"),
    ]
    shard = put_tar(tmp_path / "corpus/shard.tar", members)
    corpus = read_corpus(shard)
    assert [u.text for u in corpus] == ["Ay.", "Bee."]
    assert np.array_equal(samples_of(corpus[1]), b.samples)
    assert kinds(corpus) == [("c", "missing_audio"), ("d", "malformed_row")]
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [shard]


@pytest.mark.parametrize("damage", [lambda rest: b"", lambda rest: b"x" * 512 + rest[512:]])
def test_a_damaged_shard_is_reported_and_keeps_the_clips_before(tmp_path, damage):
    members = [(f"{key}.{kind}", b"Hi.") for key in "ab" for kind in ("wav", "txt")]
    shard = put_tar(tmp_path / "s.tar", members)
    data = shard.read_bytes()
    corpus = read_corpus(put(shard, data[:2048] + damage(data[2048:])))
    assert ids(corpus) == ["a"]
    assert "damaged after 1 clips" in corpus.problems[0].message


@pytest.mark.parametrize(
    ("name", "type"), [("b.wav", tarfile.REGTYPE), ("b.txt", tarfile.REGTYPE), ("b", b"L")]
)
def test_a_tar_member_past_the_limit_is_refused_unread(tmp_path, name, type):
    shard = put_tar(tmp_path / "s.tar", [("a.wav", b"x"), ("a.txt", b"Hi.")])
    huge = tarfile.TarInfo(name)
    huge.size, huge.type = 300 << 20, type
    with open(shard, "r+b") as file:
        file.seek(2048)
        file.write(huge.tobuf())
        file.truncate(2560 + huge.size + 1024)
    corpus = read_corpus(shard)
    assert ids(corpus) == ["a"]
    assert ["limit" in p.message for p in corpus.problems] == [True]
