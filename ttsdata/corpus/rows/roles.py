"""What the columns of a manifest mean, by their names or by `columns=`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ttsdata.corpus.row import brief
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
    # Never taken by its name: more often it tells where a clip was cut from.
    "end": (),
    "split": ("split",),
}
IGNORED = "_"


def plain_name(name: object) -> str:
    return str(name).strip().strip('"').lower().replace(" ", "_").replace("-", "_")


def role_of(name: str) -> str | None:
    plain = plain_name(name)
    return next((role for role, usual in ROLES.items() if plain in usual), None)


@dataclass(frozen=True)
class ColumnRoles:
    """The user's `columns=`: each column's role in order, or some roles' column names."""

    order: tuple[str, ...] = ()
    names: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def parse(cls, columns: str | Sequence[str] | Mapping[str, str] | None) -> "ColumnRoles":
        if columns is None:
            return cls()
        if isinstance(columns, str):
            columns = columns.replace("|", ",").split(",")
            if all("=" in item for item in columns):
                columns = dict(item.split("=", 1) for item in columns)
        if isinstance(columns, Mapping):
            return cls(names={_role(role): plain_name(name) for role, name in columns.items()})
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
        spelled = {plain_name(name): name for name in reversed(list(header))}
        unclaimed = spelled.keys() - self.names.values()
        found = {}
        for role, usual in ROLES.items():
            if role in self.names:
                if self.names[role] in spelled:
                    found[role] = spelled[self.names[role]]
            # A text column that the user names is the one to train on.
            elif role != "normalized_text" or "text" not in self.names:
                name = next((name for name in usual if name in unclaimed), None)
                if name is None and role == "audio":
                    name = _named_file_column(unclaimed)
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
        return f"{cause} (found {shown}). Name them with columns=, as audio=NAME,text=NAME."


def _named_file_column(names: Iterable[str]) -> str | None:
    """Hugging Face's `audio_file_name`, or any one `*_file_name`."""
    found = [name for name in names if name.endswith("_file_name")]
    if "audio_file_name" in found:
        return "audio_file_name"
    return found[0] if len(found) == 1 else None


def _role(name: str) -> str:
    if role := "end" if plain_name(name) == "end" else role_of(name):
        return role
    raise UsageError(f"columns: {name!r} is not a role. The roles are {', '.join(ROLES)}.")


def has_clip_and_text(roles: Iterable[str]) -> bool:
    present = set(roles)
    return bool(present & {"audio", "id"}) and bool(present & {"text", "normalized_text"})
