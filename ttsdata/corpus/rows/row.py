"""A row as its source gives it, and the Problem that it becomes if it cannot be used."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from ttsdata.errors import printable


@dataclass(slots=True)
class Row:
    """One entry of a manifest, a table or a shard, before any value in it is checked.

    Every layout gives these to `add_row`, which alone says what they mean. `audio` is the cell
    as it was written, or a FoundAudio from a layout that knows where its clips are. `kept`
    holds the other cells that `keep=` asks for. The fields after `where` are ROLES, in order.
    """

    where: str
    id: Any = None
    audio: Any = None
    normalized_text: Any = None
    text: Any = None
    speaker: Any = None
    language: Any = None
    duration: Any = None
    offset: Any = None
    channel: Any = None
    end: Any = None
    split: Any = None
    kept: Mapping[str, Any] | None = None


class FoundAudio(NamedTuple):
    """A row's recording, and the id that the row gets from it if it has none of its own.

    `missing` says why the recording is not there. `part` holds the fields of its AudioSource
    other than `path`. With `may_repeat`, rows that share the id are still different clips.
    """

    path: str | None
    id: str
    missing: str | None = None
    part: Mapping[str, Any] | None = None
    may_repeat: bool = False


class BadRow(Exception):
    """Raised by the code that parses one row, and caught by the loop over rows."""


@dataclass(frozen=True, slots=True)
class Problem:
    """A row that was skipped.

    Attributes:
        id: the clip's. It is empty where the row was too broken to have one.
        kind: a fixed name for the fault, such as "missing_audio".
        where: the row's place, such as a file and a line.
        message: what is wrong with it.
    """

    id: str
    kind: str
    where: str
    message: str

    def __str__(self) -> str:
        return printable(f"{self.where}: {self.message}")
