"""Open a corpus, whatever its layout."""

import itertools
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ttsdata.corpus.columns import Columns
from ttsdata.corpus.context import Options, Reading
from ttsdata.corpus.corpus import Corpus
from ttsdata.corpus.discovery import find_parts
from ttsdata.corpus.finder import AudioFinder
from ttsdata.corpus.layouts import LAYOUTS
from ttsdata.corpus.records import is_dataset, read_dataset
from ttsdata.corpus.rows import Rows, brief, split_duplicates
from ttsdata.corpus.subsets import match_subsets, unasked_merge
from ttsdata.errors import CorpusError, PathError, UsageError, UsageTypeError

# The rows of one subset of one path, and the name that sets its ids apart from the others'.
Piece = tuple[str, Rows]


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
) -> Corpus:
    """Read a corpus's folder or manifest, a `datasets.Dataset`, or a list of them as one.

    No audio is opened, and nothing is printed. A bad row is left out and listed in
    `problems`, so the corpus is empty if every row is bad. With `require_audio=False`, rows
    whose audio is absent are kept. `language` is for the rows that name none.
    """
    listed = path if isinstance(path, list | tuple) else [path]
    sources = [source if _is_loaded(source) else _resolved(source) for source in listed]
    if not sources:
        raise UsageError("The list of corpora is empty. Give at least one path.")
    if not isinstance(language, str | None):
        raise UsageTypeError(f'language is one tag such as "de", not {brief(language)}.')
    options = Options(Columns.parse(columns), _audio_root(audio_root), _known(encoding))
    names = _subset_names(subsets)

    def new_rows() -> Rows:
        return Rows(language=language, require_audio=require_audio)

    tables: list[pa.Table] = []
    skipped: list[pa.Table] = []
    for source in sources:
        if isinstance(source, str):
            pieces = _read_path(source, format, names, options, new_rows, alone=len(sources) == 1)
        else:
            pieces = _read_loaded(source, names, options, new_rows)
        count = 0
        for name, rows in pieces:
            kept, bad = rows.tables()
            tables.append(_set_apart(kept, name, tables))
            skipped.append(bad)
            count += len(kept) + len(bad)
        if not count:
            place = source if isinstance(source, str) else "The dataset"
            raise CorpusError(f"{place} is empty: it has no rows. Add a row for each clip.")
    table = pa.concat_tables(tables)
    if len(tables) > 1:
        table, duplicates = split_duplicates(table)
        skipped.append(duplicates)
    places = [s if isinstance(s, str) else getattr(s, "_fingerprint", None) for s in sources]
    settings = (format, options, names, language, require_audio)
    origin = f"{places} read with {settings}" if all(places) else None
    return Corpus(table, pa.concat_tables(skipped), origin)


def as_corpus(data: Any) -> Corpus:
    """A Corpus as it is, and anything else through `read_corpus`."""
    return data if isinstance(data, Corpus) else read_corpus(data)


def _read_path(
    path: str,
    format: str | None,
    subsets: list[str] | None,
    options: Options,
    new_rows: Callable[[], Rows],
    *,
    alone: bool,
) -> Iterator[Piece]:
    root = path if os.path.isdir(path) else os.path.dirname(path)
    parts = sorted(find_parts(path, format, subsets, options), key=lambda part: part.subset)
    for subset, group in itertools.groupby(parts, lambda part: part.subset):
        reading = Reading(root, root if alone else os.path.dirname(root), options, new_rows())
        for part in group:
            LAYOUTS[part.layout].read(part.path, reading)
        yield (subset if alone else os.path.basename(root)), reading.rows


def _read_loaded(
    data: Any, subsets: list[str] | None, options: Options, new_rows: Callable[[], Rows]
) -> Iterator[Piece]:
    splits = {"": data} if is_dataset(data) else {str(name): data[name] for name in data}
    if subsets is None and len(splits) > 1:
        raise unasked_merge("The DatasetDict", splits)
    for name in splits if subsets is None else match_subsets(subsets, splits, "The dataset"):
        rows = new_rows()
        finder = AudioFinder(os.getcwd(), options.audio_root)
        read_dataset(splits[name], rows, finder, options.columns)
        yield name, rows


def _set_apart(table: pa.Table, name: str, earlier: list[pa.Table]) -> pa.Table:
    """Put `name/` before each id that an earlier table gives to other audio."""
    if not earlier:
        return table
    before = pa.concat_tables(earlier)
    twins = pc.index_in(table["id"], before["id"])
    if twins.null_count == len(table):
        return table
    ids, taken = table["id"].to_pylist(), set(before["id"].to_pylist())
    shared = twins.is_valid()
    ours, theirs = table["audio"].filter(shared), before["audio"].take(twins.drop_null())
    for row, own, other in zip(pc.indices_nonzero(shared).to_pylist(), ours, theirs, strict=True):
        if not own.equals(other):
            renamed = f"{name}/{ids[row]}"
            ids[row] = (
                renamed if name and renamed not in taken else f"{len(earlier) + 1}/{ids[row]}"
            )
    return table.set_column(0, table.field("id"), pa.array(ids, pa.large_string()))


def _is_loaded(source: object) -> bool:
    if isinstance(source, Mapping):
        return bool(source) and all(map(is_dataset, source.values()))
    return is_dataset(source)


def _resolved(path: object) -> str:
    if not isinstance(path, str | os.PathLike):
        raise UsageTypeError(
            f"A corpus is a path, a list of paths or a datasets.Dataset that is not streamed, "
            f"not {brief(path)}. For mappings, use Corpus.from_records."
        )
    name = os.path.expanduser(os.fsdecode(path))
    if os.path.isdir(name):
        return os.path.realpath(name)
    if os.path.isfile(name):
        # A manifest that is a link, as in Hugging Face's cache, has its clips beside the link.
        return os.path.join(os.path.realpath(os.path.dirname(name)), os.path.basename(name))
    advice = "Download it first." if "://" in name else "Give its folder or its manifest."
    raise PathError(f"There is no corpus at {name!r}. {advice}")


def _audio_root(folder: str | os.PathLike[str] | None) -> str | None:
    if folder is None:
        return None
    if not os.path.isdir(path := os.path.expanduser(folder)):
        raise PathError(f"audio_root: there is no folder {path}. Give the one with the clips.")
    return os.path.realpath(path)


def _known(encoding: str) -> str:
    try:
        b"a".decode(encoding, "replace")
    except (LookupError, TypeError, UnicodeError) as error:
        raise UsageError(f"There is no encoding {encoding!r}. Try cp1252 or utf-16.") from error
    return encoding


def _subset_names(subsets: str | Sequence[str] | None) -> list[str] | None:
    if subsets is None:
        return None
    listed = subsets.split(",") if isinstance(subsets, str) else subsets
    if names := sorted({str(name).strip() for name in listed} - {""}):
        return names
    raise UsageError("subsets= is empty. Name at least one, or leave it out.")
