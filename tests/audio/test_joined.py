"""Files that were joined byte for byte, and what else follows or misstates a file's end."""

import struct

import numpy as np
import pytest

from tests.audio.recordings import as_piped, by_soundfile, recording
from tests.clips import voice
from ttsdata.audio.decode import decode, load_audio, measure, stream
from ttsdata.audio.source import AudioSource
from ttsdata.errors import AudioError, TTSDataWarning

SAMPLES = voice(3)
PIECES = np.split(SAMPLES, [16_001, 20_000])
WAV = by_soundfile(SAMPLES, 16_000, "WAV")
LIST = b"LIST" + struct.pack("<I", 1001) + b"INFO" + b"x" * 997 + b"\0"
ID3 = b"ID3\4\0\0\0\0\x08\0" + bytes(1024)


def declaring(wav, size):
    return wav[:4] + struct.pack("<I", size + 36) + wav[8:40] + struct.pack("<I", size) + wav[44:]


def assert_holds_the_samples(data):
    np.testing.assert_allclose(load_audio(data), SAMPLES, atol=2**-15)
    assert measure(AudioSource(data=data)) == 3
    for start, duration in [(0.25, 0.5), (0.5, 0.55), (0.5, 2.0), (2.0, 0.5), (2.0, None)]:
        found = load_audio(AudioSource(data=data, start=start, duration=duration))
        expected = SAMPLES[round(start * 16_000) :][: round((duration or 3) * 16_000)]
        np.testing.assert_allclose(found, expected, atol=2**-15)


@pytest.mark.parametrize(
    "format", ["WAV", "WAVEX", "FLAC", "AIFF", "RF64", "W64", "AU", "CAF", "NIST"]
)
def test_joined_files_are_read_whole(format):
    data = b"".join(by_soundfile(piece, 16_000, format) for piece in PIECES)
    assert_holds_the_samples(data)
    with pytest.warns(TTSDataWarning, match="3 files joined"):
        np.testing.assert_array_equal(np.concatenate(list(stream(data))), load_audio(data))


@pytest.mark.parametrize(
    "change",
    [
        as_piped,
        lambda wav: declaring(wav, 0),
        lambda wav: declaring(wav, 2_000_000_000),
        lambda wav: wav + LIST,
        lambda wav: ID3 + wav,
        lambda wav: declaring(wav[:44], 0) + wav,
    ],
)
def test_streamed_chunks_are_read_without_their_headers(change):
    assert_holds_the_samples(b"".join(change(by_soundfile(p, 16_000, "WAV")) for p in PIECES))


@pytest.mark.parametrize("kind", ["m4a", "webm", "wma"])
def test_joined_containers_are_read_whole(kind):
    data = recording(kind, 3)
    one = decode(AudioSource(data=data)).samples
    np.testing.assert_array_equal(decode(AudioSource(data=data * 3)).samples, np.tile(one, 3))


@pytest.mark.parametrize("kind", ["flac", "mp3", "opus"])
def test_a_wav_file_and_another_format_lose_nothing_in_silence(kind):
    assert len(load_audio(recording(kind, 3) + WAV)) == 96_000
    with pytest.raises(AudioError, match="bytes follow its end"):
        load_audio(WAV + recording(kind, 3))


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        (by_soundfile(SAMPLES, 24_000, "WAV"), "at 24000 Hz, not"),
        (by_soundfile(np.stack([SAMPLES] * 2, axis=1), 16_000, "WAV"), "2 channel"),
        (WAV[:9000] + WAV, "cut short"),
        (LIST + WAV[44:], "bytes follow its end"),
        (WAV[36:], "bytes follow its end"),
    ],
    ids=["rate", "channels", "cut", "samples after a tag", "second data chunk"],
)
def test_what_cannot_be_joined_is_refused_but_for_the_slices_before_it(rest, cause):
    found = load_audio(AudioSource(data=WAV + rest, start=1.0, duration=1.0))
    np.testing.assert_allclose(found, SAMPLES[16_000:32_000], atol=2**-15)
    for part in [{}, {"start": 2.5, "duration": 1.0}, {"start": 4.0, "duration": 1.0}]:
        with pytest.raises(AudioError, match=cause):
            load_audio(AudioSource(data=WAV + rest, **part))


@pytest.mark.parametrize("between", [b"", LIST], ids=["at once", "after a tag"])
def test_a_second_data_chunk_within_the_declared_size_is_not_dropped(between):
    data = WAV + between + WAV[36:]
    with pytest.raises(AudioError, match="bytes follow its end"):
        load_audio(data[:4] + struct.pack("<I", len(data) - 8) + data[8:])


@pytest.mark.parametrize(
    ("first", "second"),
    [("vorbis", "mp3"), ("opus", "mp3"), ("flac", "mp3"), ("flac", "opus"), ("mp3", "vorbis")],
)
def test_a_stream_after_a_file_of_another_format_is_not_dropped(first, second):
    data = recording(first, 3) + recording(second, 3)
    with pytest.raises(AudioError, match="file follows its end"):
        load_audio(data)
    assert len(load_audio(AudioSource(data=data, start=1.0, duration=1.0))) == 16_000


@pytest.mark.parametrize("first", ["mp3", "vorbis"])
def test_a_flac_file_after_a_stream_is_read(first):
    samples = load_audio(recording(first, 3) + by_soundfile(SAMPLES, 16_000, "FLAC"))
    np.testing.assert_allclose(samples[48_000:], SAMPLES, atol=2**-15)


@pytest.mark.parametrize("pieces", [PIECES, [SAMPLES]], ids=["chunks", "one file"])
def test_files_that_were_written_as_a_wav_files_samples_are_read_without_headers(pieces):
    inner = b"".join(by_soundfile(piece, 16_000, "WAV") for piece in pieces)
    data = by_soundfile(np.frombuffer(inner, "<i2"), 24_000, "WAV")
    assert_holds_the_samples(data)
    assert decode(AudioSource(data=data)).notes


def test_samples_after_the_end_of_an_aiff_file_are_not_dropped():
    with pytest.raises(AudioError, match="bytes follow its end"):
        load_audio(by_soundfile(SAMPLES, 16_000, "AIFF") + WAV[44:])


@pytest.mark.parametrize("tag", [LIST, ID3, LIST + ID3, LIST + bytes(4096), b"APETAGEX" + LIST])
def test_tags_after_the_samples_are_no_sound(tag):
    found = decode(AudioSource(data=WAV + tag))
    assert (len(found.samples), found.notes) == (48_000, ())


@pytest.mark.parametrize("size", [0, 4096, 10**8, 999_999_999, 2**30 - 36, 2 * 10**9, 18 * 10**8])
def test_a_made_up_size_is_passed_over(size):
    assert_holds_the_samples(declaring(WAV, size))


@pytest.mark.parametrize("hours", [1, 10])
def test_the_start_of_a_long_recording_is_not_taken_for_a_stream(hours):
    with pytest.raises(AudioError, match="cut short"):
        load_audio(declaring(WAV, hours * 3600 * 32_000))
