"""Find the manifests under a path, tell their layout, and choose among their subsets."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from ttsdata.corpus.decisions_file import is_decisions
from ttsdata.corpus.finding.names import is_audio
from ttsdata.corpus.layouts import LAYOUTS, filelist
from ttsdata.corpus.layouts.sidecars import paired_transcripts, subtitles_by_recording
from ttsdata.corpus.parsing import json_rows
from ttsdata.corpus.parsing.headerless import separator_of
from ttsdata.corpus.parsing.scan import FileHead, ReadOptions
from ttsdata.corpus.row import listed
from ttsdata.corpus.subsets import file_label, match_subsets, subset_name, unasked_merge
from ttsdata.corpus.subtitles import SUBTITLE_EXTENSIONS
from ttsdata.errors import CorpusError, UsageError
from ttsdata.io.files import (
    contents_of,
    file_name,
    files_in,
    folder_of,
    folders_in,
    is_dir,
    is_file,
)
from ttsdata.io.urls import is_url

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


@dataclass
class _Search:
    """A search for manifests of these layouts. A lenient one asks `may_fit_file`."""

    layouts: list[str]
    options: ReadOptions
    is_lenient: bool = False
    _seen: set[str] = field(default_factory=set)

    def walk(self, root: str, steps: tuple[str, ...] = ()) -> Iterator[Manifest]:
        """The manifests in the folder that `steps` lead to or, if it has none, below it."""
        folder = os.path.join(root, *steps)
        real = folder if is_url(folder) else os.path.realpath(folder)
        if real in self._seen or len(steps) > _MAX_DEPTH:
            return
        self._seen.add(real)
        files, folders = contents_of(folder)
        parts = self.in_folder(folder, files, steps)
        yield from parts
        if all(part.layout in _SIDECARS for part in parts):
            for name in _worth_searching(folder, folders):
                yield from self.walk(root, (*steps, name))

    def in_folder(
        self, folder: str, files: list[str], steps: tuple[str, ...] = ()
    ) -> list[Manifest]:
        whole = []
        for name in self.layouts:
            layout = LAYOUTS[name]
            if layout.fits_folder and layout.fits_folder(folder, files):
                whole = [Manifest(name, folder, subset_name(steps, "", layout.spread))]
                if name not in _SIDECARS:
                    return whole
                break
        transcripts = paired_transcripts(folder, files, self.options)
        manifests = []
        for file in files:
            if file not in transcripts and not is_audio(file):
                head = FileHead(os.path.join(folder, file), self.options)
                if (fitting := self.layout_of(head)) and not is_decisions(head):
                    subset = subset_name(steps, file, LAYOUTS[fitting].spread)
                    manifests.append(Manifest(fitting, head.path, subset))
        return manifests or whole

    def layout_of(self, head: FileHead) -> str | None:
        for name in self.layouts:
            fits = LAYOUTS[name].may_fit_file if self.is_lenient else LAYOUTS[name].fits_file
            if fits and fits(head):
                return name
        return None


def find_manifests(path: str, format: str | None, options: ReadOptions) -> list[Manifest]:
    """The manifests at or below a path, of every subset."""
    if format is not None and format not in LAYOUTS:
        raise UsageError(f"There is no layout {format!r}. {_FORMATS}")
    if is_dir(path):
        return _in_tree(path, format, options)
    layout = format or _layout_of(FileHead(path, options))
    if LAYOUTS[layout].fits_file is None and layout != "subtitles":
        raise UsageError(f"The layout {layout} is a folder, and {path} is a file.")
    return [Manifest(layout, path, file_label(file_name(path), LAYOUTS[layout].spread))]


def choose_manifests(path: str, parts: list[Manifest], subsets: Sequence[str]) -> list[Manifest]:
    """The manifests of these subsets or, if none is named, of the only one."""
    if subsets:
        wanted = match_subsets(subsets, {part.subset for part in parts}, path)
        parts = [part for name in wanted for part in parts if part.subset == name]
    _refuse_rivals(path, parts, asked=bool(subsets))
    return sorted(parts, key=lambda part: part.subset)


def _refuse_rivals(root: str, parts: list[Manifest], *, asked: bool) -> None:
    kinds: dict[tuple[str, str], Manifest] = {}
    for part in parts:
        is_tree = LAYOUTS[part.layout].spread == "tree"
        extension = "" if is_tree else os.path.splitext(part.path)[1].lower()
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
    """Manifests if there are any, or else files beside the clips, or else what may be a list."""
    layouts = [format] if format else list(LAYOUTS)
    found = list(_Search(layouts, options).walk(root))
    if parts := [part for part in found if part.layout not in _SIDECARS]:
        return parts
    if format != "subtitles" and any(
        paired_transcripts(part.path, files_in(part.path), options) for part in found
    ):
        return _speakers_apart(found)
    if format != "pairs" and any(subtitles_by_recording(files_in(p.path)) for p in found):
        return _speakers_apart([replace(part, layout="subtitles") for part in found])
    layouts = [name for name in layouts if LAYOUTS[name].may_fit_file]
    if parts := list(_Search(layouts, options, is_lenient=True).walk(root)):
        return parts
    if format == "vctk":
        return [Manifest(format, root)]
    # Nothing was recognised. Reading the one likely file says best what is wrong with it.
    heads = [FileHead(os.path.join(root, name), options) for name in files_in(root)]
    likely = [head for head in heads if head.name.endswith(_TEXT_FILES) and not is_decisions(head)]
    likely = [head for head in likely if head.name.startswith(("metadata", "manifest"))] or [
        head for head in likely if format or _may_be_manifest(head)
    ]
    is_text = format is None or (format not in _SIDECARS and LAYOUTS[format].spread != "shards")
    if len(likely) == 1 and is_text:
        return [Manifest(format or _layout_of(likely[0]), likely[0].path)]
    names = [f"{name}/" for name in folders_in(root)] + files_in(root)
    raise CorpusError(
        f"No {format or 'known'} layout fits {root}, which "
        + (f"holds {listed(names)}. " if names else "is empty. ")
        + ("There is audio, but no transcript was found. " if found else "")
        + f"{_way_out(root, options)} {_FORMATS}"
    )


def _speakers_apart(folders: list[Manifest]) -> list[Manifest]:
    """Clear the subsets of folders such as Val and Dev where those are people's names."""
    subsets = {folder.subset for folder in folders}
    are_people = all(re.search(r"\b(Val|Dev)\b", name) for name in subsets - {""}) or (
        "" in subsets and all(re.search(r"(^|/)(val|dev)$", name) for name in subsets - {""})
    )
    return [replace(folder, subset="") for folder in folders] if are_people else folders


