import re

import numpy as np
import pytest
import soundfile

from tests.check.planting import Copy, clipped, narrowed, noise, resampled
from ttsdata import Cleaning, LogMel


def flagged(copy, kind, **options):
    return {row: level for (row, found), level in copy.found(**options).items() if found == kind}


def spoil_every_other(copy, function, **options):
    rows = range(0, len(copy.rows), 2)
    for row in rows:
        copy.change(row, function, **options)
    return dict.fromkeys(rows, "warning")


@pytest.fixture
def voices(reference, tmp_path):
    """Real clips of four speakers."""
    copy = Copy(reference / "arctic", tmp_path / "voices")
    others = Copy(reference / "ljspeech", tmp_path / "others", slice(1, 8, 2))
    for row, id in enumerate(others.ids):
        copy.add(id, *others.read(row), others.rows[row]["text"])
    return copy


@pytest.mark.parametrize(
    "function",
    [
        lambda x, _: clipped(x, 2),
        lambda x, _: clipped(x, 50),
        lambda x, _: clipped(x, 4) / 5,
        lambda x, _: np.minimum(x, x.max() / 3),
        lambda x, rate: resampled(clipped(x, 6) / 2, rate, 24_000),
    ],
    ids=["slightly", "wholly", "then turned down", "on one side", "then resampled"],
)
def test_clipping_is_found(voices, function):
    planted = spoil_every_other(voices, function)
    assert flagged(voices, "clipping") == planted


def test_heavy_clipping_is_found_in_an_mp3(voices):
    planted = spoil_every_other(voices, lambda x, _: clipped(x, 10) / 2, suffix=".mp3")
    assert flagged(voices, "clipping") == planted


def test_the_worst_clipping_comes_first_with_its_share(sample):
    for row, gain in {1: 3, 4: 9, 6: 5}.items():
        sample.change(row, lambda x, _, gain=gain: clipped(x, gain))
    findings = sample.check().findings
    shares = {sample.ids[row]: np.mean(np.abs(sample.read(row)[0]) > 0.9999) for row in (1, 4, 6)}
    assert [f.id for f in findings] == sorted(shares, key=shares.get, reverse=True)
    assert float(findings[0].message.split("%")[0]) / 100 == pytest.approx(
        max(shares.values()), 0.01
    )


def test_silence_beside_an_offset_is_not_a_ceiling(sample):
    sample.change(0, lambda x, _: np.pad(x / 2 + 0.5, 2000))
    assert flagged(sample, "clipping") == {}


def test_a_pure_tone_is_not_clipping(sample):
    sample.change(0, lambda x, rate: 0.9 * np.sin(np.arange(len(x)) * 2 * np.pi * 110 / rate))
    assert flagged(sample, "clipping") == {}


@pytest.mark.parametrize(
    ("function", "khz"),
    [
        (lambda x, rate: resampled(x, rate, 8000), 4),
        (lambda x, rate: narrowed(x, rate, 8000), 4),
        (lambda x, rate: narrowed(x, rate, 8000)[0] / 20, 4),
        (lambda x, rate: narrowed(x, rate, 11_025), 5.5),
        (lambda x, rate: narrowed(x, rate, 4000), 2),
        (lambda x, rate: resampled(*resampled(x, rate, 8000), 48_000), 4),
    ],
    ids=["8 kHz", "upsampled", "quiet", "from 11 kHz", "from 4 kHz", "to 48 kHz"],
)
def test_a_missing_band_is_found_with_its_edge(voices, function, khz):
    planted = spoil_every_other(voices, function)
    findings = [f for f in voices.check().findings if f.kind == "low_bandwidth"]
    assert {f.id for f in findings} == {voices.ids[row] for row in planted}
    for finding in findings:
        edge = float(re.search(r"above ([\d.]+)", finding.message)[1])
        assert edge == pytest.approx(khz, abs=0.35)


def test_bandwidth_is_judged_against_the_spectrogram(sample):
    sample.change(3, lambda x, rate: narrowed(x, rate, 16_000))
    assert sample.found() == {}
    wide = LogMel(sample_rate=22_050, f_max=None)
    assert flagged(sample, "low_bandwidth", mel=wide) == {3: "warning"}


