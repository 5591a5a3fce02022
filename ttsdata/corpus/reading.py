"""Open a corpus, whatever its layout."""

import itertools
import os
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ttsdata.corpus.corpus import Corpus
from ttsdata.corpus.finding.files import (
    can_list,
    folder_of,
    forget_listings,
    is_dir,
    is_file,
    is_remote,
    normalized,
)
from ttsdata.corpus.finding.manifests import choose_manifests, find_manifests
from ttsdata.corpus.finding.subsets import left_for_rows, match_subsets, unasked_merge
from ttsdata.corpus.layouts import LAYOUTS
from ttsdata.corpus.parsing.arrow_rows import is_dataset, read_dataset
from ttsdata.corpus.rows.collector import RowCollector
from ttsdata.corpus.rows.kept import ColumnKeeper, Keep
from ttsdata.corpus.rows.roles import ColumnRoles
from ttsdata.corpus.rows.row import BadRow
from ttsdata.corpus.rows.schema import split_duplicates, stacked
from ttsdata.corpus.rows.values import brief, language_tag
from ttsdata.corpus.scan import ReadOptions, Scan
from ttsdata.errors import CorpusError, PathError, TTSDataWarning, UsageError, UsageTypeError
from ttsdata.options import check_type
from ttsdata.urls import is_url, without_secrets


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
    if every row is bad. With `require_audio=False`, rows whose audio is absent are kept.
    `language` is for the rows that name none. `keep` names other columns of the source to
    carry along, or is "all".
    """
    forget_listings()
    listed = path if isinstance(path, list | tuple) else [path]
    sources = [source if _is_loaded(source) else _resolved(source) for source in listed]
    if not sources:
        raise UsageError("The list of corpora is empty. Give at least one path.")
    options = ReadOptions(ColumnRoles.parse(columns), _audio_root(audio_root), _known(encoding))
    settings = (format, options, _subset_names(subsets), _language(language), require_audio)
    request = _ReadRequest(*settings, ColumnKeeper(keep))
    tables: list[pa.Table] = []
    skipped: list[pa.Table] = []
    for source in sources:
        count = 0
        for name, rows in request.subsets_of(source, alone=len(sources) == 1):
            clips, bad = rows.tables()
            tables.append(_set_apart(clips, name, tables))
            skipped.append(bad)
            count += len(clips) + len(bad)
            rows.issue_warnings()
        if not count:
            place = source if isinstance(source, str) else "The dataset"
            raise CorpusError(f"{place} is empty: it has no rows. Add a row for each clip.")
    table = stacked(tables)
    if len(tables) > 1:
        table, duplicates = split_duplicates(table)
        skipped.append(duplicates)
    table, bad = request.keeper.finish(table, stacked(skipped))
    places = [s if isinstance(s, str) else getattr(s, "_fingerprint", None) for s in sources]
    origin = without_secrets(f"{places} read with {settings}") if all(places) else None
    corpus = Corpus(table, bad, origin, request.keeper.unkept(table))
    _warn_of_unread_starts(corpus)
    return corpus


def as_corpus(data: Any, *, keep: Keep = None, **options: Any) -> Corpus:
    """A Corpus as it is, and anything else through `read_corpus` with these options.

    With names in `keep`, a Corpus must have those columns, and comes back with no others.
    """
    if not isinstance(data, Corpus):
        return read_corpus(data, keep=keep, **options)
    return data._keeping(keep) if keep else data


@dataclass(frozen=True)
class _ReadRequest:
    """The checked arguments of one call of `read_corpus`."""

    format: str | None
    options: ReadOptions
    subsets: list[str] | None
    language: str | None
    require_audio: bool
    keeper: ColumnKeeper

    def subsets_of(self, source: Any, *, alone: bool) -> Iterator[tuple[str, RowCollector]]:
        """Each subset's rows, after the name that sets its ids apart from the others'."""
        return self._read_path(source, alone) if isinstance(source, str) else self._loaded(source)

    def _read_path(self, path: str, alone: bool) -> Iterator[tuple[str, RowCollector]]:
        root = path if is_dir(path) else folder_of(path)
        found = find_manifests(path, self.format, self.options)
        present = {manifest.subset for manifest in found}
        splits = left_for_rows(self.subsets or (), present)
        chosen = choose_manifests(path, found, [s for s in self.subsets or () if s not in splits])
        for subset, group in itertools.groupby(chosen, lambda manifest: manifest.subset):
            scan = self._scan(root, root if alone else os.path.dirname(root), splits)
            for manifest in group:
                LAYOUTS[manifest.layout].read(manifest.path, scan)
            scan.rows.splits.check(path, present, may_merge=self._may_merge)
            yield (subset if alone else os.path.basename(root)), scan.rows

    def _loaded(self, data: Any) -> Iterator[tuple[str, RowCollector]]:
        parts = {"": data} if is_dataset(data) else {str(name): data[name] for name in data}
        if self.subsets is None and len(parts) > 1:
            raise unasked_merge("The DatasetDict", parts)
        splits = left_for_rows(self.subsets or (), parts)
        names = [name for name in self.subsets or () if name not in splits]
        for name in match_subsets(names, parts, "The dataset") or parts:
            scan = self._scan(os.getcwd(), "", splits)
            read_dataset(parts[name], scan)
            scan.rows.splits.check("The dataset", parts, may_merge=self._may_merge)
            yield name, scan.rows

    @property
    def _may_merge(self) -> bool:
        return bool(self.subsets) or self.keeper.names is None or "split" in self.keeper.names

    def _scan(self, root: str, shown_from: str, splits: list[str]) -> Scan:
        rows = RowCollector(self.language, self.require_audio, splits)
        return Scan(root, shown_from, self.options, rows, self.keeper)


def _set_apart(table: pa.Table, name: str, earlier: list[pa.Table]) -> pa.Table:
    """Put `name/` before each id that an earlier table gives to other audio."""
    if not earlier:
        return table
    before = pa.concat_tables(table.select(["id", "audio"]) for table in earlier)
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


def _warn_of_unread_starts(corpus: Corpus) -> None:
    """Rows that share a whole file, and have a start, were surely meant as slices."""
    names = [*corpus.unkept_columns, *corpus.kept_columns]
    if not (starts := [name for name in names if re.match("start|begin", name.lower())]):
        return
    audio = corpus.table.select(["audio"]).flatten()
    for field in ("start", "byte_offset", "column"):
        audio = audio.filter(pc.field(f"audio.{field}").is_null())
    paths = audio["audio.path"].drop_null()
    if len(paths.unique()) < len(paths):
        end = next((f",end={name}" for name in names if name.lower().startswith("end")), "")
        warnings.warn(
            f"Several rows name the same recording, and each gets all of it. To cut them by "
            f"their times in seconds, pass columns=offset={starts[0]}{end}",
            TTSDataWarning,
            stacklevel=3,
        )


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
    if is_url(path):
        url = normalized(os.fsdecode(path))
        if is_dir(url) or is_file(url):
            return url
        raise PathError(f"There is no corpus at {url}. Give the URL of its folder or manifest.")
    name = os.path.expanduser(os.fsdecode(path))
    if os.path.isdir(name):
        return os.path.realpath(name)
    if os.path.isfile(name):
        # A manifest that is a link, as in Hugging Face's cache, has its clips beside the link.
        return os.path.join(os.path.realpath(os.path.dirname(name)), os.path.basename(name))
    raise PathError(f"There is no corpus at {name!r}. Give its folder or its manifest.")


def _audio_root(folder: str | os.PathLike[str] | None) -> str | None:
    if folder is None:
        return None
    check_type("audio_root", folder, str | os.PathLike)
    path = normalized(str(folder)) if is_url(folder) else os.path.expanduser(folder)
    if can_list(path) and not is_dir(path):
        raise PathError(f"audio_root: there is no folder {path}. Give the one with the clips.")
    return path if is_remote(path) else os.path.realpath(path)


def _language(language: str | None) -> str | None:
    if not isinstance(language, str | None):
        raise UsageTypeError(f'language is one tag such as "de", not {brief(language)}.')
    try:
        return language and language_tag(language)
    except BadRow:
        raise UsageError(f'language is a tag such as "de", not {brief(language)}.') from None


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
