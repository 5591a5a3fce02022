"""Write a corpus in another layout, as a folder that stands alone."""

import os
import pkgutil
import shutil
import uuid
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ttsdata.common.progress import progress_bar
from ttsdata.corpus.corpus import Corpus
from ttsdata.corpus.decisions import DecisionsOption
from ttsdata.corpus.reading import as_corpus
from ttsdata.corpus.row import Problem, listed
from ttsdata.corpus.rows.kept import SOURCE_PREFIX
from ttsdata.corpus.rows.roles import role_of
from ttsdata.corpus.rows.schema import SKIPPED_SCHEMA
from ttsdata.errors import AudioError, CorpusError, TextError, UsageError, without_secrets
from ttsdata.export.clips import ExportedClip, file_stems, make_clip
from ttsdata.export.writer import Export, Writer
from ttsdata.io.urls import is_url

# Imported when they are asked for, since the trainers' load torch.
_WRITERS = {
    "ljspeech": "layouts:LJSpeech",
    "jsonl": "layouts:Jsonl",
    "parquet": "layouts:Parquet",
    "lhotse": "layouts:Lhotse",
    "piper": "piper:Piper",
    "matcha": "matcha:Matcha",
    "f5": "f5:F5",
    "styletts2": "styletts2:StyleTTS2",
    "voxcpm": "voxcpm:VoxCPM",
}


def export_corpus(
    corpus: Any,
    output: str | os.PathLike[str],
    *,
    to: str,
    val_size: float | None = None,
    progress: bool | None = False,
    decisions: DecisionsOption = None,
) -> Export:
    """Write a Corpus, or what `read_corpus` takes, into a folder that is new or empty.

    It returns an Export. If the export fails, nothing is left behind. A layout gets the audio
    files as they are, and slices as WAV. Lhotse's paths are absolute. Clips that a trainer cannot
    take are left out and named; Piper and Matcha take only the commonest language.

    Args:
        to: the layout ljspeech, jsonl, parquet or lhotse, or the trainer piper, matcha, f5,
            styletts2 or voxcpm.
        val_size: a share or a count to hold out, where the trainer reads a split. None is 0.02.
        progress: show a bar. None does once the export has taken a while.
        decisions: as for `read_corpus`.
    """
    kind = writer_class(to, val_size)
    folder = unused_folder(output)
    source = as_corpus(corpus, decisions=decisions)
    export = Export(folder, problems=list(source.problems))
    names = {name: _name_in_export(name, source.kept_columns) for name in source.kept_columns}
    writer = kind(Corpus(source.table.rename_columns(names), SKIPPED_SCHEMA.empty_table()), export)
    if val_size is not None:
        writer.val_size = val_size
    with (
        _whole_or_absent(folder) as draft,
        progress_bar("Exporting", len(source), shown=progress) as advance,
    ):
        writer.write(_clips(writer, advance), draft)
        if not export.utterances:
            first = f" The first problem: {export.problems[0]}" if export.problems else ""
            raise CorpusError(f"There is no clip to export.{first}")
    export.notes += _notes_on_columns(source, names)
    return export


def writer_class(to: str, val_size: float | None) -> type[Writer]:
    """Return the class for `to=`, if it can take this `val_size=`."""
    if to not in _WRITERS:
        raise UsageError(f"Cannot export to {to!r}. Choose one of {', '.join(_WRITERS)}.")
    kind: type[Writer] = pkgutil.resolve_name(f"ttsdata.export.{_WRITERS[to]}")
    if val_size is not None:
        from ttsdata.dataset.holdout import check_val_size

        check_val_size(val_size)
        if kind.val_size is None:
            raise UsageError(f"{to} has no list for validation. Leave val_size= (--val-size) out.")
    return kind


def _name_in_export(name: str, taken: Collection[str]) -> str:
    """A column called `offset`, say, would get that role when the export is read."""
    if role_of(name) is None:
        return name
    while name in taken:
        name = SOURCE_PREFIX + name
    return name


def _notes_on_columns(corpus: Corpus, names: Mapping[str, str]) -> Iterator[str]:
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


def _clips(writer: Writer, advance: Callable[[int], None]) -> Iterator[ExportedClip]:
    """Yield the clips that can be written. Each one, written or not, is entered in the Export."""
    corpus = writer.corpus
    export = writer.export
    stems = file_stems(corpus.table["id"].to_pylist())
    mixed = 0
    for row, (utterance, stem) in enumerate(zip(corpus, stems, strict=True)):
        advance(1)
        try:
            text = writer.text_for(row, utterance)
            clip = make_clip(
                row, utterance, text=text, stem=stem, wav_only=writer.wav_only, rate=writer.rate
            )
            writer.check(clip)
        except (AudioError, TextError) as error:
            kind = error.kind if isinstance(error, AudioError) else "malformed_row"
            where = corpus.table["where"][row].as_py()
            export.problems.append(Problem(utterance.id, kind, where, str(error)))
            continue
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
