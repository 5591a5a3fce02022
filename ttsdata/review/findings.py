"""What `check` finds about each clip, computed in another process while the page is in use."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.feather

from ttsdata.common.hashing import digest
from ttsdata.corpus import Corpus
from ttsdata.errors import TTSDataError
from ttsdata.io.files import cache_root

if TYPE_CHECKING:
    from ttsdata.check import CheckReport

_FINDING = pa.struct(dict.fromkeys(["kind", "severity", "message", "advice"], pa.string()))
_MEASURES = {
    "seconds": pa.float64(),
    "quality": pa.float64(),
    "speaker_similarity": pa.float64(),
    "heard": pa.large_string(),
}
# `rank` is 0 for the worst clip, and null for one without a finding.
SCHEMA = pa.schema(_MEASURES | {"findings": pa.list_(_FINDING), "rank": pa.int64()})


class BackgroundCheck:
    """A run of `check`. Until it ends, the last run's findings about the same texts stand in.

    Attributes:
        table: a row of SCHEMA for each clip.
        notes: the remarks that are about no one clip.
        failure: why the run gave no findings, if it did not.
    """

    def __init__(self, corpus: Corpus, cache_dir: str | None) -> None:
        key = digest(corpus.origin, corpus.table["id"], corpus.table["text"], str(SCHEMA))
        self._saved = cache_root(cache_dir) / "findings" / key
        self._ids = corpus.table["id"]
        self.is_running = True
        self.notes: list[str] = []
        self.failure: str | None = None
        try:
            self.table = pyarrow.feather.read_table(self._saved, memory_map=False)
        except (OSError, pa.ArrowException):
            self.table = pa.table([pa.nulls(len(corpus), one.type) for one in SCHEMA], SCHEMA)

    @contextmanager
    def running(self, check: "Callable[[], CheckReport]") -> Iterator[None]:
        """Run `check`, which is pickled, for no longer than the block takes."""
        # Spawned, since the check forks its workers, and this process has threads and a socket.
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        process = context.Process(target=_run, args=(theirs,))
        process.start()
        theirs.close()
        threading.Thread(target=self._wait_for, args=(check, ours), daemon=True).start()
        try:
            yield
        finally:
            process.terminate()

    def _wait_for(self, check: "Callable[[], CheckReport]", ours: Connection) -> None:
        try:
            ours.send(check)
            result = ours.recv()
        except (EOFError, OSError):
            result = "Its process ended: out of memory, unless the terminal shows another cause."
        if isinstance(result, str):
            self.failure = result
        else:
            table, self.notes = result
            self.table = table.select(SCHEMA.names).take(pc.index_in(self._ids, table["id"]))
            with suppress(OSError):  # the next start then waits for its own check
                self._saved.parent.mkdir(parents=True, exist_ok=True)
                pyarrow.feather.write_feather(self.table, self._saved)
        self.is_running = False


def _run(connection: Connection) -> None:
    """Run the check that is sent, and send back its findings or its error."""

    def die_with_parent() -> None:
        connection.poll(None)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # so a progress bar restores the cursor
    try:
        check = connection.recv()
        threading.Thread(target=die_with_parent, daemon=True).start()
        connection.send(_by_clip(check()))
    except (TTSDataError, OSError) as error:
        connection.send(str(error))


def _by_clip(report: "CheckReport") -> tuple[pa.Table, list[str]]:
    """Return a row of SCHEMA with its id for each clip, and the remarks on the rest."""
    from ttsdata.check.findings import advice_for

    found: dict[int, list[dict[str, Any]]] = {}  # in the order of each clip's worst finding
    notes = list(report.notes)
    for finding in report.finding_table.sort_by([("certain", "descending")]).to_pylist():
        if finding["row"] is not None:
            finding["advice"] = advice_for(finding["kind"])
            found.setdefault(finding["row"], []).append(finding)
        elif finding["severity"] == "warning":
            notes.append(f"{finding['kind']}: {finding['message']}")
    if unread := len(report.corpus.problem_table):
        notes.insert(0, f"Rows that could not be read, which ttsdata check lists: {unread:,}.")
    clips = report.clips
    columns = {
        name: clips[name] if name in clips.column_names else pa.nulls(len(clips))
        for name in _MEASURES
    }
    columns["findings"] = pa.array(map(found.get, range(len(clips))), pa.list_(_FINDING))
    columns["rank"] = pc.index_in(np.arange(len(clips)), pa.array(list(found), pa.int64()))
    return pa.table(columns).cast(SCHEMA).append_column("id", clips["id"]), notes
