import io
import struct

import numpy as np
import pytest
import soundfile
import soxr
import torch

from tests.clips import voice
from ttsdata.audio.decode import decode, load_audio, measure, stream
from ttsdata.audio.source import AudioSource
from ttsdata.errors import AudioError, UsageError

SPEECH = voice(1.0)


def encoded(samples, rate=16_000, **options):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, **{"format": "WAV", **options})
    return file.getvalue()


def with_data_size(wav, size):
    at = wav.index(b"data") + 4
    return wav[:at] + struct.pack("<I", size) + wav[at + 4 :]


@pytest.mark.parametrize(
    ("format", "subtype", "error"),
    [
        ("WAV", "PCM_U8", 2**-7),
        ("WAV", "PCM_16", 2**-15),
        ("WAV", "PCM_24", 2**-23),
        ("WAV", "PCM_32", 1e-7),
        ("WAV", "FLOAT", 0),
        ("WAV", "DOUBLE", 0),
        ("FLAC", "PCM_16", 2**-15),
        ("NIST", "PCM_16", 2**-15),
    ],
)
def test_every_sample_format_is_read_on_one_scale(format, subtype, error):
    recording = decode(AudioSource(data=encoded(SPEECH, format=format, subtype=subtype)))
    assert recording.samples.dtype == np.float32
    assert np.abs(recording.samples - SPEECH).max() <= error
    assert recording.notes == ()


@pytest.mark.parametrize(
    ("format", "subtype"), [("MP3", "MPEG_LAYER_III"), ("OGG", "VORBIS"), ("OGG", "OPUS")]
)
def test_lossy_formats_read_as_soundfile_reads_them(format, subtype):
    data = encoded(SPEECH, format=format, subtype=subtype)
    expected = soundfile.read(io.BytesIO(data), dtype="float32")[0]
    np.testing.assert_allclose(decode(AudioSource(data=data)).samples, expected, atol=5e-6)


@pytest.mark.parametrize("bits", [16, 24, 32])
def test_floats_on_an_integer_scale_are_rescaled_and_reported(bits):
    recording = decode(AudioSource(data=encoded(SPEECH * 2.0 ** (bits - 1), subtype="FLOAT")))
    np.testing.assert_allclose(recording.samples, SPEECH, atol=1e-6)
    assert f"{bits}-bit" in recording.notes[0]


def test_channels_are_mixed_unless_one_is_chosen():
    channels = np.stack([voice(0.5, seed=seed) for seed in range(6)], axis=1)
    data = encoded(channels, subtype="FLOAT")
    np.testing.assert_allclose(load_audio(data), channels.mean(axis=1), atol=1e-6)
    np.testing.assert_array_equal(load_audio(AudioSource(data=data, channel=4)), channels[:, 4])
    with pytest.raises(AudioError, match="6 channel"):
        load_audio(AudioSource(data=data, channel=6))


def test_resampling_is_soxrs():
    samples = voice(1, rate=22_050)
    expected = soxr.resample(samples, 22_050, 16_000)
    np.testing.assert_array_equal(load_audio((samples, 22_050)), expected)


@pytest.mark.parametrize("size", [0, 4000, 0x7FFFFFFF, 0xFFFFFFFF])
def test_a_wav_whose_header_was_never_finished_is_read_whole(size):
    source = AudioSource(data=with_data_size(encoded(SPEECH), size))
    np.testing.assert_allclose(decode(source).samples, SPEECH, atol=2**-15)
    assert f"declares {size} bytes" in decode(source).notes[0]
    assert measure(source) == 1.0


@pytest.mark.parametrize("trailer", [b"LIST" + struct.pack("<I", 900), b"ID3\3\0\0\0\0"])
def test_tags_after_a_wavs_samples_are_not_samples(trailer):
    recording = decode(AudioSource(data=encoded(SPEECH) + trailer + b"x" * 900))
    assert (len(recording.samples), recording.notes) == (16_000, ())


