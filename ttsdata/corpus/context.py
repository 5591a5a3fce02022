"""What a layout is given: a file's head to recognise, and a Reading to read it into."""

import functools
import gzip
import os
import zlib
from collections.abc import Iterator
from dataclasses import dataclass

from ttsdata.corpus.columns import Columns
from ttsdata.corpus.finder import AudioFinder
from ttsdata.corpus.lines import MAX_LINE, Lines, numbered, text_blocks
from ttsdata.corpus.rows import BadRow, Rows
from ttsdata.errors import CorpusError

_HEAD_BYTES = 1 << 18


@dataclass(frozen=True)
class Options:
    """The arguments of `read_corpus` that layouts need."""

    columns: Columns
    audio_root: str | None
    encoding: str


class Head:
    """A file's name, in lower case and without `.gz`, and the start of its text."""

    def __init__(self, path: str, options: Options) -> None:
        self.path = path
        self.columns = options.columns
        self.name = os.path.basename(path).lower().removesuffix(".gz")
        self._encoding = options.encoding

    @functools.cached_property
    def text(self) -> str:
        """Decoded leniently, so that a manifest in the wrong encoding is still seen as one."""
        opener = gzip.open if self.path.lower().endswith(".gz") else open
        try:
            with opener(self.path, "rb") as file:
                text = file.read(_HEAD_BYTES).decode(self._encoding, "replace")
        except (gzip.BadGzipFile, EOFError, zlib.error):
            return ""
        return text.replace("\0", "").lstrip("\ufeff\ufffd")

    @functools.cached_property
    def lines(self) -> list[str]:
        return [line for line in self.text.replace("\r", "\n").split("\n") if line.strip()][:2000]


@dataclass(frozen=True)
class Reading:
    """One pass over the corpus in the folder `root`. Places are named from `shown_from`."""

    root: str
    shown_from: str
    options: Options
    rows: Rows

    def place(self, path: str) -> str:
        return path.removeprefix(os.path.join(self.shown_from, ""))

    def head(self, path: str) -> Head:
        return Head(path, self.options)

    def finder(self, base: str) -> AudioFinder:
        return AudioFinder(base, self.options.audio_root)

    def blocks(self, path: str) -> Iterator[tuple[int, str]]:
        return text_blocks(path, self.options.encoding)

    def lines(self, path: str, limit: int = MAX_LINE) -> Iterator[tuple[int, str]]:
        for first, block in self.blocks(path):
            yield from self.usable(path, numbered(first, block), limit)

    def usable(self, path: str, lines: Lines, limit: int = MAX_LINE) -> Iterator[tuple[int, str]]:
        """The numbered lines that are not blank. One that is too long is reported."""
        for number, line in lines:
            if len(line) > limit:
                cause = f"the line is longer than the limit of {limit:,} characters."
                self.rows.malformed(f"{self.place(path)}, line {number}", cause)
            # Files that were joined end to end have a byte-order mark at each seam.
            elif (line := line.lstrip("\ufeff")) and not line.isspace():
                yield number, line

    def has_text(self, path: str) -> bool:
        """Whether any line is not blank. Asking refuses a file in the wrong encoding."""
        return any(block.strip() for _, block in self.blocks(path))

    def report_if_empty(self, path: str) -> None:
        """For one manifest of many in a tree, whose clips would be lost without a word."""
        if not self.has_text(path):
            self.rows.malformed(self.place(path), "the file is empty, so its clips have no text.")

    def transcript_in(self, path: str) -> str:
        """The text of a file that holds one clip's transcript, on one line."""
        try:
            if os.path.getsize(path) > MAX_LINE:
                raise BadRow(f"the file is larger than the limit of {MAX_LINE:,} bytes.")
            return " ".join(line.strip() for _, line in self.lines(path))
        except (CorpusError, OSError) as error:
            raise BadRow(str(error)) from error


def files_in(folder: str) -> list[str]:
    """The sorted names of a folder's files, without hidden ones such as macOS's `._*`."""
    with os.scandir(folder) as entries:
        return sorted(e.name for e in entries if e.is_file() and not e.name.startswith("."))


def folders_in(folder: str) -> list[str]:
    with os.scandir(folder) as entries:
        return sorted(e.name for e in entries if e.is_dir() and not e.name.startswith((".", "__")))
