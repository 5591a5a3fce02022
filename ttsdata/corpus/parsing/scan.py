"""What a layout is given: a file's head to recognise, and a Scan to add its rows to."""

import functools
import gzip
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ttsdata.corpus.finding.audio import AudioFinder
from ttsdata.corpus.parsing.lines import MAX_LINE, is_gzip, short_text, text_blocks
from ttsdata.corpus.row import BadRow, Row
from ttsdata.corpus.rows.collector import RowCollector
from ttsdata.corpus.rows.kept import ColumnKeeper
from ttsdata.corpus.rows.roles import ROLES, ColumnRoles
from ttsdata.errors import CorpusError, RemoteError
from ttsdata.io.files import file_name, open_file
from ttsdata.io.urls import is_url

_HEAD_BYTES = 1 << 18
# Is offered some lines after the number of the first, and says whether it has dealt with them all.
TakeLines = Callable[[int, list[str]], bool]


@dataclass(frozen=True)
class ReadOptions:
    """The arguments of `read_corpus` that layouts need."""

    columns: ColumnRoles = field(default_factory=ColumnRoles)
    audio_root: str | None = None
    encoding: str = "utf-8"


class FileHead:
    """A file's name, in lower case and without `.gz`, and the start of its text."""

    def __init__(self, path: str, options: ReadOptions) -> None:
        self.path = path
        self.options = options
        self.columns = options.columns
        self.name = file_name(path).lower().removesuffix(".gz")

    @functools.cached_property
    def text(self) -> str:
        """The file's start, decoded leniently so that a wrong encoding hides no manifest."""
        try:
            with open_file(self.path) as raw:
                file = gzip.GzipFile(fileobj=raw) if is_gzip(self.path) else raw
                text = file.read(_HEAD_BYTES).decode(self.options.encoding, "replace")
        except (gzip.BadGzipFile, EOFError, zlib.error):
            return ""
        return text.replace("\0", "").lstrip("\ufeff\ufffd")

    @functools.cached_property
    def lines(self) -> list[str]:
        return [line for line in self.text.replace("\r", "\n").split("\n") if line.strip()][:2000]


@dataclass
class RecordKeys:
    """In records of one kind: the key for each of ROLES, those to keep, and what they lack."""

    roles: list[Any]
    kept: dict[str, Any]
    lacking: str | None

    def row(self, where: str, record: Mapping[Any, Any]) -> Row:
        row = Row(where, *map(record.get, self.roles))
        if self.kept:
            row.kept = {name: record[key] for name, key in self.kept.items()}
        return row


@dataclass(frozen=True)
class Scan:
    """One pass over the corpus in the folder `root`. Places are named from `shown_from`."""

    root: str
    shown_from: str
    options: ReadOptions
    rows: RowCollector
    _keys: dict[tuple[Any, ...], RecordKeys] = field(default_factory=dict)

    @property
    def keeper(self) -> ColumnKeeper:
        return self.rows.assembly.keeper

    def place(self, path: str) -> str:
        place = path.removeprefix(self.shown_from).lstrip("/\\")
        return place.partition("?")[0] if is_url(path) else place

    def head(self, path: str) -> FileHead:
        return FileHead(path, self.options)

    def finder(self, base: str, manifest: str = "") -> AudioFinder:
        root = self.options.audio_root
        on_disk = self.rows.assembly.is_on_disk
        return AudioFinder(base, root, self.root, manifest, saves_memory=on_disk)

    def keys_of(self, record: Mapping[Any, Any]) -> RecordKeys:
        names = tuple(record)
        keys = self._keys.get(names)
        if keys is None:
            if len(self._keys) > 1000:
                self._keys.clear()
            keys = self._keys[names] = self.keys_by(self.options.columns, names)
        return keys

    def keys_by(self, columns: ColumnRoles, names: Sequence[Any]) -> RecordKeys:
        roles = columns.match(names)
        kept = self.keeper.choose(names, [key for role, key in roles.items() if role != "split"])
        return RecordKeys([roles.get(role, ...) for role in ROLES], kept, columns.lacking(names))

    def row_of(self, where: str, record: Mapping[Any, Any]) -> Row:
        """A record's cells in the roles that their keys name."""
        return self.keys_of(record).row(where, record)

    def lines(
        self, path: str, limit: int = MAX_LINE, take: TakeLines | None = None
    ) -> Iterator[tuple[int, str]]:
        """The numbered lines that are not blank. One that is too long is reported."""
        for first, block in text_blocks(path, self.options.encoding):
            lines = block.split("\n")
            if take and len(block) <= limit and take(first, lines):
                continue
            for number, line in enumerate(lines, first):
                line = line.lstrip("\ufeff")  # files that were joined have one at each seam
                if len(line) > limit:
                    cause = f"the line is longer than the limit of {limit:,} characters."
                    self.rows.malformed(f"{self.place(path)}, line {number}", cause)
                elif line and not line.isspace():
                    yield number, line

    def has_text(self, path: str) -> bool:
        """Whether any line is not blank. Asking refuses a file in the wrong encoding."""
        return any(block.strip() for _, block in text_blocks(path, self.options.encoding))

    def transcript_in(self, path: str) -> str:
        """The text of a file that holds one clip's transcript, on one line. Raises BadRow."""
        try:
            text = short_text(path, self.options.encoding)
        except RemoteError:
            raise
        except (CorpusError, OSError) as error:
            raise BadRow(str(error)) from error
        if "\n" not in text.rstrip():
            return text.lstrip("\ufeff").strip()
        return " ".join(filter(None, (line.lstrip("\ufeff").strip() for line in text.split("\n"))))
