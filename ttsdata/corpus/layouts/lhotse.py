"""Lhotse's cuts. Each supervision is a clip, under the cut's id if the cut has only one."""

import gzip
import re
from collections.abc import Iterable
from pathlib import Path, PurePath
from typing import Any

import pyarrow as pa

from ttsdata.corpus.export.clips import ExportedClip
from ttsdata.corpus.finding.audio import AudioFinder
from ttsdata.corpus.finding.files import folder_of
from ttsdata.corpus.parsing.json_rows import EXTENSIONS, json_line, json_rows
from ttsdata.corpus.rows.interpreter import add_row
from ttsdata.corpus.rows.row import BadRow, FoundAudio, Row
from ttsdata.corpus.rows.values import brief, label, seconds
from ttsdata.corpus.scan import FileHead, Scan

MAX_CUT = 16_000_000  # characters; a cut of a long recording holds all its supervisions
_AUDIO = "audio"  # an export's folder of clips, which moves with its cuts
_ROUNDING = 1e-4  # seconds

Json = dict[str, Any]


def fits_file(head: FileHead) -> bool:
    return head.name.endswith(EXTENSIONS) and bool(re.search(r'"supervisions"\s*:', head.text))


def read(path: str, scan: Scan) -> None:
    finder, rows = scan.finder(folder_of(path)), scan.rows
    finder.tries_working_folder = True
    for where, cut in json_rows(path, scan, MAX_CUT):
        cut_id, supervisions = str(cut.get("id", "")), cut.get("supervisions")
        if "tracks" in cut:
            rows.malformed(where, "a mixed cut has no file. Save its audio with Lhotse.", cut_id)
        elif not supervisions or not isinstance(supervisions, list):
            rows.skip(cut_id, "empty_text", where, f"the cut {cut_id!r} has no supervisions.")
        else:
            for supervision in supervisions:
                id = cut_id
                try:
                    id = label((cut if len(supervisions) == 1 else supervision)["id"], "id") or ""
                    _add(scan, finder, where, id, cut, supervision)
                except BadRow as cause:
                    rows.malformed(where, cause, id)
                except KeyError as key:
                    rows.malformed(where, f"the cut has no {key}.", id)
                except (TypeError, AttributeError, ValueError, OverflowError) as error:
                    rows.malformed(where, f"this is not a cut as Lhotse writes it ({error}).", id)


def _add(
    scan: Scan, finder: AudioFinder, where: str, id: str, cut: Json, supervision: Json
) -> None:
    recording = cut["recording"]
    for transform in recording.get("transforms") or ():
        if transform["name"] != "Resample":
            name = brief(transform["name"])
            raise BadRow(f"the recording has the transform {name}. Save its audio with Lhotse.")
    source, channel = _source(recording["sources"], cut.get("channel", 0), supervision)
    if not id:
        raise BadRow("the id is empty.")
    row = Row(where, id, _find(source, finder), channel=channel)
    start = round(cut["start"] + supervision.get("start", 0), 6)
    row.duration = seconds(supervision.get("duration", cut["duration"]), "duration")
    if not row.duration:
        raise BadRow("the supervision lasts no time.")
    if start or row.duration < recording.get("duration", float("inf")) - _ROUNDING:
        row.offset = start
    custom = (cut.get("custom") or {}) | (supervision.get("custom") or {})
    custom |= {name: supervision[name] for name in ("gender", "alignment") if name in supervision}
    row.text, row.speaker, row.language = map(supervision.get, ("text", "speaker", "language"))
    row.normalized_text = (supervision.get("custom") or {}).get("normalized_text")
    kept = scan.keeper.choose(custom, ["normalized_text"]) if custom else {}
    row.kept = {name: custom[key] for name, key in kept.items()}
    add_row(scan.rows, row)


def _find(source: Json, finder: AudioFinder) -> FoundAudio:
    if source["type"] not in ("file", "url"):
        missing = (
            f"(its source is of type {brief(source['type'])}, and nothing is run). "
            "Save its audio to a file with Lhotse."
        )
        return FoundAudio(None, "", missing)
    found = finder.find(source["source"])
    if found.missing and found.path and (file := PurePath(source["source"])).parent.name == _AUDIO:
        moved = finder.find(f"{_AUDIO}/{file.name}")
        return found if moved.missing else moved
    return found


def _source(sources: list[Json], of_cut: Any, supervision: Json) -> tuple[Json, int | None]:
    """The file that holds the clip, and the channel within it, or None for all."""
    channels = supervision.get("channel", of_cut) if isinstance(of_cut, list) else of_cut
    wanted = set(channels) if isinstance(channels, list) else {channels}
    for source in sources:
        held = source["channels"]
        if wanted == set(held):
            return source, None
        if len(wanted) == 1 and wanted < set(held):
            return source, held.index(*wanted)
    raise BadRow(f"channel {brief(channels)} is neither one channel nor the whole of one file.")


def write(clips: Iterable[ExportedClip], folder: Path, kept: pa.Schema) -> None:
    with gzip.open(folder / "cuts.jsonl.gz", "xt", encoding="utf-8", newline="\n") as file:
        for clip in clips:
            channels = list(range(clip.channels))
            channel = channels if clip.channels > 1 else 0
            span = {"id": clip.id, "start": 0.0, "duration": clip.seconds, "channel": channel}
            said: Json = {"text": clip.text, "speaker": clip.speaker, "language": clip.language}
            said |= {"custom": clip.extras} if clip.extras else {}
            # Lhotse would take a relative path from the working directory.
            path = str(clip.home / clip.save(folder, _AUDIO))
            source = {"type": "file", "channels": channels, "source": path}
            cut = {
                **span,
                "supervisions": [{**span, "recording_id": clip.id, **said}],
                "recording": {
                    "id": clip.id,
                    "sources": [source],
                    "sampling_rate": clip.rate,
                    "num_samples": clip.samples,
                    "duration": clip.seconds,
                    "channel_ids": channels,
                },
                "type": "MultiCut" if clip.channels > 1 else "MonoCut",
            }
            file.write(json_line(cut))