def _may_be_manifest(head: FileHead) -> bool:
    """Whether a file is a table, or names a clip. Most text and JSON files are no manifest."""
    cells = re.split(r"[\t,;\n]", "\n".join(head.lines[:10]))
    return not head.name.endswith((".txt", ".json")) or any(is_audio(c.strip()) for c in cells)


def _way_out(folder: str, options: ReadOptions) -> str:
    layouts = [name for name in LAYOUTS if name not in _SIDECARS]
    for _ in range(0 if is_url(folder) else 2):
        folder = os.path.dirname(folder)
        with suppress(OSError, CorpusError):
            parts = _Search(layouts, options).in_folder(folder, files_in(folder))
            if parts or is_file(os.path.join(folder, "etc", "txt.done.data")):
                return f"It may be part of the corpus at {folder}: give that folder."
    return "Give the corpus's own folder or its manifest."


def _worth_searching(folder: str, subfolders: list[str]) -> list[str]:
    """Of the revisions in Hugging Face's cache, only the current one, or clips would repeat."""
    names = [name for name in subfolders if name != "lost+found"]
    if os.path.basename(folder) != "snapshots":
        return names
    current = Path(folder).parent / "refs" / "main"
    if current.is_file():
        revision = current.read_text("ascii", "replace").strip()
        return [revision] if revision in names else names
    return names


def _layout_of(head: FileHead) -> str:
    """The layout of a file that is meant to be a manifest, even if it is a poor one."""
    for is_lenient in (False, True):
        if layout := _Search(list(LAYOUTS), head.options, is_lenient=is_lenient).layout_of(head):
            return layout
    if head.name.endswith((".tar", ".tgz")):
        return "webdataset"
    if head.name.endswith(json_rows.EXTENSIONS) or head.text.lstrip().startswith("{"):
        return "lhotse" if "cuts" in head.name else "jsonl"
    if head.name.endswith(SUBTITLE_EXTENSIONS) or (
        is_audio(head.name)
        and file_name(head.path) in subtitles_by_recording(files_in(folder_of(head.path)))
    ):
        return "subtitles"
    if head.name == "text":
        return "kaldi"
    if not is_audio(head.name) and not head.name.endswith((".zip", ".bz2", ".xz", ".xlsx")):
        is_list = separator_of(head.lines) and not filelist.ListSample(head).has_unknown_header
        if "|" in head.text or (is_list and not head.columns.names):
            return "filelist"
        if head.name.endswith(_TEXT_FILES):
            return "audiofolder"
    raise CorpusError(
        f"{head.path} is not a manifest of a known layout. Give the corpus's folder (unpacked, "
        f"if this is an archive), or name the layout. {_FORMATS}"
    )
