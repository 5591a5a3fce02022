"""The options of preparing, in the groups that they travel in."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from ttsdata.common.executors import check_executor
from ttsdata.common.type_checks import OptionGroup
from ttsdata.errors import UsageError

PathLike = str | os.PathLike  # type: ignore[type-arg]


@dataclass(frozen=True, kw_only=True)
class PrepareOptions(OptionGroup):
    """How to go about the work. None of it bears on a clip's values.

    `recorded` is kept in the header, for the next `prepare`.
    """

    num_workers: int | None = None
    executor: Literal["local", "ray"] = "local"
    verify: bool = False
    progress: bool | None = None
    max_skipped: float = 1.0
    recorded: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_executor(self.executor, self.num_workers)
        if not 0 <= self.max_skipped <= 1:
            raise UsageError(f"max_skipped is a share from 0 to 1, not {self.max_skipped!r}.")
