"""Tar shards of `{key}.mp3` (any audio) with `{key}.json` or `.txt`, read in place."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import BinaryIO

from ttsdata.corpus.finding.names import AUDIO_EXTENSIONS, is_video
from ttsdata.corpus.parsing.json_rows import json_object
from ttsdata.corpus.parsing.lines import MAX_LINE
from ttsdata.corpus.parsing.scan import FileHead, Scan
from ttsdata.corpus.parsing.tar import DamagedTar, TarMember, ends_in_zeros, tar_members
from ttsdata.corpus.row import BadRow, FoundAudio, Row, listed, transcript
from ttsdata.errors import CorpusError
from ttsdata.io.files import file_name, folder_of, is_file, names_in, open_file

_MAX_MEMBER = 256 << 20  # bytes of audio; a transcript may have MAX_LINE
_KINDS = dict.fromkeys(AUDIO_EXTENSIONS, "audio") | {"json": "json", "txt": "txt"}

_Sample = dict[str, TarMember]  # by "audio", "json" and "txt"


def fits_file(head: FileHead) -> bool:
    """A tar file, unless it is plainly an archive of something else, such as `wavs.tar`."""
    if not file_name(head.path).lower().endswith(".tar") or _belongs_to_a_manifest(head.path):
        return False
    kinds = set()
    try:
        with open_file(head.path, 1 << 16) as file:
            for _, kind, _ in _fields(file):
                kinds.add(kind)
                if "audio" in kinds and len(kinds) > 1:
                    return True
    except DamagedTar:
        return True  # reading it says what is wrong
    return False


def _belongs_to_a_manifest(path: str) -> bool:
    """NeMo's shards and those of Lhotse's Shar hold audio alone."""
    if re.fullmatch(r"audio_\d+\.tar", file_name(path)):
        return any("manifest" in name for name in names_in(folder_of(path)))
    number = re.fullmatch(r"\w+(\.\d+)\.tar", file_name(path))
    cuts = number and os.path.join(folder_of(path), f"cuts{number[1]}.jsonl")
    return bool(cuts and (is_file(f"{cuts}.gz") or is_file(cuts)))


def read(path: str, scan: Scan) -> None:
    place = scan.place(path)
    with open_file(path) as file:
        samples = _samples(file, path, scan)
    for key, sample in _joined_at_first_dot(samples, place, scan).items():
        where = f"{place}, {next(iter(sample.values())).name}"
        try:
            row = _row(sample, where, scan)
        except BadRow as cause:
            scan.rows.malformed(where, cause, key)
            continue
        if "audio" in sample:
            row.audio = FoundAudio(path, key, part=sample["audio"].span, may_repeat=True)
        else:
            missing = "(the shard has no audio member of that name)."
            row.audio = FoundAudio(None, key, missing, may_repeat=True)
        scan.rows.add(row)


def _samples(file: BinaryIO, path: str, scan: Scan) -> dict[str, _Sample]:
    samples: dict[str, _Sample] = defaultdict(dict)
    key = ""
    member = None
    try:
        for key, kind, member in _fields(file):
            if kind != "audio" and member.size <= MAX_LINE:
                member.content = file.read(member.size)
            sample = samples[key]
            if kind not in sample or is_video(sample[kind].name):
                sample[kind] = member
            elif not is_video(member.name):
                message = f"{key!r} has a second {kind} member."
                scan.rows.skip(key, "duplicate_id", f"{scan.place(path)}, {member.name}", message)
    except DamagedTar as damage:
        if member is None:
            raise CorpusError(
                f"{path} cannot be read as a plain tar file ({damage}). If it is compressed, "
                "unpack it; if it is damaged, download it again."
            ) from damage
        if ends_in_zeros(file, member):
            del samples[key]
        message = (
            f"the shard is damaged after {len(samples):,} clips ({damage}), and an unknown "
            "number are lost. Download it again, or move it away."
        )
        scan.rows.skip("", "damaged_shard", scan.place(path), message)
    return samples


def _fields(file: BinaryIO) -> Iterator[tuple[str, str, TarMember]]:
    """Each audio or text member with its key and kind, while the file stands at its content."""
    for member in tar_members(file):
        key, _, extension = member.name.removeprefix("./").rpartition(".")
        kind = _KINDS.get(extension.lower())
        if kind and key.rpartition("/")[2][:1] not in ("", "."):
            yield key, kind, member


def _joined_at_first_dot(samples: dict[str, _Sample], place: str, scan: Scan) -> dict[str, _Sample]:
    """WebDataset's key ends at the first dot, so `a.mic.wav` goes with `a.txt`.

    Members that pair up by all but their extension, as `1.5.wav` and `1.5.txt`, stay apart.
    """
    if all("audio" in sample and len(sample) > 1 for sample in samples.values()):
        return samples
    groups: dict[str, list[str]] = defaultdict(list)
    for key, sample in samples.items():
        folder, slash, name = key.rpartition("/")
        is_whole = "audio" in sample and len(sample) > 1
        groups[key if is_whole else folder + slash + name.partition(".")[0]].append(key)
    result = {}
    for key, keys in groups.items():
        if len(keys) == 1:
            result[keys[0]] = samples[keys[0]]
            continue
        where = f"{place}, {key}"
        sample = dict(samples.get(key, {}))
        for kind in ("audio", "json", "txt"):
            fields = [samples[other][kind] for other in keys if kind in samples[other]]
            fields = [f for f in fields if ".normalized." in f.name] or fields
            if len(fields) == 1:
                sample[kind] = fields[0]
            elif kind in sample:
                scan.rows.warn(
                    "Members beside the one that is named by the key are not read.", where
                )
            elif fields:
                names = listed([field.name for field in fields])
                scan.rows.malformed(where, f"it is not clear which to use of {names}.", key)
                break
        else:
            result[key] = sample
    return result


def _row(sample: _Sample, where: str, scan: Scan) -> Row:
    for kind, member in sample.items():
        limit = _MAX_MEMBER if kind == "audio" else MAX_LINE
        if member.size > limit:
            raise BadRow(f"{member.name} is larger than the limit of {limit:,} bytes.")
    if field := sample.get("json"):
        row = scan.row_of(where, json_object(_text(field, scan), field.name))
    else:
        row = Row(where)
    if "txt" in sample and not transcript(row.normalized_text, row.text):
        row.text = _text(sample["txt"], scan).replace("\r\n", "\n").replace("\n", " ")
    return row


def _text(member: TarMember, scan: Scan) -> str:
    try:
        return member.content.decode(scan.options.encoding)
    except UnicodeError as error:
        raise BadRow(f"{member.name} cannot be decoded. Pass its encoding=.") from error
