"""Apply `augment=` and `transforms=`, with random numbers from the seed, the epoch and the id."""

import copy
import hashlib
import weakref
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import repeat
from typing import Any, Self

import numpy as np
import torch
from numpy.random.bit_generator import ISpawnableSeedSequence

from ttsdata.batch.example import Example, ExampleList
from ttsdata.common.arrays import Ints
from ttsdata.common.code_keys import code_key
from ttsdata.common.type_checks import OptionGroup
from ttsdata.dataset.table import ClipTable
from ttsdata.errors import AudioError, DataError, UsageError
from ttsdata.extract import ExtraLayout

Augmentation = Callable[..., Any]
Transform = Callable[..., Any]
# The seed, the epoch, and the number of the repeat within it.
Draw = tuple[int, int, int]

# The steps that some dataset has claimed, by `id`.
_SET_UP: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


@dataclass(frozen=True, kw_only=True)
class Transforms(OptionGroup):
    """The functions of one split. Outside training there is no augmentation, and one epoch."""

    augment: Sequence[Augmentation] = ()
    transforms: Sequence[Transform] = ()
    train: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if classes := [step.__name__ for step in self.steps if isinstance(step, type)]:
            raise UsageError(f"Give an object such as {classes[0]}(), not the class.")

    @property
    def steps(self) -> list[Any]:
        return [*self.augment, *self.transforms]

    def copied(self, *, train: bool) -> Self:
        """Return the steps for other clips. Those with a `setup` are copied as they are now."""

        def copies(steps: Sequence[Any]) -> list[Any]:
            return [copy.copy(step) if hasattr(step, "setup") else step for step in steps]

        augment = copies(self.augment) if train else []
        return type(self)(augment=augment, transforms=copies(self.transforms), train=train)

    def claimed(self) -> Self:
        """Return the steps for one dataset, with copies of those that another has set up."""

        def own(step: Any) -> Any:
            if hasattr(step, "setup"):
                step = copy.copy(step) if id(step) in _SET_UP else step
                with suppress(TypeError):  # it has __slots__
                    _SET_UP[id(step)] = step
            return step

        augment = [own(step) for step in self.augment]
        transforms = [own(step) for step in self.transforms]
        return type(self)(augment=augment, transforms=transforms, train=self.train)

    def set_up(self, dataset: Any) -> None:
        """Call each step's `setup`. `dataset` gives the split's clips as they are stored."""
        if self.augment and not dataset.audio:
            raise UsageError("augment= changes nothing in a batch without features or waveforms.")
        for step in self.steps:
            if hasattr(step, "setup"):
                step.setup(dataset, self.train)
        for step in self.augment if dataset.layouts else ():
            frames = dataset.sample().frames
            if not np.array_equal(_most_frames([step], frames), frames):
                check_length_may_change(step, dataset.layouts)

    def described(self) -> dict[str, list[str]]:
        """Return the steps in words, for a resumed run to compare."""
        return {
            "augmentation": list(map(_described, self.augment)),
            "transforms": list(map(_described, self.transforms)),
        }

    def state_dict(self) -> dict[str, Any]:
        """What the steps have learnt, for a checkpoint."""
        return {name: step.state_dict() for name, step in self._stateful().items()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        for name, step in self._stateful().items():
            if name in state:
                step.load_state_dict(state[name])

    def _stateful(self) -> dict[str, Any]:
        """Return the steps that have a state, under names such as "Standardize 1"."""
        steps = [step for step in self.steps if hasattr(step, "load_state_dict")]
        names = list(map(_name, steps))
        return {f"{name} {names[: n + 1].count(name)}": steps[n] for n, name in enumerate(names)}

    def partner_groups(self, table: ClipTable) -> Ints | None:
        """Return a number that each clip shares with those that a Pair may give it, or -1.

        It is None without a Pair.
        """
        pairs = [step for step in self.steps if hasattr(step, "partner_groups")]
        if len({step.by for step in pairs}) > 1:
            raise UsageError("The Pairs in transforms= differ in by=. Give them the same.")
        return pairs[0].partner_groups(table) if pairs else None

    @property
    def changes_lengths(self) -> bool:
        return any(hasattr(step, "frames") for step in self.steps)

    def frames(self, lengths: Ints) -> Ints:
        """The most frames that each clip can come to."""
        return _most_frames(self.steps, lengths)

    def apply(
        self, examples: ExampleList, draws: Sequence[Draw], parts: Ints, *, audio: Collection[str]
    ) -> ExampleList:
        """Run the steps. Each example has its own generators, so batch mates do not matter.

        `parts` has each one's part of the table, and `audio` what it is to have afterwards.
        """
        if self.augment:
            rngs = self._generators(examples, draws, stream=0)
            for example, rng in zip(examples.data, rngs, strict=True):
                _augment(example, self.augment, rng, audio)
        if self.transforms:
            rngs = self._generators(examples, draws, stream=1)
            for step in self.transforms:
                if "apply_to_batch" in vars(type(step)):  # it reads a whole batch at once
                    step.apply_to_batch(examples, rngs, parts)  # type: ignore[attr-defined]
                else:
                    examples = ExampleList(map(_transform, examples.data, repeat(step), rngs))
        return examples

    def _generators(
        self, examples: ExampleList, draws: Sequence[Draw], *, stream: int
    ) -> list[np.random.Generator]:
        rngs = []
        for id, (seed, epoch, number) in zip(examples.ids, draws, strict=True):
            key = f"{seed} {epoch if self.train else 0} {number} {stream} {id}"
            rngs.append(np.random.Generator(np.random.PCG64(_HashedSeed(key))))  # type: ignore[arg-type]
        return rngs


class EpochCounter:
    """Which epoch a clip is read in, for the loaders whose batches do not say.

    Until `set_epoch` is called, a clip's epoch is the number of times that it has been read. The
    counts are in shared memory, so that a loader's workers see them.
    """

    _MOST_COUNTS = 1 << 20  # beyond that clips share counts, which still only rise

    def __init__(self, clips: int) -> None:
        self._epoch = torch.full((), -1).share_memory_()
        size = min(max(clips, 1), self._MOST_COUNTS)
        self._reads = torch.zeros(size, dtype=torch.int32).share_memory_()

    def set_epoch(self, epoch: int) -> None:
        self._epoch.fill_(epoch)

    def draws(self, positions: Ints, *, seed: int, rank: int) -> list[Draw]:
        epoch = int(self._epoch)
        if epoch >= 0:
            return [(seed, epoch, 0)] * len(positions)
        reads = self._reads.numpy()
        draws = []
        for place in (positions % len(reads)).tolist():
            draws.append((seed, int(reads[place]), rank))  # each rank counts for itself
            reads[place] += 1
        return draws


class _HashedSeed(ISpawnableSeedSequence):
    """A seed from a string. NumPy's SeedSequence takes longer than reading a stored clip."""

    def __init__(self, key: str) -> None:
        self._key = key
        self._children = 0

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        kind = np.dtype(dtype)
        state = hashlib.shake_128(self._key.encode()).digest(n_words * kind.itemsize)
        return np.frombuffer(state, kind)

    def spawn(self, n_children: int) -> Any:
        first = self._children
        self._children += n_children
        return [_HashedSeed(f"{number}:{self._key}") for number in range(first, self._children)]


def _augment(example: Example, steps: Sequence[Any], rng: Any, audio: Collection[str]) -> None:
    assert example.waveform is not None
    assert example.mel is not None
    mel = example.mel
    samples = example.waveform.numpy()
    for step in steps:
        length = len(samples)
        result = _call(step, example, samples, mel.sample_rate, rng)
        samples = np.asarray(result.detach().cpu() if torch.is_tensor(result) else result)
        if samples.ndim != 1 or samples.dtype.kind != "f" or not np.isfinite(samples).all():
            raise DataError(
                f"The augmentation {_name(step)} gave {samples.dtype} of shape "
                f"{list(samples.shape)} for clip {example.id!r}. It must give finite samples [M]."
            )
        samples = np.require(samples, np.float32, ["C", "W"])
        if len(samples) != length:
            check_length_may_change(step, example.layouts)
    try:
        mel.check_length(len(samples))
    except AudioError as error:
        raise AudioError(f"Clip {example.id!r}, once augmented: {error}", error.kind) from None
    example.frames = mel.count_frames(len(samples))
    example.features = mel(torch.from_numpy(samples)) if "features" in audio else None
    example.waveform = torch.from_numpy(samples) if "waveform" in audio else None


def _transform(example: Example, step: Any, rng: Any) -> Example:
    text = example.text
    spoken = example.spoken
    frames = example.frames
    samples = _samples(example)
    result = _call(step, example, example, rng)
    if not isinstance(result, Example):
        raise UsageError(
            f"The transform {_name(step)} returned {result!r:.60} for clip {example.id!r}. "
            f"It must return the Example."
        )
    # What followed from the old text or samples must not win over the new.
    if result.text != text and result.spoken == spoken:
        result.spoken = None
    if _samples(result) != samples and result.frames == frames:
        result.frames = None
    return result


def _samples(example: Example) -> int | None:
    return None if example.waveform is None else len(example.waveform)


def _call(step: Any, example: Example, *arguments: Any) -> Any:
    try:
        return step(*arguments)
    except Exception as error:
        error.add_note(f"In {_name(step)}, for clip {example.id!r}.")
        raise


def _most_frames(steps: Sequence[Any], lengths: Ints) -> Ints:
    for step in steps:
        if hasattr(step, "frames"):
            lengths = np.ceil(step.frames(lengths.copy())).astype(np.int64)
    return lengths


def check_length_may_change(step: Any, layouts: Mapping[str, ExtraLayout]) -> None:
    """Refuse an augmentation that changes lengths, if an extra lies along the clip."""
    if fixed := [name for name, layout in layouts.items() if layout.axis != "clip"]:
        raise UsageError(
            f"The augmentation {_name(step)} changes a clip's length, and the extra {fixed[0]!r} "
            f"describes the clean clip, so they would no longer fit. Leave one of them out."
        )


def _described(step: Any) -> str:
    """Return the repr of a step of ours, or the name and a hash of a user's."""
    if type(step).__module__.startswith("ttsdata."):
        return repr(step)
    try:
        return f"{_name(step)} {code_key(step)[:8]}"
    except ValueError:  # it uses a variable that has no value yet
        return _name(step)


def _name(step: Any) -> str:
    return str(getattr(step, "__name__", type(step).__name__))
