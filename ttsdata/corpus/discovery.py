"""Find the manifests under a path, tell their layout, and choose among their subsets."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from ttsdata.corpus import json_rows
from ttsdata.corpus.context import Head, Options, files_in, folders_in
from ttsdata.corpus.finder import is_audio
from ttsdata.corpus.layouts import LAYOUTS, pairs
from ttsdata.errors import CorpusError, UsageError

_MAX_DEPTH = 8
_SPLIT = re.compile(r"(?<![a-z])(train(ing)?|dev|val|valid|validation|eval|test(ing)?)(?![a-z])")
_SHARD_NUMBER = re.compile(r"[-_.]?(\d+-of-\d+.*|(?<!\d)(0\d+|\d{5,})$)")
# One corpus of these layouts spreads over many folders, and of these over many files.
_TREES = ("libritts", "librispeech", "arctic", "pairs")
_SHARDS = ("parquet", "webdataset")
_TEXT_FILES = (".csv", ".tsv", ".txt", ".list", *json_rows.EXTENSIONS)
_FORMATS = f"format= takes {', '.join(sorted(LAYOUTS))}."


@dataclass(frozen=True)
class Part:
    """A manifest, shard or folder that one call of a layout's `read` takes."""

    layout: str
    path: str
    subset: str = ""


def find_parts(
    path: str, format: str | None, subsets: Sequence[str] | None, options: Options
) -> list[Part]:
    if format is not None and format not in LAYOUTS:
        raise UsageError(f"There is no layout {format!r}. {_FORMATS}")
    if os.path.isdir(path):
        parts = _in_tree(path, format, options)
    else:
        layout = format or _layout_of(Head(path, options))
        if layout in ("vctk", "pairs"):
            raise UsageError(f"The layout {layout} is a folder, and {path} is a file.")
        parts = [Part(layout, path, _file_label(os.path.basename(path), layout))]
    if subsets is not None:
        wanted = match_subsets(subsets, {part.subset for part in parts}, path)
        parts = [part for name in wanted for part in parts if part.subset == name]
    _refuse_rivals(path, parts, asked=subsets is not None)
    return parts


