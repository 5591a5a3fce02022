"""Find the rows that lack a time, and so would hold the speech of the slices after them."""

from collections.abc import Iterable, Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

# The fields of an AudioSource that tell one recording from another.
_RECORDING = ("path", "byte_offset", "row_group", "row", "channel")


class OpenSlices:
    """`count` each table of clips, `settle` with all of them, and then ask for each's `faults`."""

    def __init__(self) -> None:
        self._has_open = False
        self._has_later = False
        self._last_times: dict[tuple[object, ...], float] = {}

    def note(self, audio: Mapping[str, Any], time: float) -> None:
        """Remember that a row has a slice of this recording at this time, in seconds."""
        recording = tuple(map(audio.get, _RECORDING))
        if audio["path"] and time > self._last_times.get(recording, 0):
            self._last_times[recording] = time

    def count(self, clips: pa.Table) -> None:
        self._has_open |= pc.struct_field(clips["audio"], "duration").null_count > 0
        self._has_later |= bool(pc.max(pc.struct_field(clips["audio"], "start")).as_py())

    def settle(self, tables: Iterable[pa.Table]) -> None:
        if self._has_open and self._has_later:
            for clips in tables:
                for audio in _sources(clips):
                    self.note(audio, audio["start"] or 0)

    def faults(self, clips: pa.Table) -> dict[int, str]:
        """Why each such row cannot be used. A recording's last slice may run to its end."""
        if not (self._has_open and self._last_times):
            return {}
        found = {}
        declared = clips["duration"].to_pylist()
        for row, audio in enumerate(_sources(clips)):
            last = self._last_times.get(tuple(map(audio.get, _RECORDING)))
            if last is None or audio["duration"] is not None:
                continue
            if audio["start"] is not None and audio["start"] < last:
                lacking = "an end or a duration"
            elif audio["start"] is None and declared[row] and declared[row] <= last:
                lacking = "an offset"
            else:
                continue
            found[row] = (
                f"the clip lacks {lacking}, so it would run to the end of its recording, over "
                f"the slice at {last:g} s. Fill in its times."
            )
        return found


def _sources(clips: pa.Table) -> list[dict[str, Any]]:
    """Each clip's AudioSource, without the bytes that it may hold."""
    fields = (*_RECORDING, "start", "duration")
    table = pa.table({name: pc.struct_field(clips["audio"], name) for name in fields})
    return list(table.to_pylist())