def test_a_narrow_corpus_is_one_finding_that_flags_only_the_narrower_clips(ljspeech):
    for row in range(32):
        ljspeech.change(row, lambda x, rate: resampled(x, rate, 8000))
    ljspeech.change(7, lambda x, rate: resampled(x, rate, 4000))
    report = ljspeech.check()
    assert [(f.id, f.kind) for f in report.findings] == [
        ("", "low_bandwidth"),
        (ljspeech.ids[7], "low_bandwidth"),
    ]
    assert "32 of 32" in report.findings[0].message
    assert report.flagged_ids() == {ljspeech.ids[7]}


def _with_click(samples):
    samples[-200:-100] = 0.5
    return samples


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda x, rate: np.pad(x, (0, round(1.2 * rate))), "at the end"),
        (lambda x, rate: np.pad(x, (0, 20 * rate)), "at the end"),
        (lambda x, rate: np.pad(x, (2 * rate, 0)), "at the start"),
        (lambda x, rate: np.insert(x, len(x) // 2, np.zeros(3 * rate)), "in the middle"),
        (lambda x, rate: np.pad(x, (0, 2 * rate)) + noise(len(x) + 2 * rate, -40), "at the end"),
        (lambda x, rate: _with_click(np.pad(x, (0, round(1.5 * rate)))), "at the end"),
    ],
    ids=["short", "long", "leading", "inside", "in noise", "before a click"],
)
def test_long_silence_is_found_and_is_not_slow_speech(voices, function, words):
    planted = spoil_every_other(voices, function)
    findings = voices.check().findings
    assert {(f.id, f.kind) for f in findings} == {(voices.ids[n], "long_silence") for n in planted}
    assert all(words in finding.message for finding in findings)


def test_silence_that_will_be_trimmed_is_not_reported(sample):
    sample.change(0, lambda x, rate: np.pad(x, (0, 70 * rate)))
    assert sample.found() == {(0, "too_long"): "error", (0, "long_silence"): "warning"}
    assert sample.found(cleaning=Cleaning(trim=True)) == {}


def test_a_clip_without_speech_is_silent_and_nothing_else(sample):
    sample.change(0, lambda x, _: x * 0)
    sample.change(1, lambda x, _: x * 0)
    sample.change(2, lambda x, _: noise(len(x), -85))
    sample.change(3, lambda x, _: x * 0 + 0.3)
    sample.change(4, lambda x, _: noise(len(x), -48))
    sample.change(5, lambda x, _: x / 400)
    assert sample.found() == {(n, "silent"): "error" if n < 4 else "warning" for n in range(6)}


def test_fragments_are_too_short_but_a_short_word_is_not(sample):
    for row, length in enumerate([0, 220, 1500, 6000, 6000]):
        sample.change(row, lambda x, _, length=length: x[9000 : 9000 + length])
    sample.rows[4]["text"] = "So."
    assert sample.found() == {(n, "too_short"): "error" if n < 2 else "warning" for n in range(4)}


def test_files_that_had_to_be_mended_are_warnings_and_are_measured_whole(sample):
    hours = sample.check().hours
    sample.change(0, lambda x, _: x * 32768, subtype="FLOAT")
    streamed = bytearray(sample.path(1).read_bytes())
    streamed[40:44] = bytes(4)
    sample.path(1).write_bytes(streamed)
    sample.change(2, lambda x, _: x, suffix=".mp3", bitrate_mode="VARIABLE", compression_level=0.3)
    data = sample.path(2).read_bytes()
    sample.path(2).write_bytes(data[data.index(data[:2], data.index(b"Xing") + 150) :])
    assert sample.found() == {(row, "unreadable_audio"): "warning" for row in range(3)}
    assert sample.check().hours * 3600 == pytest.approx(hours * 3600, abs=0.15)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_samples_that_are_no_numbers_are_an_error(sample, value):
    sample.change(0, lambda x, _: np.append(x, value), subtype="FLOAT")
    assert sample.found() == {(0, "unreadable_audio"): "error"}


def test_a_declared_duration_that_the_audio_belies_is_found(sample):
    for row, factor in enumerate([2, 0.4, 1000, 1.01]):
        sample.rows[row]["duration"] = factor * soundfile.info(sample.path(row)).duration
    severities = ["error", "warning", "warning"]
    assert sample.found() == {(row, "wrong_duration"): s for row, s in enumerate(severities)}


def test_channels_that_cancel_are_a_warning(sample):
    sample.change(2, lambda x, _: np.stack([x, -x], axis=1))
    assert sample.found() == {(2, "unreadable_audio"): "warning"}
