"""`prepare` and the epoch on the fly from FLAC, MP3 and Opus, beside Lhotse and their limit."""

import gc
import itertools
import shutil
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import av
import numpy as np
import soundfile
import soxr

from benchmarks import lhotse_peer
from benchmarks.measure import Bench, Clip, Row, cores, write_metadata
from benchmarks.pipeline import UNIT, afresh, epoch, plain_loader
from ttsdata import TTSDataset, load_audio, prepare, read_corpus

# The container, the codec, and the share of --hours, so that every pass takes about as long.
FORMATS = {
    "flac": ("flac", "flac", 1 / 2),
    "mp3": ("mp3", "libmp3lame", 1 / 2),
    "opus": ("ogg", "libopus", 1 / 6),
}
RATES = (24_000, 44_100, 48_000)
ORIGINALS = 16  # clips that are encoded. The corpus is copies of them
BITS_A_SECOND = 64_000
STORING = "ttsdata, to a store"


def run(bench: Bench) -> Iterator[Row]:
    gc.freeze()  # or collecting before each of the many short passes takes as long as they do
    for suffix, rate in itertools.product(FORMATS, RATES):
        if (suffix, rate) != ("opus", 44_100):  # Opus holds such audio at 48 kHz
            yield _race(bench, suffix, rate)
    gc.unfreeze()


def _race(bench: Bench, suffix: str, rate: int) -> Row:
    """Only `prepare` has a fixed cost to spread over the whole corpus. The rest get a few clips."""
    folder = bench.new_folder()
    clips = _write_corpus(bench, folder, suffix, rate)
    few = clips[:ORIGINALS]
    corpus = read_corpus(folder).select(exclude_ids=[clip.id for clip in clips[ORIGINALS:]])
    with cores(1):
        contenders = {
            STORING: afresh(bench, partial(prepare, folder)),
            "Lhotse, to a store": afresh(bench, partial(lhotse_peer.prepare, few)),
            "ttsdata, on the fly": epoch(plain_loader(TTSDataset(corpus)), few),
            "Lhotse, on the fly": epoch(
                lhotse_peer.loader(lhotse_peer.read(few), stored=False), few
            ),
            "limit: soundfile and soxr alone": partial(_alone, _by_soundfile, few),
            "limit: PyAV and soxr alone": partial(_alone, _by_pyav, few),
        }
        seconds = dict.fromkeys(contenders, sum(clip.seconds for clip in few))
        seconds[STORING] = sum(clip.seconds for clip in clips)
        work = f"{suffix} at {rate / 1000:g} kHz, one core"
        row = bench.race(work, UNIT, seconds, contenders, at_least=0.3)
    shutil.rmtree(folder)
    return row


def _write_corpus(bench: Bench, folder: Path, suffix: str, rate: int) -> list[Clip]:
    container, codec, share = FORMATS[suffix]
    originals = bench.clips[:ORIGINALS]
    for clip in originals:
        _encode(load_audio(clip.path, rate), rate, folder / clip.id, container, codec)
    (folder / "wavs").mkdir()
    clips = []
    seconds = 0.0
    for number, clip in enumerate(itertools.cycle(originals)):
        if seconds >= bench.seconds * share:
            break
        path = folder / f"wavs/clip-{number:06}.{suffix}"
        _copy(folder / clip.id, path, container)
        clips.append(replace(clip, id=path.stem, path=path))
        seconds += clip.seconds
    write_metadata(folder, clips)
    return clips


def _encode(samples: np.ndarray, rate: int, path: Path, container: str, codec: str) -> None:
    with av.open(path, "w", format=container) as file:
        stream = file.add_stream(codec, rate, layout="mono", bit_rate=BITS_A_SECOND)
        frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
        frame.sample_rate = rate
        frame.pts = 0
        file.mux([*stream.encode(frame), *stream.encode()])


def _copy(original: Path, path: Path, container: str) -> None:
    """The same packets under a title of their own, so that no copy can be skipped."""
    with av.open(original) as source, av.open(path, "w", format=container) as file:
        file.metadata["title"] = path.stem
        stream = file.add_stream_from_template(source.streams[0])
        for packet in source.demux():
            if packet.size:
                packet.stream = stream
                file.mux(packet)


def _alone(read: Callable[[Path], tuple[Any, int]], clips: list[Clip]) -> None:
    for clip in clips:
        soxr.resample(*read(clip.path), 16_000)


def _by_soundfile(path: Path) -> tuple[Any, int]:
    return soundfile.read(path, dtype="float32")


def _by_pyav(path: Path) -> tuple[Any, int]:
    queue = av.AudioFifo()
    with av.open(path) as file:
        for frame in file.decode(audio=0):
            frame.pts = None
            queue.write(frame)
    whole = queue.read()
    samples = whole.to_ndarray()[0]
    return samples * np.float32(2**-15) if samples.dtype == np.int16 else samples, whole.sample_rate
