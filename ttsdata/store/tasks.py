"""The work that is handed to other processes and machines, a few hundred clips at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ttsdata.audio.clean import Cleaning
from ttsdata.audio.clip import training_samples
from ttsdata.audio.decode import decode
from ttsdata.audio.mel import LogMel
from ttsdata.audio.source import AudioSource
from ttsdata.errors import AudioError, StoreError
from ttsdata.store.keys import fingerprint
from ttsdata.store.shards import Product, ShardWriter


@dataclass(frozen=True)
class Job:
    """What to make of every clip. The first product is the one that a store is about."""

    mel: LogMel
    cleaning: Cleaning
    products: tuple[Product, ...]


@dataclass(frozen=True)
class Clip:
    position: int
    source: AudioSource
    stamp: bytes
    lacks: Sequence[bool]  # for each of the job's products


@dataclass(frozen=True)
class Outcome:
    """A clip's fingerprint, or else the kind of its problem and a message."""

    position: int
    fingerprint: bytes | None
    kind: str = ""
    message: str = ""
    may_pass: bool = False  # something else failed, not the file: try it again next time


def run_task(job: Job, shards: Path, clips: Sequence[Clip]) -> list[Outcome]:
    """Fingerprint each clip, and write the products that it lacks into new shards."""
    if not shards.is_dir():
        raise StoreError(f"A worker cannot see {shards}. All machines must share that folder.")
    writers = [ShardWriter(shards, product) for product in job.products]
    outcomes = []
    for clip in clips:
        try:
            key, encoded = fingerprint(clip.source)
            if any(clip.lacks):
                recording = decode(clip.source, encoded)
                samples = training_samples(recording, job.mel, job.cleaning)
                for writer, is_lacking in zip(writers, clip.lacks, strict=True):
                    if is_lacking:
                        writer.add(key, clip.stamp, samples, "; ".join(recording.notes) or None)
            outcomes.append(Outcome(clip.position, key))
        except AudioError as error:
            may_pass = error.__cause__ is not None
            outcomes.append(Outcome(clip.position, None, error.kind, str(error), may_pass))
    for writer in writers:
        writer.flush()
    return outcomes
