"""Corpora as they are unpacked, with the files that lie around their manifests."""

import io
import json
import pickle
import re

import numpy as np
import pytest
import soundfile

from tests.corpus import writers
from tests.corpus.writers import ids, kinds, put, put_tar, synthetic
from ttsdata.audio.decode import decode
from ttsdata.corpus import read_corpus
from ttsdata.errors import CorpusError
from ttsdata.export import export_corpus

READERS = ["; A list of readers", "14   | F | train-clean-360  | 25.03 | A Reader"]


def mp3(seconds):
    file = io.BytesIO()
    soundfile.write(file, np.sin(np.arange(round(24_000 * seconds)) / 9) / 2, 24_000, format="MP3")
    return file.getvalue()


@pytest.fixture
def libritts(tmp_path):
    root = tmp_path / "LibriTTS_R"
    for name in ("BOOKS", "CHAPTERS", "SPEAKERS", "LICENSE", "NOTE", "README_libritts"):
        put(root / f"{name}.txt", READERS)
    put(root / "speakers.tsv", ["READER\tGENDER\tSUBSET NAME", "14\tF\ttrain-clean-360\tA Reader"])
    put(root / "eval_sentences10.tsv", ["14_198_000000_000000\tHello there."])
    for subset, speaker in {"dev-clean": 84, "train-clean-100": 19, "train-clean-360": 14}.items():
        chapter, id = root / f"{subset}/{speaker}/198", f"{speaker}_198_000000_000000"
        synthetic()[0].save(chapter / f"{id}.wav")
        put(chapter / f"{id}.original.txt", "No. 1")
        put(chapter / f"{id}.normalized.txt", "Number one")
        put(chapter / f"{speaker}_198.trans.tsv", [f"{id}\tNo. 1\tNumber one"])
        put(chapter / f"{speaker}_198.book.tsv", [f"{id}\tNo. 1\tNumber one\ttrue\t0\t1\t20.5"])
    return root


@pytest.mark.parametrize(
    ("path", "subsets", "speakers"),
    [
        ("..", "train", ["19", "14"]),
        (".", ["dev-clean", "train-clean-360"], ["84", "14"]),
        ("dev-clean", None, ["84"]),
        ("dev-clean/84", None, ["84"]),
        ("dev-clean/84/198/84_198.trans.tsv", None, ["84"]),
    ],
)
def test_libritts_has_the_same_ids_from_any_level(libritts, path, subsets, speakers):
    corpus = read_corpus(libritts / path, subsets=subsets)
    expected = [(f"{speaker}_198_000000_000000", "Number one", speaker) for speaker in speakers]
    assert ([(u.id, u.text, u.speaker) for u in corpus], corpus.problems) == (expected, [])


def test_a_corrupt_wav_does_not_stop_the_reading_and_is_reported_when_opened(libritts, tmp_path):
    put(libritts / "train-clean-360/14/198/14_198_000000_000000.wav", b"RIFF")
    corpus = read_corpus(libritts, subsets="train")
    export = export_corpus(corpus, tmp_path / "out", to="jsonl")
    assert (len(corpus), kinds(export)) == (2, [("14_198_000000_000000", "unreadable_audio")])


def test_librispeech_keeps_its_capitals(tmp_path):
    for name in ("BOOKS", "CHAPTERS", "SPEAKERS", "LICENSE", "README"):
        put(tmp_path / f"LibriSpeech/{name}.TXT", READERS)
    put(tmp_path / "LibriSpeech/dev-clean/84/1/84-1-0000.flac", b"")
    put(tmp_path / "LibriSpeech/dev-clean/84/1/84-1.trans.txt", ["84-1-0000 GO DO YOU HEAR"])
    assert [(u.id, u.text) for u in read_corpus(tmp_path)] == [("84-1-0000", "GO DO YOU HEAR")]


@pytest.mark.parametrize(
    ("write", "folder", "root"),
    [
        (writers.ljspeech, "wavs", "."),
        (writers.commonvoice, "clips", "."),
        (writers.vctk, "wav48_silence_trimmed/11", "."),
        (writers.old_vctk, "txt", "."),
        (writers.arctic, "cmu_us_11_arctic/wav", "cmu_us_11_arctic"),
    ],
)
def test_a_folder_inside_a_corpus_leads_to_the_corpus(tmp_path, write, folder, root):
    write(tmp_path, synthetic())
    with pytest.raises(CorpusError, match=re.escape(f"the corpus at {tmp_path / root}: give")):
        read_corpus(tmp_path / folder)


def test_the_labels_and_other_recordings_of_an_arctic_voice_are_not_clips(tmp_path):
    writers.arctic(tmp_path, synthetic()[:1])
    voice = tmp_path / "cmu_us_11_arctic"
    put(voice / "lab/arctic_a0000.lab", ["#", "0.1 125 pau"])
    put(voice / "orig/arctic_a0000.wav", b"")
    for path in (tmp_path, voice, voice / "etc", voice / "etc/txt.done.data"):
        corpus = read_corpus(path)
        assert (ids(corpus), corpus.problems) == (["11_arctic_a0000"], [])


