"""Audio in the formats that people have, written and read back by FFmpeg and libsndfile."""

import functools
import io

import av
import numpy as np
import soundfile

from tests.clips import voice

# The container, the codec and the sample rate.
FFMPEG_KINDS = {
    "m4a": ("ipod", "aac", 16_000),
    "aac": ("adts", "aac", 16_000),
    "alac": ("ipod", "alac", 16_000),
    "webm": ("webm", "libopus", 48_000),
    "mp4 video": ("mp4", "aac", 44_100),
    "mkv video": ("matroska", "aac", 22_050),
    "transport stream": ("mpegts", "mp2", 32_000),
    "wma": ("asf", "wmav2", 16_000),
    "flac in ogg": ("ogg", "flac", 16_000),
    "mp3 in wav": ("wav", "libmp3lame", 16_000),
    "mp3 by ffmpeg": ("mp3", "libmp3lame", 44_100),
}
SOUNDFILE_KINDS = {
    "wav": ("WAV", "PCM_16", 16_000),
    "flac": ("FLAC", "PCM_16", 16_000),
    "mp3": ("MP3", "MPEG_LAYER_III", 16_000),
    "vorbis": ("OGG", "VORBIS", 16_000),
    "opus": ("OGG", "OPUS", 16_000),
    "opus at 48 kHz": ("OGG", "OPUS", 48_000),
}


def syllables(seconds, rate):
    """A voice that comes and goes, so that a codec changes its mode and its bit rate."""
    samples = voice(seconds, rate=rate)
    return samples * np.sin(np.arange(len(samples), dtype=np.float32) * (7 / rate)).clip(0)


@functools.cache
def recording(kind, seconds):
    """The bytes of a file of that kind."""
    format, codec, rate = (FFMPEG_KINDS | SOUNDFILE_KINDS)[kind]
    samples = syllables(seconds, rate)
    if kind in FFMPEG_KINDS:
        return by_ffmpeg(samples[None], rate, format, codec, has_video="video" in kind)
    return by_soundfile(samples, rate, format, codec)


def by_soundfile(samples, rate, format, subtype=None):
    file, channels = io.BytesIO(), samples[0].size
    with soundfile.SoundFile(file, "w", rate, channels, subtype, format=format) as sound:
        for start in range(0, len(samples), rate):  # libvorbis overflows its stack on more
            sound.write(samples[start : start + rate])
    return file.getvalue()


def by_ffmpeg(channels, rate, format, codec, *, has_video=False, file=None, options=None):
    """`channels` is [C, N]."""
    file = io.BytesIO() if file is None else file
    layout = {1: "mono", 2: "stereo", 6: "5.1", 8: "7.1"}[len(channels)]
    with av.open(file, "w", format=format, options=options) as container:
        if has_video:
            video = container.add_stream("mpeg4", 1, width=32, height=32)
        quick = {"aac": {"aac_coder": "fast"}, "libopus": {"compression_level": "0"}}.get(codec)
        audio = container.add_stream(codec, rate, quick, layout=layout)
        audio.bit_rate = (64_000 if codec == "mp2" else 32_000) * len(channels)
        for start in range(0, channels.shape[1], rate):
            if has_video:
                picture = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))
                container.mux(video.encode(picture))
            packed = np.ascontiguousarray(channels[:, start : start + rate].T).reshape(1, -1)
            frame = av.AudioFrame.from_ndarray(packed, "flt", layout)
            frame.sample_rate, frame.pts = rate, start
            container.mux(audio.encode(frame))
        for stream in container.streams:
            container.mux(stream.encode())
    return file.getvalue() if isinstance(file, io.BytesIO) else None


def as_ffmpeg_reads(data):
    """The mean of the channels, and the rate."""
    with av.open(io.BytesIO(data)) as container:
        convert = av.AudioResampler("flt")
        frames = [part for frame in container.decode(audio=0) for part in convert.resample(frame)]
    parts = [frame.to_ndarray().reshape(frame.samples, -1) for frame in frames]
    return np.concatenate(parts).mean(axis=1), frames[0].sample_rate


def as_piped(wav):
    """With the sizes that a program leaves when it cannot go back to the header."""
    at = wav.index(b"data") + 4
    return wav[:4] + b"\xff" * 4 + wav[8:at] + b"\xff" * 4 + wav[at + 4 :]


def without_xing(mp3):
    return mp3[mp3.index(mp3[:2], mp3.index(b"Xing")) :]
