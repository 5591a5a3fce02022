"""The work that is handed to other processes and machines, a few hundred clips at a time."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ttsdata.audio.identity import fingerprint
from ttsdata.errors import AudioError
from ttsdata.extract.array_spec import Job, Product
from ttsdata.extract.extraction import ClipOrder, DecodedClip, Extraction
from ttsdata.store.files import StoreFiles
from ttsdata.store.shards import ClipFacts, ShardSummary, ShardWriter

# Decoding a few clips and then transforming them keeps each step's code in the processor's cache.
_SAMPLES_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Assignment:
    """A product's arrays are filed under the clip's fingerprint, XOR its salt if it has one."""

    position: int
    order: ClipOrder
    stamp: bytes
    salts: Mapping[str, int]


@dataclass(frozen=True)
class ClipFailure:
    """`is_transient` says that something else failed, not the file: try again next time."""

    kind: str
    message: str
    is_transient: bool


@dataclass
class TaskResult:
    """By the clips' positions, and by the products' names."""

    fingerprints: dict[int, bytes] = field(default_factory=dict)
    failures: dict[int, ClipFailure] = field(default_factory=dict)
    computed: dict[str, list[int]] = field(default_factory=dict)
    shards: dict[str, list[ShardSummary]] = field(default_factory=dict)


@dataclass(frozen=True)
class Target:
    """A product to compute. `known` are the sorted first halves of the keys that are stored."""

    product: Product
    generation: str
    known: NDArray[np.uint64]

    def key_if_lacking(self, fingerprint: bytes, salt: int) -> bytes | None:
        half = int.from_bytes(fingerprint[:8], "little") ^ salt
        at = int(self.known.searchsorted(np.uint64(half))) if len(self.known) else 0
        if at < len(self.known) and int(self.known[at]) == half:
            return None
        return half.to_bytes(8, "little") + fingerprint[8:]


# For each product, the clips that lack it, with the keys to file it under.
_Due = dict[str, list[tuple[Assignment, DecodedClip, bytes]]]


class ShardWorker:
    """Fingerprints each clip, and writes the products that it lacks into new shards."""

    def __init__(self, files: StoreFiles, job: Job, targets: Sequence[Target]) -> None:
        self._files, self._targets = files, targets
        self._extraction = Extraction(job.only([target.product.name for target in targets]))

    def __call__(self, assignments: Sequence[Assignment]) -> TaskResult:
        self._files.check_reachable()
        result = TaskResult()
        writers = {
            target.product.name: ShardWriter(self._files, target.product.prefix, target.generation)
            for target in self._targets
        }
        try:
            for due in self._decoded(assignments, result):
                self._extract(due, writers, result)
        finally:  # an error in one clip costs none of the others
            for name, writer in writers.items():
                writer.flush()
                result.shards[name] = writer.written
        return result

    def _decoded(self, assignments: Sequence[Assignment], result: TaskResult) -> Iterator[_Due]:
        """A batch at a time, or several while they are short and no user's code can fail."""
        extractors = [target.product.extractor for target in self._targets]
        step = max(extractor.batch_size for extractor in extractors)
        is_ours = all(one._is_ours and one._unversioned_code is None for one in extractors)
        due: _Due = defaultdict(list)
        samples = 0
        for count, one in enumerate(assignments, 1):
            clip = None
            try:
                result.fingerprints[one.position], encoded = fingerprint(one.order.source)
                for target in self._targets:
                    name, own = target.product.name, result.fingerprints[one.position]
                    if key := target.key_if_lacking(own, one.salts.get(name, 0)):
                        clip = clip or DecodedClip(one.order, self._extraction.job, encoded)
                        due[name].append((one, clip, key))
            except AudioError as error:
                result.failures[one.position] = _as_failure(error)
            samples += 0 if clip is None else len(clip.recording.samples)
            is_full = count % step == 0 and (samples >= _SAMPLES_AT_ONCE or not is_ours)
            if is_full or count == len(assignments):
                yield due
                due.clear()
                samples = 0

    def _extract(self, due: _Due, writers: dict[str, ShardWriter], result: TaskResult) -> None:
        for product in (target.product for target in self._targets):
            size, clips = product.extractor.batch_size, due[product.name]
            for batch in (clips[start : start + size] for start in range(0, len(clips), size)):
                arrays = self._extraction.run(product, [clip for _, clip, _ in batch])
                for (one, clip, key), array in zip(batch, arrays, strict=True):
                    if isinstance(array, AudioError):
                        result.failures.setdefault(one.position, _as_failure(array))
                    else:
                        writers[product.name].add(_facts(clip, key, one.stamp), array)
                        result.computed.setdefault(product.name, []).append(one.position)


def _facts(clip: DecodedClip, key: bytes, stamp: bytes) -> ClipFacts:
    recording = clip.recording
    seconds, note = len(recording.samples) / recording.rate, "; ".join(recording.notes) or None
    return ClipFacts(key, stamp, len(clip.samples), note, seconds)


def _as_failure(error: AudioError) -> ClipFailure:
    return ClipFailure(error.kind, str(error), error.__cause__ is not None)
