"""A corpus that `prepare` is yet to read, with the options that its store records."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from ttsdata.corpus import Corpus, read_in_parts
from ttsdata.errors import UsageError
from ttsdata.frontend import TextFrontend, as_frontend


@dataclass(frozen=True)
class Source:
    """A corpus and how to read it. The mappings hold only the options that were given.

    Attributes:
        data: a Corpus, or what `read_corpus` takes.
        reading: the options of `read_corpus`.
        select: those of `Corpus.select`.
        frontend_for: makes the frontend, as `frontend_for(tokenizer, language=)`.
    """

    data: Any
    reading: Mapping[str, Any] = field(default_factory=dict)
    select: Mapping[str, Any] = field(default_factory=dict)
    frontend_for: Callable[..., TextFrontend] = as_frontend

    @property
    def is_read(self) -> bool:
        """Whether it is a Corpus, which does not tell how it was read and selected."""
        return isinstance(self.data, Corpus)

    def pieces(self, clips: int) -> Iterator[Corpus]:
        """Yield the corpus in its order, so many clips at a time."""
        for piece in read_in_parts(self.data, clips=clips, select=self.select, **self.reading):
            if self.select and not len(piece):
                problem = f" The first problem: {piece.problems[0]}" if piece.problems else ""
                raise UsageError(f"The selection leaves none of the clips. Widen it.{problem}")
            yield piece
