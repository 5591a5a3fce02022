import io
import resource

import av
import fsspec
import numpy as np
import pytest
import soundfile

from tests.corpus import writers
from tests.corpus.writers import Sample, ids, kinds, put, samples_of, synthetic
from ttsdata.audio.decode import decode
from ttsdata.audio.source import AudioSource
from ttsdata.corpus import Corpus, read_corpus
from ttsdata.errors import CorpusError, UsageError
from ttsdata.export import export_corpus

every_target = pytest.mark.parametrize("to", ["ljspeech", "jsonl", "parquet", "lhotse"])


def records(*rows):
    return Corpus.from_records({"audio": synthetic()[0].encoded(), "text": "Hi."} | r for r in rows)


@pytest.fixture(params=["synthetic", "real"])
def clips(request):
    if request.param == "real":
        return writers.real(request.getfixturevalue("reference"))
    return synthetic()


@every_target
@pytest.mark.parametrize(
    "write", [writers.jsonl, writers.kaldi, writers.webdataset, writers.parquet]
)
def test_an_export_stands_alone_and_reads_back_after_a_move(tmp_path, write, to):
    clips = synthetic()
    write(tmp_path / "source", clips)
    export = export_corpus(read_corpus(tmp_path / "source", language="en"), tmp_path / "out", to=to)
    (tmp_path / "source").rename(tmp_path / "gone")
    corpus = read_corpus((tmp_path / "out").rename(tmp_path / "moved"))
    assert (export.utterances, export.seconds) == (6, pytest.approx(2.1))
    assert len(export.notes) == (2 if to == "ljspeech" else 0)
    for u, clip in zip(corpus, clips, strict=True):
        labels = (None, None) if to == "ljspeech" else (clip.speaker, "en")
        assert (u.id, u.text, u.speaker, u.language) == (clip.id, clip.text, *labels)
        assert np.array_equal(samples_of(u), clip.samples)


