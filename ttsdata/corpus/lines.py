"""The lines of a text file, within limits that a damaged or hostile file cannot get past."""

import codecs
import gzip
import io
import zlib
from collections.abc import Callable, Iterator

from ttsdata.errors import CorpusError

MAX_LINE = 1_000_000  # characters; a longer line is a skipped row
MAX_UNBROKEN = 64_000_000  # characters; a file with a longer line is refused
MAX_EXPANSION = 200  # times its own size that a gzip file may unpack to
_BLOCK = 1 << 18


def text_blocks(path: str, encoding: str) -> Iterator[str]:
    """The file's text in pieces, with every line end as "\\n". A `.gz` file is unpacked."""
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
    line, unpacked = 1, 0
    with open(path, "rb") as raw:
        file = gzip.GzipFile(fileobj=raw) if path.lower().endswith(".gz") else raw
        try:
            while data := file.read(_BLOCK):
                unpacked += len(data)
                if unpacked > MAX_EXPANSION * raw.tell() + 16 * _BLOCK:
                    raise CorpusError(
                        f"{path} unpacks to over {MAX_EXPANSION} times its size, which is the "
                        "limit. If it is a real manifest, unpack it first."
                    )
                block = decoder.decode(data)
                if unpacked <= _BLOCK and "\0" in block[:2]:
                    raise UnicodeError("no text starts with a zero byte")
                line += block.count("\n")
                yield block
            yield decoder.decode(b"", final=True)
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += error.object.count(b"\n", 0, error.start)
            raise CorpusError(
                f"{path}, line {line}: this is not {encoding.removesuffix('-sig').upper()} text. "
                "Save the file as UTF-8, or name its encoding with encoding= (--encoding), "
                "such as cp1252 or utf-16."
            ) from error
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise CorpusError(f"{path} cannot be unpacked ({error}). Copy it again.") from error


def numbered_lines(
    path: str, encoding: str, too_long: Callable[[int, str], None], limit: int = MAX_LINE
) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, numbered from 1. U+2028 and U+0085 do not end a line.

    `too_long` is told the number of each line that is over the limit, and what to report.
    """
    number = 0
    for block in _whole_lines(path, encoding):
        for line in block.split("\n"):
            number += 1
            if len(line) > limit:
                too_long(number, f"the line is longer than the limit of {limit:,} characters.")
            # Files that were joined end to end have a byte-order mark at each seam.
            elif (line := line.lstrip("\ufeff")) and not line.isspace():
                yield number, line


def _whole_lines(path: str, encoding: str) -> Iterator[str]:
    pending: list[str] = []
    for block in text_blocks(path, encoding):
        finished, newline, rest = block.rpartition("\n")
        if newline:
            yield "".join([*pending, finished])
            pending = []
        pending.append(rest)
        if sum(map(len, pending)) > MAX_UNBROKEN:
            raise CorpusError(
                f"{path} has a line longer than the limit of {MAX_UNBROKEN:,} characters. "
                "A manifest has one clip a line."
            )
    yield "".join(pending)
