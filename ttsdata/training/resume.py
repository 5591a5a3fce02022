"""Where training stands under a Lightning Trainer, and the loader that starts from there.

Lightning does not always save or load a loader's state, and counts an epoch that `max_steps`
cut short as done. So the batches are one endless stream, and the position in it follows from
the one count that is always right: the batches processed since training began.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from lightning.pytorch import Trainer
from lightning.pytorch.utilities import CombinedLoader
from torch.utils.data import DataLoader

from ttsdata.sampling.sampler import BucketSampler, check_version, warn_of_changes

_LENGTH = "number of batches in an epoch"


def _counters(trainer: Trainer) -> tuple[int, int]:
    """Return the batches processed in all, and those begun in Lightning's epoch.

    Lightning does not document these counters, so tests watch them.
    """
    progress: Any = trainer.fit_loop.epoch_loop.batch_progress
    return progress.total.processed, progress.current.ready


def _begin_epoch_afresh(trainer: Trainer) -> None:
    """After an epoch's last batch, Lightning counts on into the next if that one is longer."""
    loop: Any = trainer.fit_loop
    loop.epoch_loop.batch_progress.reset_on_run()
    loop._data_fetcher.fetched = 0  # noqa: SLF001 - Lightning has no public way


def forget_loaders(trainer: Trainer) -> None:
    """Make Lightning ask again: `estimated_stepping_batches` may have had it ask too early."""
    for loop in (trainer.fit_loop, trainer.fit_loop.epoch_loop.val_loop):
        loop._combined_loader = None  # noqa: SLF001 - Lightning has no public way


class Stream:
    """The position: batch `batch` of epoch `epoch` came next when `processed` were done."""

    def __init__(self, state: Mapping[str, Any] | None = None) -> None:
        start = {"version": 1, "processed": 0, "epoch": 0, "batch": 0, "plan": {}}
        self._state: dict[str, Any] = dict(state or start)
        check_version(self._state)

    def state_dict(self, trainer: Trainer | None) -> dict[str, Any]:
        state = dict(self._state)
        if trainer is not None and state["plan"]:
            processed = _counters(trainer)[0]
            # A Trainer that only validates or tests has not loaded the counters.
            batch = state["batch"] + max(processed - state["processed"], 0)
            epochs, batch = divmod(batch, state["plan"][_LENGTH])
            state.update(processed=processed, epoch=state["epoch"] + epochs, batch=batch)
        return state

    def position(self, trainer: Trainer, plan: Mapping[str, Any]) -> tuple[int, int] | None:
        """The epoch and batch that come next, or None if Lightning's epoch has no room left."""
        processed, begun = _counters(trainer)
        length = int(trainer.num_training_batches)
        state = self.state_dict(trainer)
        plan = {**plan, _LENGTH: length}
        # Without a plan to carry on with, fall in with the counters that Lightning keeps.
        if not state["plan"] or warn_of_changes(state["plan"], plan):
            if state["plan"] and (state["epoch"], state["batch"]) == (trainer.current_epoch, 0):
                _begin_epoch_afresh(trainer)
                begun = 0
            state.update(epoch=trainer.current_epoch, batch=min(begun, length))
        self._state = {**state, "processed": processed, "plan": plan}
        return None if begun >= length else (state["epoch"], state["batch"])


class TrainingLoader(DataLoader[Any]):
    """Asks where to start when its first batch is wanted.

    Lightning calls `iter` earlier, at times before it has loaded the checkpoint.
    """

    sampler: BucketSampler

    def follow(self, trainer: Trainer, position: Callable[[], tuple[int, int] | None]) -> None:
        self._trainer = trainer
        self._position = position

    def __iter__(self) -> Iterator[Any]:  # type: ignore[override]
        if self._sets_the_pace():
            position = self._position()
            if position is None:
                return
            self.sampler.seek(*position)
        yield from super().__iter__()

    def _sets_the_pace(self) -> bool:
        """Whether each of the Trainer's steps takes a batch from here, epoch by epoch."""
        trainer = self._trainer
        if not trainer.training or trainer.train_dataloader is None:
            return False
        loaders = CombinedLoader(trainer.train_dataloader).flattened
        return id(self) in map(id, loaders) and len(self) >= trainer.num_training_batches

    # The data module saves the position. These tell Lightning that the loader resumes.
    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        pass
