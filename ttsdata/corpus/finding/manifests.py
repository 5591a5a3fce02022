"""Find the manifests under a path, tell their layout, and choose among their subsets."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ttsdata.corpus.finding.audio import is_audio
from ttsdata.corpus.finding.files import (
    file_name,
    files_in,
    folder_of,
    folders_in,
    is_dir,
    is_file,
    is_remote,
)
from ttsdata.corpus.finding.subsets import (
    SHARDS,
    TREES,
    file_label,
    listed,
    match_subsets,
    subset_name,
    unasked_merge,
)
from ttsdata.corpus.layouts import LAYOUTS, pairs, subtitles
from ttsdata.corpus.parsing import json_rows
from ttsdata.corpus.scan import FileHead, ReadOptions
from ttsdata.corpus.subtitles import SUBTITLE_EXTENSIONS
from ttsdata.errors import CorpusError, UsageError

_MAX_DEPTH = 8
_TEXT_FILES = (".csv", ".tsv", ".txt", ".list", *json_rows.EXTENSIONS)
# These fit any folder of audio, so they count only where there is no manifest.
_SIDECARS = ("pairs", "subtitles")
_FORMATS = f"format= takes {', '.join(sorted(LAYOUTS))}."


@dataclass(frozen=True)
class Manifest:
    """A manifest, shard or folder that one call of a layout's `read` takes."""

    layout: str
    path: str
    subset: str = ""


def find_manifests(
    path: str, format: str | None, subsets: Sequence[str] | None, options: ReadOptions
) -> list[Manifest]:
    if format is not None and format not in LAYOUTS:
        raise UsageError(f"There is no layout {format!r}. {_FORMATS}")
    if is_dir(path):
        parts = _in_tree(path, format, options)
    else:
        layout = format or _layout_of(FileHead(path, options))
        if layout in ("vctk", "pairs"):
            raise UsageError(f"The layout {layout} is a folder, and {path} is a file.")
        parts = [Manifest(layout, path, file_label(file_name(path), layout))]
    if subsets is not None:
        wanted = match_subsets(subsets, {part.subset for part in parts}, path)
        parts = [part for name in wanted for part in parts if part.subset == name]
    _refuse_rivals(path, parts, asked=subsets is not None)
    return parts


def _refuse_rivals(root: str, parts: list[Manifest], *, asked: bool) -> None:
    kinds: dict[tuple[str, str], Manifest] = {}
    for part in parts:
        extension = "" if part.layout in TREES else os.path.splitext(part.path)[1].lower()
        kinds.setdefault((part.subset, part.layout + extension), part)
    subsets = {subset for subset, _ in kinds}
    if len(kinds) > len(subsets) or (not asked and len({part.layout for part in parts}) > 1):
        seen = [f"{os.path.relpath(part.path, root)} as {part.layout}" for part in kinds.values()]
        raise CorpusError(
            f"{root} can be read in more than one way: {listed(seen)}. Give the path of one, "
            f"or choose with format= or subsets=. {_FORMATS}"
        )
    if len(subsets) > 1 and not asked:
        raise unasked_merge(root, subsets)


def _in_tree(root: str, format: str | None, options: ReadOptions) -> list[Manifest]:
    found = list(_walk(root, (), [format] if format else list(LAYOUTS), options, set()))
    if parts := [part for part in found if part.layout not in _SIDECARS]:
        return parts
    if format != "subtitles" and any(
        pairs.paired_transcripts(part.path, files_in(part.path), options) for part in found
    ):
        return found
    if format != "pairs" and any(subtitles.subtitles_by_recording(files_in(p.path)) for p in found):
        return [replace(part, layout="subtitles") for part in found]
    if format == "vctk":
        return [Manifest(format, root)]
    # Nothing was recognised. Reading the one likely file says best what is wrong with it.
    heads = [FileHead(os.path.join(root, name), options) for name in files_in(root)]
    likely = [head for head in heads if head.name.endswith(_TEXT_FILES)]
    likely = [head for head in likely if head.name.startswith(("metadata", "manifest"))] or [
        head for head in likely if format or _may_be_manifest(head)
    ]
    if len(likely) == 1 and format not in (*_SIDECARS, *SHARDS):
        return [Manifest(format or _layout_of(likely[0]), likely[0].path)]
    names = [f"{name}/" for name in folders_in(root)] + files_in(root)
    raise CorpusError(
        f"No {format or 'known'} layout fits {root}, which "
        + (f"holds {listed(names)}. " if names else "is empty. ")
        + ("There is audio, but no transcript was found. " if found else "")
        + f"{_way_out(root, options)} {_FORMATS}"
    )


