"""The kinds of finding, one finding, and the list that the checks add theirs to."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ttsdata.common.arrays import Mask
from ttsdata.corpus import Corpus
from ttsdata.errors import printable

Severity = Literal["error", "warning"]

SEVERITIES: tuple[Severity, ...] = ("error", "warning")

ADVICE = {
    "malformed_row": "Correct these rows of the manifest.",
    "damaged_store": (
        "Run `ttsdata prepare --verify` with its corpus, or `ttsdata copy --verify` from a sound "
        "copy."
    ),
    "damaged_shard": "Download these shards again. How many clips they lost is not known.",
    "missing_audio": "If the clips are elsewhere, pass --audio-root.",
    "unreadable_audio": "Download or convert these files again.",
    "wrong_duration": "Copy these files again, or correct the manifest's durations.",
    "empty_text": "Transcribe these clips, or leave them out.",
    "unusable_text": "Give each clip the words of one speaker.",
    "missing_time": "Fill in the start and the end of these slices.",
    "duplicate_id": "The first row with an id is used. Rename or remove the others.",
    "silent": "Record these again, or leave them out.",
    "too_short": "Look at how these were cut, or leave them out.",
    "too_long": "Cut these into clips with `ttsdata segment`.",
    "too_many_tokens": "Cut these into sentences, with their audio.",
    "transcript_mismatch": "Listen, and correct the text. The recogniser can be wrong too.",
    "wrong_speaker": "Listen, and correct the speaker's name or leave these out.",
    "second_voice": "Cut the other voice off, or leave these out.",
    "noisy": "A model learns the background with the voice. Leave the worst clips out.",
    "reverberant": "A model learns the room with the voice. Leave the worst clips out.",
    "speaking_rate": "The text may be another clip's, or a part may be missing. Listen to these.",
    "unknown_characters": "Correct the text, or add them with `ttsdata vocab extend`.",
    "uncertain_reading": "Listen, and write these parts out in words as they were spoken.",
    "duplicate_audio": "Keep one copy, or the same recording can be in training and validation.",
    "long_silence": "These teach a model not to stop. `ttsdata prepare --trim` cuts the ends.",
    "clipping": "The distortion will be learnt. Record at a lower level, or leave these out.",
    "low_bandwidth": "The voice will sound as muffled as these. Look for better copies.",
}
# A finding of one of these kinds says that a clip's text does not belong to its audio.
_WRONG_TEXT = ("empty_text", "too_short", "too_many_tokens", "transcript_mismatch", "speaking_rate")

FIELDS = ["id", "kind", "severity", "where", "message"]
# `row` is the clip's position in the corpus, if it has one. The higher `excess`, the worse.
# `certain` says that the clip can be dropped without listening to it.
_SCHEMA = pa.schema(
    dict.fromkeys(FIELDS, pa.large_string())
    | {"row": pa.int64(), "excess": pa.float64(), "certain": pa.bool_()}
)
_STEP = 20_000


def advice_for(kind: str) -> str:
    """Return what to do about a kind, which may be one that only a store gives."""
    return ADVICE.get(kind, "Correct these clips, or leave them out.")


@dataclass(frozen=True, slots=True)
class Finding:
    """Something wrong with a clip.

    An error is what training would skip or refuse, and a warning what it would take and be the
    worse for. `id` is empty for a row too broken to have one, and for a trait of the whole corpus.
    """

    id: str
    kind: str
    severity: Severity
    where: str
    message: str

    def __str__(self) -> str:
        place = f"{self.id} ({self.where})" if self.id else self.where
        return printable(f"{place}: {self.message}")


class Remark(NamedTuple):
    """A finding about the clip in `row`, from a check that looks at one clip at a time."""

    row: int
    kind: str
    severity: Severity
    message: str


class Findings:
    """The findings so far, which start with the rows that could not be read.

    `errors` and `warnings` count each clip's findings. `notes` are remarks that are no finding.
    `columns` are the measures that only some runs take.
    """

    def __init__(self, corpus: Corpus) -> None:
        self._clips = corpus.table.select(["id", "where"])
        self.errors = np.zeros(len(corpus), np.int8)
        self.warnings = np.zeros(len(corpus), np.int8)
        self.notes: list[str] = []
        self.columns: dict[str, pa.Array] = {}
        self.has_wrong_text = np.zeros(len(corpus), np.bool_)
        problems = corpus.problem_table
        columns = {name: problems[name] for name in problems.column_names}
        columns |= {"severity": "error", "row": None, "excess": 0.0, "certain": True}
        self._parts = [_table(len(problems), **columns)]

    def add(
        self,
        kind: str,
        severity: Severity,
        chosen: Mask,
        message: Callable[[int], str],
        excess: NDArray[Any] | None = None,
        *,
        certain: Mask | None = None,
    ) -> None:
        """A finding for each chosen clip. `message` is given the clip's row.

        Errors are certain and warnings doubtful, unless `certain` says which are.
        """
        counts = self.errors if severity == "error" else self.warnings
        counts += chosen
        if kind in _WRONG_TEXT:
            self.has_wrong_text |= chosen
        every = np.flatnonzero(chosen)
        for start in range(0, len(every), _STEP):
            rows = every[start : start + _STEP]
            clips = self._clips.take(rows)
            part = _table(
                len(rows),
                id=clips["id"],
                kind=kind,
                severity=severity,
                where=clips["where"],
                message=[message(row) for row in rows.tolist()],
                row=rows,
                excess=0.0 if excess is None else excess[rows].astype(np.float64),
                certain=severity == "error" if certain is None else certain[rows],
            )
            self._parts.append(part)

    def add_remarks(self, remarks: Iterable[Remark]) -> None:
        """Add a finding for each. Those of one kind about one clip become one."""
        groups: dict[tuple[str, Severity], dict[int, str]] = defaultdict(dict)
        for row, kind, severity, message in remarks:
            messages = groups[kind, severity]
            messages[row] = f"{messages[row]}; {message}" if row in messages else message
        for (kind, severity), messages in groups.items():
            chosen = np.zeros(len(self.errors), np.bool_)
            chosen[list(messages)] = True
            self.add(kind, severity, chosen, messages.__getitem__)

    def add_trait(self, kind: str, message: str) -> None:
        """One warning for what nearly every clip has, and no choice of clips would mend."""
        labels = {"id": "", "kind": kind, "severity": "warning", "where": "the whole corpus"}
        part = _table(1, **labels, message=message, row=None, excess=np.inf, certain=False)
        self._parts.append(part)

    def add_column(self, name: str, values: NDArray[Any]) -> None:
        """A number for each clip, with NaN where there is none."""
        self.columns[name] = pa.array(values, mask=np.isnan(values))

    def table(self) -> pa.Table:
        """Errors first, then by kind, and within a kind the worst first."""
        table = pa.concat_tables(self._parts)
        severity = pc.index_in(table["severity"], pa.array(SEVERITIES)).to_numpy()
        kinds = dict.fromkeys([*ADVICE, *table["kind"].unique().to_pylist()])
        kind = pc.index_in(table["kind"], pa.array(list(kinds))).to_numpy()
        return table.take(np.lexsort([-table["excess"].to_numpy(), kind, severity]))


def _table(rows: int, **columns: Any) -> pa.Table:
    for field in _SCHEMA:
        value = columns[field.name]
        if isinstance(value, str | float | bool | None):
            columns[field.name] = pa.repeat(pa.scalar(value, field.type), rows)
    return pa.table(columns, _SCHEMA)
