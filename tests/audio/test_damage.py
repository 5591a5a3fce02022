import re
import struct
import tracemalloc

import numpy as np
import pytest
import soundfile

from tests.audio.recordings import (
    FFMPEG_KINDS,
    SOUNDFILE_KINDS,
    by_ffmpeg,
    by_soundfile,
    recording,
    syllables,
    without_xing,
)
from tests.clips import voice
from ttsdata.audio.decode import decode, load_audio, measure, stream
from ttsdata.audio.source import AudioSource
from ttsdata.errors import AudioError, TTSDataWarning

# A transport stream has no header and no end.
CHECKED = [k for k in SOUNDFILE_KINDS | FFMPEG_KINDS if k != "transport stream"]


@pytest.mark.parametrize("kind", [*CHECKED, "RF64", "W64", "AU", "CAF", "mp3 without a header"])
@pytest.mark.parametrize("share", [0.37, 0.6, 0.93])
def test_a_file_that_was_cut_short_is_refused(kind, share):
    if kind.isupper():
        data = by_soundfile(voice(3), 16_000, kind)
    else:
        data = recording(kind, 6) if kind in CHECKED else without_xing(recording("mp3", 6))
    assert len(load_audio(data)) >= 48_000
    with pytest.raises(AudioError) as caught:
        load_audio(data[: int(len(data) * share)])
    assert (caught.value.kind, caught.value.__cause__) == ("unreadable_audio", None)


@pytest.mark.parametrize("flags", ["faststart", "frag_keyframe+empty_moov"])
def test_a_cut_m4a_file_whose_header_comes_first_is_refused(tmp_path, flags):
    path = tmp_path / "a.m4a"
    by_ffmpeg(voice(4)[None], 16_000, "ipod", "aac", file=str(path), options={"movflags": flags})
    assert measure(AudioSource(str(path))) == pytest.approx(4, abs=0.15)
    with pytest.raises(AudioError, match="cut short"):
        load_audio(path.read_bytes()[:10_000])


