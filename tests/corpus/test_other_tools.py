"""What Hugging Face, Lhotse, WebDataset, NeMo and Kaldi write, whole and damaged."""

import io
import json
import tarfile

import numpy as np
import pytest

from tests.corpus import writers
from tests.corpus.writers import ids, kinds, put, put_tar, samples_of, synthetic
from ttsdata.corpus import Corpus, read_corpus
from ttsdata.corpus.parsing.tar import tar_members
from ttsdata.errors import CorpusError, UsageError
from ttsdata.export import export_corpus


def assert_holds(corpus, clips):
    assert (corpus.problems, [u.text for u in corpus]) == ([], [c.text for c in clips])
    for utterance, clip in zip(corpus, clips, strict=True):
        assert np.array_equal(samples_of(utterance), clip.samples)


def test_a_saved_dataset_is_read_in_place_with_its_labels_by_name(tmp_path):
    import datasets

    clips, label = synthetic(), datasets.ClassLabel(names=["en", "nl"])
    dataset = (
        writers.as_dataset(clips).add_column("lang", [1, 0, -1] * 2).cast_column("lang", label)
    )
    parts = datasets.DatasetDict(train=dataset, test=dataset.select([3]))
    parts.save_to_disk(tmp_path / "saved", num_shards={"train": 2, "test": 1})
    dataset.to_parquet(tmp_path / "clips.parquet")
    saved = read_corpus(tmp_path / "saved", subsets="train")
    assert saved[0].audio.data is None
    for corpus in (saved, read_corpus(tmp_path / "clips.parquet"), read_corpus(dataset)):
        assert_holds(corpus, clips)
        assert [(u.id, u.language) for u in corpus][:3] == [
            ("c0", "nl"),
            ("c1", "en"),
            ("c2", None),
        ]
    next((tmp_path / "saved/train").glob("*.arrow")).unlink()
    with pytest.raises(CorpusError, match="lacks data-0000"):
        read_corpus(tmp_path / "saved/train")


def test_one_of_several_audio_columns_must_be_chosen():
    dataset = writers.as_dataset(synthetic()).rename_column("audio", "target")
    other = dataset.data["target"].take([5, 4, 3, 2, 1, 0]).combine_chunks()
    dataset = dataset.add_column("prompt", other)
    with pytest.raises(CorpusError, match="columns=audio=target or columns=audio=prompt"):
        read_corpus(dataset)
    assert_holds(read_corpus(dataset, columns="audio=target", keep="all"), synthetic())


def test_a_split_column_makes_subsets(tmp_path):
    rows = ["speech_file_name\ttext\tsplit", "a.wav\tA.\ttrain", "b.wav\tB.\ttest", "c.wav\tC.\t"]
    for id in "abc":
        put(tmp_path / f"audios/{id}.wav", b"")
    put(tmp_path / "ss-corpus-en.tsv", rows)
    with pytest.raises(CorpusError, match=r"test, train.*subsets="):
        read_corpus(tmp_path)
    assert ids(read_corpus(tmp_path, subsets="test")) == ["b"]
    assert ids(read_corpus(tmp_path, subsets="train,test")) == ["a", "b"]
    assert read_corpus(tmp_path, keep="all").table["split"].to_pylist() == ["train", "test", None]
    with pytest.raises(UsageError, match=r"no subset 'dev'. It has: test, train"):
        read_corpus(tmp_path, subsets="dev")


