import json
import shutil

import numpy as np
import pytest
import torch

from scripts.benchmarks import spoiling
from tests.check.planting import Copy, noise
from ttsdata import check_corpus, load_audio, prepare
from ttsdata.cli.main import main
from ttsdata.errors import DataError

KINDS = {"noisy", "reverberant", "wrong_speaker", "second_voice"}
LISTEN = {"listen": True, "asr": False, "num_workers": 0}


def heard(report):
    """{(row, kind): whether it is certain}"""
    rows = report.finding_table.to_pylist()
    return {(one["row"], one["kind"]): one["certain"] for one in rows if one["kind"] in KINDS}


def at_16_khz(copy, seconds=3):
    for row in range(len(copy.rows)):
        copy.write(row, load_audio(copy.path(row))[: seconds * 16_000], 16_000)
    return copy


def cached_shards(folder):
    return {path: path.stat().st_mtime_ns for path in (folder / "shards").iterdir()}


@pytest.mark.slow
def test_each_fault_in_real_speech_is_found_as_what_it_is(reference, tmp_path):
    copy = at_16_khz(Copy(reference / "ljspeech", tmp_path / "lj", slice(16)))
    man = load_audio(reference / "arctic" / "cmu_arctic_us_aew_a0001.wav")
    woman = load_audio(reference / "arctic" / "arctic_a0009.wav")
    rng = np.random.default_rng(0)
    copy.change(0, lambda clip, _: spoiling.with_noise(clip, "white", rng, []))
    copy.change(2, lambda clip, _: spoiling.with_noise(clip, "plucked", rng, []))
    copy.change(4, lambda clip, _: spoiling.in_room(clip, "near", rng))
    copy.change(6, lambda clip, _: np.concatenate([clip, man[8000:32_000]]))
    copy.write(8, woman, 16_000)
    report = copy.check(**LISTEN)
    kinds = ["noisy", "noisy", "reverberant", "second_voice", "wrong_speaker"]
    assert heard(report) == dict.fromkeys(zip(range(0, 10, 2), kinds, strict=True), True)
    quality = report.clips["quality"].to_numpy()
    assert quality[0] < quality[1::2].min()
    similarity = report.clips["speaker_similarity"].to_numpy()
    assert similarity[8] < 0.8 < similarity[1::2].min()


@pytest.mark.slow
def test_speakers_with_one_or_a_few_clips_are_left_alone(arctic):
    report = arctic.check(**LISTEN)
    assert heard(report) == {}
    assert report.clips["speaker_similarity"].null_count == 1


def test_a_corpus_that_is_all_a_little_noisy_gets_one_remark_and_stays_usable(sample):
    at_16_khz(sample)
    rng = np.random.default_rng(0)
    for row in range(8):
        snr = 5 if row == 3 else 17
        sample.change(row, lambda clip, _, snr=snr: spoiling.with_noise(clip, "pink", rng, [], snr))
    report = sample.check(**LISTEN)
    assert heard(report) == {(None, "noisy"): False, (3, "noisy"): True}


def test_a_corpus_from_one_echoing_room_gets_one_remark(sample):
    at_16_khz(sample)
    rng = np.random.default_rng(0)
    for row in range(8):
        sample.change(row, lambda clip, _: spoiling.in_room(clip, "near", rng))
    assert heard(sample.check(**LISTEN)) == {(None, "reverberant"): False}


@pytest.mark.slow
def test_many_voices_without_names_get_one_remark(reference, tmp_path):
    copy = at_16_khz(Copy(reference / "librispeech", tmp_path / "many", slice(1, None, 5)))
    for row in copy.rows:
        del row["speaker"]
    assert heard(copy.check(**LISTEN)) == {(None, "wrong_speaker"): False}


