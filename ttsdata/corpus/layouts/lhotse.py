"""Lhotse's cuts, also as Shar, or its recordings with their supervisions.

Each supervision is a clip, under the cut's id if the cut has only one.
"""

import functools
import math
import os
import re
from functools import partial
from pathlib import PurePath
from typing import Any

from ttsdata.corpus.parsing.json_rows import EXTENSIONS, Objects, json_rows
from ttsdata.corpus.parsing.scan import FileHead, Scan
from ttsdata.corpus.parsing.tar import TarIndex
from ttsdata.corpus.row import BadRow, FoundAudio, Row, brief, label, seconds
from ttsdata.errors import CorpusError
from ttsdata.io.files import file_name, folder_of, is_file

_MAX_CUT = 16_000_000  # characters; a cut of a long recording holds all its supervisions
EXPORTED_AUDIO = "audio"  # an export's folder of clips, which moves with its cuts
_OTHER_FIELDS = ("gender", "alignment")  # of a supervision, which can be kept
_MAY_BE_KEPT = {"custom", *_OTHER_FIELDS}
_ROUNDING = 1e-4  # seconds
_OVERHANG = 0.01  # seconds by which a supervision may pass its cut and still be within it

Json = dict[str, Any]


def fits_file(head: FileHead) -> bool:
    return head.name.endswith(EXTENSIONS) and bool(re.search(r'"supervisions"\s*:', head.text))


def may_fit_file(head: FileHead) -> bool:
    """Whether the file holds supervisions, which count only where there are no cuts."""
    is_json = head.name.endswith(EXTENSIONS)
    return is_json and "supervisions" in head.name and '"recording_id"' in head.text


def read(path: str, scan: Scan) -> None:
    head = scan.head(path)
    reader = _CutReader(path, scan)
    is_uncut = may_fit_file(head) and not fits_file(head)
    for where, cut in _as_cuts(path, scan) if is_uncut else json_rows(path, scan, _MAX_CUT):
        cut_id = str(cut.get("id", ""))
        supervisions = cut.get("supervisions")
        if "tracks" in cut:
            cause = "a mixed cut has no file. Save its audio with Lhotse."
            scan.rows.malformed(where, cause, cut_id)
        elif not supervisions or not isinstance(supervisions, list):
            scan.rows.skip(cut_id, "empty_text", where, f"the cut {cut_id!r} has no supervisions.")
        else:
            for supervision in supervisions:
                reader.add(where, cut, supervision)
    reader.finish()


def _as_cuts(path: str, scan: Scan) -> Objects:
    """A cut of the whole recording for each supervision."""
    name = "recordings".join(file_name(path).rsplit("supervisions", 1))
    other = os.path.join(folder_of(path), name)
    if not is_file(other):
        raise CorpusError(f"{path} holds supervisions, and needs {name} beside it.")
    recordings = {str(recording.get("id")): recording for _, recording in json_rows(other, scan)}
    for where, supervision in json_rows(path, scan, _MAX_CUT):
        id = supervision.get("id")
        channel = supervision.get("channel", 0)
        if recording := recordings.get(str(supervision.get("recording_id"))):
            span = {"id": id, "start": 0, "duration": math.inf, "channel": channel}
            yield where, span | {"recording": recording, "supervisions": [supervision]}
        else:
            scan.rows.skip(str(id), "missing_audio", where, f"its recording is not in {name}.")