def test_a_common_voice_release_is_read_by_language_and_part(tmp_path):
    header = "client_id\tpath\tsentence_id\tsentence\tsentence_domain\tup_votes\tlocale\tsegment"
    for language in ("de", "en"):
        folder = tmp_path / "cv-corpus-17.0-2024-03-15" / language
        for part in ("train", "dev", "validated", "invalidated"):
            put(folder / f"clips/{language}_{part}.mp3", mp3(0.5))
            row = f'f00\t{language}_{part}.mp3\t9\t"Hi\t\t2\t{language}\t'
            put(folder / f"{part}.tsv", [header, row])
        put(folder / "reported.tsv", ["sentence_id\tsentence\tlocale\treason", "9\tHi\tde\tother"])
    with pytest.raises(CorpusError, match="4 subsets: dev, invalidated, train, validated"):
        read_corpus(folder)
    assert ids(read_corpus(tmp_path, subsets="validated")) == ["de_validated", "en_validated"]
    (u,) = read_corpus(tmp_path, subsets="de/train")
    assert (u.id, u.text, u.language) == ("de_train", '"Hi', "de")
    assert len(decode(u.audio).samples) == 12_000


def test_emilia_is_read_by_language_and_no_member_is_unpickled(tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "unpickled"), "w")

    for code, shard in (("EN", 0), ("EN", 1), ("DE", 0)):
        id = f"{code}_B0000{shard}_S00000_W000000"
        said = {"id": id, "wav": f"mp3/{id}.mp3", "text": " Hi.", "language": code.lower()}
        members = {"json": json.dumps(said).encode(), "mp3": mp3(1), "pkl": pickle.dumps(Trap())}
        path = tmp_path / f"Emilia/{code}/{code}-B00000{shard}.tar"
        put_tar(path, [(f"{id}.{kind}", data) for kind, data in members.items()])
    with pytest.raises(CorpusError, match="Emilia/DE, Emilia/EN"):
        read_corpus(tmp_path)
    corpus = read_corpus(tmp_path, subsets="EN")
    found = [(u.text, u.language, len(decode(u.audio).samples)) for u in corpus]
    assert found == [("Hi.", "en", 24_000)] * 2
    assert not (tmp_path / "unpickled").exists()


def test_hugging_faces_cache_is_read_at_its_current_revision(tmp_path):
    names = ["train-00000-of-00002-9a8b", "train-00001-of-00002-1f2e", "test-00000-of-00001-77aa"]
    put(tmp_path / "refs/main", "new")
    for n, name in enumerate(names):
        blob = put(tmp_path / f"blobs/{n}", b"")
        writers.as_dataset(synthetic()[n : n + 1]).to_parquet(blob)
        for revision in ("old", "new"):
            (tmp_path / f"snapshots/{revision}/data").mkdir(parents=True, exist_ok=True)
            (tmp_path / f"snapshots/{revision}/data/{name}.parquet").symlink_to(blob)
    for path in (tmp_path, tmp_path / "snapshots/old"):
        corpus = read_corpus(path, subsets="train")
        assert (ids(corpus), corpus.problems) == (["c0", "c1"], [])


def test_emilia_is_read_when_its_shards_are_unpacked(tmp_path):
    for n in range(4):
        id = f"EN_B00000_S0000{n}_W000000"
        said = {"id": id, "wav": f"mp3/{id}.mp3", "text": " Hi.", "speaker": f"S{n}", "lang": "en"}
        put(tmp_path / f"EN/B{n // 3}/{id}.json", "{" if n == 0 else json.dumps(said, indent=1))
        if n != 1:
            put(tmp_path / f"EN/B{n // 3}/{id}.mp3", b"")
    corpus = read_corpus(tmp_path)
    assert [(u.id, u.text, u.speaker, u.language) for u in corpus] == [
        (f"EN_B00000_S0000{n}_W000000", "Hi.", f"S{n}", "en") for n in (2, 3)
    ]
    assert [problem.kind for problem in corpus.problems] == ["malformed_row", "missing_audio"]


def test_a_manifest_that_is_named_after_its_recording_is_still_a_manifest(tmp_path):
    put(tmp_path / "talk.wav", b"")
    row = {"audio_filepath": "talk.wav", "text": "Hi.", "duration": 1}
    rows = [row | {"offset": start} for start in (1, 2)]
    for count in (1, 2):
        put(tmp_path / "talk.json", [json.dumps(row) for row in rows[:count]])
        assert [u.audio.start for u in read_corpus(tmp_path)] == [1, 2][:count]
