"""The clips under review with their findings and decisions: searched, sorted and decided."""

import threading
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ttsdata.corpus import Corpus
from ttsdata.corpus.decisions import Decisions
from ttsdata.corpus.decisions_file import Decision, DecisionsFile
from ttsdata.errors import UsageError
from ttsdata.io.files import file_state
from ttsdata.review.findings import BackgroundCheck

_UP = "ascending"
# The page offers an order if some clip has a value in its first column.
_ORDERS = {
    "Worst first": [
        ("is_waiting", "descending"),
        ("rank", _UP),
        ("quality", _UP),
        ("confidence", _UP),
    ],
    "Corpus order": [("row", _UP)],
    "By speaker": [("speaker", _UP)],
    "Shortest first": [("seconds", _UP)],
    "Longest first": [("seconds", "descending")],
    "Lowest quality first": [("quality", _UP)],
    "Least like the speaker first": [("speaker_similarity", _UP)],
    "Least sure cut first": [("confidence", _UP)],
}
_STATES = {"keep": "kept", "correct": "corrected", "drop": "dropped"}
_MOST_SPEAKERS = 2000  # in a menu; a search finds the others


class ReviewedClips:
    """A corpus, read without its decisions, as they and its findings stand at each call.

    The files are the only record of the decisions, so other tabs and programs may add theirs.

    Args:
        file: where new decisions go.
        read_decisions: reads all that training would obey, from that file and any other.
    """

    def __init__(
        self,
        corpus: Corpus,
        check: BackgroundCheck,
        *,
        file: DecisionsFile,
        read_decisions: Callable[[], Decisions],
    ) -> None:
        self._corpus = corpus
        self._file = file
        self._read_decisions = read_decisions
        self._check = check
        self._lock = threading.RLock()
        self._written: list[Decision] = []
        self._version = ""
        self._is_checking = True
        self._decisions = Decisions()
        self._decided: dict[str, Decision] = {}
        self._refresh()
        self._decisions.report()

    def overview(self) -> dict[str, Any]:
        """Return the counts, and what the menus offer. `version` changes with any of them."""
        with self._lock:
            table = self._refresh()
            is_checking = self._is_checking
            version = self._version
        kinds = pc.struct_field(pc.list_flatten(table["findings"]), "kind")
        return {
            "version": version,
            "file": self._file.path,
            "clips": len(table),
            "states": _counts(table["state"]),
            "waiting": pc.sum(table["is_waiting"]).as_py(),
            "kinds": _counts(kinds).most_common(),
            "speakers": sorted(_counts(table["speaker"]).most_common(_MOST_SPEAKERS)),
            "orders": [
                name for name, keys in _ORDERS.items() if table[keys[0][0]].null_count < len(table)
            ],
            "checking": is_checking,
            "failure": self._check.failure,
            "notes": self._check.notes,
        }

    def find(self, *, search: str, state: str, kind: str, speaker: str, order: str) -> list[int]:
        """Return the rows that pass every filter that is not empty, in this order."""
        table = self._refresh()
        if kind:
            findings = table["findings"].combine_chunks()
            is_kind = pc.equal(pc.list_flatten(findings).field("kind"), kind)
            table = table.take(pc.list_parent_indices(findings).filter(is_kind).unique())
        if state:
            is_shown = pc.field("is_waiting") if state == "waiting" else pc.field("state") == state
            table = table.filter(is_shown)
        if speaker:
            table = table.filter(pc.field("speaker") == speaker)
        if words := normalize("NFC", search.strip()):
            has_words = pc.scalar(False)
            for name in ("id", "text", "speaker", "heard"):
                has_words |= pc.match_substring(pc.field(name), words, ignore_case=True)
            table = table.filter(has_words)
        keys = [*_ORDERS.get(order, _ORDERS["Worst first"]), ("row", _UP)]
        rows: list[int] = table["row"].take(pc.sort_indices(table, keys)).to_pylist()
        return rows

    def describe(self, rows: Sequence[int]) -> list[dict[str, Any]]:
        clips: list[dict[str, Any]] = self._refresh().take(pa.array(rows, pa.int64())).to_pylist()
        return clips

    def decide(self, row: int, action: str, *, text: str | None, speaker: str | None) -> int:
        """Write a decision to disk, and return its number for `undo`."""
        decision = Decision.about(
            self._corpus[row], action, text=text, speaker=speaker, by="review"
        )
        with self._lock:
            written = self._file.decide(decision)
            self._version = ""
            self._refresh()
            if self._decided.get(written.id) != written:
                raise UsageError(f"It is in {self._file.path}, but a later decision overrules it.")
            self._written.append(written)
            return len(self._written) - 1

    def undo(self, number: int) -> None:
        """Take a decision back, unless a later one about its clip builds on it."""
        with self._lock:
            decision = self._written[number]
            self._refresh()
            if self._decided.get(decision.id) != decision or not self._file.undo(decision):
                raise UsageError(f"{decision.id} has been decided again since, somewhere else.")
            self._version = ""

    def _refresh(self) -> pa.Table:
        """Return a row for each clip, made again if the file or the findings have changed."""
        with self._lock:
            self._is_checking = self._check.is_running
            version = f"{file_state(self._file.path)} {self._is_checking}"
            if version != self._version:
                self._decisions = self._read_decisions()
                self._decided = self._decisions.changes_for([self._corpus.tables])
                self._table = _joined(self._corpus.table, self._decided, self._check.table)
                self._version = version
            return self._table


def _joined(clips: pa.Table, decided: dict[str, Decision], found: pa.Table) -> pa.Table:
    places = pc.index_in(clips["id"], pa.array(list(decided), clips["id"].type))

    def of_decision(name: str) -> pa.Array:
        values = [getattr(decision, name) for decision in decided.values()]
        return pa.array(values, pa.large_string()).take(places)

    columns = dict(zip(found.column_names, found.columns, strict=True))
    columns |= {"row": np.arange(len(clips)), "id": clips["id"], "where": clips["where"]}
    for name in ("text", "speaker"):
        columns[name] = pc.coalesce(of_decision(name), clips[name].cast(pa.large_string()))
        columns[f"original_{name}"] = clips[name]
    columns |= {"reason": of_decision("reason"), "by": of_decision("by")}
    states = pa.array([_STATES[decision.action] for decision in decided.values()], pa.string())
    columns["state"] = states.take(places).fill_null("undecided")
    columns["is_waiting"] = pc.and_(places.is_null(), found["rank"].is_valid())
    columns["seconds"] = pc.coalesce(found["seconds"], clips["duration"])
    has_confidence = pa.field("confidence", pa.float64()) in clips.schema
    columns["confidence"] = (
        clips["confidence"] if has_confidence else pa.nulls(len(clips), pa.float64())
    )
    for name in ("seconds", "quality", "speaker_similarity", "confidence"):  # JSON has no NaN
        columns[name] = pc.if_else(pc.is_finite(columns[name]), columns[name], None)
    return pa.table(columns)


def _counts(column: pa.ChunkedArray) -> Counter[str]:
    counted = pc.value_counts(column.drop_null())
    values = counted.field("values").to_pylist()
    return Counter(dict(zip(values, counted.field("counts").to_pylist(), strict=True)))