class _CutReader:
    """Adds each supervision once, though every cut that it touches holds it."""

    def __init__(self, path: str, scan: Scan) -> None:
        self._scan = scan
        self._finder = scan.finder(folder_of(path))
        self._finder.tries_working_folder = True
        shard = re.sub(r"^cuts|\.jsonl(\.gz)?$", "", file_name(path))
        tar = os.path.join(folder_of(path), f"recording{shard}.tar")
        self._shar = functools.cache(partial(TarIndex, tar))
        self._added: set[int] = set()  # hashes, which the garbage collector need not go through
        self._overhanging: list[tuple[str, Json, Json]] | None = []

    def add(self, where: str, cut: Json, supervision: Json) -> None:
        id = str(cut.get("id", ""))
        try:
            id = label((cut if len(cut["supervisions"]) == 1 else supervision)["id"], "id") or ""
            start = supervision.get("start", 0)
            end = start + supervision.get("duration", 0)
            overhangs = start < -_OVERHANG or end > cut["duration"] + _OVERHANG
            if overhangs and self._overhanging is not None:  # another cut may hold all of it
                self._overhanging.append((where, cut, supervision))
                return
            row = _row(where, id, cut, supervision, self._scan)
            row.audio = self._find(row.audio, cut["id"], overhangs=overhangs)
            anywhere = hash((supervision.get("id", id), supervision.get("recording_id"), row.text))
            here = hash((anywhere, row.audio.path, row.offset, row.channel))
            if (anywhere if overhangs else here) not in self._added:
                self._added.update((anywhere, here))
                self._scan.rows.add(row)
        except BadRow as cause:
            self._scan.rows.malformed(where, cause, id)
        except KeyError as absent:
            self._scan.rows.malformed(where, f"the cut has no {absent}.", id)
        except (TypeError, AttributeError, ValueError, OverflowError) as error:
            message = f"this is not a cut as Lhotse writes it ({error})."
            self._scan.rows.malformed(where, message, id)

    def finish(self) -> None:
        overhanging = self._overhanging or []
        self._overhanging = None
        for entry in overhanging:
            self.add(*entry)

    def _find(self, source: Json, cut_id: object, *, overhangs: bool) -> FoundAudio:
        if source["type"] == "shar":
            if overhangs:
                return FoundAudio(None, "", "(the shard holds only a part of it).")
            return self._shar().find(str(cut_id))
        if source["type"] not in ("file", "url"):
            missing = (
                f"(its source is of type {brief(source['type'])}, and nothing is run). "
                "Save its audio to a file with Lhotse."
            )
            return FoundAudio(None, "", missing)
        found = self._finder.find(source["source"])
        if not (found.missing and found.path):
            return found
        file = PurePath(source["source"])
        moved = self._finder.find(f"{EXPORTED_AUDIO}/{file.name}")
        return moved if file.parent.name == EXPORTED_AUDIO and not moved.missing else found


def _row(where: str, id: str, cut: Json, supervision: Json, scan: Scan) -> Row:
    """The row of one supervision. Its audio is Lhotse's source, which is yet to be found."""
    recording = cut["recording"]
    for transform in recording.get("transforms") or ():
        if transform["name"] != "Resample":
            name = brief(transform["name"])
            raise BadRow(f"the recording has the transform {name}. Save its audio with Lhotse.")
    source, channel = _source(recording["sources"], cut.get("channel", 0), supervision)
    if not id:
        raise BadRow("the id is empty.")
    start = cut["start"] + supervision.get("start", 0)
    start = start and round(start, 6)
    duration = seconds(supervision.get("duration", cut["duration"]), "duration")
    if not duration:
        raise BadRow("the supervision lasts no time.")
    is_slice = start or duration < recording.get("duration", math.inf) - _ROUNDING
    row = Row(where, id, source, duration=duration, channel=channel)
    row.text = supervision.get("text")
    row.speaker = supervision.get("speaker")
    row.language = supervision.get("language")
    row.offset = start if is_slice else None
    if "custom" in cut or not _MAY_BE_KEPT.isdisjoint(supervision):
        custom = (cut.get("custom") or {}) | (supervision.get("custom") or {})
        custom |= {name: supervision[name] for name in _OTHER_FIELDS if name in supervision}
        row.normalized_text = (supervision.get("custom") or {}).get("normalized_text")
        kept = scan.keeper.choose(custom, ["normalized_text"])
        row.kept = {name: custom[key] for name, key in kept.items()}
    return row


def _source(sources: list[Json], of_cut: Any, supervision: Json) -> tuple[Json, int | None]:
    """The file that holds the clip, and the channel within it, or None for all."""
    if len(sources) == 1 and sources[0]["channels"] == [of_cut]:
        return sources[0], None
    channels = supervision.get("channel", of_cut) if isinstance(of_cut, list) else of_cut
    wanted = set(channels) if isinstance(channels, list) else {channels}
    for source in sources:
        held = source["channels"]
        if wanted == set(held):
            return source, None
        if len(wanted) == 1 and wanted < set(held):
            return source, held.index(*wanted)
    raise BadRow(f"channel {brief(channels)} is neither one channel nor the whole of one file.")
