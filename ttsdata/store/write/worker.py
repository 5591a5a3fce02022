"""The work that is handed to other processes and machines, a few hundred clips at a time."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ttsdata.audio.identity import fingerprint
from ttsdata.common.executors import check_executor
from ttsdata.common.type_checks import OptionGroup
from ttsdata.errors import AudioError, UsageError
from ttsdata.extract.array_spec import ArrayRecipe, ArraySpec
from ttsdata.extract.extraction import ClipOrder, DecodedClip, Extraction
from ttsdata.models.run import ahead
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


@dataclass(frozen=True)
class _DueClip:
    """A decoded clip, and the keys to file the arrays under that it lacks, by their names."""

    assignment: Assignment
    clip: DecodedClip
    keys: Mapping[str, bytes]

    def facts(self, name: str) -> ClipFacts:
        recording = self.clip.recording
        seconds = len(recording.samples) / recording.rate
        note = "; ".join(recording.notes) or None
        stat_key = self.assignment.stat_key
        return ClipFacts(self.keys[name], stat_key, len(self.clip.samples), note, seconds)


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
            for clips in self._decoded(assignments, result):
                for array in self._arrays:
                    self._extract(array.recipe, clips, writers[array.recipe.name], result)
        finally:  # an error in one clip costs none of the others
            for name, writer in writers.items():
                writer.flush()
                result.shards[name] = writer.written
        return result

    def _decoded(
        self, assignments: Sequence[Assignment], result: TaskResult
    ) -> Iterator[list[_DueClip]]:
        """Decode a batch at a time, or several while they are short and no user's code runs."""
        step = max(array.recipe.extractor.clips_at_once for array in self._arrays)
        is_ours = all(array.recipe.is_ours for array in self._arrays)
        clips: list[_DueClip] = []
        samples = 0
        for due in filter(None, ahead(partial(self._decode, result), assignments, count=step)):
            clips.append(due)
            samples += len(due.clip.recording.samples)
            if len(clips) % step == 0 and (samples >= _SAMPLES_AT_ONCE or not is_ours):
                yield clips
                clips.clear()
                samples = 0
        yield clips

    def _decode(self, result: TaskResult, one: Assignment) -> _DueClip | None:
        """Fingerprint a clip, and decode it if it lacks any array."""
        try:
            own, encoded = fingerprint(one.order.source)
            result.fingerprints[one.position] = own
            keys = {}
            for array in self._arrays:
                name = array.recipe.name
                if key := array.key_if_lacking(own, one.salts[name]):
                    keys[name] = key
            if keys:
                return _DueClip(one, DecodedClip(one.order, self._extraction.spec, encoded), keys)
        except AudioError as error:
            result.failures[one.position] = _as_failure(error)
        return None

    def _extract(
        self, recipe: ArrayRecipe, clips: list[_DueClip], writer: ShardWriter, result: TaskResult
    ) -> None:
        size = recipe.extractor.clips_at_once
        clips = [due for due in clips if recipe.name in due.keys]
        for start in range(0, len(clips), size):
            batch = clips[start : start + size]
            arrays = self._extraction.run(recipe, [due.clip for due in batch])
            for due, array in zip(batch, arrays, strict=True):
                position = due.assignment.position
                if isinstance(array, AudioError):
                    result.failures.setdefault(position, _as_failure(array))
                else:
                    writer.add(due.facts(recipe.name), array)
                    result.computed.setdefault(recipe.name, []).append(position)


def _as_failure(error: AudioError) -> ClipFailure:
    return ClipFailure(error.kind, str(error), is_transient=error.__cause__ is not None)
