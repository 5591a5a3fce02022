"""Open a corpus, whatever its layout: whole, or a part at a time."""

import itertools
import os
import re
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any
from unicodedata import normalize

import pyarrow.compute as pc

from ttsdata.audio.decode import measure
from ttsdata.audio.source import AudioSource
from ttsdata.common.progress import progress_step
from ttsdata.common.type_checks import check_type
from ttsdata.corpus.corpus import Corpus
from ttsdata.corpus.decisions import (
    Decisions,
    DecisionsOption,
    decided,
    origin_with,
    refuse_unread_decisions,
)
from ttsdata.corpus.detection import choose_manifests, find_manifests
from ttsdata.corpus.layouts import LAYOUTS
from ttsdata.corpus.parsing.lines import known_encoding
from ttsdata.corpus.parsing.records import is_dataset, read_dataset
from ttsdata.corpus.parsing.scan import ReadOptions, Scan
from ttsdata.corpus.row import BadRow, brief, language_tag
from ttsdata.corpus.rows.assembly import CorpusAssembly, Source, regrouped, whole
from ttsdata.corpus.rows.collector import RowCollector
from ttsdata.corpus.rows.kept import ColumnKeeper, Keep
from ttsdata.corpus.rows.roles import ColumnRoles
from ttsdata.corpus.rows.schema import CorpusTables, Spool, in_file, in_memory
from ttsdata.corpus.selection import Selection
from ttsdata.corpus.subsets import corpus_folder, left_for_rows, match_subsets, unasked_merge
from ttsdata.errors import (
    AudioError,
    CorpusError,
    PathError,
    UsageError,
    UsageTypeError,
    without_secrets,
)
from ttsdata.io.files import can_list, folder_of, forget_listings, is_dir, is_file, normalized
from ttsdata.io.urls import check_bucket, is_url

