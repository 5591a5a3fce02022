"""The lines of a text file, within limits that a damaged or hostile file cannot get past."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterable, Iterator

from ttsdata.errors import CorpusError, UsageError
from ttsdata.io.files import file_name, open_file, read_start

MAX_LINE = 1_000_000  # characters; a longer line is a skipped row
MAX_UNBROKEN = 64_000_000  # characters; a file with a longer line is refused
MAX_EXPANSION = 200  # times its own size that a gzip file may unpack to
_BLOCK = 1 << 16  # bytes, few enough to stay in the processor's cache
_SHORT = 1 << 13

NumberedLines = Iterable[tuple[int, str]]


def text_blocks(path: str, encoding: str) -> Iterator[tuple[int, str]]:
    """The file's text in runs of whole lines, each after the number of its first line.

    Every line end is "\\n", which U+2028 and U+0085 are not. A `.gz` file is unpacked.
    """
    number = 1
    pending = list[str]()
    try:
        for piece in _decoded(path, encoding):
            finished, newline, rest = piece.rpartition("\n")
            if newline:
                yield number, "".join([*pending, finished])
                number = number + piece.count("\n")
                pending = []
            pending.append(rest)
            if sum(map(len, pending)) > MAX_UNBROKEN:
                raise CorpusError(
                    f"{path} has a line longer than the limit of {MAX_UNBROKEN:,} characters. "
                    "A manifest has one clip a line."
                )
    except UnicodeError as error:
        raise _not_text(path, number, encoding, error) from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise CorpusError(f"{path} cannot be unpacked ({error}). Copy it again.") from error
    yield number, "".join(pending)


def short_text(path: str, encoding: str) -> str:
    """All of a file that goes with one clip, with "\\n" for every line end."""
    data = read_start(path, _SHORT)
    if len(data) == _SHORT:
        data = read_start(path, MAX_LINE + 1)
    if len(data) > MAX_LINE:
        raise CorpusError(f"the file is larger than the limit of {MAX_LINE:,} bytes.")
    try:
        text = _checked(data.decode(encoding))
    except UnicodeError as error:
        raise _not_text(path, 1, encoding, error) from error
    return text.replace("\r\n", "\n").replace("\r", "\n")


def is_gzip(path: str) -> bool:
    return file_name(path).lower().endswith(".gz")


def _checked(start: str) -> str:
    if "\0" in start[:2]:
        raise UnicodeError("no text starts with a zero byte")
    return start


def _not_text(path: str, line: int, encoding: str, error: UnicodeError) -> CorpusError:
    if isinstance(error, UnicodeDecodeError):
        line += error.object.count(b"\n", 0, error.start)
    return CorpusError(
        f"{path}, line {line}: this is not {encoding.removesuffix('-sig').upper()} text. "
        "Save the file as UTF-8, or name its encoding with encoding=, such as cp1252 or utf-16."
    )


def _decoded(path: str, encoding: str) -> Iterator[str]:
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
    unpacked = 0
    with open_file(path) as raw:
        file = gzip.GzipFile(fileobj=raw) if is_gzip(path) else raw
        while data := file.read(_BLOCK):
            unpacked += len(data)
            if unpacked > MAX_EXPANSION * raw.tell() + 4 * MAX_LINE:
                raise CorpusError(
                    f"{path} unpacks to over {MAX_EXPANSION} times its size, which is the "
                    "limit. If it is a real manifest, unpack it first."
                )
            piece = decoder.decode(data)
            yield _checked(piece) if unpacked <= _BLOCK else piece
        yield decoder.decode(b"", final=True)


def known_encoding(encoding: str) -> str:
    try:
        b"a".decode(encoding, "replace")
    except (LookupError, TypeError, UnicodeError) as error:
        raise UsageError(f"There is no encoding {encoding!r}. Try cp1252 or utf-16.") from error
    return encoding


def whole_text(path: str, encoding: str, way_out: str = "") -> str:
    """All of a file that cannot be read a line at a time."""
    blocks = []
    size = 0
    for _, block in text_blocks(path, encoding):
        blocks.append(block)
        size += len(block)
        if size > MAX_UNBROKEN:
            message = f"{path} is longer than the limit of {MAX_UNBROKEN:,} characters. {way_out}"
            raise CorpusError(message.strip())
    return "\n".join(blocks)
