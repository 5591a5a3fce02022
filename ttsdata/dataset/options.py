"""The options of opening a source, in the group that they travel in."""

import dataclasses
import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from ttsdata.common.type_checks import OptionGroup, check_type
from ttsdata.corpus import Corpus
from ttsdata.errors import UsageError
from ttsdata.extract.array_spec import ContentOptions
from ttsdata.io.files import cache_root
from ttsdata.store.copies import as_bytes
from ttsdata.store.options import PathLike, PrepareOptions

_CONDITIONS = list(inspect.signature(Corpus.select).parameters)[1:]


@dataclass(frozen=True, kw_only=True)
class SourceOptions(OptionGroup):
    """`content` is what the examples need. `reading` and `select` are users' keyword arguments."""

    content: ContentOptions
    work: PrepareOptions
    precompute: bool
    keep: str | Sequence[str] | None = None
    cache_dir: PathLike | None = None
    cache_limit: str | float | None = None
    reading: Mapping[str, Any] = field(default_factory=dict)
    select: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.cache_limit is not None:
            as_bytes(self.cache_limit)
        select = self.select or {}
        if unknown := sorted(select.keys() - set(_CONDITIONS)):
            raise UsageError(f"select= has {unknown[0]!r}, and takes {', '.join(_CONDITIONS)}.")
        for name in ("min_duration", "max_duration"):
            check_type(f"{name} in select=, in seconds,", select.get(name), float | None)

    @property
    def root(self) -> Path:
        return cache_root(self.cache_dir)

    def with_content(self, **changes: Any) -> Self:
        return dataclasses.replace(self, content=dataclasses.replace(self.content, **changes))