_MEASURED_FILES = 8
_MARGIN_SECONDS = 1.0  # a clip that was cut out may have been padded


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
    decisions: DecisionsOption = None,
) -> Corpus:
    """Read a corpus's folder, manifest or URL, a `datasets.Dataset`, or a list of them as one.

    No audio is decoded. A bad row is left out and listed in `problems`, so the corpus is empty
    if every row is bad. A clip's id is the manifest's, or else its path without the extension
    and without folders such as `wavs`. In a list, an id that is taken gets its folder's name in
    front, and a corpus that names no speaker gets that name as its speaker.

    Args:
        format: the layout, such as "ljspeech". None recognises it.
        columns: their roles, in order ("audio,speaker,text", with "_" to ignore one) or by name
            ("text=words"). A list or a mapping will do too. Times are in seconds, and columns of
            starts and ends cut slices only if they are named ("offset=start,end=end").
        audio_root: where the clips are, if the manifest's paths do not lead to them.
        subsets: the parts to read, such as "train", of a corpus that has several.
        language: of the rows that name none.
        encoding: of the text files.
        require_audio: False keeps the rows whose audio is absent.
        keep: other columns of the source to carry along, or "all". A row is skipped if its cell
            has another type than most, or is empty and was named. Without a header, the columns
            are `column_4` and so on.
        decisions: the file of clips to drop or correct. None is `ttsdata-decisions.jsonl` in the
            corpus's folder, and False is none. Training, `prepare`, `check` and `export` also obey
            the lines that are added to a local file later.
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
    (tables,), origin, unkept = _read(request, keep, decisions, in_memory)
    return Corpus(*tables, origin, unkept)


def as_corpus(
    data: Any, *, keep: Keep = None, decisions: DecisionsOption = None, **options: Any
) -> Corpus:
    """A Corpus after the decisions made since, and anything else through `read_corpus`.

    With names in `keep`, a Corpus must have those columns, and comes back with no others.
    """
    if not isinstance(data, Corpus):
        return read_corpus(data, keep=keep, decisions=decisions, **options)
    return decided(data.keeping(keep) if keep else data, decisions)


def read_in_parts(
    source: Any,
    *,
    clips: int,
    keep: Keep = None,
    select: Mapping[str, Any] | None = None,
    decisions: DecisionsOption = None,
    **options: Any,
) -> Iterator[Corpus]:
    """Read a corpus that is too large for memory, as one Corpus after another.

    Each problem is in one part, near its row. All of the source is read into a temporary file
    before the first part comes, so an error comes first too. Memory holds about 16 bytes a clip,
    the rows whose ids repeat, the names in the largest folder, and Kaldi's tables.

    Args:
        source: a Corpus, or what `read_corpus` takes.
        clips: in each part. The last part has the rest.
        select: the arguments of `Corpus.select`.
        keep, decisions, options: as for `read_corpus`.
    """
    if clips < 1:
        raise UsageError(f"clips is the size of a part, at least 1, not {clips}.")
    selection = Selection(**select or {})
    with tempfile.TemporaryFile() as file:
        chunks: Iterable[CorpusTables]
        if isinstance(source, Corpus):
            corpus = as_corpus(source, keep=keep, decisions=decisions)
            chunks = [corpus.tables]
            origin = corpus.origin
            unkept = corpus.unkept_columns
        else:
            request = ReadRequest(source, **options)
            chunks, origin, unkept = _read(request, keep, decisions, partial(in_file, file))
        for tables in regrouped(map(selection.filter_for(chunks), chunks), clips):
            yield Corpus(*tables, origin, unkept)


class ReadRequest:
    """One call of `read_corpus`: its arguments checked, and its sources read in turn."""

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
        self.sources = [source if _is_loaded(source) else _resolved(source) for source in listed]
        if not self.sources:
            raise UsageError("The list of corpora is empty. Give at least one path.")
        roles = ColumnRoles.parse(columns)
        self._options = ReadOptions(roles, _audio_root(audio_root), known_encoding(encoding))
        self._subsets = _subset_names(subsets)
        self._language = _language(language)
        self._format = format
        self._require_audio = require_audio
        #: The folders, two or more below a source, in or under which a manifest was read.
        self.deep_folders: set[str] = set()

    @property
    def origin(self) -> str | None:
        places = [
            s if isinstance(s, str) else getattr(s, "_fingerprint", None) for s in self.sources
        ]
        settings = (self._format, self._options, self._subsets, self._language, self._require_audio)
        return without_secrets(f"{places} read with {settings}") if all(places) else None

    @property
    def named_roles(self) -> Collection[str]:
        """The roles of which `columns=` says that a column has it, or that none does."""
        return [*self._options.columns.names, *self._options.columns.order]

    def read_into(self, assembly: CorpusAssembly) -> None:
        by_folder: dict[str, Source] = {}
        for number, given in enumerate(self.sources, 1):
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
        root = path if is_dir(path) else folder_of(path)
        alone = len(self.sources) == 1
        found = find_manifests(path, self._format, self._options)
        present = {manifest.subset for manifest in found}
        splits = left_for_rows(self._subsets or (), present)
        chosen = choose_manifests(path, found, [s for s in self._subsets or () if s not in splits])
        for subset, group in itertools.groupby(chosen, key=lambda manifest: manifest.subset):
            manifests = list(group)
            # A label says more than the name of a folder does.
            labels_win = manifests[0].layout == "pairs"
            name = subset if alone else os.path.basename(root)
            assembly.begin_subset(name, source, labels_win=labels_win)
            scan = self._scan(root, root if alone else os.path.dirname(root), splits, assembly)
            for manifest in manifests:
                LAYOUTS[manifest.layout].read(manifest.path, scan)
                self.deep_folders.update(_deep_folders(root, manifest.path))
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
        rows = RowCollector(
            assembly, language=self._language, require_audio=self._require_audio, splits=splits
        )
        return Scan(root, shown_from, self._options, rows)

    def _end_subset(self, scan: Scan, place: str, present: Collection[str]) -> None:
        kept = scan.keeper.names
        may_merge = bool(self._subsets) or kept is None or "split" in kept
        scan.rows.splits.check(place, present, may_merge=may_merge)
        scan.rows.finish()


def _read(
    request: ReadRequest, keep: Keep, decisions: DecisionsOption, spool: Spool
) -> tuple[Iterable[CorpusTables], str | None, tuple[str, ...]]:
    """Return a corpus's chunks (just one, in memory), its origin and its unkept columns."""
    found = Decisions.find(decisions, request.sources)
    assembly = CorpusAssembly(ColumnKeeper(keep), spool)
    with progress_step("Reading the corpus"):
        request.read_into(assembly)
    refuse_unread_decisions(decisions, request.deep_folders)
    chunks: Iterable[CorpusTables] = assembly if assembly.is_on_disk else [whole(assembly)]
    unkept = assembly.keeper.unkept
    _refuse_unread_times(Corpus(*next(iter(chunks)), None, unkept), request)
    chunks = found.over(chunks)
    found.report()
    return chunks, found.origin_after(origin_with(request.origin, decisions)), unkept


