"""The options of preparing, in the groups that they travel in."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from ttsdata.audio.clean import Cleaning
from ttsdata.audio.mel import LogMel
from ttsdata.errors import UsageError
from ttsdata.executors import check_executor
from ttsdata.extract import Extractor
from ttsdata.frontend import TextFrontend
from ttsdata.options import OptionGroup

PathLike = str | os.PathLike  # type: ignore[type-arg]


@dataclass(frozen=True, kw_only=True)
class ContentOptions(OptionGroup):
    """What a store is to hold. `language` overrides each clip's, for extractors that use text."""

    mel: LogMel | None = None
    cleaning: Cleaning | None = None
    dtype: Literal["float32", "float16"] = "float32"
    features: bool = True
    waveforms: bool | None = False
    extract: Mapping[str, Extractor | Callable[..., Any]] | None = None
    speaker_embeddings: Any = None
    frontend: TextFrontend | None = field(default=None, repr=False)
    language: str | None = None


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
