"""Find the rows that lack a time, and so would hold the speech of the slices after them."""

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from ttsdata.corpus.arrays import as_list

# The fields of an AudioSource that tell one recording from another.
_RECORDING = ("path", "byte_offset", "row_group", "row", "channel")


class OpenSlices:
    """`count` each table of clips, `settle` with all of them, and then ask for each's `faults`."""

    def __init__(self) -> None:
        self._has_open = False
        self._has_later = False
        self._last_starts: dict[tuple[object, ...], float] = {}

    def count(self, clips: pa.Table) -> None:
        self._has_open |= pc.struct_field(clips["audio"], "duration").null_count > 0
        self._has_later |= bool(pc.max(pc.struct_field(clips["audio"], "start")).as_py())

    def settle(self, tables: Iterable[pa.Table]) -> None:
        for clips in tables if self._has_open and self._has_later else ():
            starts = as_list(pc.struct_field(clips["audio"], "start").fill_null(0))
            for recording, start in zip(_recordings(clips), starts, strict=True):
                if recording[0] and start > self._last_starts.get(recording, 0):
                    self._last_starts[recording] = start

    def faults(self, clips: pa.Table) -> dict[int, str]:
        """Why each such row cannot be used. A recording's last slice may run to its end."""
        if not self._last_starts:
            return {}
        found = {}
        starts = pc.struct_field(clips["audio"], "start").to_pylist()
        lengths = pc.struct_field(clips["audio"], "duration").to_pylist()
        declared = clips["duration"].to_pylist()
        for row, recording in enumerate(_recordings(clips)):
            last = self._last_starts.get(recording)
            if last is None or lengths[row] is not None:
                continue
            if starts[row] is not None and starts[row] < last:
                lacking = "an end or a duration"
            elif starts[row] is None and declared[row] and declared[row] <= last:
                lacking = "an offset"
            else:
                continue
            found[row] = (
                f"the clip lacks {lacking}, so it would run to the end of its recording, over "
                f"the slice that starts at {last:g} s. Fill in its times."
            )
        return found


def _recordings(clips: pa.Table) -> Iterable[tuple[object, ...]]:
    fields = (pc.struct_field(clips["audio"], name).to_pylist() for name in _RECORDING)
    return zip(*fields, strict=True)