def _refuse_unread_times(corpus: Corpus, request: ReadRequest) -> None:
    """Refuse a column of starts or of ends that was surely meant to cut slices, and does not."""
    names = [*corpus.unkept_columns, *corpus.kept_columns]
    starts = [name for name in names if re.match("(?i)start|begin|onset|in$", name)]
    ends = [name for name in names if re.match("(?i)(end|stop)(?![a-z])|endtime|out$", name)]
    audio = corpus.table.select(["audio"]).flatten()
    lengths = audio["audio.duration"]
    are_open = audio["audio.start"].null_count < len(audio) and lengths.null_count == len(audio)
    if ends and are_open and "end" not in request.named_roles:
        raise CorpusError(
            f"The rows have an offset and a column {ends[0]!r}, which is not read unasked, so each "
            "clip would run to the end of its recording. If that is meant, add end=_ to columns=. "
            f"If it holds the clips' ends in seconds, add end={ends[0]}"
        )
    if not starts or "offset" in request.named_roles:
        return
    for field in ("start", "byte_offset", "column"):
        audio = audio.filter(pc.field(f"audio.{field}").is_null())
    counts = pc.value_counts(audio["audio.path"].drop_null())
    shared = counts.field("values").filter(pc.greater(counts.field("counts"), 1))
    if len(shared):
        end = f",end={ends[0]}" if ends else ""
        raise CorpusError(
            f"Several rows name {without_secrets(shared[0].as_py())}, and each would get all of "
            "it. If that is meant, pass columns=offset=_. To cut them by their times in seconds, "
            f"pass columns=offset={starts[0]}{end}"
        )
    if ends and len(counts):
        _refuse_longer_files(request, starts[0], ends[0])


def _refuse_longer_files(request: ReadRequest, start: str, end: str) -> None:
    """Measure a few files, to tell times within a file from those at which it was cut out."""
    with tempfile.TemporaryFile() as file:
        timed = CorpusAssembly(ColumnKeeper([start, end]), spool=partial(in_file, file))
        try:
            request.read_into(timed)
        except UsageError:  # one of the columns is empty
            return
        rows = next(iter(timed)).clips[:_MEASURED_FILES].to_pylist()
    for row in rows:
        try:
            first = float(row[start])
            last = float(row[end])
            length = measure(AudioSource(**row["audio"]))
        except (TypeError, ValueError, AudioError):
            continue
        is_within = 0 <= first < last <= length + _MARGIN_SECONDS
        if is_within and length > last - first + _MARGIN_SECONDS:
            raise CorpusError(
                f"{row['where']}: the clip is from {first:g} to {last:g}, but would get all "
                f"{length:.2f} s of its file. If that is meant, pass columns=offset=_. To cut the "
                f"clips by their times in seconds, pass columns=offset={start},end={end}"
            )


def _deep_folders(root: str, manifest: str) -> Iterator[str]:
    if is_url(root):
        return
    folder = manifest if is_dir(manifest) else os.path.dirname(manifest)
    while len(os.path.dirname(folder)) > len(root):
        yield folder
        folder = os.path.dirname(folder)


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


def _subset_names(subsets: str | Sequence[str] | None) -> list[str] | None:
    if subsets is None:
        return None
    listed = subsets.split(",") if isinstance(subsets, str) else subsets
    names = sorted({str(name).strip() for name in listed} - {""})
    if not names:
        raise UsageError("subsets= is empty. Name at least one, or leave it out.")
    return names