def test_nothing_is_computed_again_for_other_texts_or_names_or_for_a_store(sample, tmp_path):
    options = LISTEN | {"cache_dir": tmp_path / "cache"}
    assert "quality" not in sample.check(**options | {"listen": "cached"}).clips.column_names
    first = sample.check(**options)
    shards = cached_shards(tmp_path / "cache")
    sample.rows[0].update(text="Another text altogether.", speaker="another")
    second = sample.check(**options | {"listen": "cached"})
    prepare(sample.save(), tmp_path / "store", num_workers=0)
    stored = check_corpus(tmp_path / "store", **options)
    assert first.clips["quality"] == second.clips["quality"] == stored.clips["quality"]
    assert first.clips["quality"].null_count == 0
    assert cached_shards(tmp_path / "cache") == shards

    shutil.rmtree(sample.folder)
    report = check_corpus(tmp_path / "store", **options)
    assert report.clips["quality"].null_count == 8
    assert "Not listened to, as their audio has moved or changed: 8." in report.notes


def test_users_name_their_own_scorer_and_encoder(sample):
    def timbre(samples):
        return torch.tensor([1.0, samples.diff().std() / samples.std()])

    at_16_khz(sample, seconds=2)
    sample.write(5, noise(24_000, -20), 16_000)
    sample.write(6, np.zeros(16_000), 16_000)
    report = sample.check(**LISTEN, scorer=lambda samples: len(samples), speaker_encoder=timbre)
    assert report.clips["quality"].to_pylist()[5:7] == [24_000, None]
    assert np.nanargmin(report.clips["speaker_similarity"].to_numpy()) == 5
    with pytest.raises(DataError, match="ZeroDivisionError"):
        sample.check(**LISTEN, scorer=lambda samples: 1 / 0, speaker_encoder=timbre)


@pytest.mark.slow
@pytest.mark.parametrize(("scorer", "key"), [("p808", "p808_mos"), ("p835", "ovrl_mos")])
def test_the_scores_are_those_of_microsofts_own_code(sample, scorer, key):
    dnsmos = pytest.importorskip("speechmos.dnsmos")
    from ttsdata.models.dnsmos import DnsMos

    samples = np.resize(load_audio(sample.path(0)), 144_160) / 2
    expected = dnsmos.run(samples, 16_000)[key]
    assert DnsMos(f"dnsmos-{scorer}")(samples) == pytest.approx(expected, abs=0.02)


@pytest.mark.slow
def test_the_command_listens_in_workers(sample, capsys):
    sample.change(2, lambda clip, _: clip + noise(len(clip), 20 * np.log10(clip.std()) - 10))
    flags = ["--listen", "--no-asr", "--json", "--num-workers", "2"]
    assert main(["check", str(sample.save()), *flags]) == 0
    findings = json.loads(capsys.readouterr().out)["findings"]
    assert [(one["id"], one["kind"]) for one in findings] == [(sample.ids[2], "noisy")]


def test_the_verdict_gives_each_speakers_minutes_and_the_three_commonest_faults(sample):
    for row, entry in enumerate(sample.rows):
        entry["speaker"] = "ann" if row < 5 else "bob\x1b"
    for row in (0, 1):
        sample.write(row, np.zeros(16_000 + row), 16_000)
    sample.rows[5]["text"] += " ☃"
    sample.rows[6]["text"] += " ☃"
    sample.change(5, lambda clip, rate: np.pad(clip, (0, 2 * rate)))
    sample.extra_lines += ["{"] * 3
    minutes = [len(samples) / rate / 60 for samples, rate in map(sample.read, range(8))]
    report = sample.check()
    usable = {one.pop("speaker"): one for one in report.to_dict()["usable"]}
    assert usable["ann"] == pytest.approx(
        {"minutes": sum(minutes[:5]), "usable": sum(minutes[2:5]), "doubtful": 0}
    )
    assert usable["bob\x1b"]["doubtful"] == pytest.approx(sum(minutes[5:7]))
    assert [line.partition(". ")[2].partition(".")[0] for line in report.verdict[-3:]] == [
        "Malformed row: 3 clips",
        "Silent: 2 clips",
        "Unknown characters: 2 clips",
    ]
    assert str(report).splitlines()[: len(report.verdict)] == report.verdict
    assert "\x1b" not in str(report)