def test_lhotse_reads_and_validates_our_export(tmp_path, clips):
    import lhotse

    clips[0].samples = np.stack([clips[0].samples, clips[0].samples // 2], axis=1)
    export_corpus(writers.jsonl(tmp_path, clips), tmp_path / "out", to="lhotse")
    cuts = lhotse.CutSet.from_file(tmp_path / "out/cuts.jsonl.gz")
    for cut, clip in zip(cuts, clips, strict=True):
        lhotse.validate(cut, read_data=True)
        (said,) = cut.supervisions
        assert (cut.id, said.text, said.speaker) == (clip.id, clip.text, clip.speaker)
        assert np.array_equal(cut.load_audio().T.squeeze() * 32768, clip.samples)


def test_datasets_reads_our_export_as_audio(tmp_path, clips):
    import datasets

    export_corpus(writers.jsonl(tmp_path, clips), tmp_path / "out", to="parquet")
    files = [str(path) for path in sorted((tmp_path / "out").iterdir())]
    dataset = datasets.Dataset.from_parquet(files, cache_dir=str(tmp_path / "cache"))
    assert isinstance(dataset.features["audio"], datasets.Audio)
    rows = dataset.cast_column("audio", datasets.Audio(decode=False))
    for row, clip in zip(rows, clips, strict=True):
        assert (row["id"], row["text"], row["speaker"]) == (clip.id, clip.text, clip.speaker)
        samples, _ = soundfile.read(io.BytesIO(row["audio"]["bytes"]), dtype="int16")
        assert np.array_equal(samples, clip.samples)


@pytest.mark.parametrize(
    ("format", "subtype", "written"),
    [("FLAC", "PCM_16", "PCM_16"), ("FLAC", "PCM_24", "PCM_24"), ("MP3", None, "FLOAT")],
)
def test_audio_is_copied_where_it_can_be_and_else_keeps_every_sample(
    tmp_path, format, subtype, written
):
    source = tmp_path / f"a.{format.lower()}"
    soundfile.write(source, np.sin(np.arange(8000) / 9) / 2, 16000, subtype)
    corpus = records({"id": "a", "audio": source})
    export_corpus(corpus, tmp_path / "copy", to="jsonl")
    assert (tmp_path / "copy/audio" / source.name).read_bytes() == source.read_bytes()
    export_corpus(corpus, tmp_path / "wav", to="ljspeech")
    assert soundfile.info(tmp_path / "wav/wavs/a.wav").subtype == written
    samples, _ = soundfile.read(tmp_path / "wav/wavs/a.wav", dtype="float32")
    assert np.array_equal(samples, decode(corpus[0].audio).samples)


def test_a_channel_becomes_a_file_and_a_mix_is_reported(tmp_path):
    stereo = np.array([[100, 300]] * 800, np.int16)
    data = Sample("", "", "", stereo).encoded()
    parts = [AudioSource(data=data, channel=1), AudioSource(data=data, start=0.05)]
    export = export_corpus(records(*({"audio": part} for part in parts)), tmp_path, to="jsonl")
    assert [samples_of(u).tolist() for u in read_corpus(tmp_path)] == [[300] * 800, [200] * 400]
    assert export.notes == ["Clips that were cut or converted are mixed to mono: 1."]


@every_target
def test_no_id_writes_outside_the_folder_or_over_another_file(tmp_path, to):
    names = [
        "../up",
        f"{tmp_path}/abs",
        "a/b",
        "a_b",
        "A_B",
        "a\\b",
        "..",
        ".",
        "nul",
        "x.wav",
        "x",
    ]
    names += ["é" * 300, "é" * 301, "a|b", "a\nb", "a\1b", '"q"', "=1+1", "-rf"]
    corpus = records(
        *({"id": id, "audio": (np.full(9, n, np.int16), 8000)} for n, id in enumerate(names))
    )
    export = export_corpus(corpus, tmp_path / "deep/out", to=to)
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert all(path.is_relative_to(tmp_path / "deep/out") for path in files)
    assert len({path.name.casefold() for path in files}) == len(files)
    assert not [path for path in files if path.name[0] in "=-"]
    back = read_corpus(tmp_path / "deep/out")
    assert [samples_of(u)[0] for u in back] == list(range(len(names)))
    assert ids(back) == [export.renamed.get(id, id) for id in names]
    assert "a_b" not in export.renamed
    assert bool(export.renamed) == (to == "ljspeech")


def test_text_that_ljspeech_cannot_hold_and_broken_audio_are_reported(tmp_path):
    rows = [{"text": "a|b"}, {"text": "a\nb"}, {"audio": b"junk"}, {"text": ""}, {}]
    corpus = records(*({"id": n} | row for n, row in enumerate(rows)))
    export = export_corpus(corpus, tmp_path / "lj", to="ljspeech")
    assert sorted(kinds(export)) == list(
        zip("0123", ["malformed_row"] * 2 + ["unreadable_audio", "empty_text"], strict=True)
    )
    assert (tmp_path / "lj/metadata.csv").read_text() == "4|Hi.|Hi.\n"
    export_corpus(corpus, tmp_path / "json", to="jsonl")
    assert [u.text for u in read_corpus(tmp_path / "json")] == ["a|b", "a\nb", "Hi."]


@pytest.mark.parametrize("output", ["out", "out/metadata.csv"])
def test_what_exists_is_left_as_it_is(tmp_path, output):
    precious = put(tmp_path / "out/metadata.csv", "mine")
    with pytest.raises(UsageError, match="already exists"):
        export_corpus(records({}), tmp_path / output, to="ljspeech")
    assert (list(precious.parent.iterdir()), precious.read_text()) == ([precious], "mine")


@every_target
@pytest.mark.parametrize("output", [".", "new"])
def test_a_failed_export_leaves_nothing(tmp_path, to, output):
    with pytest.raises(CorpusError, match="no clip to export"):
        export_corpus(records({"audio": b"junk"}), tmp_path / output, to=to)
    assert list(tmp_path.iterdir()) == []


def test_an_export_that_runs_out_of_room_leaves_nothing(tmp_path):
    noise = np.random.default_rng(0).integers(-9999, 9999, 3 << 20, np.int16)
    corpus = records({}, {"audio": Sample("", "", "", noise).encoded()})
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4 << 20, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            export_corpus(corpus, tmp_path / "out", to="jsonl")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(tmp_path.iterdir()) == []


def test_an_m4a_file_and_a_slice_at_a_url_become_wav(tmp_path):
    tone = (np.sin(np.arange(16_000) / 5) * 9000).astype(np.int16)
    with av.open(tmp_path / "a.m4a", "w") as file:
        stream = file.add_stream("aac", 16_000, layout="mono")
        frame = av.AudioFrame.from_ndarray(tone[None], format="s16", layout="mono")
        frame.sample_rate, frame.pts = 16_000, 0
        file.mux([*stream.encode(frame), *stream.encode(None)])
    with fsspec.open(url := f"memory://{tmp_path.name}/b.wav", "wb") as file:
        file.write(writers.Sample("", "", "", tone, 16_000).encoded())
    sources = {"a": tmp_path / "a.m4a", "b": AudioSource(url, start=0.25, duration=0.5)}
    corpus = Corpus.from_records({"id": id, "audio": a, "text": "Hi."} for id, a in sources.items())
    assert export_corpus(corpus, tmp_path / "out", to="jsonl").problems == []
    a, b = (soundfile.read(tmp_path / f"out/audio/{id}.wav")[0] * 2**15 for id in "ab")
    assert np.corrcoef(a[:16_000], tone)[0, 1] > 0.99
    assert np.array_equal(b, tone[4000:12_000])
