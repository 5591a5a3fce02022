"""What our transforms share: checking their options, and finding each other."""

from typing import Any, TypeVar

from ttsdata.common.type_checks import check_type
from ttsdata.dataset.dataset import TTSDataset
from ttsdata.errors import UsageError

Step = TypeVar("Step")


def earlier(kind: type[Step], step: Any, dataset: TTSDataset) -> list[Step]:
    """The transforms of this kind that run before `step`."""
    steps = dataset.transforms
    place = next((number for number, other in enumerate(steps) if other is step), 0)
    return [other for other in steps[:place] if isinstance(other, kind)]


def check_list(step: Any, dataset: TTSDataset, *, augments: bool) -> None:
    """The two lists call their functions with different arguments."""
    if any(other is step for other in (dataset.transforms if augments else dataset.augment)):
        right, wrong = ("augment", "transforms") if augments else ("transforms", "augment")
        raise UsageError(f"{type(step).__name__} goes in {right}=, not in {wrong}=.")


def probability(p: float) -> float:
    check_type("p", p, float)
    if not 0 <= p <= 1:
        raise UsageError(f"p is the share of clips to change, from 0 to 1, not {p!r}.")
    return float(p)
