"""One call of `read_corpus`: its arguments checked, and its sources read in turn."""

import itertools
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any
from unicodedata import normalize

from ttsdata.common.type_checks import check_type
from ttsdata.corpus.finding.manifests import choose_manifests, find_manifests
from ttsdata.corpus.finding.subsets import (
    corpus_folder,
    left_for_rows,
    match_subsets,
    unasked_merge,
)
from ttsdata.corpus.layouts import LAYOUTS
from ttsdata.corpus.parsing.arrow_rows import is_dataset, read_dataset
from ttsdata.corpus.rows.assembly import CorpusAssembly, Source
from ttsdata.corpus.rows.collector import RowCollector
from ttsdata.corpus.rows.roles import ColumnRoles
from ttsdata.corpus.rows.row import BadRow
from ttsdata.corpus.rows.values import brief, language_tag
from ttsdata.corpus.scan import ReadOptions, Scan
from ttsdata.errors import CorpusError, PathError, UsageError, UsageTypeError, without_secrets
from ttsdata.io.files import can_list, folder_of, forget_listings, is_dir, is_file, normalized
from ttsdata.io.urls import check_bucket, is_url


class ReadRequest:
    """The arguments are those of `read_corpus`."""

    def __init__(
        self,
        path: Any,
        *,
        format: str | None = None,
        columns: str | Sequence[str] | Mapping[str, str] | None = None,
        audio_root: str | os.PathLike[str] | None = None,
        subsets: str | Sequence[str] | None = None,
        language: str | None = None,
        encoding: str = "utf-8-sig",
        require_audio: bool = True,
    ) -> None:
        check_type("format", format, str | None)
        check_type("subsets", subsets, str | Iterable | None)
        forget_listings()
        listed = path if isinstance(path, list | tuple) else [path]
        self._sources = [source if _is_loaded(source) else _resolved(source) for source in listed]
        if not self._sources:
            raise UsageError("The list of corpora is empty. Give at least one path.")
        roles = ColumnRoles.parse(columns)
        self._options = ReadOptions(roles, _audio_root(audio_root), known_encoding(encoding))
        self._subsets, self._language = _subset_names(subsets), _language(language)
        self._format, self._require_audio = format, require_audio

    @property
    def origin(self) -> str | None:
        places = [
            s if isinstance(s, str) else getattr(s, "_fingerprint", None) for s in self._sources
        ]
        settings = (self._format, self._options, self._subsets, self._language, self._require_audio)
        return without_secrets(f"{places} read with {settings}") if all(places) else None

    @property
    def names_offset(self) -> bool:
        """Whether `columns=` says which column holds the offset, or that none does."""
        return "offset" in self._options.columns.names

    def read_into(self, assembly: CorpusAssembly) -> None:
        by_folder: dict[str, Source] = {}
        for number, given in enumerate(self._sources, 1):
            before = assembly.row_count
            if isinstance(given, str):
                folder = corpus_folder(given if is_dir(given) else folder_of(given))
                name = os.path.basename(without_secrets(folder)).encode(errors="replace").decode()
                source = by_folder.setdefault(folder, Source(number, normalize("NFC", name)))
                self._read_path(given, source, assembly)
            else:
                self._read_loaded(given, Source(number), assembly)
            if assembly.row_count == before:
                place = given if isinstance(given, str) else "The dataset"
                raise CorpusError(f"{place} is empty: it has no rows. Add a row for each clip.")
        assembly.finish()

    def _read_path(self, path: str, source: Source, assembly: CorpusAssembly) -> None:
        root, alone = path if is_dir(path) else folder_of(path), len(self._sources) == 1
        found = find_manifests(path, self._format, self._options)
        present = {manifest.subset for manifest in found}
        splits = left_for_rows(self._subsets or (), present)
        chosen = choose_manifests(path, found, [s for s in self._subsets or () if s not in splits])
        for subset, group in itertools.groupby(chosen, lambda manifest: manifest.subset):
            manifests = list(group)
            # There a speaker is only the name of a folder.
            labels_win = manifests[0].layout == "pairs"
            name = subset if alone else os.path.basename(root)
            assembly.begin_subset(name, source, labels_win=labels_win)
            scan = self._scan(root, root if alone else os.path.dirname(root), splits, assembly)
            for manifest in manifests:
                LAYOUTS[manifest.layout].read(manifest.path, scan)
            self._end_subset(scan, path, present)

    def _read_loaded(self, data: Any, source: Source, assembly: CorpusAssembly) -> None:
        parts = {"": data} if is_dataset(data) else {str(name): data[name] for name in data}
        if self._subsets is None and len(parts) > 1:
            raise unasked_merge("The DatasetDict", parts)
        splits = left_for_rows(self._subsets or (), parts)
        names = [name for name in self._subsets or () if name not in splits]
        for name in match_subsets(names, parts, "The dataset") or parts:
            assembly.begin_subset(name, source)
            scan = self._scan(os.getcwd(), "", splits, assembly)
            read_dataset(parts[name], scan)
            self._end_subset(scan, "The dataset", parts)

    def _scan(
        self, root: str, shown_from: str, splits: list[str], assembly: CorpusAssembly
    ) -> Scan:
        rows = RowCollector(assembly.add, self._language, self._require_audio, splits)
        return Scan(root, shown_from, self._options, rows, assembly.keeper, assembly.is_on_disk)

    def _end_subset(self, scan: Scan, place: str, present: Collection[str]) -> None:
        kept = scan.keeper.names
        may_merge = bool(self._subsets) or kept is None or "split" in kept
        scan.rows.splits.check(place, present, may_merge=may_merge)
        scan.rows.finish()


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
        check_bucket(url)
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
    return path if is_url(path) else os.path.realpath(path)


def _language(language: str | None) -> str | None:
    if not isinstance(language, str | None):
        raise UsageTypeError(f'language is one tag such as "de", not {brief(language)}.')
    try:
        return language and language_tag(language)
    except BadRow:
        raise UsageError(f'language is a tag such as "de", not {brief(language)}.') from None


def known_encoding(encoding: str) -> str:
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
