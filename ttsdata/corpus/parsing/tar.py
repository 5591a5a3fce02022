"""Where the files of a tar archive lie in it.

`tarfile` takes a damaged header for the end of the archive, and is ten times as slow.
"""

import os
import re
import zlib
from collections.abc import Iterator
from typing import BinaryIO

import msgspec

from ttsdata.common.arrays import ceil_div
from ttsdata.corpus.finding.names import audio_stem, is_audio
from ttsdata.corpus.parsing.lines import MAX_LINE
from ttsdata.corpus.row import FoundAudio
from ttsdata.io.files import is_file, open_file

_BLOCK = 512
_END = bytes(_BLOCK)
_RECORDS = (20 * _BLOCK, 64 * _BLOCK, 128 * _BLOCK)  # to which writers fill up the last one
_ADLER_MODULUS = 65521
_PAX_FIELD = re.compile(rb"(?:^|\n)\d+ (path|size|GNU\.sparse\.\w+)=([^\n]*)")


class TarMember(msgspec.Struct, gc=False):
    """A plain file, whose content is `size` bytes from `offset`."""

    name: str
    offset: int
    size: int
    content: bytes = b""  # where it has been read

    @property
    def span(self) -> dict[str, int]:
        return {"byte_offset": self.offset, "byte_size": self.size}


class DamagedTar(Exception):
    """The archive cannot be followed to its end."""


def tar_members(file: BinaryIO) -> Iterator[TarMember]:
    """Each plain file in turn, and no link. Raises DamagedTar after the last good one."""
    total = file.seek(0, os.SEEK_END)
    position = 0
    extended: dict[bytes, bytes] = {}
    while file.seek(position) <= total and (header := file.read(_BLOCK)) != _END:
        kind = header[156:157]
        size = _checked_size(header, extended.get(b"size"))
        start = position + _BLOCK
        position = start + ceil_div(size, _BLOCK) * _BLOCK
        if kind in b"LKxXg":
            if size > MAX_LINE:
                raise DamagedTar(f"a header is over the limit of {MAX_LINE:,} bytes")
            if kind == b"L":
                extended[b"path"] = file.read(size).rstrip(b"\0")
            elif kind in b"xX":
                extended.update(_PAX_FIELD.findall(file.read(size)))
            continue
        name = header[:100].partition(b"\0")[0]
        if header[345] and header[257:263] == b"ustar\0":
            name = header[345:500].partition(b"\0")[0] + b"/" + name
        if extended:
            name = extended.get(b"path", name)
            kind = b"S" if extended.keys() - {b"path", b"size"} else kind
            extended = {}
        if kind in b"0\x007":
            if start + size > total:
                raise DamagedTar("it is cut short")
            yield TarMember(name.decode(errors="surrogateescape"), start, size)
        elif kind in b"123456":  # these have no content, whatever their size says
            position = start
    _check_end(file, position, total)


def _checked_size(header: bytes, extended: bytes | None) -> int:
    if len(header) < _BLOCK:
        raise DamagedTar("it is cut short")
    # The low half of Adler-32 is one more than the sum of the bytes, and far quicker than `sum`.
    found = (zlib.adler32(header[:148] + b"        " + header[156:]) & 0xFFFF) - 1
    try:
        if (int(header[148:156].strip(b"\0 "), 8) - found) % _ADLER_MODULUS == 0:
            if header[124] == 0x80:
                return int.from_bytes(header[125:136])
            size = int(header[124:136].strip(b"\0 ") or b"0", 8)
            if extended and header[156:157] not in b"LKxXg":
                size = int(extended)
            if size >= 0:
                return size
    except ValueError:
        pass
    raise DamagedTar("a header is not valid")


def _check_end(file: BinaryIO, position: int, total: int) -> None:
    """Refuse an archive that ends early. An unfinished download is often filled with zeros."""
    if position + _BLOCK > total:
        raise DamagedTar("it is cut short")
    record = max(size for size in _RECORDS if size == _RECORDS[0] or total % size == 0)
    if total - position > record + 2 * _BLOCK or any(file.read()) or not position:
        raise DamagedTar(f"{total - position:,} bytes from the first empty block on are unused")


class TarIndex:
    """The files of one archive by name, for a manifest that lies outside it."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._fault = "which has no such file"
        self._members: dict[str, TarMember] = {}
        if not is_file(path):
            self._fault = "which is not there"
            return
        with open_file(path) as file:
            last = None
            try:
                for last in tar_members(file):
                    if is_audio(last.name):
                        self._members[audio_stem(last.name.removeprefix("./"))] = last
            except DamagedTar as damage:
                self._fault = f"which is damaged: {damage}"
                if last and ends_in_zeros(file, last):
                    self._members.pop(audio_stem(last.name.removeprefix("./")), None)

    def find(self, *names: str) -> FoundAudio:
        """The audio file with the first of these names that is there, whatever its extension."""
        id = audio_stem(names[0])
        for name in names:
            if member := self._members.get(name) or self._members.get(audio_stem(name)):
                return FoundAudio(self._path, id, part=member.span)
        return FoundAudio(None, id, f"(looked in {self._path}, {self._fault}).")


def ends_in_zeros(file: BinaryIO, member: TarMember) -> bool:
    """For the last file before a damaged place: whether the damage may begin within it."""
    file.seek(member.offset + max(member.size - 4, 0))
    return not any(file.read(min(member.size, 4)))
