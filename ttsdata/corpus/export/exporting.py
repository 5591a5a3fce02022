"""Write a corpus in another layout, as a folder that stands alone."""

import os
import re
import shutil
import uuid
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ttsdata.common.progress import progress_bar
from ttsdata.corpus.corpus import Corpus
from ttsdata.corpus.export.clips import ExportedClip, file_stems, make_clip
from ttsdata.corpus.export.writers import WRITERS
from ttsdata.corpus.reading import as_corpus
from ttsdata.corpus.row import Problem, listed
from ttsdata.corpus.rows.kept import SOURCE_PREFIX
from ttsdata.corpus.rows.roles import role_of
from ttsdata.corpus.rows.schema import SKIPPED_SCHEMA
from ttsdata.errors import AudioError, CorpusError, UsageError, without_secrets
from ttsdata.io.urls import is_url

# At the start of a cell, wherever a spreadsheet splits the line.
_FORMULA = re.compile(r"""^["\s]*[-=+@]|[,;\t]"?[-=+@](?![-\s])""")


@dataclass
class Export:
    """What `export_corpus` wrote, and what it left out.

    Attributes:
        path: the folder.
        utterances, seconds: how many clips it holds, and how long they are together.
        problems: the rows left out, in reading or in writing.
        renamed: maps the ids that the layout could not hold to their new ones.
        notes: say what else was dropped.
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

    `to` is ljspeech, jsonl, parquet or lhotse, and `progress` shows a bar. It returns an Export.
    If the export fails, nothing is left behind.
    """
    if to not in WRITERS:
        raise UsageError(f"Cannot export to {to!r}. Choose one of {', '.join(WRITERS)}.")
    folder = unused_folder(output)
    source = as_corpus(corpus)
    export = Export(folder, problems=list(source.problems))
    names = {name: _name_in_export(name, source.kept_columns) for name in source.kept_columns}
    table = source.table.rename_columns(names)
    with (
        _whole_or_absent(folder) as draft,
        progress_bar("Exporting", len(source), shown=progress) as advance,
    ):
        clips = _clips(Corpus(table, SKIPPED_SCHEMA.empty_table()), export, advance, to)
        WRITERS[to](clips, draft, table.select(list(names.values())).schema)
        if not export.utterances:
            first = f" The first problem: {export.problems[0]}" if export.problems else ""
            raise CorpusError(f"There is no clip to export.{first}")
    export.notes += _notes_on_columns(source, names, to)
    return export


def _name_in_export(name: str, taken: Collection[str]) -> str:
    """A column called `offset`, say, would get that role when the export is read."""
    if role_of(name) is None:
        return name
    while name in taken:
        name = SOURCE_PREFIX + name
    return name


def _notes_on_columns(corpus: Corpus, names: Mapping[str, str], to: str) -> Iterator[str]:
    if to == "ljspeech":
        for column in ("speaker", "language", *names):
            if corpus.table[column].null_count < len(corpus):
                yield f"ljspeech has no column for the {column}, so it is dropped. jsonl keeps it."
    else:
        yield from (f"The column {a} is written as {b}." for a, b in names.items() if a != b)
    if corpus.unkept_columns:
        yield (
            f"These columns of the source are not exported: {listed(corpus.unkept_columns)}. "
            "To carry them along, read the corpus with keep=."
        )


def unused_folder(output: str | os.PathLike[str]) -> Path:
    if is_url(output):
        raise UsageError(
            f"Cannot export to {without_secrets(str(output))}, which is a URL. "
            "Export to a local folder, and upload that."
        )
    folder = Path(os.path.realpath(os.path.expanduser(output)))
    if os.path.lexists(folder) and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{output} already exists, and is left as it is. Name a new folder.")
    return folder


def _clips(
    corpus: Corpus, export: Export, advance: Callable[[int], None], to: str
) -> Iterator[ExportedClip]:
    """The clips that can be written. Each one, written or not, is entered in `export`."""
    stems = file_stems(corpus.table["id"].to_pylist())
    mixed = 0
    step = len(corpus) // 100 + 1
    ljspeech = to == "ljspeech"
    formulas = []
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
        if ljspeech and stem != utterance.id:
            export.renamed[utterance.id] = stem
        if ljspeech and _FORMULA.search(utterance.text):
            formulas.append(stem)
        export.utterances += 1
        export.seconds += clip.seconds
        mixed += clip.was_mixed
        yield clip
    export.notes += [
        f"A spreadsheet would take the text of {stem!r} for a formula. It is written as it is, "
        "so import metadata.csv as text, or edit it in a text editor."
        for stem in formulas
    ]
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
