"""The lines of a text file, within limits that a damaged or hostile file cannot get past."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterable, Iterator

from ttsdata.errors import CorpusError

MAX_LINE = 1_000_000  # characters; a longer line is a skipped row
MAX_UNBROKEN = 64_000_000  # characters; a file with a longer line is refused
MAX_EXPANSION = 200  # times its own size that a gzip file may unpack to
_BLOCK = 1 << 20

Lines = Iterable[tuple[int, str]]


def text_blocks(path: str, encoding: str) -> Iterator[tuple[int, str]]:
    """The file's text in runs of whole lines, each after the number of its first line.

    Every line end is "\\n", which U+2028 and U+0085 are not. A `.gz` file is unpacked.
    """
    number, pending = 1, list[str]()
    try:
        for piece in _decoded(path, encoding):
            finished, newline, rest = piece.rpartition("\n")
            if newline:
                yield number, "".join([*pending, finished])
                number, pending = number + piece.count("\n"), []
            pending.append(rest)
            if sum(map(len, pending)) > MAX_UNBROKEN:
                raise CorpusError(
                    f"{path} has a line longer than the limit of {MAX_UNBROKEN:,} characters. "
                    "A manifest has one clip a line."
                )
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            number += error.object.count(b"\n", 0, error.start)
        raise CorpusError(
            f"{path}, line {number}: this is not {encoding.removesuffix('-sig').upper()} text. "
            "Save the file as UTF-8, or name its encoding with encoding=, "
            "such as cp1252 or utf-16."
        ) from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise CorpusError(f"{path} cannot be unpacked ({error}). Copy it again.") from error
    yield number, "".join(pending)


def numbered(first: int, block: str) -> Lines:
    return enumerate(block.split("\n"), first)


def _decoded(path: str, encoding: str) -> Iterator[str]:
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
    unpacked = 0
    with open(path, "rb") as raw:
        file = gzip.GzipFile(fileobj=raw) if path.lower().endswith(".gz") else raw
        while data := file.read(_BLOCK):
            unpacked += len(data)
            if unpacked > MAX_EXPANSION * raw.tell() + 4 * _BLOCK:
                raise CorpusError(
                    f"{path} unpacks to over {MAX_EXPANSION} times its size, which is the "
                    "limit. If it is a real manifest, unpack it first."
                )
            piece = decoder.decode(data)
            if unpacked <= _BLOCK and "\0" in piece[:2]:
                raise UnicodeError("no text starts with a zero byte")
            yield piece
        yield decoder.decode(b"", final=True)