@pytest.mark.parametrize("format", ["WAV", "FLAC", "MP3", "AIFF", "NIST"])
def test_a_file_that_was_cut_short_is_refused(format):
    data = encoded(voice(3), format=format)
    with pytest.raises(AudioError) as caught:
        decode(AudioSource(data=data[: len(data) // 2]))
    assert caught.value.kind == "unreadable_audio"


@pytest.mark.parametrize("rate", [16_000, 44_100, 8000])
def test_a_variable_rate_mp3_without_a_length_header_is_read_to_its_end(rate):
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, rate)
    samples = np.concatenate([noise, 0.01 * np.sin(np.arange(3 * rate) / 20)])
    data = encoded(samples, rate, format="MP3", bitrate_mode="VARIABLE", compression_level=0.1)
    headless = data[data.index(data[:2], data.index(b"Xing")) :]
    assert len(soundfile.read(io.BytesIO(headless))[0]) < 3.5 * rate
    recording = decode(AudioSource(data=headless))
    assert 4 * rate <= len(recording.samples) <= 4 * rate + 2400
    assert "no length header" in recording.notes[0]


def test_two_mp3s_joined_end_to_end_are_both_read():
    data = encoded(voice(2), format="MP3")
    assert measure(AudioSource(data=data + data)) == pytest.approx(4, abs=0.3)


def test_a_flac_of_unknown_length_is_read_whole():
    data = bytearray(encoded(SPEECH, format="FLAC"))
    data[22:26] = bytes(4)  # STREAMINFO's count of samples
    assert len(decode(AudioSource(data=bytes(data))).samples) == 16_000


def test_a_slice_reads_only_its_part_of_the_recording(tmp_path):
    samples = voice(4)
    samples[:100] = np.nan  # an error, if it were decoded
    soundfile.write(tmp_path / "long.wav", samples, 16_000, subtype="FLOAT")
    source = AudioSource(str(tmp_path / "long.wav"), start=1.5, duration=1.0)
    np.testing.assert_array_equal(decode(source).samples, samples[24_000:40_000])
    assert measure(AudioSource(source.path, start=1.5)) == 2.5


@pytest.mark.parametrize(
    ("start", "duration", "message"), [(2, 1, "starts after"), (0.5, 2, "ends after 0.50 s")]
)
def test_a_slice_beyond_its_recording_is_refused(start, duration, message):
    with pytest.raises(AudioError, match=message):
        decode(AudioSource(data=encoded(SPEECH), start=start, duration=duration))


@pytest.mark.parametrize(
    ("data", "message", "kind"),
    [
        (b"", "not readable", "unreadable_audio"),
        (b"<html>404</html>", "not readable.*web page", "unreadable_audio"),
        (encoded(np.array([0.1, np.nan]), subtype="FLOAT"), "NaN", "unreadable_audio"),
        (encoded(np.zeros(8000), rate=2), "longer than 3600 s", "too_long"),
    ],
    ids=["empty", "html", "nan", "hours"],
)
def test_unusable_audio_names_its_file_and_cause(tmp_path, data, message, kind):
    (tmp_path / "bad.wav").write_bytes(data)
    with pytest.raises(AudioError, match=f"bad.wav.*{message}") as caught:
        load_audio(tmp_path / "bad.wav")
    assert caught.value.kind == kind


def test_a_missing_file_is_missing_audio(tmp_path):
    with pytest.raises(AudioError, match=r"gone\.wav") as caught:
        load_audio(tmp_path / "gone.wav")
    assert caught.value.kind == "missing_audio"


@pytest.mark.parametrize(
    "audio",
    [
        (torch.from_numpy(SPEECH)[None], 16_000),
        (np.stack([SPEECH, SPEECH], axis=1), 16_000),
        ((SPEECH * 32768).astype(np.int16), 16_000),
        {"array": SPEECH.tolist(), "sampling_rate": 16_000, "path": "elsewhere.wav"},
        {"bytes": encoded(SPEECH), "path": None},
    ],
    ids=["torch", "channels last", "int16", "decoded dict", "encoded dict"],
)
def test_waveforms_come_in_many_shapes(audio):
    np.testing.assert_allclose(load_audio(audio), SPEECH, atol=2**-14)


@pytest.mark.parametrize("audio", [SPEECH, torch.zeros(2, 900), [0.1, 0.2], {"array": SPEECH}])
def test_a_waveform_without_its_rate_is_an_error(audio):
    with pytest.raises(UsageError, match="sample rate"):
        load_audio(audio)


def test_an_mp3_with_tags_is_read_whole():
    data = encoded(voice(2), format="MP3")
    tagged = b"ID3\3\0\0\0\0\x10\0" + bytes(2048) + data + b"TAG" + bytes(125)
    recording = decode(AudioSource(data=tagged))
    np.testing.assert_array_equal(recording.samples, decode(AudioSource(data=data)).samples)
    assert (len(recording.samples), recording.notes) == (32_000, ())


@pytest.mark.parametrize("rate", [16_000, 22_050])
def test_the_blocks_of_a_stream_join_to_the_resampled_recording(rate):
    samples = voice(70, rate=rate)
    blocks = list(stream((samples, rate), 16_000))
    assert len(blocks) > 1
    expected = samples if rate == 16_000 else soxr.resample(samples, rate, 16_000)
    np.testing.assert_array_equal(np.concatenate(blocks), expected)
