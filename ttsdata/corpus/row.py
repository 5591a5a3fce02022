"""A row as its source gives it, what each of its cells means, and the Problem of a bad one.

Row and FoundAudio are made for every clip, and a Struct is far quicker to make than a dataclass.
"""

import functools
import math
import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from ttsdata.common.languages import base_language, is_sentence
from ttsdata.errors import printable, shortened

MAX_SECONDS = 1e9
MAX_LABEL = 2000  # characters in an id or a speaker's name
ZERO_BYTES = "the row has zero bytes in it. If the file is damaged, copy it again."
_TAGGED = re.compile(r"\[([A-Z]{2})\](.*?)\[\1\]\s*", re.DOTALL)


class Row(msgspec.Struct, gc=False):
    """One entry of a manifest, a table or a shard, before any value in it is checked.

    Every layout gives these to `RowCollector.add`, which says what they mean. `audio` is the cell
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


class FoundAudio(msgspec.Struct, gc=False):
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


def label(value: Any, role: str) -> str | None:
    """An id, a speaker or a language, which a file may hold as a number."""
    if isinstance(value, str):
        return value.strip() or None
    if value is None:
        return None
    if isinstance(value, int | float | np.number) and not isinstance(value, bool):
        # NaN is how pandas writes an empty cell.
        return None if value != value else str(value).removesuffix(".0")
    raise BadRow(f"the {role} is {brief(value)}, not text or a number.")


def seconds(value: Any, role: str) -> float | None:
    """A time that is not negative, or None for an empty cell."""
    if type(value) is float and 0 <= value <= MAX_SECONDS:
        return value
    if value is None or (isinstance(value, str) and not value.strip()):
        return None
    if isinstance(value, float | np.floating) and value != value:
        return None
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not 0 <= number <= MAX_SECONDS or value is True:
        raise BadRow(f"the {role} is {brief(value)}, not a number of seconds such as 2.5.")
    return number


def channel_number(value: Any) -> int | None:
    """A channel's number. A column of that name may as well hold a broadcaster's."""
    digits = str(value).strip().removesuffix(".0")
    return int(digits) if digits.isdecimal() and len(digits) < 4 else None


def transcript(normalized: Any, text: Any) -> str:
    """The normalised text where there is one, and else the written one."""
    chosen = normalized if isinstance(normalized, str) and normalized.strip() else text
    return chosen.strip() if isinstance(chosen, str) else label(chosen, "text") or ""


def untagged(text: str) -> tuple[str, list[str]]:
    """The text of `[ZH]...[ZH][EN]...[EN]`, and its languages, the one with most of it first."""
    stretches = []
    end = 0
    while match := _TAGGED.match(text, end):
        stretches.append(match)
        end = match.end()
    if end < len(text):
        return text, []
    sizes: Counter[str] = Counter()
    for match in stretches:
        sizes[match[1]] += len(match[2].encode(errors="replace"))
    codes = [code for code, _ in sizes.most_common()]
    for match in stretches:
        if match[1] != codes[0] and re.search(r"\d", match[2]):
            raise BadRow(
                f"the number in {brief(match[0].strip())} would be read in {codes[0]}, the "
                "language of most of the text. Write it out in words."
            )
    plain = " ".join(filter(None, (match[2].strip() for match in stretches)))
    return plain, codes


@functools.lru_cache(maxsize=1024)
def language_tag(written: str) -> str:
    """The standard code for one that tools write, such as KR or cmn. Others stay as they are."""
    if is_sentence(written):
        raise BadRow(
            f"the language is {brief(written)}, which is a sentence and no code such as 'en'. "
            "Is it in the wrong column? Give the roles with columns=."
        )
    is_tools_code = re.fullmatch(r"[A-Z]{2,3}|jp|kr|cmn", written)
    return base_language(written) if is_tools_code else written


def brief(value: object) -> str:
    """A value's repr, cut to fit in a message."""
    return shortened(repr(value[:80] if isinstance(value, str | bytes) else value), 70)


def listed(names: Collection[str]) -> str:
    shown = [name or "." for name in sorted(names)]
    return ", ".join(shown[:15]) + (f" and {len(shown) - 15:,} more" if len(shown) > 15 else "")


def offset_suffix(start: float | None) -> str:
    """What sets apart the ids of one recording's slices."""
    return f"-{start * 1000:08.0f}" if start else ""
