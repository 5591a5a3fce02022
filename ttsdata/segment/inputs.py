"""Find the recordings that a call names, and the text of each."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ttsdata.common.languages import base_language
from ttsdata.corpus.finding.names import name_key, recordings_by_key
from ttsdata.corpus.layouts.subtitles import subtitles_by_recording
from ttsdata.errors import PathError, UsageError, UsageTypeError


def find_recordings(recordings: Any) -> list[Path]:
    """Files as they are named, and the audio and video files below each folder."""
    is_one = isinstance(recordings, str | bytes | os.PathLike)
    found: list[Path] = []
    for named in [recordings] if is_one or not isinstance(recordings, Iterable) else recordings:
        path = _existing(named, "recording")
        if not path.is_dir():
            found.append(path)
            continue
        before = len(found)
        for folder, folders, files in os.walk(path):
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            shown = sorted(name for name in files if not name.startswith("."))
            found += [Path(folder, name) for name in recordings_by_key(shown).values()]
        if len(found) == before:
            raise PathError(f"There is no audio or video file in {path}.")
    if not found:
        raise UsageError("The list of recordings is empty. Give at least one file or folder.")
    return list(dict.fromkeys(found))


def find_texts(recordings: list[Path], text: Any, language: str) -> dict[Path, Path | None]:
    """Return each recording's text: one file for all, its own in a folder, or that beside it."""
    if text is None:
        return {
            path: _own_text(path, path.parent, language, ())
            or _own_text(path, path.parent, language, (".txt",))
            for path in recordings
        }
    given = _existing(text, "text")
    if not given.is_dir():
        return dict.fromkeys(recordings, given)
    own = {path: _own_text(path, given, language, (".txt", ".md")) for path in recordings}
    lacking = [path for path, found in own.items() if found is None]
    if lacking:
        raise PathError(
            f"{given} has no text for {len(lacking):,} of the recordings, such as "
            f"{lacking[0].name} (looked for {lacking[0].stem}.txt, .srt and .vtt). Name each "
            "text as its recording, or give one file for all."
        )
    return own


def _own_text(recording: Path, folder: Path, language: str, kinds: tuple[str, ...]) -> Path | None:
    """Find the text of a recording's name. Subtitles in another language are not what is said."""
    names = sorted(os.listdir(folder))
    key = name_key(recording.name)
    names = [name for name in names if name_key(name).startswith(key)]
    plain = [name for name in names if name_key(name) == key and name.lower().endswith(kinds)]
    subtitles = subtitles_by_recording([recording.name, *names]).values()
    fitting = [
        name
        for files in subtitles
        for tag, name in files.items()
        if name_key(name) == key or name_key(name_key(name)) == key
        if tag is None or base_language(tag) == base_language(language)
    ]
    return next((folder / name for name in [*plain, *fitting]), None)


def _existing(named: Any, what: str) -> Path:
    if not isinstance(named, str | os.PathLike):
        raise UsageTypeError(f"A {what} is given by its path, not as {named!r:.60}.")
    path = os.path.abspath(os.path.expanduser(named))
    if not os.fspath(named) or not os.path.exists(path):
        advice = "Download it first." if "://" in str(named) else "Give a file or a folder."
        raise PathError(f"There is no {what} at {os.fspath(named)!r:.200}. {advice}")
    return Path(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
