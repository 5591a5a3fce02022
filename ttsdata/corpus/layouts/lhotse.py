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

from ttsdata.corpus.finding.audio import AudioFinder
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
    """Supervisions count only where no cuts were made of them."""
    is_json = head.name.endswith(EXTENSIONS)
    return is_json and "supervisions" in head.name and '"recording_id"' in head.text


def read(path: str, scan: Scan) -> None:
    head, reader = scan.head(path), _CutReader(path, scan)
    is_uncut = may_fit_file(head) and not fits_file(head)
    for where, cut in _as_cuts(path, scan) if is_uncut else json_rows(path, scan, _MAX_CUT):
        cut_id, supervisions = str(cut.get("id", "")), cut.get("supervisions")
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
    if not is_file(other := os.path.join(folder_of(path), name)):
        raise CorpusError(f"{path} holds supervisions, and needs {name} beside it.")
    recordings = {str(recording.get("id")): recording for _, recording in json_rows(other, scan)}
    for where, supervision in json_rows(path, scan, _MAX_CUT):
        id, channel = supervision.get("id"), supervision.get("channel", 0)
        if recording := recordings.get(str(supervision.get("recording_id"))):
            span = {"id": id, "start": 0, "duration": math.inf, "channel": channel}
            yield where, span | {"recording": recording, "supervisions": [supervision]}
        else:
            scan.rows.skip(str(id), "missing_audio", where, f"its recording is not in {name}.")


class _CutReader:
    """Adds each supervision once, though every cut that it touches holds it."""

    def __init__(self, path: str, scan: Scan) -> None:
        self._scan, self._finder = scan, scan.finder(folder_of(path))
        self._finder.tries_working_folder = True
        shard = re.sub(r"^cuts|\.jsonl(\.gz)?$", "", file_name(path))
        tar = os.path.join(folder_of(path), f"recording{shard}.tar")
        self._shar = functools.cache(partial(TarIndex, tar))
        self._added: set[tuple[Any, ...]] = set()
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
            row.audio = self._find(row.audio, str(cut["id"]), overhangs)
            key = supervision.get("id", id), supervision.get("recording_id"), row.text
            place = None if overhangs else (row.audio.path, row.offset, row.channel)
            if (key, place) not in self._added:
                self._added.update(((key, place), (key, None)))
                self._scan.rows.add(row)
        except BadRow as cause:
            self._scan.rows.malformed(where, cause, id)
        except KeyError as absent:
            self._scan.rows.malformed(where, f"the cut has no {absent}.", id)
        except (TypeError, AttributeError, ValueError, OverflowError) as error:
            self._scan.rows.malformed(
                where, f"this is not a cut as Lhotse writes it ({error}).", id
            )

    def finish(self) -> None:
        overhanging, self._overhanging = self._overhanging or [], None
        for entry in overhanging:
            self.add(*entry)

    def _find(self, source: Json, cut_id: str, overhangs: bool) -> FoundAudio:
        if source["type"] != "shar":
            return _find_file(source, self._finder)
        if overhangs:
            return FoundAudio(None, "", "(the shard holds only a part of it).")
        return self._shar().find(cut_id)


def _row(where: str, id: str, cut: Json, supervision: Json, scan: Scan) -> Row:
    """Its audio is the source that holds it."""
    recording = cut["recording"]
    for transform in recording.get("transforms") or ():
        if transform["name"] != "Resample":
            name = brief(transform["name"])
            raise BadRow(f"the recording has the transform {name}. Save its audio with Lhotse.")
    source, channel = _source(recording["sources"], cut.get("channel", 0), supervision)
    if not id:
        raise BadRow("the id is empty.")
    row = Row(where, id, source, channel=channel)
    start = round(cut["start"] + supervision.get("start", 0), 6)
    row.duration = seconds(supervision.get("duration", cut["duration"]), "duration")
    if not row.duration:
        raise BadRow("the supervision lasts no time.")
    if start or row.duration < recording.get("duration", math.inf) - _ROUNDING:
        row.offset = start
    row.text, row.speaker = supervision.get("text"), supervision.get("speaker")
    row.language = supervision.get("language")
    if "custom" in cut or not _MAY_BE_KEPT.isdisjoint(supervision):
        custom = (cut.get("custom") or {}) | (supervision.get("custom") or {})
        custom |= {name: supervision[name] for name in _OTHER_FIELDS if name in supervision}
        row.normalized_text = (supervision.get("custom") or {}).get("normalized_text")
        kept = scan.keeper.choose(custom, ["normalized_text"])
        row.kept = {name: custom[key] for name, key in kept.items()}
    return row


def _find_file(source: Json, finder: AudioFinder) -> FoundAudio:
    if source["type"] not in ("file", "url"):
        missing = (
            f"(its source is of type {brief(source['type'])}, and nothing is run). "
            "Save its audio to a file with Lhotse."
        )
        return FoundAudio(None, "", missing)
    found = finder.find(source["source"])
    if (
        found.missing
        and found.path
        and (file := PurePath(source["source"])).parent.name == EXPORTED_AUDIO
    ):
        moved = finder.find(f"{EXPORTED_AUDIO}/{file.name}")
        return found if moved.missing else moved
    return found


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
