"""Find, among a large store's earlier shards, those that hold a piece's clips."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ttsdata.audio.column import sources
from ttsdata.audio.identity import fingerprint
from ttsdata.audio.source import AudioSource
from ttsdata.errors import AudioError
from ttsdata.executors import open_executor
from ttsdata.store.catalog import Keys, as_keys
from ttsdata.store.files import StoreFiles
from ttsdata.store.inventory import STAMPS, Inventory
from ttsdata.store.job import Job
from ttsdata.store.options import PrepareOptions
from ttsdata.store.shards import MOST_CLIPS


class Leftovers:
    """It holds 8 bytes for each earlier array that no part has claimed yet.

    Those are the second half of the clip's fingerprint, which is the same in every product.
    """

    def __init__(
        self, files: StoreFiles, found: Mapping[str, int], job: Job, options: PrepareOptions
    ) -> None:
        self._files, self._found, self._job, self._options = files, dict(found), job, options
        self._unclaimed: dict[str, Keys] | None = None

    def _by_shard(self) -> dict[str, Keys]:
        if self._unclaimed is None:
            inventory = Inventory(self._files, self._found, verify=False)
            inventory.sizes = dict(self._found)  # each is read whole only if a piece needs it
            self._unclaimed = {
                shard.name: as_keys(shard.rows["fingerprint"])[:, 1].copy()
                for product in self._job.products.values()
                for shard in inventory.summaries(product.prefix)
            }
        return self._unclaimed

    def exclude(self, names: Iterable[str]) -> None:
        """These are a finished part's."""
        for name in names:
            self._found.pop(name, None)
            (self._unclaimed or {}).pop(name, None)

    def _claim(self, fingerprints: pa.ChunkedArray) -> dict[str, int]:
        """The shards that hold any of these clips, with their sizes."""
        unclaimed, claimed = self._by_shard(), {}
        if unclaimed:
            keys = pa.chunked_array(list(unclaimed.values()))
            matches = np.asarray(pc.is_in(keys, pa.array(as_keys(fingerprints)[:, 1])))
            starts = np.cumsum([0, *map(len, unclaimed.values())])
            names = list(unclaimed)
            for number in np.flatnonzero(np.logical_or.reduceat(matches, starts[:-1])).tolist():
                name, is_claimed = names[number], matches[starts[number] : starts[number + 1]]
                claimed[name], rest = self._found[name], unclaimed.pop(name)[~is_claimed]
                unclaimed |= {name: rest} if len(rest) else {}
        return claimed

    def inventory_for(self, clips: pa.Table) -> Inventory:
        """While any earlier array is unclaimed, the clips are hashed to find their own."""
        options, stamps = self._options, STAMPS.empty_table()
        if self._by_shard() and len(clips):
            found: list[bytes | None] = [None] * len(clips)
            tasks = (
                (start, list(sources(clips["audio"].slice(start, MOST_CLIPS))))
                for start in range(0, len(clips), MOST_CLIPS)
            )
            with open_executor(options.executor, options.num_workers, clips=len(clips)) as executor:
                for start, own in executor.map(_fingerprints, tasks):
                    found[start : start + len(own)] = own
            stamps = pa.table([clips["stamp"], found], schema=STAMPS)
        inventory = Inventory(
            self._files, self._claim(stamps["fingerprint"]), verify=options.verify
        )
        inventory.stamps = stamps
        return inventory


def _fingerprints(task: tuple[int, Sequence[AudioSource]]) -> tuple[int, list[bytes | None]]:
    start, audio = task
    found: list[bytes | None] = [None] * len(audio)
    for row, source in enumerate(audio):
        with suppress(AudioError):  # computing it will say why
            found[row] = fingerprint(source)[0]
    return start, found
