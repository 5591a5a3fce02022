import io

import numpy as np
import pytest
import soundfile

from tests.audio.recordings import (
    FFMPEG_KINDS,
    as_ffmpeg_reads,
    as_piped,
    by_ffmpeg,
    recording,
    syllables,
    without_xing,
)
from tests.clips import voice
from ttsdata.audio.decode import decode, load_audio, measure, stream
from ttsdata.audio.source import AudioSource
from ttsdata.errors import AudioError
from ttsdata.io.byte_ranges import LocalFile

# Long enough for a decoder to be started again within the recording.
SECONDS = {"m4a": 160, "aac": 160, "webm": 55, "mp4 video": 60, "mkv video": 115, "opus": 45}
SECONDS |= {"transport stream": 90, "mp3": 45, "mp3 by ffmpeg": 20, "vorbis": 20, "alac": 30}
SECONDS |= {"wma": 80, "flac": 20, "wav": 20, "opus at 48 kHz": 40}


def long_recording(kind):
    if kind == "piped wav":
        return as_piped(long_recording("wav"))
    if kind == "mp3 without a header":
        return without_xing(long_recording("mp3"))
    return recording(kind, SECONDS[kind])


@pytest.mark.parametrize("kind", FFMPEG_KINDS)
def test_a_file_reads_as_ffmpeg_reads_it_whatever_its_name(tmp_path, kind):
    (tmp_path / "clip.wav").write_bytes(recording(kind, 3))
    expected, rate = as_ffmpeg_reads(recording(kind, 3))
    found = decode(source := AudioSource(str(tmp_path / "clip.wav")))
    assert (found.rate, found.notes) == (rate, ())
    # FFmpeg has two decoders for Opus, and we take the reference one.
    np.testing.assert_allclose(found.samples, expected, atol=1e-2 if kind == "webm" else 1e-6)
    assert measure(source) == len(expected) / rate


@pytest.mark.parametrize("channels", [2, 6, 8])
def test_the_channels_of_a_film_are_mixed(channels):
    sound = np.stack([voice(1, seed=seed) for seed in range(channels)])
    data = by_ffmpeg(sound, 16_000, "mp4", "aac", has_video=True)
    np.testing.assert_allclose(load_audio(data), as_ffmpeg_reads(data)[0], atol=1e-6)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*were read")
@pytest.mark.parametrize("kind", [*SECONDS, "piped wav", "mp3 without a header"])
def test_a_slice_is_exactly_those_samples_of_the_whole_file(tmp_path, kind):
    (path := tmp_path / "long").write_bytes(long_recording(kind))
    whole = decode(AudioSource(str(path)))
    samples, rate = whole.samples, whole.rate
    np.testing.assert_array_equal(np.concatenate(list(stream(path, rate))), samples)
    assert measure(AudioSource(str(path), start=1.0)) == pytest.approx(len(samples) / rate - 1)
    random = np.random.default_rng(0)
    late = len(samples) - random.integers(1, 15 * rate, 8)
    for start in [0, 1, *random.integers(0, len(samples), 3), *late, len(samples) - 300]:
        size = min(random.integers(1, 5 * rate), len(samples) - start)
        found = decode(AudioSource(str(path), start=start / rate, duration=size / rate))
        error = 0.02 if kind == "wma" else 0  # its decoder adds noise that cannot be repeated
        np.testing.assert_allclose(found.samples, samples[start : start + size], rtol=0, atol=error)
        assert found.notes == ()


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["m4a", "webm", "opus", "wma"])
def test_a_decoder_that_starts_again_leaves_no_seam(kind):
    expected, rate = as_ffmpeg_reads(long_recording(kind))
    found = load_audio(long_recording(kind), rate)
    assert len(found) == len(expected)
    # The codecs' own noise is drawn anew, so only the level of the difference is bounded.
    errors = np.square(found - expected)[: -(len(found) % 320) or None].reshape(-1, 320)
    assert errors.mean(axis=1).max() < 0.05**2


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["mp3", "mp3 without a header", "piped wav", "m4a", "aac", "webm"])
def test_a_late_slice_reads_a_small_part_of_the_file(tmp_path, monkeypatch, kind):
    (path := tmp_path / "long").write_bytes(long_recording(kind))
    end = measure(AudioSource(str(path), start=0.1))
    decode(AudioSource(str(path), start=end - 1, duration=0.5))
    sizes, read = [], LocalFile._read
    monkeypatch.setattr(LocalFile, "_read", lambda *a: sizes.append(a[2]) or read(*a))
    decode(AudioSource(str(path), start=end - 6, duration=0.5))
    assert 0 < sum(sizes) < path.stat().st_size / 3