@pytest.mark.parametrize("form", ["no cuts", "overlapping", "windows", "shar"])
def test_each_supervision_of_lhotse_comes_once(tmp_path, monkeypatch, form):
    import lhotse

    monkeypatch.chdir(tmp_path)
    long = synthetic()[5]
    long.save(tmp_path / "sound/long.wav")
    recordings = lhotse.RecordingSet.from_recordings([lhotse.Recording.from_file("sound/long.wav")])
    said = [lhotse.SupervisionSegment(f"s{n}", "long", n / 5, 0.25, text=f"{n}.") for n in range(2)]
    supervisions = lhotse.SupervisionSet.from_segments(said)
    cuts = lhotse.CutSet.from_manifests(recordings, supervisions)
    (out := tmp_path / "a/b/c/d").mkdir(parents=True)
    if form == "shar":
        cuts.trim_to_supervisions().to_shar(out, fields={"recording": "wav"})
    else:
        recordings.to_file(out / "recordings_train.jsonl.gz")
        supervisions.to_file(out / "supervisions_train.jsonl.gz")
    if form in ("overlapping", "windows"):
        cuts = cuts.cut_into_windows(0.3) if form == "windows" else cuts.trim_to_supervisions()
        cuts.to_file(out / "cuts.jsonl")
    expected = [writers.Sample("", f"{n}.", "", long.samples[1600 * n :][:2000]) for n in range(2)]
    assert_holds(read_corpus(out), expected)


def test_nemos_manifest_finds_its_clips_in_the_shards(tmp_path):
    clips = synthetic()[:4]
    for shard in range(2):
        members = [(f"_data_{c.id}.wav", c.encoded()) for c in clips[shard::2]]
        put_tar(tmp_path / f"audio_{shard}.tar", members)
    rows = [
        {"audio_filepath": f"_data_{c.id}.wav", "text": c.text, "shard_id": n % 2}
        for n, c in enumerate(clips)
    ]
    put(tmp_path / "tarred_audio_manifest.json", list(map(json.dumps, rows)))
    assert_holds(read_corpus(tmp_path), clips)
    put(tmp_path / "audio_1.tar", (tmp_path / "audio_1.tar").read_bytes()[:6000])
    assert kinds(read_corpus(tmp_path)) == [("_data_c3", "missing_audio")]


def test_kaldi_reads_a_channel_and_a_wav_in_an_archive(tmp_path):
    stereo = np.stack([synthetic()[0].samples, synthetic()[1].samples[:800]], axis=1)
    wav = writers.Sample("", "", "", stereo).encoded()
    put(tmp_path / "wav.ark", b"r " + wav + b"f \0BFM features")
    put(tmp_path / "wav.scp", ["r wav.ark:2", f"f wav.ark:{len(wav) + 4}"])
    put(tmp_path / "segments", ["a r 0 0.05 1", "b r 0.05 -1 A", "c f 0 1"])
    put(tmp_path / "text", ["a One.", "b Two.", "c Three."])
    corpus = read_corpus(tmp_path)
    assert [samples_of(u).tolist() for u in corpus] == [
        list(stereo[:400, 1]),
        list(stereo[400:, 0]),
    ]
    assert kinds(corpus) == [("c", "missing_audio")]


def test_a_key_ends_at_its_first_dot_unless_its_members_pair_up(tmp_path):
    names = [
        "a.mic.wav",
        "a.raw.txt",
        "a.normalized.txt",
        "1.5.wav",
        "1.5.txt",
        "1.6.wav",
        "1.6.txt",
    ]
    names += ["b.clean.wav", "b.noisy.wav", "b.txt"]
    corpus = read_corpus(put_tar(tmp_path / "s.tar", [(n, f"In {n}".encode()) for n in names]))
    assert [(u.id, u.text) for u in corpus] == [
        ("a", "In a.normalized.txt"),
        ("1.5", "In 1.5.txt"),
        ("1.6", "In 1.6.txt"),
    ]
    assert "b.clean.wav, b.noisy.wav" in corpus.problems[0].message


