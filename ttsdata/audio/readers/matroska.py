"""Find where a WebM or Matroska file breaks off. FFmpeg takes that place for its end."""

from typing import NamedTuple

from ttsdata.io.files import ByteRange

_SEGMENT = b"\x18S\x80g"
_LONGEST_NAME, _LONGEST_SIZE = 4, 8


class MatroskaIndex(NamedTuple):
    loss: str | None


def index_matroska(file: ByteRange) -> MatroskaIndex:
    """Step over each element, or into one of unknown size, as a browser's recorder writes them."""
    offset = 0
    # A browser's chunk may end with the first byte of the next block.
    while len(head := file.read(offset, _LONGEST_NAME + _LONGEST_SIZE)) > 1:
        name_width = _width(head[0])
        if name_width > min(_LONGEST_NAME, len(head) - 1):
            return _broken(offset)
        size_width = _width(head[name_width])
        unknown = (1 << 7 * size_width) - 1
        size = int.from_bytes(head[name_width : name_width + size_width], "big") & unknown
        end = offset + name_width + size_width + (0 if size == unknown else size)
        if size_width > _LONGEST_SIZE or end > file.size:
            return _broken(offset)
        if head.startswith(_SEGMENT) and size not in (0, unknown):
            break  # the segment is whole, and a tag may follow it
        offset = end
    return MatroskaIndex(None)


def _width(first_byte: int) -> int:
    """A name or size has one byte more than it has leading zero bits."""
    return 9 - first_byte.bit_length()


def _broken(offset: int) -> MatroskaIndex:
    return MatroskaIndex(f"it is cut short or damaged: its element at byte {offset} is not whole")
