"""The names of a corpus's parts, such as train and dev, and the choice among them."""

import os
import re
from collections.abc import Collection, Sequence

from ttsdata.errors import CorpusError, UsageError

_SPLIT = re.compile(r"(?<![a-z])(train(ing)?|dev|val|valid|validation|eval|test(ing)?)(?![a-z])")
_SHARD_NUMBER = re.compile(r"[-_.]?(\d+-of-\d+.*|(?<!\d)(0\d+|\d{5,})$)")
# One corpus of these layouts spreads over many folders, and of these over many files.
TREES = ("libritts", "librispeech", "arctic", "pairs", "subtitles")
SHARDS = ("parquet", "webdataset")


def subset_name(steps: tuple[str, ...], file: str, layout: str) -> str:
    if layout in TREES:
        splits = [index for index, step in enumerate(steps) if _SPLIT.search(step.lower())]
        return "/".join(steps[: splits[0] + 1] if splits else ())
    label = file_label(file, layout)
    if steps and label.lower() in ("metadata", "manifest", "cuts"):
        label = ""
    return "/".join(step for step in (*steps, label) if step not in ("", "data"))


def file_label(file: str, layout: str) -> str:
    """What a file's name says of its subset: `train` for `train-00001-of-00008.parquet`."""
    stem = _SHARD_NUMBER.sub("", os.path.splitext(file.removesuffix(".gz"))[0])
    if layout in SHARDS:
        return re.sub(r"[-_.]\d\d?$", "", stem) if _SPLIT.search(stem.lower()) else ""
    return "" if layout in ("kaldi", *TREES) else stem


def match_subsets(asked: Sequence[str], present: Collection[str], place: str) -> list[str]:
    """The subsets of those names. Where none is called `train`, it means every `train-*`."""
    found = []
    for name in asked:
        within = re.compile(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", re.IGNORECASE)
        exact = "" if name == "." else name
        matches = [exact] if exact in present else sorted(filter(within.search, present))
        if not matches:
            others = f"It has: {listed(present)}." if any(present) else "Leave subsets= out."
            raise UsageError(f"{place} has no subset {name!r}. {others}")
        found += matches
    return list(dict.fromkeys(found))


def unasked_merge(place: str, subsets: Collection[str]) -> CorpusError:
    return CorpusError(
        f"{place} holds {len(subsets)} subsets: {listed(subsets)}. They are not merged unasked: "
        "name one or more with subsets=, or give the path of one."
    )


def listed(names: Collection[str]) -> str:
    shown = [name or "." for name in sorted(names)]
    return ", ".join(shown[:15]) + (f" and {len(shown) - 15:,} more" if len(shown) > 15 else "")
