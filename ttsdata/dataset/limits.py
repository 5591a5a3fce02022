"""Read a dataset's texts once, and keep the clips that the model and the budget can take."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ttsdata.audio.mel import LogMel
from ttsdata.batch.spec import BatchSpec
from ttsdata.corpus import Problem
from ttsdata.dataset.dataset import TTSDataset
from ttsdata.dataset.pace import TOO_MUCH_TEXT, TOO_MUCH_TEXT_MESSAGE, has_too_much_text
from ttsdata.frontend import SpokenTexts, TextFrontend
from ttsdata.sampling.buckets import Ints
from ttsdata.store.cache import cached_table

# Which clips have it, its kind, and its message.
Fault = tuple[NDArray[np.bool_], str, str]


@dataclass(frozen=True)
class Split:
    """Clips to batch, with each one's unsampled number of tokens.

    A large store's training clips have no tokens yet, and their limits are yet to be applied.
    """

    dataset: TTSDataset
    tokens: Ints
    has_too_much_text: NDArray[np.bool_]

    @property
    def is_large(self) -> bool:
        return self.dataset._is_large

    def where(self, chosen: NDArray[np.bool_]) -> Self:
        if chosen.all():
            return self
        dataset = self.dataset._take(chosen)
        return type(self)(dataset, self.tokens[chosen], self.has_too_much_text[chosen])


@dataclass(frozen=True)
class Limits:
    """`widths` gives the width of batch that each clip needs, in the unit of `budget`."""

    frontend: TextFrontend
    language: str | None
    spec: BatchSpec
    widths: Callable[[TTSDataset, Ints, Ints | None], Ints]
    budget: Callable[[LogMel], int | None]

    def of_texts(self, dataset: TTSDataset, cache: Path) -> tuple[Split, list[Problem]]:
        """The clips whose texts fit, now spoken. Losses are reported every time."""
        if dataset._clips.vectors is not None:
            dataset._clips.vectors.check_width(self.spec.speaker_width)
        spoken = self._read(dataset, num_workers=None, cache=functools.partial(cached_table, cache))
        spoken.report.enforce()
        return self._with_fitting_texts(dataset.with_spoken(spoken.texts), spoken)

    def of_window(self, dataset: TTSDataset) -> tuple[Split, list[Problem]]:
        """All limits, for a few of a large store's clips. The collator reports lost letters."""
        split, unfit = self._with_fitting_texts(dataset, self._read(dataset))
        split, too_long = self.of_audio(split)
        split, too_fast = self.of_pace(split)
        return split, unfit + too_long + too_fast

    def of_pace(self, split: Split) -> tuple[Split, list[Problem]]:
        fault = split.has_too_much_text, TOO_MUCH_TEXT, TOO_MUCH_TEXT_MESSAGE
        return self._without(split, [fault])

    def _read(self, dataset: TTSDataset, **options: Any) -> SpokenTexts:
        return self.frontend.read(
            dataset.column("text"),
            pa.repeat(self.language, len(dataset)) if self.language else dataset.column("language"),
            ids=dataset.column("id"),
            **options,
        )

    def _with_fitting_texts(
        self, dataset: TTSDataset, spoken: SpokenTexts
    ) -> tuple[Split, list[Problem]]:
        seconds = dataset.column("samples").to_numpy() / dataset.mel.sample_rate
        tokens = np.asarray(spoken.tokens, np.int64)
        split = Split(dataset, tokens, has_too_much_text(spoken.texts, seconds))
        most = self.spec.max_tokens
        faults = [
            (np.asarray(spoken.is_blank), "empty_text", "nothing in the text can be spoken"),
            (
                split.tokens > most,
                "too_many_tokens",
                f"it has {{tokens}} tokens, and the model takes {most}",
            ),
        ]
        return self._without(split, faults)

    def of_audio(self, split: Split) -> tuple[Split, list[Problem]]:
        return self._without(split, self._audio_faults(split))

    def unfit_audio(self, split: Split) -> NDArray[np.bool_]:
        return np.asarray(np.any([found for found, _, _ in self._audio_faults(split)], axis=0))

    def _audio_faults(self, split: Split) -> list[Fault]:
        dataset, spec = split.dataset, self.spec
        stored, samples = (dataset.column(name).to_numpy() for name in ("frames", "samples"))
        widths = self.widths(dataset, stored.astype(np.int64), samples)
        frames, stored = spec.kept_frames(dataset.frames), spec.kept_frames(stored)
        most, steps = spec.max_frames, ""
        if (frames > stored).any():
            names = (
                type(step).__name__ for step in dataset._steps.steps if hasattr(step, "frames")
            )
            steps = f"with {' and '.join(names)}, "
        return [
            (stored == 0, "too_short", f"it has fewer than {spec.reduction_factor} frames"),
            (
                frames > most,
                "too_long",
                f"{steps}it has {{frames}} frames ({{seconds:.1f}} s), and the model takes {most}",
            ),
            (
                widths > (self.budget(dataset.mel) or np.inf),
                "too_long",
                steps
                + "at {seconds:.2f} s it is longer than a whole batch; raise max_batch_seconds",
            ),
        ]

    def _without(self, split: Split, faults: Sequence[Fault]) -> tuple[Split, list[Problem]]:
        fault = np.select([found for found, _, _ in faults], range(len(faults)), -1)
        unfit, problems = split.where(fault >= 0), []
        columns = [unfit.dataset.column(name).to_pylist() for name in ("id", "where")]
        frames, rate = unfit.dataset.frames, unfit.dataset.mel.frame_rate
        for row, (id, where, number) in enumerate(zip(*columns, fault[fault >= 0], strict=True)):
            _, kind, message = faults[number]
            facts = {"frames": self.spec.kept_frames(frames[row]), "seconds": frames[row] / rate}
            problems.append(
                Problem(id, kind, where, message.format(tokens=unfit.tokens[row], **facts))
            )
        return split.where(fault < 0), problems
