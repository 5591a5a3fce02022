"""Rows that a program hands over as mappings, whose audio may be more than a path."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import PurePath
from typing import Any

from ttsdata.audio.source import AUDIO_TYPE, AudioSource, as_source
from ttsdata.corpus.finding.audio import AudioFinder
from ttsdata.corpus.finding.names import AUDIO_FOLDERS, audio_stem
from ttsdata.corpus.rows.interpreter import add_row
from ttsdata.corpus.rows.row import BadRow, FoundAudio
from ttsdata.corpus.rows.values import brief
from ttsdata.corpus.scan import Scan
from ttsdata.errors import UsageTypeError
from ttsdata.io.urls import is_url


def read_records(records: Iterable[Mapping[str, Any]], scan: Scan) -> None:
    locate = partial(locate_any, scan.finder(scan.root))
    for number, record in enumerate(records):
        if not isinstance(record, Mapping):
            raise UsageTypeError(
                f"Record {number} is {brief(record)}, not a mapping with 'audio' and 'text'."
            )
        add_row(scan.rows, scan.row_of(f"record {number}", record), locate)


def locate_any(finder: AudioFinder, audio: Any, id: str) -> FoundAudio:
    """Take whatever `load_audio` takes. Audio without a name is named by its hash."""
    if audio is None or (isinstance(audio, float) and audio != audio):
        raise BadRow("there is no 'audio'.")
    name = audio.get("path") if isinstance(audio, Mapping) else audio
    written = os.fspath(name) if isinstance(name, str | PurePath) else None
    source = AudioSource(written) if written is not None and name is audio else as_source(audio)
    path, missing = source.path, None
    # An AudioSource comes from the program and not from a row, so its URL is followed.
    if path is not None and not (source is audio and is_url(path)):
        path, _, missing, *_ = finder.locate(os.path.expanduser(written or path), id)
    part = {name: getattr(source, name) for name in AUDIO_TYPE.names if name != "path"}
    return FoundAudio(path, id or _made_up_id(path or written, source), missing, part, True)


def _made_up_id(path: str | None, source: AudioSource) -> str:
    if not path:
        return hashlib.sha256(source.data or b"").hexdigest()[:16]
    folder, name = os.path.basename(os.path.dirname(path)), audio_stem(os.path.basename(path))
    return name if folder.lower() in ("", *AUDIO_FOLDERS) else f"{folder}/{name}"
