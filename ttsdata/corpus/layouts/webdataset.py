"""Tar shards of `{key}.mp3` (or any audio) with `{key}.json` or `.txt`, read in place."""

import os
import tarfile
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, BinaryIO

from ttsdata.corpus.finding.audio import is_audio
from ttsdata.corpus.parsing.json_rows import json_object
from ttsdata.corpus.parsing.lines import MAX_LINE
from ttsdata.corpus.rows.interpreter import add_row
from ttsdata.corpus.rows.row import BadRow, FoundAudio, Row
from ttsdata.corpus.rows.values import transcript
from ttsdata.corpus.scan import FileHead, Scan
from ttsdata.errors import CorpusError

MAX_MEMBER = 256 << 20  # bytes of audio; a transcript or a tar header may have MAX_LINE
_LONG_HEADERS = (b"L", b"K", b"x", b"g", b"X")  # types whose content tarfile reads whole

Sample = dict[str, tarfile.TarInfo]  # by "audio", "json" and "txt"


class _Member(tarfile.TarInfo):
    @classmethod
    def frombuf(cls, buf: bytes | bytearray, encoding: str, errors: str) -> Any:
        member = super().frombuf(buf, encoding, errors)
        if member.size < 0 or (member.type in _LONG_HEADERS and member.size > MAX_LINE):
            raise tarfile.ReadError(f"a header is over the limit of {MAX_LINE:,} bytes")
        return member


def fits_file(head: FileHead) -> bool:
    """A tar file, unless it is plainly an archive of something else, such as `wavs.tar`."""
    if not head.path.lower().endswith(".tar"):
        return False
    kinds = set()
    try:
        with open(head.path, "rb") as file:
            for _, kind, _ in _members(file):
                kinds.add(kind)
                if "audio" in kinds and len(kinds) > 1:
                    return True
    except tarfile.TarError:
        return True  # reading it says what is wrong
    return False


def read(path: str, scan: Scan) -> None:
    place = scan.place(path)
    samples: dict[str, Sample] = defaultdict(dict)
    with open(path, "rb") as file:
        try:
            for key, kind, member in _members(file):
                if samples[key].setdefault(kind, member) is not member:
                    message = f"{key!r} has a second {kind} member."
                    scan.rows.skip(key, "duplicate_id", f"{place}, {member.name}", message)
        except tarfile.TarError as error:
            if not samples:
                raise CorpusError(
                    f"{path} cannot be read as a plain tar file ({error}). If it is compressed, "
                    "unpack it; if it is damaged, download it again."
                ) from error
            cause = (
                f"the shard is damaged after {len(samples):,} clips ({error}). Any more are lost."
            )
            scan.rows.malformed(place, cause)
        for key, sample in samples.items():
            where = f"{place}, {next(iter(sample.values())).name}"
            try:
                _add(path, file, key, sample, where, scan)
            except BadRow as cause:
                scan.rows.malformed(where, cause, key)


def _members(file: BinaryIO) -> Iterator[tuple[str, str, tarfile.TarInfo]]:
    """Each audio or text member with its key and kind. Links are not followed."""
    with tarfile.open(fileobj=file, mode="r:", tarinfo=_Member) as tar:
        for member in tar:
            key, _, extension = member.name.removeprefix("./").rpartition(".")
            kind = "audio" if is_audio(member.name) else extension.lower()
            hidden = os.path.basename(member.name).startswith(".")
            plain = member.isfile() and not member.issparse()
            if kind in ("audio", "json", "txt") and plain and not hidden:
                yield key, kind, member
        # tarfile takes a damaged header for the end of the archive.
        file.seek(tar.offset)
        if file.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise tarfile.ReadError("no end mark")


def _add(path: str, file: BinaryIO, key: str, sample: Sample, where: str, scan: Scan) -> None:
    size = os.fstat(file.fileno()).st_size
    for kind, member in sample.items():
        limit = MAX_MEMBER if kind == "audio" else MAX_LINE
        if member.size > limit:
            raise BadRow(f"{member.name} is larger than the limit of {limit:,} bytes.")
        if member.offset_data + member.size > size:
            raise BadRow(f"{member.name} is cut off by the end of the shard.")
    row = Row(where)
    if "json" in sample:
        text = _text(file, sample["json"], scan)
        row = scan.row_of(where, json_object(text, sample["json"].name))
    if not transcript(row.normalized_text, row.text) and "txt" in sample:
        row.text = _text(file, sample["txt"], scan).replace("\r\n", "\n").replace("\n", " ")
    if audio := sample.get("audio"):
        span = {"byte_offset": audio.offset_data, "byte_size": audio.size}
        row.audio = FoundAudio(path, key, None, span, True)
    else:
        row.audio = FoundAudio(
            None, key, "(the shard has no audio member of that name).", None, True
        )
    add_row(scan.rows, row)


def _text(file: BinaryIO, member: tarfile.TarInfo, scan: Scan) -> str:
    file.seek(member.offset_data)
    try:
        return file.read(member.size).decode(scan.options.encoding)
    except UnicodeError as error:
        raise BadRow(
            f"{member.name} cannot be decoded. Name its encoding with encoding=."
        ) from error
