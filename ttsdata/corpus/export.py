"""Write a corpus in another layout, as a folder that stands alone."""

import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ttsdata.corpus.clips import Clip, file_stems, make_clip
from ttsdata.corpus.corpus import Corpus
from ttsdata.corpus.layouts import LAYOUTS
from ttsdata.corpus.reading import as_corpus
from ttsdata.corpus.rows import Problem
from ttsdata.errors import AudioError, CorpusError, UsageError
from ttsdata.progress import progress_bar

_TARGETS = sorted(name for name, layout in LAYOUTS.items() if hasattr(layout, "write"))


@dataclass
class Export:
    """What an export holds, and what it does not.

    `problems` are the rows left out, in reading or in writing. `renamed` maps the ids that
    the layout could not hold to their new ones, and `notes` say what else was dropped.
    """

    path: Path
    utterances: int = 0
    seconds: float = 0.0
    problems: list[Problem] = field(default_factory=list)
    renamed: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def export_corpus(
    corpus: Any, output: str | os.PathLike[str], *, to: str, progress: bool = False
) -> Export:
    """Write a Corpus, or what `read_corpus` takes, into a folder that is new or empty.

    `to` is ljspeech, jsonl, parquet or lhotse. If the export fails, nothing is left behind.
    """
    if to not in _TARGETS:
        raise UsageError(f"Cannot export to {to!r}. Choose one of {', '.join(_TARGETS)}.")
    folder, source = unused_folder(output), as_corpus(corpus)
    export = Export(folder, problems=list(source.problems))
    with (
        _whole_or_absent(folder) as draft,
        progress_bar("Exporting", len(source), shown=progress) as advance,
    ):
        LAYOUTS[to].write(_clips(source, export, advance, ljspeech=to == "ljspeech"), draft)
        if not export.utterances:
            first = f" The first problem: {export.problems[0]}" if export.problems else ""
            raise CorpusError(f"There is no clip to export.{first}")
    if to == "ljspeech":
        export.notes += [
            f"ljspeech has no column for the {column}, so it is dropped. jsonl keeps it."
            for column in ("speaker", "language")
            if source.table[column].null_count < len(source)
        ]
    return export


def unused_folder(output: str | os.PathLike[str]) -> Path:
    folder = Path(os.path.realpath(os.path.expanduser(output)))
    if os.path.lexists(folder) and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{output} already exists, and is left as it is. Name a new folder.")
    return folder


def _clips(
    corpus: Corpus, export: Export, advance: Callable[[int], None], *, ljspeech: bool
) -> Iterator[Clip]:
    """The clips that can be written. Each one, written or not, is entered in `export`."""
    stems, mixed = file_stems(corpus.table["id"].to_pylist()), 0
    step = len(corpus) // 100 + 1
    for index, (utterance, stem) in enumerate(zip(corpus, stems, strict=True)):
        if index % step == 0:
            advance(min(step, len(corpus) - index))
        where = corpus.table["where"][index].as_py()
        if ljspeech and any(mark in utterance.text for mark in "|\n\r"):
            message = (
                f"the text of {utterance.id!r} has a '|' or a line break, which ljspeech "
                "cannot hold. Change the text, or export to jsonl."
            )
            export.problems.append(Problem(utterance.id, "malformed_row", where, message))
            continue
        try:
            clip = make_clip(utterance, stem, export.path, wav_only=ljspeech)
        except AudioError as error:
            export.problems.append(Problem(utterance.id, error.kind, where, str(error)))
            continue
        if ljspeech and stem != clip.id:
            export.renamed[clip.id] = stem
        export.utterances += 1
        export.seconds += clip.seconds
        mixed += clip.was_mixed
        yield clip
    if mixed:
        export.notes.append(f"Clips that were cut or converted are mixed to mono: {mixed:,}.")


@contextmanager
def _whole_or_absent(folder: Path) -> Iterator[Path]:
    """Yield a hidden folder to write in, whose content becomes `folder` at the end.

    An empty folder that exists is filled and not replaced: it may be a mount point.
    """
    existed = folder.exists()
    draft = (folder if existed else folder.parent) / f".ttsdata-export-{uuid.uuid4().hex[:8]}"
    draft.mkdir(parents=True)
    try:
        yield draft
        if existed:
            for entry in sorted(draft.iterdir(), key=Path.is_file):  # the manifest goes last
                entry.rename(folder / entry.name)
        else:
            draft.rename(folder)
    finally:
        with suppress(FileNotFoundError):
            shutil.rmtree(draft)
