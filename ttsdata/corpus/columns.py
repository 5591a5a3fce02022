"""What the columns of a manifest mean, by their names or by `columns=`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ttsdata.corpus.finder import AudioFinder
from ttsdata.corpus.rows import BadRow, Rows, brief, label, seconds
from ttsdata.errors import UsageError, UsageTypeError

# Each role's usual names, the most trusted first. A row's values come in this order of roles.
ROLES = {
    "id": ("id", "utterance_id", "utt_id"),
    "audio": (
        *("audio", "audio_filepath", "file_name", "audio_file", "audio_path", "path", "wav"),
        *("wav_path", "wav_file", "wav_filename", "file", "filename", "filepath", "file_path"),
    ),
    "normalized_text": (
        *("normalized_text", "text_normalized", "normalised_text", "normalized_transcription"),
        *("normalized", "normalised"),
    ),
    "text": ("text", "transcription", "sentence", "transcript", "text_original", "raw_text", "raw"),
    "speaker": ("speaker", "speaker_id", "speaker_name", "client_id"),
    "language": ("language", "locale", "lang"),
    "duration": ("duration",),
    "offset": ("offset",),
    "channel": ("channel",),
}
IGNORED = "_"


def _plain(name: object) -> str:
    return str(name).strip().strip('"').lower().replace(" ", "_").replace("-", "_")


def role_of(name: str) -> str | None:
    plain = _plain(name)
    return next((role for role, usual in ROLES.items() if plain in usual), None)


@dataclass(frozen=True)
class Columns:
    """The user's `columns=`: each column's role in order, or some roles' column names."""

    order: tuple[str, ...] = ()
    names: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def parse(cls, columns: str | Sequence[str] | Mapping[str, str] | None) -> "Columns":
        if columns is None:
            return cls()
        if isinstance(columns, str):
            columns = columns.replace("|", ",").split(",")
            if all("=" in item for item in columns):
                columns = dict(item.split("=", 1) for item in columns)
        if isinstance(columns, Mapping):
            return cls(names={_role(role): _plain(name) for role, name in columns.items()})
        if not isinstance(columns, Sequence):
            raise UsageTypeError(f"columns is a list or a mapping, not {brief(columns)}.")
        order = tuple(IGNORED if name in (IGNORED, "", None) else _role(name) for name in columns)
        used = [role for role in order if role != IGNORED]
        if len(set(used)) < len(used) or not has_clip_and_text(used):
            raise UsageError(
                f"columns={','.join(order)} must name audio (or id) and text, and no role twice. "
                f"Write {IGNORED} for a column to ignore."
            )
        return cls(order=order)

    def match(self, header: Iterable[Any]) -> dict[str, Any]:
        """For each role that the header has, the column's name as the header spells it."""
        spelled = {_plain(name): name for name in reversed(list(header))}
        unclaimed = spelled.keys() - self.names.values()
        found = {}
        for role, usual in ROLES.items():
            if role in self.names:
                if self.names[role] in spelled:
                    found[role] = spelled[self.names[role]]
            # A text column that the user names is the one to train on.
            elif role != "normalized_text" or "text" not in self.names:
                name = next((name for name in usual if name in unclaimed), None)
                if name is not None:
                    found[role] = spelled[name]
        return found

    def lacking(self, header: Iterable[Any]) -> str | None:
        """Why rows with this header cannot be read, if they cannot."""
        names = list(header)
        found = self.match(names)
        absent = [
            name for role, name in self.names.items() if role not in found and name != IGNORED
        ]
        if absent:
            cause = f"there is no column {absent[0]!r}"
        elif not has_clip_and_text(found):
            role = "audio" if found.keys() & {"text", "normalized_text"} else "text"
            cause = f"no column is known to hold the {role}"
        else:
            return None
        shown = ", ".join(map(brief, names[:20]))
        return f"{cause} (found {shown}). Name them with columns=, as in audio=file,text=words."


def _role(name: str) -> str:
    if role := role_of(name):
        return role
    raise UsageError(f"columns: {name!r} is not a role. The roles are {', '.join(ROLES)}.")


def has_clip_and_text(roles: Iterable[str]) -> bool:
    present = set(roles)
    return bool(present & {"audio", "id"}) and bool(present & {"text", "normalized_text"})


def transcript(normalized: Any, text: Any) -> str:
    """The normalised text where there is one, and else the written one."""
    chosen = normalized if isinstance(normalized, str) and normalized.strip() else text
    return chosen if isinstance(chosen, str) else label(chosen, "text") or ""


def add_values(
    rows: Rows,
    id: str,
    values: Mapping[str, Any],
    path: str | None,
    where: str,
    part: dict[str, Any] | None,
    missing: str | None = None,
) -> None:
    """Add a row whose audio is already found, given its other values by role. Raises BadRow."""
    text = transcript(values.get("normalized_text"), values.get("text"))
    speaker, language = (label(values.get(role), role) for role in ("speaker", "language"))
    duration = seconds(values.get("duration"), "duration")
    rows.add(id, text, path, where, speaker, language, duration, part, missing)


def _channel(value: Any) -> int | None:
    """A channel's number. A column of that name may as well hold a broadcaster's."""
    return int(value) if str(value).strip().isdecimal() and len(str(value)) < 4 else None


def offset_suffix(start: float | None) -> str:
    """What sets apart the ids of one recording's slices."""
    return f"-{start * 1000:08.0f}" if start else ""


def add_file_row(rows: Rows, finder: AudioFinder, where: str, values: Iterable[Any]) -> None:
    """Add a row whose audio is a path. `values` has one entry, or None, for each of ROLES."""
    id, audio, normalized, text, speaker, language, duration, offset, channel = values
    name = ""
    try:
        name = "" if id is None else label(id, "id") or ""
        if isinstance(audio, dict):
            audio = audio.get("path") or ""
        written = name if audio is None else audio
        if not isinstance(written, str) or not (written := written.strip()):
            raise BadRow(f"the audio path is {brief(audio)}, not the name of a file.")
        path, path_id, missing = finder.find(written)
        name = path_id if audio is None or not name else name
        part = None
        if duration is not None:
            duration = seconds(duration, "duration")
        if offset is not None or channel is not None:
            start, channel = seconds(offset, "offset"), _channel(channel)
            length = None if start is None else duration or None
            part = {"start": start, "duration": length, "channel": channel}
            if not id:
                name += offset_suffix(start)
                name += f"-ch{channel}" if channel else ""
        if speaker is not None:
            speaker = label(speaker, "speaker")
        if language is not None:
            language = label(language, "language")
        text = transcript(normalized, text)
    except BadRow as cause:
        rows.malformed(where, cause, name)
    else:
        rows.add(name, text, path, where, speaker, language, duration, part, missing)
