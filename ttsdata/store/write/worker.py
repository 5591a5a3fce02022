"""The work that is handed to other processes and machines, a few hundred clips at a time."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ttsdata.audio.identity import fingerprint
from ttsdata.common.executors import check_executor
from ttsdata.common.type_checks import OptionGroup
from ttsdata.errors import AudioError, UsageError
from ttsdata.extract.array_spec import ArrayRecipe, ArraySpec
from ttsdata.extract.extraction import ClipOrder, DecodedClip, Extraction
from ttsdata.store.files import StoreFiles
from ttsdata.store.shards import ClipFacts, ShardSummary, ShardWriter

# Decoding a few clips and then transforming them keeps each step's code in the processor's cache.
_SAMPLES_AT_ONCE = 1 << 20


@dataclass(frozen=True, kw_only=True)
class WorkOptions(OptionGroup):
    """Where the work of `prepare` runs, how much it checks, and how much of it may fail."""

    executor: Literal["local", "ray"] = "local"
    num_workers: int | None = None
    verify: bool = False
    progress: bool | None = None
    max_skipped: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_executor(self.executor, self.num_workers)
        if not 0 <= self.max_skipped <= 1:
            raise UsageError(f"max_skipped is a share from 0 to 1, not {self.max_skipped!r}.")


@dataclass(frozen=True)
class Assignment:
    """A clip for a worker. Each array is filed under its fingerprint, XOR that array's salt."""

    position: int
    order: ClipOrder
    stat_key: bytes
    salts: Mapping[str, int]


@dataclass(frozen=True)
class ClipFailure:
    """Why a clip has no array. If it `is_transient`, the file is not to blame: try again."""

    kind: str
    message: str
    is_transient: bool


@dataclass
class TaskResult:
    """What a worker did, by the clips' positions and by the arrays' names."""

    fingerprints: dict[int, bytes] = field(default_factory=dict)
    failures: dict[int, ClipFailure] = field(default_factory=dict)
    computed: dict[str, list[int]] = field(default_factory=dict)
    shards: dict[str, list[ShardSummary]] = field(default_factory=dict)


@dataclass(frozen=True)
class DueArray:
    """An array to compute. `known` are the sorted first halves of the keys that are stored."""

    recipe: ArrayRecipe
    generation: str
    known: NDArray[np.uint64]

    def key_if_lacking(self, fingerprint: bytes, salt: int) -> bytes | None:
        half = int.from_bytes(fingerprint[:8], "little") ^ salt
        at = int(self.known.searchsorted(np.uint64(half))) if len(self.known) else 0
        if at < len(self.known) and int(self.known[at]) == half:
            return None
        return half.to_bytes(8, "little") + fingerprint[8:]


# For each array, the clips that lack it, with the keys to file it under.
_Due = dict[str, list[tuple[Assignment, DecodedClip, bytes]]]


class ShardWorker:
    """Fingerprints each clip, and writes the arrays that it lacks into new shards."""

    def __init__(self, files: StoreFiles, spec: ArraySpec, arrays: Sequence[DueArray]) -> None:
        self._files = files
        self._arrays = arrays
        self._extraction = Extraction(spec.audio_only())

    def __call__(self, assignments: Sequence[Assignment]) -> TaskResult:
        self._files.check_reachable()
        result = TaskResult()
        writers = {
            array.recipe.name: ShardWriter(self._files, array.recipe.prefix, array.generation)
            for array in self._arrays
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
        """Decode a batch at a time, or several while they are short and no user's code runs."""
        step = max(array.recipe.extractor.batch_size for array in self._arrays)
        is_ours = all(array.recipe.is_ours for array in self._arrays)
        due: _Due = defaultdict(list)
        samples = 0
        for count, one in enumerate(assignments, 1):
            clip = None
            try:
                own, encoded = fingerprint(one.order.source)
                result.fingerprints[one.position] = own
                for array in self._arrays:
                    name = array.recipe.name
                    if key := array.key_if_lacking(own, one.salts.get(name, 0)):
                        clip = clip or DecodedClip(one.order, self._extraction.spec, encoded)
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
        for recipe in (array.recipe for array in self._arrays):
            size = recipe.extractor.batch_size
            clips = due[recipe.name]
            for batch in (clips[start : start + size] for start in range(0, len(clips), size)):
                arrays = self._extraction.run(recipe, [clip for _, clip, _ in batch])
                for (one, clip, key), array in zip(batch, arrays, strict=True):
                    if isinstance(array, AudioError):
                        result.failures.setdefault(one.position, _as_failure(array))
                    else:
                        writers[recipe.name].add(_facts(clip, key, one.stat_key), array)
                        result.computed.setdefault(recipe.name, []).append(one.position)


def _facts(clip: DecodedClip, key: bytes, stat_key: bytes) -> ClipFacts:
    recording = clip.recording
    seconds = len(recording.samples) / recording.rate
    note = "; ".join(recording.notes) or None
    return ClipFacts(key, stat_key, len(clip.samples), note, seconds)


def _as_failure(error: AudioError) -> ClipFailure:
    return ClipFailure(error.kind, str(error), is_transient=error.__cause__ is not None)