@pytest.mark.parametrize("format", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_tar_members_are_where_tarfile_finds_them(format):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w", format=format) as tar:
        for size, name in enumerate(["a", "é" * 40 + "/" + "b" * 90, "folder", "link", "ÿ" * 49]):
            info = tarfile.TarInfo(name)
            info.type = {"folder": tarfile.DIRTYPE, "link": tarfile.SYMTYPE}.get(name, b"0")
            info.size, info.mtime = 511 * size * info.isfile(), 1.5
            tar.addfile(info, io.BytesIO(bytes(info.size)))
    with tarfile.open(fileobj=io.BytesIO(file.getvalue())) as tar:
        assert [(m.name, m.offset, m.size) for m in tar_members(file)] == [
            (m.name, m.offset_data, m.size) for m in tar if m.isfile()
        ]


@pytest.mark.parametrize("damage", ["cut", "zeros to the end", "a hole"])
def test_a_damaged_shard_keeps_only_whole_clips_and_says_so(tmp_path, damage):
    clip = synthetic()[0]
    members = [
        (f"{n}.{e}", x) for n in range(40) for e, x in (("txt", b"Hi."), ("wav", clip.encoded()))
    ]
    data = put_tar(tmp_path / "s.tar", members).read_bytes()
    for at in range(4096, 12_000, 256):
        zeros = {"cut": 0, "zeros to the end": len(data) - at, "a hole": 4096}[damage]
        rest = data[at + zeros :] if zeros else b""
        put(tmp_path / "s.tar", data[:at] + bytes(zeros) + rest)
        corpus = read_corpus(tmp_path)
        assert ("", "damaged_shard") in kinds(corpus)
        assert 0 < len(corpus) < 4
        assert all(u.audio.read_bytes() == clip.encoded() for u in corpus)


def test_a_shard_of_nothing_but_zeros_is_not_passed_over(tmp_path):
    writers.webdataset(tmp_path, synthetic())
    put(tmp_path / "EN/EN-B000002.tar", bytes(10240))
    with pytest.raises(CorpusError, match=r"EN-B000002.tar"):
        read_corpus(tmp_path)


@pytest.mark.parametrize(
    "change",
    [
        *({"offset": 1e308}, {"duration": 1e30}, {"offset": [1]}, {"id": "x" * 9999}, {"id": [1]}),
        *({"id": "a\0"}, {"text": "a\0\0"}, {"audio": "a\0.wav"}, {"speaker": "\0"}),
        *({"audio": "x/" * 9999 + "a.wav"}, {"audio": "s3://[/a.wav"}, {"language": {}}),
    ],
    ids=lambda change: str(change)[:20],
)
def test_one_absurd_row_is_one_problem(tmp_path, change):
    row = {"audio": str(put(tmp_path / "a.wav", b"")), "text": "Hi."}
    rows = [row | {"id": "b"} | change, row]
    manifest = put(tmp_path / "m.jsonl", list(map(json.dumps, rows)))
    for corpus in (read_corpus(manifest), Corpus.from_records(rows)):
        assert (len(corpus), len(corpus.problems)) == (1, 1)


def test_pairs_guesses_neither_subsets_nor_a_manifest_nor_a_text(tmp_path):
    for name in ("Ann/a", "Val/a", "Dev/a"):
        put(tmp_path / f"{name}.m4a", b"")
        put(tmp_path / f"{name}.txt", "Hello there.")
    put(tmp_path / "Ann/a.mp4", b"the video that the sound is from")
    put(tmp_path / "Ann/lost.txt", "Either this | or that.")
    put(tmp_path / "Ann/htk.mov", b"")
    put(tmp_path / "Ann/htk.lab", ["0 2500000 sil", "2500000 3100000 hh"])
    corpus = read_corpus(tmp_path)
    assert [(u.id, u.audio.path[-3:]) for u in corpus] == [
        (f"{speaker}/a", "m4a") for speaker in ("Ann", "Dev", "Val")
    ]
    assert kinds(corpus) == [("Ann/htk", "malformed_row"), ("Ann/lost", "missing_audio")]


def test_an_export_names_the_rows_that_a_spreadsheet_would_compute(tmp_path):
    texts = ["=1+1", "Fine, - he said.", "- Yes.", "So,@home"]
    audio = synthetic()[0].encoded()
    corpus = Corpus.from_records({"id": n, "audio": audio, "text": t} for n, t in enumerate(texts))
    notes = export_corpus(corpus, tmp_path / "out", to="ljspeech").notes
    assert [note.split("'")[1] for note in notes if "formula" in note] == ["0", "2", "3"]
    assert [u.text for u in read_corpus(tmp_path / "out")] == texts
