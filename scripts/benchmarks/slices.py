"""What a slice of a two-hour recording costs, against one of a ten-minute recording."""

import io
import time
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from benchmarks.measure import Bench, Row
from ttsdata import load_audio, read_corpus
from ttsdata.audio.decode import decode
from ttsdata.audio.source import AudioSource
from ttsdata.cli.demo import SAMPLE

SLICES, SLICE_SECONDS, RATE = 2000, 5.0, 24_000
MINUTES = {"ten minutes": 10, "two hours": 120}
# The container and the codec.
KINDS = {
    "MP3": ("mp3", "libmp3lame"),
    "piped WAV": ("wav", "pcm_s16le"),
    "M4A": ("ipod", "aac"),
    "Opus": ("ogg", "libopus"),
}


def run(bench: Bench) -> Iterator[Row]:
    """Processor time, which includes what the first slice spends on learning about the file."""
    clips = [
        load_audio(clip.audio, RATE) for clip in list(read_corpus(bench.source or SAMPLE))[:99]
    ]
    minute, random = np.resize(np.concatenate(clips), 60 * RATE), np.random.default_rng(0)
    for kind, (container, codec) in KINDS.items():
        paths = {name: bench.new_folder() / "recording" for name in MINUTES}
        encoded = _encode(minute, container, codec)
        for name, path in paths.items():
            _repeat(encoded, MINUTES[name], container, path)
        costs = dict.fromkeys(MINUTES, 0.0)
        for place in random.uniform(0, 0.98, SLICES):
            for name, path in paths.items():
                start = place * MINUTES[name] * 60
                before = time.process_time()
                decode(AudioSource(str(path), start=start, duration=SLICE_SECONDS))
                costs[name] += 1000 * (time.process_time() - before) / SLICES
        ratio = {"two hours": costs["two hours"] / costs["ten minutes"]}
        yield Row(f"a slice of {SLICE_SECONDS:g} s from {kind}", "ms", costs, ratio)
        for path in paths.values():
            path.unlink()


def _encode(samples: np.ndarray, container: str, codec: str) -> bytes:
    frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
    frame.sample_rate, frame.pts = RATE, 0
    with av.open(file := io.BytesIO(), "w", format=container) as output:
        stream = output.add_stream(codec, RATE, layout="mono")
        output.mux([*stream.encode(frame), *stream.encode()])
    return file.getvalue()


def _repeat(encoded: bytes, times: int, container: str, path: Path) -> None:
    """Copy the packets again and again, which is far faster than encoding hours."""
    with av.open(io.BytesIO(encoded)) as source, av.open(str(path), "w", container) as output:
        stream, position = output.add_stream_from_template(source.streams.audio[0]), 0
        packets = [packet for packet in source.demux() if packet.size]
        for original in packets[:-1] * times:  # the last may be a short one
            packet = av.Packet(bytes(original))
            packet.stream, packet.time_base = stream, original.time_base
            packet.pts, packet.dts, packet.duration = position, position, original.duration
            position += original.duration
            output.mux(packet)
    if container == "wav":
        with path.open("r+b") as file:
            file.seek(file.read(256).index(b"data") + 4)
            file.write(b"\xff" * 4)