def match_subsets(asked: Sequence[str], present: Collection[str], place: str) -> list[str]:
    """The subsets of those names. Where none is called `train`, it means every `train-*`."""
    found = []
    for name in asked:
        within = re.compile(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", re.IGNORECASE)
        exact = "" if name == "." else name
        matches = [exact] if exact in present else sorted(filter(within.search, present))
        if not matches:
            others = f"It has: {_listed(present)}." if any(present) else "Leave subsets= out."
            raise UsageError(f"{place} has no subset {name!r}. {others}")
        found += matches
    return list(dict.fromkeys(found))


def unasked_merge(place: str, subsets: Collection[str]) -> CorpusError:
    return CorpusError(
        f"{place} holds {len(subsets)} subsets: {_listed(subsets)}. They are not merged unasked: "
        "name one or more with subsets= (--subsets), or give the path of one."
    )


def _refuse_rivals(root: str, parts: list[Part], *, asked: bool) -> None:
    kinds: dict[tuple[str, str], Part] = {}
    for part in parts:
        extension = "" if part.layout in _TREES else os.path.splitext(part.path)[1].lower()
        kinds.setdefault((part.subset, part.layout + extension), part)
    subsets = {subset for subset, _ in kinds}
    if len(kinds) > len(subsets) or (not asked and len({part.layout for part in parts}) > 1):
        seen = [f"{os.path.relpath(part.path, root)} as {part.layout}" for part in kinds.values()]
        raise CorpusError(
            f"{root} can be read in more than one way: {_listed(seen)}. Give the path of one, "
            f"or choose with format= or subsets=. {_FORMATS}"
        )
    if len(subsets) > 1 and not asked:
        raise unasked_merge(root, subsets)


def _in_tree(root: str, format: str | None, options: Options) -> list[Part]:
    found = list(_walk(root, (), [format] if format else list(LAYOUTS), options, set()))
    if parts := [part for part in found if part.layout != "pairs"]:
        return parts
    if any(pairs.paired_transcripts(files_in(part.path)) for part in found):
        return found
    if format == "vctk":
        return [Part(format, root)]
    # Nothing was recognised. Reading the one likely file says best what is wrong with it.
    heads = [Head(os.path.join(root, name), options) for name in files_in(root)]
    likely = [head for head in heads if head.name.endswith(_TEXT_FILES)]
    likely = [head for head in likely if head.name.startswith(("metadata", "manifest"))] or [
        head for head in likely if format or not head.name.endswith((".txt", ".json"))
    ]
    if len(likely) == 1 and format not in ("pairs", *_SHARDS):
        return [Part(format or _layout_of(likely[0]), likely[0].path)]
    names = [f"{name}/" for name in folders_in(root)] + files_in(root)
    raise CorpusError(
        f"No {format or 'known'} layout fits {root}, which "
        + (f"holds {_listed(names)}. " if names else "is empty. ")
        + ("There is audio, but no transcript was found. " if found else "")
        + f"Give the corpus's own folder or its manifest. {_FORMATS}"
    )


def _walk(
    root: str, steps: tuple[str, ...], layouts: list[str], options: Options, seen: set[str]
) -> Iterator[Part]:
    """The parts in a folder or, if it has none but pairs, below it."""
    folder = os.path.join(root, *steps)
    if (real := os.path.realpath(folder)) in seen or len(steps) > _MAX_DEPTH:
        return
    seen.add(real)
    files = files_in(folder)
    fitting = [
        name
        for name in layouts
        if hasattr(LAYOUTS[name], "fits_folder") and LAYOUTS[name].fits_folder(folder, files)
    ]
    if fitting and fitting[0] != "pairs":
        yield Part(fitting[0], folder, _subset(steps, "", fitting[0]))
        return
    transcripts, manifests = pairs.paired_transcripts(files), []
    for file in files:
        if not is_audio(file) and file not in transcripts:
            head = Head(os.path.join(folder, file), options)
            if layout := _first_fit(head, layouts):
                manifests.append(Part(layout, head.path, _subset(steps, file, layout)))
    yield from manifests
    if fitting and not manifests:
        yield Part("pairs", folder, _subset(steps, "", "pairs"))
    if not manifests:
        for name in folders_in(folder):
            if name != "lost+found":
                yield from _walk(root, (*steps, name), layouts, options, seen)


def _first_fit(head: Head, layouts: Collection[str]) -> str | None:
    candidates = (name for name in layouts if hasattr(LAYOUTS[name], "fits_file"))
    return next((name for name in candidates if LAYOUTS[name].fits_file(head)), None)


def _layout_of(head: Head) -> str:
    """The layout of a file that is meant to be a manifest, even if it is a poor one."""
    if layout := _first_fit(head, LAYOUTS):
        return layout
    if head.name.endswith((".tar", ".tgz")):
        return "webdataset"
    if head.name.endswith(json_rows.EXTENSIONS) or head.text.lstrip().startswith("{"):
        return "lhotse" if "cuts" in head.name else "jsonl"
    if head.name == "text":
        return "kaldi"
    if not is_audio(head.name) and not head.name.endswith((".zip", ".bz2", ".xz", ".xlsx")):
        if "|" in head.text:
            return "filelist"
        if head.name.endswith(_TEXT_FILES):
            return "audiofolder"
    raise CorpusError(
        f"{head.path} is not a manifest of a known layout. Give the corpus's folder (unpacked, "
        f"if this is an archive), or name the layout. {_FORMATS}"
    )


def _subset(steps: tuple[str, ...], file: str, layout: str) -> str:
    if layout in _TREES:
        splits = [index for index, step in enumerate(steps) if _SPLIT.search(step.lower())]
        return "/".join(steps[: splits[0] + 1] if splits else ())
    label = _file_label(file, layout)
    if steps and label.lower() in ("metadata", "manifest", "cuts"):
        label = ""
    return "/".join(step for step in (*steps, label) if step not in ("", "data"))


def _file_label(file: str, layout: str) -> str:
    """What a file's name says of its subset: `train` for `train-00001-of-00008.parquet`."""
    stem = _SHARD_NUMBER.sub("", os.path.splitext(file.removesuffix(".gz"))[0])
    if layout in _SHARDS:
        return re.sub(r"[-_.]\d\d?$", "", stem) if _SPLIT.search(stem.lower()) else ""
    return "" if layout in ("kaldi", *_TREES) else stem


def _listed(names: Collection[str]) -> str:
    shown = [name or "." for name in sorted(names)]
    return ", ".join(shown[:15]) + (f" and {len(shown) - 15:,} more" if len(shown) > 15 else "")
