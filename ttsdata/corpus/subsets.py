"""The names of a corpus's parts, such as train and dev, and the choice among them."""

import os
import re
from collections.abc import Collection, Sequence

from ttsdata.corpus.row import label, listed
from ttsdata.errors import CorpusError, UsageError

_SPLIT = re.compile(r"(?<![a-z])(train(ing)?|dev|val|valid|validation|eval|test(ing)?)(?![a-z])")
_SHARD_NUMBER = re.compile(r"[-_.]?(\d+-of-\d+.*|(?<!\d)(0\d+|\d{5,})$)")


class SplitColumn:
    """Chooses rows by a column called `split`, and remembers the names that it has seen."""

    def __init__(self, asked: Sequence[str]) -> None:
        self.asked = asked
        self._seen: dict[str, bool] = {}

    def admits(self, cell: object) -> bool:
        name = cell.strip() if isinstance(cell, str) else label(cell, "split") or ""
        if name not in self._seen:
            self._seen[name] = not self.asked or any(_named(a, [name]) for a in self.asked)
        return self._seen[name]

    def check(self, place: str, others: Collection[str], *, may_merge: bool) -> None:
        """Refuse an unknown name or an unasked merge. `others` are the subsets that files make."""
        names = [name for name in self._seen if name]
        match_subsets(self.asked, names or others, place)
        if not may_merge and len(names) > 1 and any(is_split(name) for name in names):
            raise CorpusError(
                f"{place} has a column 'split' with {listed(names)}. They are not merged unasked: "
                "name one or more with subsets=, or pass keep=split and select the rows yourself."
            )


def is_split(name: str) -> bool:
    return bool(_SPLIT.search(name.lower()))


def corpus_folder(folder: str) -> str:
    """The folder itself or, if it is called no more than `train` or `dev-clean`, its parent."""
    is_part = re.fullmatch(rf"{_SPLIT.pattern}([-_](clean|other|\d+))*", os.path.basename(folder))
    return os.path.dirname(folder) if is_part else folder


def subset_name(steps: tuple[str, ...], file: str, spread: str) -> str:
    """The subset of a manifest that lies these folders down, in a layout of this `spread`."""
    if spread == "tree":
        splits = [index for index, step in enumerate(steps) if is_split(step)]
        return "/".join(steps[: splits[0] + 1] if splits else ())
    name = file_label(file, spread)
    if steps and name.lower() in ("metadata", "manifest", "cuts", "transcripts", "content"):
        name = ""
    return "/".join(step for step in (*steps, name) if step not in ("", "data"))


def file_label(file: str, spread: str) -> str:
    """What a file's name says of its subset: `train` for `train-00001-of-00008.parquet`."""
    stem = _SHARD_NUMBER.sub("", os.path.splitext(file.removesuffix(".gz"))[0])
    if spread == "shards":
        return re.sub(r"[-_.]\d\d?$", "", stem) if is_split(stem) else ""
    return stem if spread == "file" else ""


def match_subsets(asked: Sequence[str], present: Collection[str], place: str) -> list[str]:
    """The subsets of those names. Where none is called `train`, it means every `train-*`."""
    found = []
    for name in asked:
        matches = _named(name, present)
        if not matches:
            others = f"It has: {listed(present)}." if any(present) else "Leave subsets= out."
            raise UsageError(f"{place} has no subset {name!r}. {others}")
        found += matches
    return list(dict.fromkeys(found))


def left_for_rows(asked: Sequence[str], present: Collection[str]) -> list[str]:
    """The names that no file has, and so a `split` column may, once the files are chosen."""
    left = [name for name in asked if not _named(name, present)]
    return left if len(left) < len(asked) or len(present) == 1 else []


def _named(name: str, present: Collection[str]) -> list[str]:
    within = re.compile(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", re.IGNORECASE)
    exact = "" if name == "." else name
    return [exact] if exact in present else sorted(filter(within.search, present))


def unasked_merge(place: str, subsets: Collection[str]) -> CorpusError:
    return CorpusError(
        f"{place} holds {len(subsets)} subsets: {listed(subsets)}. They are not merged unasked: "
        "name one or more with subsets=, or give the path of one."
    )