@pytest.mark.parametrize("has_cluster_sizes", [True, False])
def test_a_browsers_webm_declares_no_length_and_is_refused_when_cut(has_cluster_sizes):
    data = by_ffmpeg(syllables(8, 48_000)[None], 48_000, "webm", "libopus", options={"live": "1"})
    if not has_cluster_sizes:  # as Chrome writes it
        data = re.sub(rb"(?s)(\x1fC\xb6u)([@-\x7f].|[ -?]..)", b"\\1\x01" + b"\xff" * 7, data)
    assert len(load_audio(data)) == len(load_audio(data + b"\xa3")) == 8 * 16_000
    rest = data[: len(data) * 8 // 10]
    for damaged in (rest, rest.ljust(len(data), b"\0")):
        with pytest.raises(AudioError, match="cut short"):
            load_audio(damaged)


@pytest.mark.parametrize("declared", [0, 8000, 2**64 - 1])
def test_an_rf64_file_whose_header_was_never_finished_is_read_whole(declared):
    data = by_soundfile(voice(2), 16_000, "RF64")
    found = decode(AudioSource(data=data[:20] + struct.pack("<QQQ", 0, declared, 0) + data[44:]))
    np.testing.assert_allclose(found.samples, voice(2), atol=2**-15)
    assert f"declares {declared} bytes" in found.notes[0]


@pytest.mark.parametrize("kind", ["vorbis", "opus", "opus at 48 kHz"])
def test_an_ogg_file_that_was_cut_between_two_pages_is_refused(kind):
    data = recording(kind, 6)
    with pytest.raises(AudioError, match="cut short"):
        load_audio(data[: data.rindex(b"OggS")])


@pytest.mark.parametrize(
    "kind", ["flac", "mp3", "vorbis", "opus", "opus at 48 kHz", "m4a", "aac", "webm"]
)
@pytest.mark.parametrize("place", ["middle", "end"])
def test_a_file_with_a_stretch_of_zeros_is_refused(kind, place):
    data = bytearray(recording(kind, 6))
    start = len(data) // 2
    size = len(data) // 4 if place == "middle" else len(data) - start
    data[start : start + size] = bytes(size)
    with pytest.raises(AudioError):
        load_audio(data)


@pytest.mark.parametrize("kind", ["wav", "flac", "mp3", "vorbis", "opus", "opus at 48 kHz", "webm"])
def test_a_cut_recording_loses_only_the_slices_after_the_cut(kind):
    data = recording(kind, 12)
    rest = data[: len(data) * 6 // 10]
    expected = decode(AudioSource(data=data, start=0.5, duration=1.0)).samples
    found = decode(AudioSource(data=rest, start=0.5, duration=1.0))
    np.testing.assert_array_equal(found.samples, expected)
    for start in (6.0, 10.0):
        with pytest.raises(AudioError, match="cut short"):
            decode(AudioSource(data=rest, start=start, duration=2.0))


def test_an_mp3_whose_start_is_zeroed_is_noted():
    data = recording("mp3 by ffmpeg", 3)
    assert "no audio, from byte 0" in decode(AudioSource(data=bytes(4096) + data[4096:])).notes[0]


def test_mp3s_of_two_sample_rates_joined_are_refused():
    with pytest.raises(AudioError, match="sample rate changes"):
        load_audio(recording("mp3", 3) + recording("mp3 by ffmpeg", 3))


@pytest.mark.slow
@pytest.mark.parametrize("kind", SOUNDFILE_KINDS | FFMPEG_KINDS)
def test_damage_gives_no_raw_exception_and_nothing_on_the_terminal(kind, capfd):
    random, whole = np.random.default_rng(0), np.frombuffer(recording(kind, 3), np.uint8)
    capfd.readouterr()
    for trial in range(40):
        data = whole.copy()
        data[random.integers(0, 64 if trial % 2 else len(data), 1 + trial % 7)] = trial * 37 % 256
        try:
            samples = decode(AudioSource(data=data.tobytes(), start=trial % 3 / 2)).samples
        except AudioError as error:
            samples = np.zeros(1) if error.__cause__ is None else np.full(1, np.nan)
        assert np.isfinite(samples).all()
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "fields",
    [
        {"start": 1e308, "duration": 1.0},
        {"start": float("nan")},
        {"start": 0.0, "duration": float("inf")},
        {"duration": -1.0},
        {"channel": -1},
        {"byte_offset": 2**62, "byte_size": 10},
        {"byte_offset": 0, "byte_size": 2**62},
        {"column": "audio", "row_group": 0, "row": 0},
    ],
    ids=str,
)
def test_an_absurd_row_is_an_audio_error_for_good(tmp_path, fields):
    (tmp_path / "a.wav").write_bytes(recording("wav", 3))
    with pytest.raises(AudioError, match=r"a\.wav") as caught:
        decode(AudioSource(str(tmp_path / "a.wav"), **fields))
    assert caught.value.__cause__ is None


def test_an_absurd_sample_rate_is_an_audio_error():
    data = bytearray(recording("wav", 3))
    struct.pack_into("<I", data, 24, 2**31 - 1)
    with pytest.raises(AudioError, match="sample rate of 2147483647"):
        load_audio(data)


def test_a_failure_of_the_file_system_may_pass(tmp_path):
    with pytest.raises(AudioError) as caught:
        load_audio(tmp_path)
    assert isinstance(caught.value.__cause__, OSError)


def test_a_slice_that_ends_a_little_after_its_recording_is_noted():
    found = decode(AudioSource(data=recording("wav", 3), start=2.0, duration=1.3))
    assert (len(found.samples), found.notes) == (16_000, ("it ends after 1.00 s of 1.30 s",))


@pytest.mark.parametrize("gain", [-1, -0.98, -0.5])
def test_of_channels_that_cancel_one_is_taken(gain):
    left = syllables(1, 16_000)
    data = by_soundfile(np.stack([left, gain * left], axis=1), 16_000, "WAV", "FLOAT")
    found = decode(AudioSource(data=data))
    np.testing.assert_array_equal(found.samples, left)
    assert "cancel" in found.notes[0]
    with pytest.warns(TTSDataWarning, match="cancel"):
        np.testing.assert_array_equal(np.concatenate(list(stream(data))), left)


@pytest.mark.parametrize("other", [np.zeros(16_000, np.float32), voice(1, seed=1)])
def test_a_silent_or_unrelated_channel_does_not_cancel(other):
    data = by_soundfile(np.stack([voice(1), other], axis=1), 16_000, "WAV", "FLOAT")
    found = decode(AudioSource(data=data))
    np.testing.assert_array_equal(found.samples, (voice(1) + other) / 2)
    assert found.notes == ()


def test_eight_channels_take_little_more_memory_than_their_mix(tmp_path):
    with soundfile.SoundFile(tmp_path / "a.wav", "w", 16_000, 8) as sound:
        for _ in range(240):
            sound.write(np.ones((16_000, 8), np.int16))
    tracemalloc.start()
    samples = load_audio(tmp_path / "a.wav")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(samples) == 240 * 16_000
    assert peak < 1.6 * samples.nbytes


def test_a_quiet_start_is_streamed_on_the_scale_of_the_whole_recording():
    samples = np.concatenate([np.full(1 << 20, 8, np.float32), voice(1) * 2**15])
    with pytest.warns(TTSDataWarning, match="16-bit"):
        found = np.concatenate(list(stream(by_soundfile(samples, 16_000, "WAV", "FLOAT"))))
    np.testing.assert_array_equal(found, samples / 2**15)