def test_slices_follow_a_file_that_is_replaced(tmp_path):
    source = AudioSource(str(tmp_path / "a.mp3"), start=1.0, duration=0.5)
    for kind in ("mp3", "mp3 by ffmpeg"):
        (tmp_path / "a.mp3").write_bytes(recording(kind, 3))
        expected, rate = as_ffmpeg_reads(recording(kind, 3))
        np.testing.assert_allclose(
            decode(source).samples, expected[rate : rate * 3 // 2], atol=1e-6
        )


@pytest.mark.parametrize("kind", ["vorbis", "opus"])
def test_two_ogg_files_joined_end_to_end_are_both_read(kind):
    assert measure(AudioSource(data=recording(kind, 3) + recording(kind, 2))) == pytest.approx(
        5, abs=0.1
    )


def with_ogg_pages(data, change):
    """The file after `change(number, page)` has edited each page, with new checksums."""
    pages = [bytearray(b"OggS" + page) for page in data.split(b"OggS")[1:]]
    for number, page in enumerate(pages):
        change(number, page)
        page[22:26] = bytes(4)
        value = 0
        for byte in page:
            value ^= byte << 24
            for _ in range(8):
                value = value << 1 ^ (0x104C11DB7 if value >> 31 else 0)
        page[22:26] = value.to_bytes(4, "little")
    return b"".join(pages)


def louder(number, page):
    if number == 0:
        page[44:46] = (3 * 256).to_bytes(2, "little")


def with_a_long_pre_skip(number, page):
    if number == 0:
        page[38:40] = (3840).to_bytes(2, "little")


def from_a_live_stream(number, page):
    if number > 1:
        page[6:14] = (int.from_bytes(page[6:14], "little") + 48_000_000).to_bytes(8, "little")


@pytest.mark.parametrize(
    ("channels", "change"),
    [
        (1, None),
        (2, None),
        (6, None),
        (1, louder),
        (2, with_a_long_pre_skip),
        (1, from_a_live_stream),
    ],
)
def test_opus_at_48_khz_has_the_samples_that_libsndfile_gives(channels, change):
    sound = np.stack([voice(2.31, rate=48_000, seed=seed) for seed in range(channels)])
    data = by_ffmpeg(sound, 48_000, "ogg", "libopus")
    data = with_ogg_pages(data, change) if change else data
    expected, _ = soundfile.read(io.BytesIO(data), dtype="float32", always_2d=True)
    found = decode(AudioSource(data=data, channel=channels // 2))
    assert (found.rate, found.format, found.notes) == (48_000, "OGG", ())
    np.testing.assert_allclose(found.samples, expected[:, channels // 2], rtol=0, atol=1e-6)


def test_an_mp3_that_goes_from_mono_to_stereo_is_read_whole():
    parts = [np.tile(syllables(2, 16_000), (channels, 1)) for channels in (1, 2)]
    data = b"".join(by_ffmpeg(part, 16_000, "mp3", "libmp3lame") for part in parts)
    samples = load_audio(data)
    assert len(samples) == pytest.approx(64_000, abs=4000)
    assert samples[-30_000:].std() == pytest.approx(samples[:30_000].std(), rel=0.2)


def test_a_playlist_is_not_followed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.aac").write_bytes(recording("aac", 3))
    (tmp_path / "list.wav").write_text("ffconcat version 1.0\nfile other.aac\n")
    with pytest.raises(AudioError, match="not readable"):
        load_audio(tmp_path / "list.wav")
