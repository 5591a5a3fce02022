"""What our transforms share: finding their place among the steps, and their reprs."""

from typing import Any, TypeVar

from ttsdata.dataset.dataset import TTSDataset
from ttsdata.errors import UsageError

Step = TypeVar("Step")


def earlier(kind: type[Step], step: Any, dataset: TTSDataset) -> list[Step]:
    """The transforms of this kind that run before `step`."""
    steps = dataset.transforms
    place = next((number for number, other in enumerate(steps) if other is step), 0)
    return [other for other in steps[:place] if isinstance(other, kind)]


def check_list(step: Any, dataset: TTSDataset, *, augments: bool) -> None:
    """Refuse a step that is in the wrong one of `augment=` and `transforms=`."""
    right = "augment" if augments else "transforms"
    wrong = "transforms" if augments else "augment"
    if any(other is step for other in getattr(dataset, wrong)):
        raise UsageError(f"{type(step).__name__} goes in {right}=, not in {wrong}=.")


def changed_options(step: Any, **defaults: Any) -> str:
    """Return ", name=value" for each attribute that is not at its default, to end a repr.

    A resumed run compares the reprs of its steps with those in the checkpoint.
    """
    changed = [name for name, default in defaults.items() if getattr(step, name) != default]
    return "".join(f", {name}={getattr(step, name)!r}" for name in changed)