def _may_be_manifest(head: FileHead) -> bool:
    """Text and JSON files are most often something else, unless a cell names a clip."""
    cells = re.split(r"[\t,;\n]", "\n".join(head.lines[:10]))
    return not head.name.endswith((".txt", ".json")) or any(is_audio(c.strip()) for c in cells)


def _way_out(folder: str, options: ReadOptions) -> str:
    if {"state.json", "dataset_dict.json"} & set(files_in(folder)):
        return "If datasets saved it, pass what datasets.load_from_disk returns."
    for _ in range(0 if is_remote(folder) else 2):
        folder = os.path.dirname(folder)
        with suppress(OSError, CorpusError):
            parts = _in_folder(
                folder, (), [name for name in LAYOUTS if name not in _SIDECARS], options
            )
            if parts or is_file(os.path.join(folder, "etc", "txt.done.data")):
                return f"It may be part of the corpus at {folder}: give that folder."
    return "Give the corpus's own folder or its manifest."


def _walk(
    root: str, steps: tuple[str, ...], layouts: list[str], options: ReadOptions, seen: set[str]
) -> Iterator[Manifest]:
    """The parts in a folder or, if it has none but pairs, below it."""
    folder = os.path.join(root, *steps)
    if (real := folder if is_remote(folder) else os.path.realpath(folder)) in seen or len(
        steps
    ) > _MAX_DEPTH:
        return
    seen.add(real)
    parts = _in_folder(folder, steps, layouts, options)
    yield from parts
    if all(part.layout in _SIDECARS for part in parts):
        for name in _subfolders(folder):
            yield from _walk(root, (*steps, name), layouts, options, seen)


def _in_folder(
    folder: str, steps: tuple[str, ...], layouts: list[str], options: ReadOptions
) -> list[Manifest]:
    files = files_in(folder)
    fitting = [
        name
        for name in layouts
        if hasattr(LAYOUTS[name], "fits_folder") and LAYOUTS[name].fits_folder(folder, files)
    ]
    whole = [Manifest(name, folder, subset_name(steps, "", name)) for name in fitting[:1]]
    if whole and fitting[0] not in _SIDECARS:
        return whole
    transcripts, manifests = pairs.paired_transcripts(folder, files, options), []
    for file in files:
        if not is_audio(file) and file not in transcripts:
            head = FileHead(os.path.join(folder, file), options)
            if layout := _first_fit(head, layouts):
                manifests.append(Manifest(layout, head.path, subset_name(steps, file, layout)))
    return manifests or whole


def _subfolders(folder: str) -> list[str]:
    """Of the revisions in Hugging Face's cache, only the current one, or clips would repeat."""
    names = [name for name in folders_in(folder) if name != "lost+found"]
    current = Path(folder).parent / "refs" / "main"
    if os.path.basename(folder) == "snapshots" and current.is_file():
        revision = current.read_text("ascii", "replace").strip()
        return [revision] if revision in names else names
    return names


def _first_fit(head: FileHead, layouts: Collection[str]) -> str | None:
    candidates = (name for name in layouts if hasattr(LAYOUTS[name], "fits_file"))
    return next((name for name in candidates if LAYOUTS[name].fits_file(head)), None)


def _layout_of(head: FileHead) -> str:
    """The layout of a file that is meant to be a manifest, even if it is a poor one."""
    if layout := _first_fit(head, LAYOUTS):
        return layout
    if head.name.endswith((".tar", ".tgz")):
        return "webdataset"
    if head.name.endswith(json_rows.EXTENSIONS) or head.text.lstrip().startswith("{"):
        return "lhotse" if "cuts" in head.name else "jsonl"
    if head.name.endswith(SUBTITLE_EXTENSIONS) or (
        is_audio(head.name)
        and file_name(head.path) in subtitles.subtitles_by_recording(files_in(folder_of(head.path)))
    ):
        return "subtitles"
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
