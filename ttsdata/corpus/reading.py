"""Open a corpus, whatever its layout: whole, or a part at a time."""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import pyarrow.compute as pc

from ttsdata.corpus.corpus import Corpus
from ttsdata.corpus.request import ReadRequest
from ttsdata.corpus.rows.assembly import CorpusAssembly, regrouped, whole
from ttsdata.corpus.rows.kept import ColumnKeeper, Keep
from ttsdata.corpus.rows.schema import CorpusTables
from ttsdata.corpus.rows.spool import in_file
from ttsdata.corpus.selection import Selection
from ttsdata.errors import CorpusError, UsageError, without_secrets


def read_corpus(
    path: Any,
    *,
    format: str | None = None,
    columns: str | Sequence[str] | Mapping[str, str] | None = None,
    audio_root: str | os.PathLike[str] | None = None,
    subsets: str | Sequence[str] | None = None,
    language: str | None = None,
    encoding: str = "utf-8-sig",
    require_audio: bool = True,
    keep: str | Sequence[str] | None = None,
) -> Corpus:
    """Read a corpus's folder, manifest or URL, a `datasets.Dataset`, or a list of them as one.

    No audio is decoded. A bad row is left out and listed in `problems`, so the corpus is empty
    if every row is bad.

    Args:
        format: the layout, such as "ljspeech". None recognises it.
        columns: their roles, in order ("audio,speaker,text", with "_" to ignore one) or by name
            ("text=words"). A list or a mapping will do too.
        audio_root: where the clips are, if the manifest's paths do not lead to them.
        subsets: the parts to read, such as "train", of a corpus that has several.
        language: of the rows that name none.
        encoding: of the text files.
        require_audio: False keeps the rows whose audio is absent.
        keep: other columns of the source to carry along, or "all".
    """
    request = ReadRequest(
        path,
        format=format,
        columns=columns,
        audio_root=audio_root,
        subsets=subsets,
        language=language,
        encoding=encoding,
        require_audio=require_audio,
    )
    request.read_into(assembly := CorpusAssembly(ColumnKeeper(keep)))
    corpus = Corpus(*whole(assembly), request.origin, assembly.keeper.unkept)
    _refuse_unread_starts(corpus, request)
    return corpus


def as_corpus(data: Any, *, keep: Keep = None, **options: Any) -> Corpus:
    """A Corpus as it is, and anything else through `read_corpus` with these options.

    With names in `keep`, a Corpus must have those columns, and comes back with no others.
    """
    if not isinstance(data, Corpus):
        return read_corpus(data, keep=keep, **options)
    return data._keeping(keep) if keep else data


def read_in_parts(
    source: Any,
    *,
    clips: int,
    keep: Keep = None,
    select: Mapping[str, Any] | None = None,
    **options: Any,
) -> Iterator[Corpus]:
    """Read a corpus that is too large for memory, as one Corpus after another.

    Each problem is in one part, near its row. All of the source is read into a temporary file
    before the first part comes, so an error comes first too.

    Args:
        source: a Corpus, or what `read_corpus` takes.
        clips: in each part. The last part has the rest.
        select: the arguments of `Corpus.select`.
        keep, options: as for `read_corpus`.
    """
    if clips < 1:
        raise UsageError(f"clips is the size of a part, at least 1, not {clips}.")
    selection = Selection(**select or {})
    with tempfile.TemporaryFile() as file:
        chunks: Iterable[CorpusTables]
        if isinstance(source, Corpus):
            corpus = as_corpus(source, keep=keep)
            chunks = [CorpusTables(corpus.table, corpus._skipped)]
            origin, unkept = corpus.origin, corpus.unkept_columns
        else:
            request = ReadRequest(source, **options)
            request.read_into(chunks := CorpusAssembly(ColumnKeeper(keep), partial(in_file, file)))
            origin, unkept = request.origin, chunks.keeper.unkept
            _refuse_unread_starts(Corpus(*next(iter(chunks)), origin, unkept), request)
        for tables in regrouped(map(selection.filter_for(chunks), chunks), clips):
            yield Corpus(*tables, origin, unkept)


def _refuse_unread_starts(corpus: Corpus, request: ReadRequest) -> None:
    """Rows that share a whole file, and have a start, were surely meant as slices."""
    names = [*corpus.unkept_columns, *corpus.kept_columns]
    starts = [name for name in names if re.match("start|begin", name.lower())]
    if not starts or request.names_offset:
        return
    audio = corpus.table.select(["audio"]).flatten()
    for field in ("start", "byte_offset", "column"):
        audio = audio.filter(pc.field(f"audio.{field}").is_null())
    paths = audio["audio.path"].drop_null()
    if len(paths.unique()) < len(paths):
        end = next((f",end={name}" for name in names if name.lower().startswith("end")), "")
        counts = pc.value_counts(paths)
        shared = counts.field("values").filter(pc.greater(counts.field("counts"), 1))[0].as_py()
        raise CorpusError(
            f"Several rows name {without_secrets(shared)}, and each would get all of it. If that "
            "is meant, pass columns=offset=_. To cut them by their times in seconds, pass "
            f"columns=offset={starts[0]}{end}"
        )
